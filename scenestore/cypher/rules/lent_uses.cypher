// A thing that is held lends its uses to its holder: holding a knife, a person is equipped for cutting.
UNWIND $images AS id
MATCH (:Image {id: id})-[:SHOWS]->(holder:Object)
WITH holder
MATCH (holder)-[held:RELATES]->(tool:Object)
WHERE held.predicate = 'holding' AND held.score >= 0.5
WITH holder, held, tool
MATCH (tool)-[:INSTANCE_OF]->(:Concept)-[fact:USED_FOR]->(use:Concept)
RETURN holder AS subject, 'equipped for' AS relation, use AS object,
       held.score * fact.weight AS score, [held.key, fact.key] AS premises
