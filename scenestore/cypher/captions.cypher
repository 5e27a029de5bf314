// name: implied
MATCH (:Image {id: $id})-[:SHOWS*0..1]->(subject)
WITH subject
MATCH (subject)-[edge:IMPLIES]->(concept:Concept)
WHERE edge.relation IN $relations AND edge.score >= $least
RETURN subject.id AS subject, edge.relation AS relation, concept.name AS concept, edge.score AS score,
       edge.key AS key, edge.because AS because
ORDER BY score DESC, key;
