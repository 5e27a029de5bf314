// Things that can fly. A penguin is a bird, and is left out.
MATCH (:Concept {id: '/c/en/fly'})<-[:IMPLIES {relation: 'can'}]-(thing:Object)
RETURN thing.name AS thing, count(*) AS times ORDER BY times DESC, thing
