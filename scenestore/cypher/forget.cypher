// name: files
MATCH (file:File)
WHERE file.path = $path OR file.path STARTS WITH $folder
RETURN file.path AS path;

// name: named
CALL {
  MATCH (image:Image {id: $name}) RETURN coalesce(image.clip, image.id) AS id
  UNION
  MATCH (image:Image) WHERE image.path = $name RETURN image.id AS id
}
RETURN id;

// name: holders
UNWIND $ids AS id
MATCH (image:Image {id: id})
OPTIONAL MATCH (file:File)-[:COPY_OF]->(image)
RETURN id, image.clip AS clip, collect(file.path) AS paths;

// name: count_corrections
UNWIND $ids AS id
MATCH (correction:Correction {image: id})
RETURN count(correction) AS corrections;

// name: drop_corrections
UNWIND $ids AS id
MATCH (correction:Correction {image: id})
DELETE correction;

// name: drop_uncorrected
UNWIND $ids AS id
MATCH (kept:Uncorrected {id: id})
DELETE kept;

// name: drop_events
UNWIND $ids AS id
MATCH (event:Event {image: id})
DELETE event;

// name: drop_events_of_gone_photos
// An event outlives a file that was overwritten, but not the forgetting of its path.
MATCH (event:Event)
WHERE event.path = $path OR event.path STARTS WITH $folder
OPTIONAL MATCH (image:Image {id: event.image})
WITH event, image WHERE image IS NULL
DELETE event;

// name: count_failures
MATCH (failure:Failure)
WHERE failure.path = $path OR failure.path STARTS WITH $folder
RETURN count(failure) AS failures;

// name: drop_failures
MATCH (failure:Failure)
WHERE failure.path = $path OR failure.path STARTS WITH $folder
DELETE failure;

// name: drop_contents
MATCH (contents:Contents)
WHERE contents.id = $path OR contents.id STARTS WITH $folder
DELETE contents;
