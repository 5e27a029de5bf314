// Photos of two or more people.
MATCH (:Concept {id: '/c/en/person'})<-[link:IMPLIES]-(who:Object)<-[:SHOWS]-(image:Image)
WHERE link.relation IN ['means', 'is a'] AND who.origin <> 'inferred'
WITH image, count(DISTINCT who) AS people WHERE people >= 2
OPTIONAL MATCH (file:File)-[:COPY_OF]->(image)
RETURN coalesce(file.path, image.path) AS photo, people ORDER BY people DESC, photo
