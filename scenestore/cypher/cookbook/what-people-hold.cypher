// What people hold.
MATCH (who:Object)-[held:RELATES {predicate: 'holding'}]->(thing:Object)
WHERE held.score >= 0.5
WITH who, thing
MATCH (who)-[:IMPLIES]->(:Concept {id: '/c/en/person'})
RETURN thing.name AS thing, count(DISTINCT thing) AS times ORDER BY times DESC, thing
