// The ontology's transitive predicates: behind what is behind a tree is behind the tree.
// Reads: $transitive
UNWIND $images AS id
MATCH (:Image {id: id})-[:SHOWS]->(first:Object)
WITH DISTINCT first
MATCH (first)-[stated:RELATES]->(second:Object)
WHERE stated.predicate IN $transitive
WITH first, stated, second
MATCH (second)-[further:RELATES]->(third:Object)
WHERE further.predicate = stated.predicate
WITH first, stated.predicate AS relation, third, stated.score * further.score AS score, [stated.key, further.key] AS keys
ORDER BY score DESC, keys
WITH first, relation, third, max(score) AS score, collect(keys)[0] AS premises
RETURN first AS subject, relation, third AS object, score, premises
