// Where the photos were probably taken, judging by their things.
MATCH (image:Image)-[:IMPLIES {relation: 'likely place'}]->(place:Concept)
RETURN place.name AS place, count(image) AS photos ORDER BY photos DESC, place
