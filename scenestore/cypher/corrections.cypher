// The user's corrections of scenes, and verdicts on search results.

// name: of_images
UNWIND $ids AS image
MATCH (correction:Correction {image: image})
RETURN properties(correction) AS fields;

// name: of_same_pixels
// For photos that are new to the store: the corrections of the stored photos that look exactly like them.
UNWIND $rows AS row
OPTIONAL MATCH (image:Image {id: row.id})
WITH row, image WHERE image IS NULL
MATCH (twin:Features {pixels: row.pixels})
WITH row, twin.id AS twin
MATCH (correction:Correction {image: twin})
RETURN row.id AS image, properties(correction) AS fields;

// name: one
MATCH (correction:Correction {id: $id})
RETURN correction.image AS image;

// name: latest
MATCH (correction:Correction)
WITH correction
MATCH (:Image {id: correction.image})
RETURN properties(correction) AS fields ORDER BY correction.made_at DESC, correction.id SKIP $offset LIMIT $limit;

// name: save
UNWIND $rows AS row
MERGE (correction:Correction {id: row.id})
SET correction += row;

// name: drop
UNWIND $ids AS id
MATCH (correction:Correction {id: id})
DELETE correction;

// name: verdicts
MATCH (correction:Correction {search: $search})
RETURN correction.image AS image, correction.right AS verdict ORDER BY correction.made_at;

// name: image
MATCH (image:Image {id: $id})
OPTIONAL MATCH (kept:Uncorrected {id: $id})
RETURN image.path AS path, image.origin AS origin, image.recipe AS recipe, image.digest AS digest, kept.scene AS kept;

// name: guesses
MATCH (:Image {id: $id})-[shows:SHOWS]->(object:Object)
WHERE shows.rule = $rule
RETURN object.name AS name, object.score AS score, shows.because AS because ORDER BY score DESC, name;

// name: keep_uncorrected
UNWIND $rows AS row
MERGE (kept:Uncorrected {id: row.id})
SET kept.scene = row.scene;

// name: drop_uncorrected
MATCH (kept:Uncorrected {id: $id})
DELETE kept;
