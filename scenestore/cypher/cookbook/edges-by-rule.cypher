// How many edges each rule has derived.
MATCH (:Image)-[:SHOWS*0..1]->(subject)
WITH subject
MATCH (subject)-[edge:RELATES|IMPLIES]->()
WHERE edge.origin = 'inferred'
RETURN edge.rule AS rule, count(*) AS edges ORDER BY rule
