// How many edges each rule has derived.
MATCH ()-[edge:RELATES|IMPLIES]->()
WHERE edge.origin = 'inferred'
RETURN edge.rule AS rule, count(*) AS edges ORDER BY rule
