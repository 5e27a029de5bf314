// Everything that is behind a tree, directly or by the ontology.
MATCH (thing:Object)-[behind:RELATES {predicate: 'behind'}]->(tree:Object {name: 'tree'})
WHERE behind.score >= 0.5
MATCH (image:Image)-[:SHOWS]->(thing)
OPTIONAL MATCH (file:File)-[:COPY_OF]->(image)
RETURN coalesce(file.path, image.path) AS photo, thing.name AS thing, coalesce(behind.rule, behind.origin) AS source ORDER BY photo, thing
