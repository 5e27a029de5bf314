// Photos of any kind of animal.
MATCH (:Concept {id: '/c/en/animal'})<-[:IMPLIES {relation: 'is a'}]-(thing:Object)<-[:SHOWS]-(image:Image)
OPTIONAL MATCH (file:File)-[:COPY_OF]->(image)
RETURN DISTINCT coalesce(file.path, image.path) AS photo, thing.name AS animal ORDER BY photo, animal
