// The ontology's inverses: what is behind a tree has the tree in front of it.
// Reads: $inverses
UNWIND $images AS id
MATCH (:Image {id: id})-[:SHOWS]->(first:Object)
WITH first
MATCH (first)-[stated:RELATES]->(second:Object)
UNWIND coalesce($inverses[stated.predicate], []) AS relation
RETURN second AS subject, relation, first AS object, stated.score AS score, [stated.key] AS premises
