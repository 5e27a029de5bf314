// Edges between concepts. The local engine takes no parameter as a type, so RELATION is replaced by a checked name.
// A handle is an element id, which both engines follow without an index.

// name: find_concepts
UNWIND $ids AS id
MATCH (concept:Concept {id: id})
RETURN collect([id, elementId(concept)]) AS handles;

// name: create_concepts
UNWIND $rows AS row
CREATE (concept:Concept {id: row[0], name: row[1]})
RETURN collect(elementId(concept)) AS handles;

// name: keys
UNWIND $handles AS handle
MATCH (head) WHERE elementId(head) = handle
MATCH (head)-[fact]->()
RETURN collect(fact.key) AS keys;

// name: create
UNWIND $rows AS row
MATCH (head) WHERE elementId(head) = row[0]
MATCH (tail) WHERE elementId(tail) = row[1]
CREATE (head)-[:RELATION {key: row[2], source: row[3], weight: row[4], sentence: row[5], predicates: row[6]}]->(tail);

// name: amend
// A fact that comes again may bring trust, or more predicates.
UNWIND $handles AS handle
MATCH (head) WHERE elementId(head) = handle
MATCH (head)-[fact]->()
WITH fact, $again[fact.key] AS row WHERE row IS NOT NULL
WITH fact, row.trusted AND fact.weight < 1.0 AS trusted,
     [name IN row.predicates WHERE NOT name IN coalesce(fact.predicates, [])] AS more
WHERE trusted OR size(more) > 0
SET fact.weight = CASE WHEN trusted THEN 1.0 ELSE fact.weight END,
    fact.predicates = CASE WHEN size(more) > 0 THEN coalesce(fact.predicates, []) + more ELSE fact.predicates END
RETURN fact.key AS key;

// name: record
// With the heads and the types of its edges on record, removing a source need not scan the others.
UNWIND $rows AS row
MERGE (source:Source {name: row.source})
ON CREATE SET source.facts = 0, source.relations = []
SET source.facts = source.facts + row.facts,
    source.relations = source.relations + [name IN row.relations WHERE NOT name IN source.relations]
CREATE (:Heads {source: row.source, ids: row.heads});

// name: sources
MATCH (source:Source)
RETURN source.name AS name, source.facts AS facts, coalesce(source.relations, []) AS relations ORDER BY name;

// name: some_heads
MATCH (heads:Heads {source: $source})
WITH heads LIMIT 1
MATCH (source:Source {name: $source})
RETURN elementId(heads) AS handle, heads.ids AS ids, coalesce(source.relations, []) AS relations;

// name: drop
UNWIND $ids AS id
MATCH (head:Concept {id: id})-[fact:RELATION]->(tail:Concept)
WHERE fact.source = $source
WITH fact, head.id AS head, tail.id AS tail LIMIT $limit
DELETE fact
RETURN head, tail;

// name: count_dropped
MATCH (source:Source {name: $source})
SET source.facts = source.facts - $facts;

// name: drop_heads
MATCH (heads) WHERE elementId(heads) = $handle
DELETE heads;

// name: drop_source
MATCH (source:Source {name: $source})
DELETE source;

// name: drop_unused_concepts
UNWIND $ids AS id
MATCH (concept:Concept {id: id})
WHERE NOT EXISTS { (concept)--() }
DELETE concept;

// name: without_facts
UNWIND $ids AS id
MATCH (concept:Concept {id: id})
WHERE NOT EXISTS { (concept)--(:Concept) }
RETURN id;

// name: start_import
MERGE (job:Import {id: $id})
ON CREATE SET job.line = 0
RETURN job.line AS line;

// name: advance_import
// A removal may have set the import back, and then the lines before these are not all stored.
MATCH (job:Import {id: $id})
WHERE job.line >= $after AND job.line < $line
SET job.line = $line;

// name: end_import
MATCH (job:Import {id: $id})
DELETE job;

// name: forget_imports
MATCH (job:Import)
DELETE job;
