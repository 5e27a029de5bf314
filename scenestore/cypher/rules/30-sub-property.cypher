// The ontology's broader predicates: whoever is sitting on a bench is on it.
// Reads: $broader
UNWIND $images AS id
MATCH (:Image {id: id})-[:SHOWS]->(first:Object)
WITH first
MATCH (first)-[stated:RELATES]->(second:Object)
UNWIND coalesce($broader[stated.predicate], []) AS relation
RETURN first AS subject, relation, second AS object, stated.score AS score, [stated.key] AS premises
