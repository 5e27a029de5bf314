// The most plausible facts about a concept, with their sources.
MATCH (:Concept {id: '/c/en/ladder'})-[fact]->(other:Concept)
RETURN type(fact) AS relation, other.name AS other, fact.source AS source, fact.weight AS weight
ORDER BY weight DESC, relation, other, source LIMIT 20
