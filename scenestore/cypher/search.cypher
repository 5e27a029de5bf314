// name: kinds
// A concept and every narrower one, with the facts that lead up from each. Crowds call a dog a person, so only trusted
// facts count.
UNWIND $concepts AS concept
MATCH (broad:Concept {id: concept})
MATCH path = (broad)<-[:IS_A*0..5 {weight: 1.0}]-(kind:Concept)
RETURN kind.id AS id, [node IN nodes(path) | node.name] AS names, [fact IN relationships(path) | fact.key] AS keys;

// name: objects
UNWIND $concepts AS concept
MATCH (:Concept {id: concept})<-[:INSTANCE_OF]-(object:Object)
WHERE object.score >= $least
WITH concept, object
MATCH (image:Image)-[shows:SHOWS]->(object)
RETURN image.id AS image, object.id AS id, object.name AS name, object.score AS score, concept, shows.rule AS rule,
       [object.x1, object.y1, object.x2, object.y2] AS box;

// name: objects_of_image
MATCH (image:Image {id: $image})-[shows:SHOWS]->(object:Object)-[:INSTANCE_OF]->(concept:Concept)
WHERE concept.id IN $concepts
RETURN image.id AS image, object.id AS id, object.name AS name, object.score AS score, concept.id AS concept,
       shows.rule AS rule, [object.x1, object.y1, object.x2, object.y2] AS box;

// name: attributed
MATCH (:Concept {id: $concept})<-[edge:HAS_ATTRIBUTE]-(object:Object)
RETURN object.id AS id, edge.score AS score, edge.key AS key;

// name: related
UNWIND $objects AS id
MATCH (:Object {id: id})<-[edge:RELATES]-(subject:Object)
WHERE edge.predicate IN $predicates
RETURN subject.id AS subject, edge.predicate AS predicate, id AS object, edge.score AS score, edge.key AS key;

// name: depicting
MATCH (:Concept {id: $concept})<-[edge:DEPICTS]-(image:Image)
RETURN image.id AS image, edge.score AS score, edge.key AS key;

// name: situations
// What would bring a concept about, its harmless look-alikes, and what it cannot happen without.
UNWIND $concepts AS id
MATCH (asked:Concept {id: id})
MATCH (asked)-[:SYNONYM*0..1 {weight: 1.0}]->(goal:Concept)
WITH DISTINCT id, goal
MATCH path = (goal)<-[:CAUSES*1..2 {weight: 1.0}]-(situation:Concept)
WITH id, path, situation
MATCH (situation)-[:DISTINCT_FROM {weight: 1.0}]->(harmless:Concept)
OPTIONAL MATCH (situation)-[:HAS_PREREQUISITE {weight: 1.0}]->(needed:Concept)
RETURN id AS asked, [concept IN nodes(path) | concept.name] AS names, [fact IN relationships(path) | fact.key] AS keys,
       collect(DISTINCT harmless.name) AS harmless, collect(DISTINCT needed.name) AS needed;

// name: traits
// What things are for, can do, have and are like.
UNWIND $concepts AS id
MATCH (thing:Concept {id: id})-[fact:USED_FOR|CAPABLE_OF|HAS_A|HAS_PROPERTY|RECEIVES_ACTION|MADE_OF]->(trait:Concept)
WHERE fact.weight = 1
RETURN thing.name AS thing, type(fact) AS relation, trait.name AS trait, fact.key AS key;
