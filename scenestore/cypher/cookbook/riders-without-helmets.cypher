// Riders who are not seen to wear a helmet.
MATCH (rider:Object)-[rides:RELATES {predicate: 'riding'}]->(mount:Object)
WHERE rides.score >= 0.5 AND NOT EXISTS {
  MATCH (rider)-[wears:RELATES {predicate: 'wearing'}]->(:Object)-[:IMPLIES]->(:Concept {id: '/c/en/helmet'})
  WHERE wears.score >= 0.5
}
MATCH (image:Image)-[:SHOWS]->(rider)
OPTIONAL MATCH (file:File)-[:COPY_OF]->(image)
RETURN coalesce(file.path, image.path) AS photo, rider.name AS rider, mount.name AS riding ORDER BY photo, rider
