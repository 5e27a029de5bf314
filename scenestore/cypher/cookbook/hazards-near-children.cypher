// Children near something that can burn, cut or injure.
MATCH (:Concept {id: '/c/en/child'})<-[:IMPLIES]-(child:Object)
WITH DISTINCT child
MATCH (child)-[near:RELATES]->(thing:Object)-[:IMPLIES {relation: 'can cause'}]->(harm:Concept)
WHERE near.predicate IN ['near', 'holding', 'at'] AND near.score >= 0.5 AND harm.name IN ['burns', 'cuts', 'injury']
MATCH (image:Image)-[:SHOWS]->(child)
OPTIONAL MATCH (file:File)-[:COPY_OF]->(image)
RETURN DISTINCT coalesce(file.path, image.path) AS photo, thing.name AS thing, harm.name AS harm ORDER BY photo, thing, harm
