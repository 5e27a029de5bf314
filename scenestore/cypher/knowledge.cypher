// name: concepts
UNWIND $rows AS row
MERGE (concept:Concept {id: row.id})
ON CREATE SET concept.name = row.name;

// name: set_version
MATCH (store:Store {id: 'store'})
SET store.knowledge = $version;
