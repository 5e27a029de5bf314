// What a person reads while browsing: concepts, the premises of an edge, and the graph's outline.

// name: concept
UNWIND $ids AS id
MATCH (concept:Concept {id: id})
RETURN id, concept.name AS name;

// name: starting
// A range, which both engines read from the index.
MATCH (concept:Concept)
WHERE concept.id >= $start AND concept.id < $end
RETURN concept.id AS id, concept.name AS name LIMIT $limit;

// name: facts_from
// RELATION is replaced by the types of facts, so that a common thing's objects are not read. Weight 0 marks offence.
MATCH (:Concept {id: $id})-[fact:RELATION]->(other:Concept)
WHERE fact.weight > 0
WITH type(fact) AS relation, other.id AS id, other.name AS name, fact.source AS source, fact.weight AS weight
ORDER BY weight DESC, id, source
RETURN relation, count(*) AS total, collect([id, name, source, weight])[..$limit] AS facts;

// name: facts_to
MATCH (:Concept {id: $id})<-[fact:RELATION]-(other:Concept)
WHERE fact.weight > 0
WITH type(fact) AS relation, other.id AS id, other.name AS name, fact.source AS source, fact.weight AS weight
ORDER BY weight DESC, id, source
RETURN relation, count(*) AS total, collect([id, name, source, weight])[..$limit] AS facts;

// name: linked
MATCH (:Concept {id: $id})<-[edge:INSTANCE_OF|HAS_ATTRIBUTE|DEPICTS|IMPLIES]-(subject)
WHERE coalesce(edge.score, subject.score) >= $likely AND coalesce(edge.relation, '') <> 'means'
RETURN subject.id AS id, subject.name AS name, subject.score AS certainty,
       [subject.x1, subject.y1, subject.x2, subject.y2] AS box, coalesce(edge.relation, type(edge)) AS relation,
       coalesce(edge.score, subject.score) AS score, edge.key AS key
LIMIT $limit;

// name: scene_edges
MATCH (:Image {id: $id})-[:SHOWS*0..1]->(subject)
WITH subject
MATCH (subject)-[edge]->(object)
RETURN edge.key AS key, subject.id AS subject_id, coalesce(subject.name, 'the photo') AS subject,
       coalesce(edge.predicate, edge.relation, type(edge)) AS relation, object.id AS object_id, object.name AS object,
       coalesce(edge.score, object.score, subject.score) AS score, edge.origin AS origin, edge.rule AS rule,
       coalesce(edge.because, []) AS because;

// name: fact
MATCH (subject:Concept {id: $head})-[fact:RELATION]->(object:Concept)
WHERE fact.key = $key
RETURN fact.key AS key, subject.id AS subject_id, subject.name AS subject, type(fact) AS relation,
       object.id AS object_id, object.name AS object, fact.weight AS score, fact.source AS origin, null AS rule,
       [] AS because;

// name: imported_as
MATCH (image:Image)
WHERE image.path IN $paths
RETURN image.id AS id, image.path AS path;
