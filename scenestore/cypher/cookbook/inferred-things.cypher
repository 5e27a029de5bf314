// Things that were inferred and not seen, with the rule or network that added them.
MATCH (image:Image)-[shows:SHOWS]->(thing:Object)
WHERE thing.origin = 'inferred' AND thing.score >= 0.5
OPTIONAL MATCH (file:File)-[:COPY_OF]->(image)
RETURN coalesce(file.path, image.path) AS photo, thing.name AS thing, shows.rule AS rule ORDER BY photo, thing LIMIT 100
