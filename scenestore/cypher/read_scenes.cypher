// name: count
MATCH (image:Image)
RETURN count(image) AS total;

// name: all
// In pages, the local engine would read every photo for each.
MATCH (image:Image)
RETURN collect(image.id) AS ids;

// name: page
MATCH (image:Image)
WHERE image.id > ''
RETURN image.id AS id ORDER BY id SKIP $offset LIMIT $limit;

// name: stale
MATCH (image:Image)
WHERE image.id > $after AND image.origin = 'seen' AND image.recipe <> $recipe AND image.models = $models
RETURN image.id AS id ORDER BY id LIMIT $limit;

// name: count_stale
MATCH (image:Image)
WHERE image.origin = 'seen' AND image.recipe <> $recipe AND image.models = $models
RETURN count(image) AS total;

// name: images
UNWIND $ids AS id
MATCH (image:Image {id: id})
OPTIONAL MATCH (image)-[edge:DEPICTS]->(concept:Concept)
RETURN id, image.width AS width, image.height AS height, image.taken_at AS taken_at,
       image.latitude AS latitude, image.longitude AS longitude, coalesce(image.caption, '') AS caption,
       coalesce(image.keywords, []) AS keywords, coalesce(image.place, '') AS place,
       image.clip AS clip, image.second AS second, image.until AS until,
       collect([concept.name, edge.score, edge.origin]) AS labels;

// name: objects
UNWIND $ids AS id
MATCH (:Image {id: id})-[:SHOWS]->(object:Object)
WHERE object.origin <> 'inferred'
OPTIONAL MATCH (object)-[edge:HAS_ATTRIBUTE]->(concept:Concept)
WITH id, object, collect([concept.name, edge.score, edge.origin]) AS labels
RETURN id, collect({
  position: object.position, name: object.name, score: object.score, origin: object.origin, object: object.id,
  box: [object.x1, object.y1, object.x2, object.y2], labels: labels,
  given: [object.given_name, object.given_attributes]
}) AS objects;

// name: relations
UNWIND $ids AS id
MATCH (:Image {id: id})-[:SHOWS]->(subject:Object)
WITH id, subject
MATCH (subject)-[edge:RELATES]->(object:Object)
WHERE edge.origin <> 'inferred'
RETURN id, collect([subject.position, edge.predicate, object.position, edge.score, edge.origin]) AS relations;

// name: inferred
MATCH (:Image {id: $id})-[:SHOWS*0..1]->(subject)
WITH subject
MATCH (subject)-[edge:RELATES|IMPLIES]->(object)
WHERE edge.origin = 'inferred'
RETURN subject.id AS subject, coalesce(edge.predicate, edge.relation) AS relation, object.id AS object,
       edge.score AS score, edge.rule AS rule, edge.because AS because, edge.key AS key
ORDER BY score DESC, key;

// name: inferred_objects
MATCH (:Image {id: $id})-[shows:SHOWS]->(object:Object)
WHERE object.origin = 'inferred'
RETURN object.id AS id, object.name AS name, null AS box, object.score AS score, object.origin AS origin,
       [] AS attributes, [] AS attribute_scores, shows.rule AS rule, shows.because AS because
ORDER BY score DESC, id;

// name: features
UNWIND $ids AS id
MATCH (features:Features {id: id})
RETURN id, features.models AS models, features.tiled AS tiled, features.pixels AS pixels, features.data AS data;

// name: vectors
UNWIND range($after + 1, $until) AS change
MATCH (features:Features {change: change})
WHERE (' ' + features.models) ENDS WITH $ending
RETURN features.id AS id, change, features.photo AS vector ORDER BY change;

// name: vectors_of
UNWIND $ids AS id
MATCH (features:Features {id: id})
WHERE (' ' + features.models) ENDS WITH $ending
RETURN id, features.photo AS vector;
