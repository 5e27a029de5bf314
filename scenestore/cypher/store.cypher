// The one Store node holds the format version and the change counters.

// name: read
MATCH (store:Store {id: 'store'})
RETURN store.format AS format, store.uid AS uid, store.changes AS changes, store.knowledge AS knowledge,
       store.facts AS facts;

// name: create
MERGE (store:Store {id: 'store'})
ON CREATE SET store.format = $format, store.uid = $uid, store.changes = 0, store.facts = 0;

// name: lock
// Writing a value back makes Neo4j's writers take turns.
MATCH (store:Store {id: 'store'})
SET store.changes = store.changes + 0
RETURN store.format AS format, store.changes AS changes, store.knowledge AS knowledge, store.facts AS facts;

// name: count_change
MATCH (store:Store {id: 'store'})
SET store.changes = $change;

// name: count_fact_change
MATCH (store:Store {id: 'store'})
SET store.changes = store.changes + 1, store.facts = store.facts + 1
RETURN store.facts AS facts;

// name: record_own_sources
MATCH (head:Concept)-[fact]->(:Concept)
WHERE fact.source IN ['starter', 'vocabulary']
WITH fact.source AS source, count(fact) AS facts, collect(DISTINCT head.id) AS heads,
     collect(DISTINCT type(fact)) AS relations
CREATE (:Source {name: source, facts: facts, relations: relations})
CREATE (:Heads {source: source, ids: heads});

// name: reach_format_2
MATCH (store:Store {id: 'store'})
SET store.format = 2, store.facts = 0;

// name: reach_format
MATCH (store:Store {id: 'store'})
SET store.format = $format;

// name: totals
// Without the label on its start, the local engine would visit every concept to count the relations.
CALL { MATCH (n:Image) RETURN count(n) AS photos }
CALL { MATCH (n:File) RETURN count(n) AS files }
CALL { MATCH (n:File) WHERE n.offline RETURN count(n) AS offline }
CALL { MATCH (n:Object) RETURN count(n) AS objects }
CALL { MATCH (:Object)-[n:RELATES]->() RETURN count(n) AS relations }
CALL { MATCH (n:Concept) RETURN count(n) AS concepts }
RETURN photos, files, offline, objects, relations, concepts;
