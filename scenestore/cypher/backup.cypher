// Any node and any edge, out of the graph and into it. LABEL, TYPE, KEY and FIELDS are replaced by checked names.
// A handle is an element id. Rows are collected because the driver reads one long row faster than many short ones.

// name: labels
CALL db.labels() YIELD label
RETURN label;

// name: labelled
MATCH (node:LABEL)
RETURN elementId(node) AS handle, labels(node) AS labels, properties(node) AS fields;

// name: of_photos
UNWIND $ids AS id
MATCH (image:Image {id: id})
CALL {
  WITH image RETURN image AS node
  UNION ALL WITH image MATCH (image)-[:SHOWS]->(node:Object) RETURN node
  UNION ALL WITH image MATCH (image)<-[:DESCRIBES|COPY_OF]-(node)
    WHERE node:Features OR (node:File AND coalesce(image.clip, image.id) = image.id) RETURN node
  UNION ALL WITH id MATCH (node:Uncorrected {id: id}) RETURN node
  UNION ALL WITH id MATCH (node:Correction {image: id}) RETURN node
}
RETURN collect([elementId(node), labels(node), properties(node), id]) AS nodes;

// name: edges
// A file's edges to the later frames of its clip follow from that to the first.
UNWIND $handles AS handle
MATCH (start) WHERE elementId(start) = handle
MATCH (start)-[edge]->(end)
WHERE NOT coalesce(edge.source, '') IN $own_sources AND (type(edge) <> 'COPY_OF' OR end.clip IS NULL OR end.clip = end.id)
RETURN collect([handle, type(edge), elementId(end), properties(edge), CASE WHEN end:Concept THEN end.id END]) AS edges;

// name: handled
UNWIND $handles AS handle
MATCH (node) WHERE elementId(node) = handle
RETURN collect([handle, labels(node), properties(node)]) AS nodes;

// name: find
UNWIND $keys AS key
MATCH (node:LABEL {KEY: key})
RETURN collect([key, elementId(node)]) AS handles;

// name: create_nodes
UNWIND $rows AS row
CREATE (node:LABEL {FIELDS})
RETURN collect(elementId(node)) AS handles;

// name: create_edges
UNWIND $rows AS row
MATCH (start) WHERE elementId(start) = row[-2]
MATCH (end) WHERE elementId(end) = row[-1]
CREATE (start)-[:TYPE {FIELDS}]->(end);

// name: touch
UNWIND $ids AS id
MATCH (image:Image {id: id})
SET image.change = $change;
