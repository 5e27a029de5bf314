// A part belongs to the one thing that has it, or else to the one possible whole around it.
// Reads: means, is a, has
UNWIND $images AS id
MATCH (image:Image {id: id})-[:SHOWS]->(part:Object)-[link:IMPLIES]->(concept:Concept)
WHERE link.relation = 'means'
// Without DISTINCT, Neo4j starts from the parts and visits every hand in the store.
WITH DISTINCT image, part, link, concept WHERE concept.id IN $parts
MATCH (concept)-[fact:PART_OF]->(kind:Concept)
WHERE fact.weight = 1 AND NOT kind.id IN $parts
WITH image, part, link, collect(fact) AS facts, collect(kind.id) AS kinds
MATCH (image)-[:SHOWS]->(whole:Object)
WHERE whole.score >= 0.5 AND whole <> part
OPTIONAL MATCH (whole)-[has:RELATES]->(part)
WHERE has.predicate = 'has' AND has.score >= 0.5
WITH part, link, facts, kinds, whole, has
WHERE has IS NOT NULL OR whole.x1 IS NULL OR (
  whole.x1 - 0.02 <= part.x1 AND part.x2 <= whole.x2 + 0.02 AND whole.y1 - 0.02 <= part.y1 AND part.y2 <= whole.y2 + 0.02
)
MATCH (whole)-[fits:IMPLIES]->(kind:Concept)
WHERE fits.relation IN ['means', 'is a'] AND kind.id IN kinds
WITH part, link, whole, has, fits, [fact IN facts WHERE endNode(fact) = kind][0] AS fact ORDER BY fits.key
WITH part, link, whole, has, collect([link.key, fact.key, fits.key])[0] AS keys
WITH part, link, collect({whole: whole, has: has, keys: keys}) AS around
WITH part, link, around, [one IN around WHERE one.has IS NOT NULL] AS owners
WITH part, link, CASE size(owners) WHEN 0 THEN around ELSE owners END AS found WHERE size(found) = 1
WITH part, link, found[0].whole AS whole, found[0].has AS has, found[0].keys AS keys
RETURN part AS subject, 'part of' AS relation, whole AS object,
       CASE WHEN has IS NOT NULL THEN has.score WHEN whole.x1 IS NULL THEN 0.9 * link.score
            ELSE 0.9 * link.score * whole.score END AS score,
       CASE WHEN has IS NULL THEN keys ELSE keys + [has.key] END AS premises
