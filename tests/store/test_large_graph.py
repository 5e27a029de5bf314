"""Queries on a generated graph of over 100,000 edges, against plain Python. This is the gate for engine upgrades.

Engines have given right rows on tiny graphs and wrong ones on graphs of this size.
"""

import random
from collections import Counter

from scenestore.library import SceneStore
from scenestore.scene import Label, Relation, Scene, SceneObject
from scenestore.store.knowledge import starter_facts
from scenestore.store.writing import Record, write_batch
from scenestore.vocabulary import shipped

SCENES = 2600
NAMES = ["person"] * 6 + ["man", "boy", "dog", "horse", "hard hat", "helmet", "knife", "cup", "mug", "chair", "taxi"]
PREDICATES = ["on", "near", "holding", "wearing", "riding"]


def generate():
    chance = random.Random(0)
    for number in range(SCENES):
        objects = [
            SceneObject(
                name=chance.choice(NAMES),
                origin="imported",
                box=(x := chance.random() / 2, 0.1, x + 0.3, 0.9),
                attributes=[
                    Label(name=name) for name in sorted(chance.sample(["red", "blue", "wooden"], chance.randrange(3)))
                ],
            )
            for _ in range(chance.randrange(2, 18))
        ]
        triples = {(*chance.sample(range(len(objects)), 2), chance.choice(PREDICATES)) for _ in objects}
        relations = sorted(Relation(subject, predicate, end) for subject, end, predicate in triples)
        yield Scene(id=f"{number:032x}", path=str(number), width=4, height=3, objects=objects, relations=relations)


def kind(scene, name):
    return [
        place for place, thing in enumerate(scene.objects) if name in (thing.name, *shipped().ancestors(thing.name))
    ]


def test_queries_agree_with_plain_python(settings, graph):
    scenes = list(generate())
    with SceneStore(**settings.model_dump()) as store:
        for start in range(0, SCENES, 100):
            write_batch(graph, [Record(scene) for scene in scenes[start : start + 100]])
        assert next(store.cypher("MATCH ()-[e]->() RETURN count(e) AS edges"))["edges"] > 100_000
        for stored, scene in zip(store.scenes(), scenes, strict=True):
            assert stored == scene
        check_searches(store, scenes)
        check_patterns(store, scenes)
        check_rules(store, graph, scenes[:100])


def check_searches(store, scenes):
    def has(scene, subjects, predicate, ends):
        return any((one, predicate, end) in {r[:3] for r in scene.relations} for one in subjects for end in ends)

    def red(scene, places):
        return [place for place in places if Label(name="red") in scene.objects[place].attributes]

    def lefts(scene, name):
        return [scene.objects[place].box[0] for place in kind(scene, name)]

    expectations = {
        "a red taxi": lambda s: red(s, kind(s, "taxi")),
        "a vehicle and a red dog": lambda s: kind(s, "vehicle") and red(s, kind(s, "dog")),
        "a horse but no cups": lambda s: kind(s, "horse") and not kind(s, "cup"),
        "exactly two helmets": lambda s: len(kind(s, "helmet")) == 2,
        "a person riding an animal": lambda s: has(s, kind(s, "person"), "riding", kind(s, "animal")),
        "a dog left of a chair": lambda s: min(lefts(s, "dog"), default=1) < max(lefts(s, "chair"), default=0),
        "a boy without a helmet": lambda s: any(
            not has(s, [boy], "wearing", kind(s, "helmet")) for boy in kind(s, "boy")
        ),
    }
    for text, holds in expectations.items():
        expected = {scene.id for scene in scenes if holds(scene)}
        assert 50 < len(expected) < 1200, text
        results = store.search(text, limit=1000)
        found = [match.id for match in results]
        assert {row["id"] for row in store.cypher(results.cypher)} == expected, text
        assert len(set(found)) == min(len(expected), 1000) and set(found) <= expected, text


def check_patterns(store, scenes):
    def counts(query):
        return {row["key"]: row["count"] for row in store.cypher(query)}

    edges = [(scene, relation) for scene in scenes for relation in scene.relations]
    assert counts(
        """MATCH (a:Object)-[:RELATES {predicate: 'holding'}]->(b:Object)-[:RELATES {predicate: 'on'}]->(c:Object)
           RETURN a.name + '/' + c.name AS key, count(*) AS count"""
    ) == Counter(
        f"{scene.objects[first.subject].name}/{scene.objects[second.object].name}"
        for scene, first in edges
        for second in scene.relations
        if (first.predicate, second.predicate, first.object) == ("holding", "on", second.subject)
    )
    assert counts(
        """MATCH (:Concept {id: '/c/en/headwear'})<-[:IS_A*0..4]-(kind:Concept) WITH DISTINCT kind
           MATCH (kind)<-[:INSTANCE_OF]-(hat:Object)<-[:RELATES {predicate: 'wearing'}]-(who:Object)
           MATCH (who)-[:HAS_ATTRIBUTE]->(quality:Concept)
           RETURN quality.name AS key, count(*) AS count"""
    ) == Counter(
        label.name
        for scene, relation in edges
        if relation.predicate == "wearing" and relation.object in kind(scene, "headwear")
        for label in scene.objects[relation.subject].attributes
    )
    assert counts(
        """MATCH (image:Image) WHERE NOT EXISTS { (image)-[:SHOWS]->(:Object {name: 'person'}) }
           OPTIONAL MATCH (image)-[:SHOWS]->(dog:Object {name: 'dog'})
           WITH image, count(dog) AS key RETURN key, count(image) AS count"""
    ) == Counter(len(kind(scene, "dog")) for scene in scenes if all(thing.name != "person" for thing in scene.objects))


def check_rules(store, graph, scenes):
    graph.write(lambda run: store.language.enricher(run, [scene.id for scene in scenes]))
    query = """MATCH (thing:Object)-[edge:IMPLIES {relation: $relation}]->(concept:Concept) WHERE edge.score = 1
               RETURN thing.id AS id, concept.name AS name"""

    def implied(relation):
        return {(row["id"], row["name"]) for row in store.cypher(query, relation=relation)}

    facts = list(starter_facts())
    uses = {name: [fact.tail for fact in facts if fact[:2] == (name, "USED_FOR")] for name in NAMES}
    assert implied("equipped for") == {
        (scene.object_id(relation.subject), use)
        for scene in scenes
        for relation in scene.relations
        if relation.predicate == "holding"
        for use in uses[scene.objects[relation.object].name]
    }
    assert {(id, name) for id, name in implied("is a") if name == "headwear"} == {
        (scene.object_id(place), "headwear") for scene in scenes for place in kind(scene, "headwear")
    }
