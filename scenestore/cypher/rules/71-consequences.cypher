// An effect has effects of its own: fire causes danger, and danger injury. Only trusted facts are chained, because
// two loose steps lead from a fork to death.
// Reads: can cause
UNWIND $images AS id
MATCH (:Image {id: id})-[:SHOWS*0..1]->(subject)
WITH subject
MATCH (subject)-[link:IMPLIES]->(effect:Concept)
WHERE link.relation = 'can cause' AND link.score >= 0.6
WITH subject, link, effect
MATCH (effect)-[fact:CAUSES]->(further:Concept)
WHERE fact.weight = 1
RETURN subject, 'can cause' AS relation, further AS object, 0.7 * link.score AS score, [link.key, fact.key] AS premises
