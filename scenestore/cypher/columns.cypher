// What the search index copies from the graph. The driver reads one list many times faster than as many records.

// name: changed
// The local engine answers a range of the index by a scan of all photos, and single values at once.
UNWIND range($after + 1, $until) AS change
MATCH (image:Image {change: change})
RETURN collect(image.id) AS ids;

// name: photos
UNWIND $ids AS id
MATCH (image:Image {id: id})
RETURN collect({
  id: id, width: image.width, height: image.height, clip: image.clip, span: [image.second, image.until],
  seen: (' ' + coalesce(image.models, '')) ENDS WITH $ending
}) AS rows;

// name: objects
// What is merely usual in such a scene is no reason to list a photo, and did not improve the order either.
UNWIND $ids AS id
MATCH (:Image {id: id})-[shows:SHOWS]->(object:Object)
WHERE coalesce(shows.rule, '') <> $context
RETURN collect({
  id: id, object: object.id, word: object.name, score: object.score, origin: object.origin,
  box: [object.x1, object.y1, object.x2, object.y2]
}) AS rows;

// name: attributes
UNWIND $ids AS id
MATCH (:Image {id: id})-[:SHOWS]->(object:Object)
WITH object
MATCH (object)-[edge:HAS_ATTRIBUTE]->(concept:Concept)
RETURN collect({object: object.id, word: concept.name, score: edge.score}) AS rows;

// name: relations
UNWIND $ids AS id
MATCH (:Image {id: id})-[:SHOWS]->(subject:Object)
WITH subject
MATCH (subject)-[edge:RELATES]->(object:Object)
RETURN collect({
  subject: subject.id, object: object.id, word: edge.predicate, score: edge.score,
  is_second: edge.key ENDS WITH '/inferred'
}) AS rows;

// name: depictions
UNWIND $ids AS id
MATCH (:Image {id: id})-[edge:DEPICTS]->(concept:Concept)
RETURN collect({id: id, word: concept.name, score: edge.score}) AS rows;
