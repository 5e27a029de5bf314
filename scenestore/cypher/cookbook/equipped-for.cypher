// Who is equipped for cutting, by what they hold.
MATCH (:Concept {id: '/c/en/cutting'})<-[:IMPLIES {relation: 'equipped for'}]-(who:Object)<-[:SHOWS]-(image:Image)
OPTIONAL MATCH (file:File)-[:COPY_OF]->(image)
RETURN coalesce(file.path, image.path) AS photo, who.name AS who ORDER BY photo, who
