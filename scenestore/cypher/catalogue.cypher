// name: changed
UNWIND range($after + 1, $until) AS change
MATCH (image:Image {change: change})
RETURN image.id AS id;

// name: all
MATCH (image:Image)
RETURN image.id AS id;

// name: photos
UNWIND $ids AS id
MATCH (image:Image {id: id})
OPTIONAL MATCH (file:File)-[:COPY_OF]->(image)
RETURN id, image.taken_at AS taken_at, image.latitude AS latitude, image.longitude AS longitude,
       image.caption AS caption, image.keywords AS keywords, image.place AS place, image.path AS path,
       collect([file.path, file.offline]) AS files;

// name: any_position
// Photos that the first release stored have a position but no change, so the first look cannot use the index.
MATCH (image:Image)
WHERE image.latitude IS NOT NULL
RETURN image.id AS id LIMIT 1;

// name: new_position
UNWIND range($after + 1, $until) AS change
MATCH (image:Image {change: change})
WHERE image.latitude IS NOT NULL
RETURN image.id AS id LIMIT 1;

// name: any_text
MATCH (image:Image)
WHERE coalesce(image.caption, image.keywords, image.place) IS NOT NULL
RETURN image.id AS id LIMIT 1;

// name: new_text
UNWIND range($after + 1, $until) AS change
MATCH (image:Image {change: change})
WHERE coalesce(image.caption, image.keywords, image.place) IS NOT NULL
RETURN image.id AS id LIMIT 1;
