// A thing that is held lends its uses to its holder: holding a knife, a person is equipped for cutting.
// Reads: holding, used for
UNWIND $images AS id
MATCH (:Image {id: id})-[:SHOWS]->(holder:Object)
WITH DISTINCT holder
MATCH (holder)-[held:RELATES]->(tool:Object)
WHERE held.predicate = 'holding' AND held.score >= 0.5
WITH holder, held, tool
MATCH (tool)-[serves:IMPLIES]->(use:Concept)
WHERE serves.relation = 'used for'
// Both scores count the chance that the tool is there.
WITH holder, use, held, serves, held.score * serves.score / tool.score AS score
RETURN holder AS subject, 'equipped for' AS relation, use AS object, score, [held.key, serves.key] AS premises
