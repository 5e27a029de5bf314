// What the archive shows most.
MATCH (image:Image)-[:SHOWS]->(thing:Object)
WHERE thing.score >= 0.5 AND thing.origin <> 'inferred'
RETURN thing.name AS thing, count(DISTINCT image) AS photos ORDER BY photos DESC, thing LIMIT 20
