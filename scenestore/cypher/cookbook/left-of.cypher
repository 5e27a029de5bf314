// A cup to the left of a laptop: positions come from the boxes.
MATCH (cup:Object {name: 'cup'})<-[:SHOWS]-(image:Image)
WITH image, cup
MATCH (image)-[:SHOWS]->(laptop:Object {name: 'laptop'})
WHERE cup.score >= 0.5 AND laptop.score >= 0.5 AND cup.x1 + cup.x2 < laptop.x1 + laptop.x2
OPTIONAL MATCH (file:File)-[:COPY_OF]->(image)
RETURN DISTINCT coalesce(file.path, image.path) AS photo ORDER BY photo
