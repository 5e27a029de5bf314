// What the search index copies from the graph.

// name: changed
// The local engine answers a range of the index by a scan of all photos, and single values at once.
UNWIND range($after + 1, $until) AS change
MATCH (image:Image {change: change})
RETURN image.id AS id;

// name: photos
UNWIND $ids AS id
MATCH (image:Image {id: id})
RETURN id, image.width AS width, image.height AS height, image.clip AS clip,
       [image.second, image.until] AS span;

// name: objects
// What is merely usual in such a scene is no reason to list a photo, and did not improve the order either.
UNWIND $ids AS id
MATCH (:Image {id: id})-[shows:SHOWS]->(object:Object)
WHERE coalesce(shows.rule, '') <> $context
RETURN id, object.id AS object, object.name AS word, object.score AS score, object.origin AS origin,
       [object.x1, object.y1, object.x2, object.y2] AS box;

// name: attributes
UNWIND $ids AS id
MATCH (:Image {id: id})-[:SHOWS]->(object:Object)
WITH object
MATCH (object)-[edge:HAS_ATTRIBUTE]->(concept:Concept)
RETURN object.id AS object, concept.name AS word, edge.score AS score;

// name: relations
UNWIND $ids AS id
MATCH (:Image {id: id})-[:SHOWS]->(subject:Object)
WITH subject
MATCH (subject)-[edge:RELATES]->(object:Object)
RETURN subject.id AS subject, object.id AS object, edge.predicate AS word, edge.score AS score, edge.key AS key;

// name: depictions
UNWIND $ids AS id
MATCH (:Image {id: id})-[edge:DEPICTS]->(concept:Concept)
RETURN id, concept.name AS word, edge.score AS score;
