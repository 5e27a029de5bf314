// Each statement is one hop from concepts that are given by id, and keeps each concept's best facts, so that a hub
// costs one pass over its edges. A weight of 1 marks a trusted fact: only those are chained.

// name: broader
UNWIND $concepts AS id
MATCH (:Concept {id: id})-[fact:IS_A]->(tail:Concept)
WHERE fact.weight = 1
WITH id, fact, tail ORDER BY fact.key
WITH id, collect(tail.id)[..$beam] AS tails
UNWIND tails AS tail
RETURN DISTINCT tail;

// name: traits
UNWIND $concepts AS id
MATCH (head:Concept {id: id})
MATCH (head)-[fact:IS_A|USED_FOR|CAPABLE_OF|NOT_CAPABLE_OF|HAS_A|HAS_PROPERTY|RECEIVES_ACTION|MADE_OF|AT_LOCATION|PART_OF|CAUSES]->(tail:Concept)
WHERE fact.weight > 0
WITH head.name AS head, type(fact) AS relation, tail.name AS tail, fact.weight AS weight, fact.key AS key
ORDER BY weight DESC, key
RETURN head, relation, collect([tail, weight, key])[..$beam] AS facts;

// name: outcomes
// What a wording stands for: itself, or what it is a synonym of.
UNWIND $concepts AS id
MATCH (asked:Concept {id: id})
OPTIONAL MATCH (asked)-[fact:SYNONYM]->(outcome:Concept)
WHERE fact.weight = 1
RETURN id AS asked, coalesce(outcome.id, id) AS id, coalesce(outcome.name, asked.name) AS name
ORDER BY asked, id;

// name: causes
// A situation is a cause that has harmless look-alikes. All of them are kept: the caller bounds the next hop.
UNWIND $concepts AS effect
MATCH (:Concept {id: effect})<-[fact:CAUSES]-(cause:Concept)
WHERE fact.weight = 1 AND NOT cause.id IN $reached
WITH effect, fact, cause
OPTIONAL MATCH (cause)-[detail:DISTINCT_FROM|HAS_PREREQUISITE]->(other:Concept)
WHERE detail.weight = 1
RETURN effect, cause.id AS id, cause.name AS name, fact.key AS key, collect([type(detail), other.name]) AS details
ORDER BY key;

// name: onward
// Facts of any relation, so that a user's own are walked too.
UNWIND $concepts AS id
MATCH (:Concept {id: id})-[fact]->(far:Concept)
WHERE fact.weight > 0 AND NOT type(fact) IN $ignored
WITH id, type(fact) AS relation, far.name AS name, fact.weight AS weight, fact.key AS key
ORDER BY weight DESC, key
RETURN id, relation, collect([name, weight, key])[..$beam] AS facts;

// name: backward
// The types of fact are put in, or the engine would visit every object of the archive that is an instance of the concept.
UNWIND $concepts AS id
MATCH (:Concept {id: id})<-[fact:RELATION]-(far:Concept)
WHERE fact.weight > 0
WITH id, type(fact) AS relation, far.name AS name, fact.weight AS weight, fact.key AS key
ORDER BY weight DESC, key
RETURN id, relation, collect([name, weight, key])[..$beam] AS facts;
