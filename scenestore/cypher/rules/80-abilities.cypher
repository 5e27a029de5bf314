// A thing can do what its concept and its kinds can, unless a trusted fact denies it: a penguin cannot fly.
// Reads: means, is a
// Keeps: 8
UNWIND $images AS id
MATCH (:Image {id: id})-[:SHOWS]->(:Object)-[link:IMPLIES]->(kind:Concept)
WHERE link.relation IN ['means', 'is a']
WITH kind, collect(link) AS links
MATCH (kind)-[fact:CAPABLE_OF|NOT_CAPABLE_OF]->(:Concept)
WHERE fact.weight = 1 OR (fact.weight >= $plausible AND type(fact) = 'CAPABLE_OF')
WITH links, fact ORDER BY fact.weight DESC, fact.key
WITH links, collect(fact) AS facts
UNWIND [one IN facts WHERE one.weight = 1] + [one IN facts WHERE one.weight < 1][..3] AS fact
UNWIND links AS link
WITH startNode(link) AS thing, endNode(fact) AS act, link, fact WHERE link.relation = 'means' OR fact.weight = 1
WITH thing, act, link, fact, link.score * fact.weight * CASE link.relation WHEN 'means' THEN 1 ELSE 0.8 END AS score
ORDER BY score DESC, link.key, fact.key
WITH thing, act, max(score) AS score, collect([link.key, fact.key])[0] AS premises, collect(type(fact)) AS types
WHERE NOT 'NOT_CAPABLE_OF' IN types
RETURN thing AS subject, 'can' AS relation, act AS object, score, premises
