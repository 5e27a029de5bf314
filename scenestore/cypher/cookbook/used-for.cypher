// Things that are for cutting, whatever they are called.
MATCH (:Concept {id: '/c/en/cutting'})<-[:IMPLIES {relation: 'used for'}]-(thing:Object)<-[:SHOWS]-(image:Image)
OPTIONAL MATCH (file:File)-[:COPY_OF]->(image)
RETURN DISTINCT coalesce(file.path, image.path) AS photo, thing.name AS thing ORDER BY photo, thing
