// What the rules start from, and how their conclusions are stored: by the rows that store/linking.py makes.
// The driver reads one list many times faster than as many records.

// name: objects
UNWIND $images AS image
MATCH (:Image {id: image})-[:SHOWS]->(object:Object)
WHERE object.score >= $least
RETURN collect([image, object.id, object.name, object.score, object.origin]) AS objects;

// name: relations
UNWIND $images AS image
MATCH (:Image {id: image})-[:SHOWS]->(subject:Object)
WITH subject
MATCH (subject)-[edge:RELATES]->()
RETURN collect([edge.key, edge.score]) AS scores;

// name: add_relations
UNWIND $rows AS row
MATCH (subject) WHERE elementId(subject) = row[0]
MATCH (object) WHERE elementId(object) = row[1]
CREATE (subject)-[:RELATES {
  key: row[2], score: row[3], rule: row[4], because: row[5], predicate: row[6], origin: 'inferred'
}]->(object);

// name: add_implications
UNWIND $rows AS row
MATCH (subject) WHERE elementId(subject) = row[0]
MATCH (concept) WHERE elementId(concept) = row[1]
CREATE (subject)-[:IMPLIES {
  key: row[2], score: row[3], rule: row[4], because: row[5], relation: row[6], origin: 'inferred'
}]->(concept);

// name: improve
UNWIND $rows AS row
MATCH (subject) WHERE elementId(subject) = row[0]
MATCH (subject)-[edge:RELATES|IMPLIES]->()
WHERE edge.key = row[2]
SET edge.score = row[3], edge.rule = row[4], edge.because = row[5];

// name: drop_edges
UNWIND $images AS image
MATCH (:Image {id: image})-[:SHOWS*0..1]->(subject)
WITH subject
MATCH (subject)-[edge:RELATES|IMPLIES]->()
WHERE edge.origin = 'inferred'
DELETE edge;

// name: drop_objects
UNWIND $images AS image
MATCH (:Image {id: image})-[shows:SHOWS]->(object:Object)
WHERE shows.origin = 'inferred' AND shows.rule <> $keep
DETACH DELETE object;

// name: mark
UNWIND $images AS id
MATCH (image:Image {id: id})
SET image.enriched = $stamp, image.change = $change;

// name: stale
MATCH (image:Image)
WHERE image.id > $after AND coalesce(image.enriched, '') <> $stamp
RETURN image.id AS id ORDER BY id LIMIT $limit;

// name: count_stale
MATCH (image:Image)
WHERE coalesce(image.enriched, '') <> $stamp
RETURN count(image) AS total;
