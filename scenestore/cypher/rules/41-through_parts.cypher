// A whole holds and wears what its part does, and is in the water or the fire that its part is in.
// A hand in a glove or a bowl puts nobody inside it, so only surroundings count.
// Reads: part of, holding, wearing, in, is a
UNWIND $images AS id
MATCH (:Image {id: id})-[:SHOWS]->(part:Object)
WITH DISTINCT part
MATCH (part)-[belongs:RELATES]->(whole:Object)
WHERE belongs.predicate = 'part of' AND belongs.score >= 0.5
WITH part, belongs, whole
MATCH (part)-[does:RELATES]->(other:Object)
WHERE does.predicate IN ['holding', 'wearing', 'in'] AND does.score >= 0.5 AND other <> whole
OPTIONAL MATCH (other)-[link:IMPLIES]->(kind:Concept)
WHERE link.relation IN ['means', 'is a']
  AND kind.name IN ['body of water', 'terrain', 'natural phenomenon', 'vehicle', 'building', 'bathtub']
OPTIONAL MATCH (whole)-[:INSTANCE_OF]->(concept:Concept)
WITH whole, belongs, does, other, concept, min(link.key) AS surrounds
WHERE NOT concept.id IN $parts AND (does.predicate <> 'in' OR surrounds IS NOT NULL)
RETURN whole AS subject, does.predicate AS relation, other AS object, belongs.score * does.score AS score,
       [belongs.key, does.key] + CASE does.predicate WHEN 'in' THEN [surrounds] ELSE [] END AS premises
