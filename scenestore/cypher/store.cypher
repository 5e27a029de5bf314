// The one Store node holds the format version and the change counter.

// name: read
MATCH (store:Store {id: 'store'})
RETURN store.format AS format, store.uid AS uid, store.changes AS changes, store.knowledge AS knowledge;

// name: create
MERGE (store:Store {id: 'store'})
ON CREATE SET store.format = $format, store.uid = $uid, store.changes = 0;

// name: lock
// Writing a value back makes Neo4j's writers take turns.
MATCH (store:Store {id: 'store'})
SET store.changes = store.changes + 0
RETURN store.changes AS changes, store.knowledge AS knowledge;

// name: count_change
MATCH (store:Store {id: 'store'})
SET store.changes = $change;

// name: totals
CALL { MATCH (n:Image) RETURN count(n) AS photos }
CALL { MATCH (n:File) RETURN count(n) AS files }
CALL { MATCH (n:File) WHERE n.offline RETURN count(n) AS offline }
CALL { MATCH (n:Object) RETURN count(n) AS objects }
CALL { MATCH ()-[n:RELATES]->() RETURN count(n) AS relations }
CALL { MATCH (n:Concept) RETURN count(n) AS concepts }
RETURN photos, files, offline, objects, relations, concepts;
