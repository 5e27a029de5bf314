// A clip's id is that of its first frame, which also records how the clip was read. Its files are copies of every frame.

// name: frames
UNWIND $clips AS clip
MATCH (frame:Image {clip: clip})
RETURN clip, frame.id AS id, frame.second AS second, frame.until AS until, frame.models AS models,
       frame.tiled AS tiled;

// name: reading
MATCH (first:Image {id: $clip})
WHERE first.read_by IS NOT NULL
RETURN first.read_by AS models, first.read_tiled AS tiled, first.read_thorough AS thorough, first.frames AS frames,
       first.fault AS fault;

// name: finish
UNWIND $rows AS row
MATCH (first:Image {id: row.clip})
SET first.read_by = row.models, first.read_tiled = row.tiled, first.read_thorough = row.thorough,
    first.frames = row.frames, first.fault = row.fault, first.change = $change;

// name: reopen
UNWIND $clips AS clip
MATCH (first:Image {id: clip})
SET first.read_by = null, first.change = $change;

// name: holders
UNWIND $ids AS id
MATCH (:Image {id: id})<-[:COPY_OF]-(file:File)
RETURN id, file.path AS path;

// name: link
UNWIND $rows AS row
MATCH (file:File {path: row.path})
MATCH (frame:Image {id: row.id})
SET frame.change = $change
CREATE (file)-[:COPY_OF {key: row.id + row.path}]->(frame);
