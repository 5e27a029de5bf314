// A thing can cause what its concept causes, and an event what the event causes.
// Reads: means
UNWIND $images AS id
MATCH (:Image {id: id})-[:SHOWS*0..1]->(subject)
WITH subject
MATCH (subject)-[link:IMPLIES|DEPICTS]->(cause:Concept)
WHERE link.score >= 0.5 AND coalesce(link.relation, 'means') = 'means'
WITH cause, collect(link) AS links
MATCH (cause)-[fact:CAUSES]->(:Concept)
WHERE fact.weight >= $plausible
WITH links, fact ORDER BY fact.weight DESC, fact.key
WITH links, collect(fact) AS facts
UNWIND [one IN facts WHERE one.weight = 1] + [one IN facts WHERE one.weight < 1][..3] AS fact
UNWIND links AS link
RETURN startNode(link) AS subject, 'can cause' AS relation, endNode(fact) AS object,
       link.score * fact.weight AS score, [link.key, fact.key] AS premises
