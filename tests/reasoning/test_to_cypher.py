"""Generated queries find the same generated scenes in the index as by their Cypher, on both engines."""

import json
import random
from math import inf

from hypothesis import given
from hypothesis import settings as limits
from hypothesis import strategies as st

from scenestore.reasoning.query import Query, Wanted
from scenestore.reasoning.ranking import by_graph
from scenestore.reasoning.to_cypher import to_cypher

NAMES, KINDS = ["man", "woman", "dog", "horse", "chair", "it's \\ odd"], ["person", "animal"]
COLOURS, PREDICATES, PLACES = ["red", "black", "white"], ["on", "riding", "near", "holding"], ["kitchen", "park"]


def scene(number):
    chance = random.Random(number)

    def thing():
        # Sixty-fourths add up alike in both precisions.
        (x1, x2), (y1, y2) = (sorted(edge / 64 for edge in chance.sample(range(65), 2)) for _ in "xy")
        colours = chance.sample(COLOURS, chance.randint(0, 2))
        return {"name": chance.choice(NAMES), "box": [x1, y1, x2, y2], "attributes": colours}

    objects = [thing() for _ in range(chance.randint(0, 6))]
    ends = [chance.sample(range(len(objects)), 2) for _ in objects[1:]]
    relations = [[first, chance.choice(PREDICATES), second] for first, second in ends]
    depicts = [{"name": place} for place in chance.sample(PLACES, chance.randint(0, 1))]
    return {
        "image": str(number),
        "width": 9,
        "height": 9,
        "objects": objects,
        "relations": relations,
        "depicts": depicts,
    }


def perhaps(values):
    return st.one_of(st.just([]), st.lists(st.sampled_from(values), max_size=1))


def wanted(links, **more):
    return st.builds(
        Wanted,
        names=st.lists(st.sampled_from(NAMES + KINDS), max_size=2, unique=True),
        attributes=perhaps([*COLOURS, "red or black"]),
        not_attributes=perhaps(COLOURS),
        not_names=perhaps(NAMES),
        count=st.sampled_from([None, None, None, (1, 1), (2, inf), (0, 1)]),
        negated=st.booleans(),
        links=links,
        **more,
    )


def linked(links):
    predicates = st.lists(st.sampled_from([*PREDICATES, "left of", "above", "larger than"]), min_size=1, max_size=2)
    return st.lists(wanted(links, predicates=predicates.map(tuple), backwards=st.booleans()), max_size=1)


QUERIES = st.builds(
    Query,
    st.just(""),
    st.lists(wanted(linked(linked(st.just([])))), min_size=1, max_size=2),
    depicts=perhaps([*PLACES, "kitchen or park"]),
    not_depicts=perhaps(PLACES),
)


def test_the_index_and_the_cypher_agree(store, tmp_path):
    path = tmp_path / "scenes.jsonl"
    path.write_text("".join(json.dumps(scene(number)) + "\n" for number in range(24)))
    store.import_scenes(path)
    archive, matcher, _ = store._searcher.matcher("")
    sizes = set()

    # Neo4j takes most of a second to plan each new query.
    @limits(deadline=None, derandomize=True, database=None, max_examples=15 if store.settings.neo4j_uri else 60)
    @given(QUERIES)
    def agree(query):
        scores = by_graph(query, matcher, len(archive.photos.ids)).scores
        found = {id for id, score in zip(archive.photos.ids, scores, strict=True) if score >= 0.5}
        assert {row["id"] for row in store.cypher(to_cypher(query, matcher, []))} == found
        sizes.add(len(found))

    agree()
    assert len(sizes) > 2
