// Which things are red.
MATCH (:Concept {id: '/c/en/red'})<-[colour:HAS_ATTRIBUTE]-(thing:Object)
WHERE colour.score >= 0.5 AND thing.score >= 0.5
RETURN thing.name AS thing, count(*) AS times ORDER BY times DESC, thing
