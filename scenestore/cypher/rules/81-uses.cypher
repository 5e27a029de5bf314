// A thing has the uses of its concept and, a little less surely, those of its kinds.
// Reads: means, is a
// Keeps: 8
UNWIND $images AS id
MATCH (:Image {id: id})-[:SHOWS]->(:Object)-[link:IMPLIES]->(kind:Concept)
WHERE link.relation IN ['means', 'is a']
WITH kind, collect(link) AS links
MATCH (kind)-[fact:USED_FOR]->(:Concept)
WHERE fact.weight >= $plausible
WITH links, fact ORDER BY fact.weight DESC, fact.key
WITH links, collect(fact) AS facts
UNWIND [one IN facts WHERE one.weight = 1] + [one IN facts WHERE one.weight < 1][..3] AS fact
UNWIND links AS link
WITH link, fact WHERE link.relation = 'means' OR fact.weight = 1
RETURN startNode(link) AS subject, 'used for' AS relation, endNode(fact) AS object,
       link.score * fact.weight * CASE link.relation WHEN 'means' THEN 1 ELSE 0.8 END AS score,
       [link.key, fact.key] AS premises
