// name: stored
// A clip's first frame stands for it, and it has no models until it is stored whole.
UNWIND $paths AS path
MATCH (file:File {path: path})-[:COPY_OF]->(image:Image)
WITH path, file, image WHERE coalesce(image.clip, image.id) = image.id
RETURN path, file.size AS size, file.modified_ns AS modified_ns, file.offline AS offline, image.id AS image,
       CASE WHEN image.clip IS NULL THEN image.models WHEN image.fault = '' THEN image.read_by END AS models,
       coalesce(image.read_tiled, image.tiled) AS tiled, file.root AS root, file.relative AS relative,
       file.found_at AS found_at, file.sidecars AS sidecars, coalesce(image.read_thorough, true) AS thorough;

// name: unlink
UNWIND $paths AS path
MATCH (file:File {path: path})
OPTIONAL MATCH (file)-[:COPY_OF]->(image:Image)
SET image.change = $change
WITH DISTINCT file
DETACH DELETE file;

// name: link
UNWIND $rows AS row
MATCH (image:Image {id: row.image})
SET image.change = $change
CREATE (:File {
  path: row.path, root: row.root, relative: row.relative, size: row.size, modified_ns: row.modified_ns,
  found_at: row.found_at, sidecars: row.sidecars, offline: false
})-[:COPY_OF {key: row.path}]->(image);

// name: descriptions
UNWIND $ids AS id
MATCH (image:Image {id: id})<-[:COPY_OF]-(file:File)
WHERE image.origin = 'seen'
RETURN id, image.taken_at AS taken_at, image.latitude AS latitude, image.longitude AS longitude,
       image.caption AS caption, image.keywords AS keywords, image.place AS place,
       sum(CASE WHEN file.sidecars <> '' THEN 1 ELSE 0 END) AS with_sidecars;

// name: describe
// The digest was that of the scene with its old description.
UNWIND $rows AS row
MATCH (image:Image {id: row.id})
SET image += row, image.digest = null;

// name: orphans
MATCH (image:Image)
WHERE image.origin = 'seen' AND NOT (image)<-[:COPY_OF]-()
RETURN image.id AS id LIMIT $limit;

// name: drop_images
UNWIND $ids AS id
MATCH (image:Image {id: id})
OPTIONAL MATCH (features:Features {id: id})
DETACH DELETE image, features;

// name: mark_unlinked
// The search for orphans reads every photo, so it waits until a file has come to hold another.
MATCH (store:Store {id: 'store'})
SET store.unlinked = $change;

// name: sweep_marks
MATCH (store:Store {id: 'store'})
RETURN coalesce(store.unlinked, 0) AS unlinked, store.swept AS swept;

// name: mark_swept
MATCH (store:Store {id: 'store'})
SET store.swept = $unlinked;

// name: seen_by
MATCH (features:Features {id: $id})
RETURN features.id AS id, features.models AS models, features.tiled AS tiled;

// name: seen_with_pixels
MATCH (features:Features {pixels: $pixels})
RETURN features.id AS id, features.models AS models, features.tiled AS tiled;

// name: set_offline
UNWIND $paths AS path
MATCH (file:File {path: path})-[:COPY_OF]->(image:Image)
SET file.offline = $offline, image.change = $change;

// name: of_images
UNWIND $ids AS id
MATCH (image:Image {id: id})
OPTIONAL MATCH (file:File)-[:COPY_OF]->(image)
RETURN id, image.path AS imported_as, file.path AS path, file.offline AS offline, file.found_at AS found_at,
       file.size AS size, file.modified_ns AS modified_ns, image.clip AS clip, image.second AS second;

// name: named
CALL {
  MATCH (file:File)-[:COPY_OF]->(image:Image) WHERE file.path ENDS WITH $ending
  RETURN coalesce(image.clip, image.id) AS id, file.path AS path
  UNION
  MATCH (image:Image) WHERE image.path = $name RETURN image.id AS id, image.path AS path
}
RETURN id, path ORDER BY path LIMIT 10;
