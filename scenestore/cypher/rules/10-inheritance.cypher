// A thing is whatever its concept is a kind of: a terrier is a dog, and so a mammal.
// Loose facts soon lead astray, so each step after the first needs a firm one.
// Reads: means, is a
UNWIND $images AS id
MATCH (:Image {id: id})-[:SHOWS]->(:Object)-[link:IMPLIES]->(kind:Concept)
WHERE $fresh[link.key] = true
WITH kind, collect(link) AS links
MATCH (kind)-[fact:IS_A]->(broader:Concept)
WHERE fact.weight >= $plausible AND broader.id <> '/c/en/thing' AND broader.name <> kind.name
// Between its own words the vocabulary decides, whatever a crowd says: a bird is no mammal.
WITH links, kind, fact, broader WHERE fact.weight = 1 OR NOT (kind.name IN $words AND broader.name IN $words)
WITH links, fact ORDER BY fact.weight DESC, fact.key
WITH links, collect(fact) AS facts
UNWIND [one IN facts WHERE one.weight = 1] + [one IN facts WHERE one.weight < 1][..2] AS fact
UNWIND links AS link
WITH link, fact, link.score * fact.weight AS score
WHERE score >= 0.5 AND (link.relation = 'means' OR fact.weight >= 0.85)
RETURN startNode(link) AS subject, 'is a' AS relation, endNode(fact) AS object, score, [link.key, fact.key] AS premises
