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
MATCH (:Concept)-[fact]->(:Concept)
WHERE fact.source IN $sources
DELETE fact;

// name: set_version
MATCH (store:Store {id: 'store'})
SET store.knowledge = $version;
