// name: kinds
// A concept and every narrower one, with the facts that lead up from each. Crowds call a dog a person, so only trusted
// facts count.
MATCH (broad:Concept {id: $concept})
MATCH path = (broad)<-[:IS_A*0..5 {weight: 1.0}]-(kind:Concept)
RETURN [node IN nodes(path) | node.name] AS names, [fact IN relationships(path) | fact.key] AS keys;
