// Things that belong in one place vote for it: an oven and a sink make a kitchen. It takes two kinds of thing, and
// a photo that was seen to depict another place is left alone.
// Reads: means
// Keeps: 1
UNWIND $images AS id
MATCH (image:Image {id: id})
OPTIONAL MATCH (image)-[depicts:DEPICTS]->(seen:Concept)
WHERE depicts.score >= 0.5 AND seen.id IN $places
WITH image, collect(seen.id) AS seen
MATCH (image)-[:SHOWS]->(:Object)-[link:IMPLIES]->(kind:Concept)
WHERE link.relation = 'means'
WITH kind, collect({image: image, seen: seen, link: link}) AS voters
MATCH (kind)-[fact:AT_LOCATION]->(place:Concept)
WHERE fact.weight >= $plausible AND place.id IN $places
UNWIND voters AS voter
WITH voter.image AS image, voter.link AS link, fact, place WHERE size(voter.seen) = 0 OR place.id IN voter.seen
WITH image, place, link, fact, link.score * fact.weight AS vote ORDER BY vote DESC, link.key, fact.key
WITH image, place, startNode(link).name AS name, collect({vote: vote, keys: [link.key, fact.key]})[0] AS best
ORDER BY name
WITH image, place, collect(best) AS votes WHERE size(votes) >= 2
RETURN image AS subject, 'likely place' AS relation, place AS object,
       1 - reduce(doubt = 1.0, one IN votes | doubt * (1 - 0.4 * one.vote)) AS score,
       reduce(keys = [], one IN votes | keys + one.keys) AS premises
