// A batch of scenes, in the order that one transaction runs these.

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

// name: images
UNWIND $rows AS row
MERGE (image:Image {id: row.id})
SET image += row, image.change = $change;

// name: objects
UNWIND $rows AS row
MATCH (image:Image {id: row.image})
MATCH (concept:Concept {id: row.concept})
CREATE (object:Object {
  id: row.id, name: row.name, score: row.score, origin: row.origin, position: row.position,
  x1: row.x1, y1: row.y1, x2: row.x2, y2: row.y2
})
CREATE (image)-[:SHOWS {key: row.id + '/shows', origin: row.origin}]->(object)
CREATE (object)-[:INSTANCE_OF {key: row.id + '/instance', origin: row.origin}]->(concept);

// name: attributes
UNWIND $rows AS row
MATCH (object:Object {id: row.subject})
MATCH (concept:Concept {id: row.concept})
CREATE (object)-[:HAS_ATTRIBUTE {key: row.key, score: row.score, origin: row.origin}]->(concept);

// name: depictions
UNWIND $rows AS row
MATCH (image:Image {id: row.subject})
MATCH (concept:Concept {id: row.concept})
CREATE (image)-[:DEPICTS {key: row.key, score: row.score, origin: row.origin}]->(concept);

// name: relations
UNWIND $rows AS row
MATCH (subject:Object {id: row.subject})
MATCH (object:Object {id: row.object})
CREATE (subject)-[:RELATES {key: row.key, predicate: row.predicate, score: row.score, origin: row.origin}]->(object);

// name: inferred_objects
UNWIND $rows AS row
MATCH (image:Image {id: row.subject})
MATCH (concept:Concept {id: row.object})
CREATE (object:Object {id: row.key, name: concept.name, score: row.score, origin: 'inferred'})
CREATE (image)-[:SHOWS {key: row.key + '/shows', origin: 'inferred', rule: row.rule, because: row.because}]->(object)
CREATE (object)-[:INSTANCE_OF {
  key: row.key + '/instance', origin: 'inferred', rule: row.rule, because: [row.key + '/shows']
}]->(concept);

// name: stored_features
UNWIND $ids AS id
MATCH (image:Image {id: id})
RETURN id, image.models AS models, image.tiled AS tiled;

// name: features
UNWIND $rows AS row
MATCH (image:Image {id: row.id})
MERGE (features:Features {id: row.id})
SET features += row, features.change = $change, image.models = row.models, image.tiled = row.tiled
MERGE (features)-[:DESCRIBES {key: row.id + '/features'}]->(image);
