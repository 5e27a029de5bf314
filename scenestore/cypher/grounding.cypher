// name: concepts
// Those of these ids that exist, and say anything.
UNWIND $ids AS id
MATCH (concept:Concept {id: id})
WHERE (concept)-->()
RETURN id;

// name: tagged
// One prefix a query: after UNWIND, the local engine would scan every concept.
MATCH (concept:Concept)
WHERE concept.id STARTS WITH $prefix
RETURN concept.id AS id;

// name: forms
UNWIND $ids AS id
MATCH (word:Concept {id: id})<-[:FORM_OF]-(form:Concept)
// Even "mice" and "children" keep their first letter, and a hub has thousands of other forms.
WHERE left(form.name, 1) = left(word.name, 1) AND size(form.name) <= size(word.name) + 3
RETURN DISTINCT id, form.name AS name;

// name: facts
UNWIND $ids AS id
MATCH (:Concept {id: id})-[fact]->(tail:Concept)
WHERE NOT type(fact) IN $ignored
RETURN id, fact.key AS key, type(fact) AS relation, fact.source AS source, fact.weight AS weight, tail.name AS tail;
