// A batch of scenes, in the order that one transaction runs these. The rows of an edge's statement are lists, which
// begin with the handles of its ends: see store/linking.py.

// name: stored
UNWIND $ids AS id
MATCH (image:Image {id: id})
RETURN id, image.digest AS digest, image.origin AS origin;

// name: drop_objects
UNWIND $ids AS id
MATCH (:Image {id: id})-[:SHOWS]->(object:Object)
DETACH DELETE object;

// name: drop_depictions
UNWIND $ids AS id
MATCH (:Image {id: id})-[edge:DEPICTS|IMPLIES]->()
DELETE edge;

// name: claim
// It waits for any other writer of the same photo, and fails if that one commits.
UNWIND $ids AS id
CREATE (:Image {id: id});

// name: images
UNWIND $rows AS row
MERGE (image:Image {id: row.id})
SET image += row, image.change = $change;

// name: handles
// KIND is replaced by a label.
UNWIND $ids AS id
MATCH (node:KIND {id: id})
RETURN collect([id, elementId(node)]) AS handles;

// name: objects
UNWIND $rows AS row
MATCH (image) WHERE elementId(image) = row[0]
MATCH (concept) WHERE elementId(concept) = row[1]
CREATE (object:Object {
  id: row[2], name: row[3], score: row[4], origin: row[5], position: row[6],
  x1: row[7], y1: row[8], x2: row[9], y2: row[10]
})
CREATE (image)-[:SHOWS {key: row[2] + '/shows', origin: row[5]}]->(object)
CREATE (object)-[:INSTANCE_OF {key: row[2] + '/instance', origin: row[5]}]->(concept)
RETURN collect([row[2], elementId(object)]) AS objects;

// name: given
UNWIND $rows AS row
MATCH (object:Object {id: row[0]})
SET object.given_name = row[1], object.given_attributes = row[2];

// name: attributes
UNWIND $rows AS row
MATCH (object) WHERE elementId(object) = row[0]
MATCH (concept) WHERE elementId(concept) = row[1]
CREATE (object)-[:HAS_ATTRIBUTE {key: row[2], score: row[3], origin: row[4]}]->(concept);

// name: depictions
UNWIND $rows AS row
MATCH (image) WHERE elementId(image) = row[0]
MATCH (concept) WHERE elementId(concept) = row[1]
CREATE (image)-[:DEPICTS {key: row[2], score: row[3], origin: row[4]}]->(concept);

// name: relations
UNWIND $rows AS row
MATCH (subject) WHERE elementId(subject) = row[0]
MATCH (object) WHERE elementId(object) = row[1]
CREATE (subject)-[:RELATES {key: row[2], score: row[3], origin: row[4], predicate: row[5]}]->(object);

// name: inferred_objects
UNWIND $rows AS row
MATCH (image) WHERE elementId(image) = row[0]
MATCH (concept) WHERE elementId(concept) = row[1]
CREATE (object:Object {id: row[2], name: concept.name, score: row[3], origin: 'inferred'})
CREATE (image)-[:SHOWS {key: row[2] + '/shows', origin: 'inferred', rule: row[4], because: row[5]}]->(object)
CREATE (object)-[:INSTANCE_OF {
  key: row[2] + '/instance', origin: 'inferred', rule: row[4], because: [row[2] + '/shows']
}]->(concept);

// name: number
UNWIND $ids AS id
MATCH (image:Image {id: id})
SET image.change = $change;

// name: stored_features
UNWIND $ids AS id
MATCH (image:Image {id: id})
RETURN id, image.models AS models, image.tiled AS tiled;

// name: features
UNWIND $rows AS row
MATCH (image:Image {id: row.id})
MERGE (features:Features {id: row.id})
SET features += row, features.change = $change
SET image.models = row.models, image.tiled = row.tiled, image.change = $change
MERGE (features)-[:DESCRIBES {key: row.id + '/features'}]->(image);

// name: arrive
// Leaves the photos that are new to the store for the alerts, if there are any. One with the pixels of a stored photo
// is an old one whose metadata was edited, so this runs before the batch's own features are written.
MATCH (alert:Alert)
WITH alert LIMIT 1
UNWIND $rows AS row
OPTIONAL MATCH (twin:Features {pixels: row.pixels})
WITH row.id AS id, count(twin) AS twins WHERE twins = 0
WITH collect(id) AS ids WHERE size(ids) > 0
CREATE (:Arrival {change: $change, images: ids});
