// What the rules start from, and how their conclusions are stored.

// name: objects
UNWIND $images AS image
MATCH (:Image {id: image})-[:SHOWS]->(object:Object)
RETURN image, object.id AS id, object.name AS name, object.score AS score, object.origin AS origin;

// name: relations
UNWIND $images AS image
MATCH (:Image {id: image})-[:SHOWS]->(subject:Object)
WITH subject
MATCH (subject)-[edge:RELATES]->()
RETURN edge.key AS key, edge.score AS score;

// name: add_relations
UNWIND $rows AS row
MATCH (subject:Object {id: row.subject})
MATCH (object:Object {id: row.object})
CREATE (subject)-[:RELATES {
  key: row.key, predicate: row.relation, score: row.score, origin: 'inferred', rule: row.rule, because: row.because
}]->(object);

// name: add_implications
// SUBJECT is replaced by Image or Object, here and below.
UNWIND $rows AS row
MATCH (subject:SUBJECT {id: row.subject})
MATCH (concept:Concept {id: row.object})
CREATE (subject)-[:IMPLIES {
  key: row.key, relation: row.relation, score: row.score, origin: 'inferred', rule: row.rule, because: row.because
}]->(concept);

// name: improve
UNWIND $rows AS row
MATCH (:SUBJECT {id: row.subject})-[edge:RELATES|IMPLIES]->()
WHERE edge.key = row.key
SET edge.score = row.score, edge.rule = row.rule, edge.because = row.because;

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
