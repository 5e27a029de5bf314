// The ontology's symmetric predicates hold both ways.
// Reads: $symmetric
UNWIND $images AS id
MATCH (:Image {id: id})-[:SHOWS]->(first:Object)
WITH DISTINCT first
MATCH (first)-[stated:RELATES]->(second:Object)
WHERE stated.predicate IN $symmetric
RETURN second AS subject, stated.predicate AS relation, first AS object, stated.score AS score, [stated.key] AS premises
