// A Listing repeats what the File nodes of one folder say. Store.listed is the change that they have been brought up to.

// name: state
MATCH (store:Store {id: 'store'})
RETURN store.changes AS changes, store.listed AS listed;

// name: mark
MATCH (store:Store {id: 'store'})
SET store.listed = store.changes;

// name: count_files
MATCH (file:File)
RETURN count(file) AS files;

// name: count_listed
MATCH (listing:Listing)
RETURN coalesce(sum(listing.files), 0) AS files;

// name: changed_paths
// The local engine takes as long over a range of this index as over all photos, and no time over single values.
UNWIND range($after + 1, $until) AS change
MATCH (image:Image {change: change})
WITH image
MATCH (image)<-[:COPY_OF]-(file:File)
RETURN DISTINCT file.path AS path;

// name: looked_at_paths
// New features that give the same scene leave the photo's own change as it was.
UNWIND range($after + 1, $until) AS change
MATCH (features:Features {change: change})
WITH features.id AS id
MATCH (image:Image {id: id})
WITH image WHERE coalesce(image.change, 0) <= $after
MATCH (image)<-[:COPY_OF]-(file:File)
RETURN DISTINCT file.path AS path;

// name: all_paths
MATCH (file:File)
RETURN file.path AS path;

// name: rows
// As `stored` in files.cypher does.
UNWIND $paths AS path
MATCH (file:File {path: path})
OPTIONAL MATCH (file)-[:COPY_OF]->(image:Image)
WITH path, file, image WHERE image.clip IS NULL OR image.clip = image.id
RETURN path, file.size AS size, file.modified_ns AS modified_ns, file.sidecars AS sidecars, file.offline AS offline,
       CASE WHEN image.clip IS NULL THEN image.models WHEN image.fault = '' THEN image.read_by END AS models,
       coalesce(image.read_tiled, image.tiled) AS tiled;

// name: read
UNWIND $ids AS id
MATCH (listing:Listing {id: id})
RETURN id, listing.data AS data;

// name: under
MATCH (listing:Listing)
WHERE listing.id STARTS WITH $folder
RETURN listing.id AS id, listing.files AS files, listing.offline AS offline;

// name: write
UNWIND $rows AS row
MERGE (listing:Listing {id: row.id})
SET listing += row;

// name: drop
UNWIND $ids AS id
MATCH (listing:Listing {id: id})
DELETE listing;

// name: read_contents
MATCH (contents:Contents {id: $id})
WHERE contents.stamp = $stamp
RETURN contents.data AS data;

// name: write_contents
MERGE (contents:Contents {id: $id})
SET contents.stamp = $stamp, contents.data = $data;
