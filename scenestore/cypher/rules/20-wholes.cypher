// A part that only one thing has shows that thing, if the scene lacks it: an arm means a person.
// Reads: means, is a
UNWIND $images AS id
MATCH (image:Image {id: id})-[:SHOWS]->(thing:Object)-[link:IMPLIES]->(kind:Concept)
WHERE link.relation IN ['means', 'is a']
WITH image, thing, collect(kind.id) AS kinds, collect(link) AS links
WITH image, collect({kinds: kinds, links: links}) AS things
WITH image, things, reduce(every = [], one IN things | every + one.kinds) AS shown
UNWIND [one IN things WHERE any(kind IN one.kinds WHERE kind IN $parts)] AS part
UNWIND [link IN part.links WHERE link.relation = 'means'] AS link
WITH image, shown, link, startNode(link) AS thing, endNode(link) AS concept
// The arm of a chair has its whole.
OPTIONAL MATCH (thing)-[belongs:RELATES]-()
WHERE belongs.predicate IN ['part of', 'has'] AND belongs.score >= 0.5
WITH image, shown, link, concept, count(belongs) AS owners WHERE owners = 0
MATCH (concept)-[fact:PART_OF]->(whole:Concept)
WHERE fact.weight = 1 AND NOT whole.id IN $parts
WITH image, shown, link, collect(DISTINCT whole) AS wholes, min(fact.key) AS fact
WHERE size(wholes) = 1
WITH image, shown, link, fact, wholes[0] AS whole
// Who somebody is cannot be told from a part: a beard adds no man.
OPTIONAL MATCH (whole)-[:IS_A {source: 'vocabulary'}]->(broader:Concept {id: '/c/en/person'})
WITH image, link, fact, whole, shown, broader WHERE NOT whole.id IN shown AND broader IS NULL
RETURN image AS subject, 'shows' AS relation, whole AS object, 0.9 * link.score AS score, [link.key, fact] AS premises
