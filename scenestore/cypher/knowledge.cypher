// name: concepts
UNWIND $rows AS row
MERGE (concept:Concept {id: row.id})
ON CREATE SET concept.name = row.name;

// name: facts
// The local engine takes no parameter as a type, so RELATION is replaced by a checked name.
UNWIND $rows AS row
MATCH (head:Concept {id: row.head})
MATCH (tail:Concept {id: row.tail})
CREATE (head)-[:RELATION {key: row.key, source: row.source, weight: 1.0}]->(tail);

// name: drop_facts
MATCH (heads:Heads {source: $source})
UNWIND heads.ids AS id
MATCH (:Concept {id: id})-[fact]->(:Concept)
WHERE fact.source = $source
DELETE fact;

// name: drop_heads
MATCH (heads:Heads {source: $source})
DELETE heads;

// name: drop_source
MATCH (source:Source {name: $source})
DELETE source;

// name: record
// Heads lists where a source's edges start, so that removing it need not scan the others'.
MERGE (source:Source {name: $source})
SET source.facts = coalesce(source.facts, 0) + $facts
CREATE (:Heads {source: $source, ids: $heads});

// name: set_version
MATCH (store:Store {id: 'store'})
SET store.knowledge = $version;
