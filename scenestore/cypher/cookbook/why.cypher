// Why each holder is equipped for cutting: the premises, one step back.
MATCH (:Concept {id: '/c/en/cutting'})<-[derived:IMPLIES {relation: 'equipped for'}]-(who:Object)
MATCH (image:Image)-[:SHOWS]->(who)
WITH image, who, derived
MATCH (image)-[:SHOWS]->(subject:Object)-[premise:RELATES|IMPLIES]->(object)
WHERE premise.key IN derived.because
RETURN who.name AS who, subject.name + ' ' + coalesce(premise.predicate, premise.relation) + ' ' + object.name AS premise,
       coalesce(premise.rule, premise.origin) AS source
ORDER BY who, premise LIMIT 100
