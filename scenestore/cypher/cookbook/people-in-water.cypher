// People in any body of water, even where only an arm shows.
MATCH (:Concept {id: '/c/en/body_of_water'})<-[:IMPLIES {relation: 'is a'}]-(water:Object)
WITH water
MATCH (water)<-[within:RELATES {predicate: 'in'}]-(who:Object)-[:IMPLIES]->(:Concept {id: '/c/en/person'})
WHERE within.score >= 0.5
MATCH (image:Image)-[:SHOWS]->(who)
OPTIONAL MATCH (file:File)-[:COPY_OF]->(image)
RETURN coalesce(file.path, image.path) AS photo, water.name AS water, within.origin AS origin ORDER BY photo
