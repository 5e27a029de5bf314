import pytest

from scenestore.errors import ModelError
from scenestore.reasoning.reach import BEAM, End, read_reach
from scenestore.reasoning.walker import Walker
from scenestore.store.knowledge import ensure_concepts
from scenestore.store.schema import STORE, state
from scenestore.vocabulary import DATA, Vocabulary, concept_id, shipped


@pytest.fixture
def walker(store, graph, settings):
    return Walker(graph, settings, shipped())


def add(graph, relation, pairs, weight=1.0):
    def write(run):
        ensure_concepts(run, (name for pair in pairs for name in pair))
        run(
            "UNWIND $rows AS row MATCH (head:Concept {id: row[0]}) MATCH (tail:Concept {id: row[1]}) "
            f"CREATE (head)-[:{relation} {{key: row[0] + ' ' + row[1], source: 'test', weight: $weight}}]->(tail)",
            rows=[[*map(concept_id, pair)] for pair in pairs],
            weight=weight,
        )
        run(STORE["count_fact_change"])

    graph.write(write)


def listed(paths):
    return {word for word, path in paths.items() if path.chance >= 0.5}


def chain(facts):
    return [(fact.subject, fact.relation, fact.object) for fact in facts]


def test_things_are_found_by_meaning_relation_and_kind(walker, graph):
    for trait, kinds, right, wrong in [
        ("to sit on", [], {"armchair", "couch", "bench"}, {"person", "dog", "table"}),
        ("can fly", [], {"airplane", "sparrow", "kite"}, {"penguin", "ostrich", "spider web"}),
        ("can fly", ["animal"], {"sparrow", "bee"}, {"airplane"}),
        ("to eat with", [], {"fork", "spoon"}, {"apple", "person"}),
        ("to read", [], {"book", "newspaper"}, {"person"}),
        ("keeps food cold", [], {"refrigerator"}, {"oven", "microwave"}),
        ("with 2 wheels", ["vehicle"], {"bicycle", "motorcycle"}, {"car", "tricycle"}),
        ("heats food", ["kitchen appliance"], {"oven", "microwave"}, {"refrigerator"}),
    ]:
        found = listed(walker.things(trait, kinds))
        assert right <= found and not wrong & found, trait
    assert set(walker.things("cannot fly", ["bird"])) == {"penguin", "ostrich"}
    for trait in ("has no wheels", "keeps secrets", "?", ""):
        assert walker.things(trait) == {}, trait

    facts = walker.things("to drink from")["paper cup"].facts
    assert chain(facts) == [("paper cup", "is a", "cup"), ("cup", "used for", "drinking from")]
    stored = graph.read("MATCH (:Concept)-[f]->() WHERE f.key IN $keys RETURN f.key", keys=[fact.key for fact in facts])
    assert len(stored) == 2


def test_imported_facts_add_reach_and_do_not_overrule_trusted_ones(walker, graph):
    assert "chicken" not in walker.things("has a gizzard")
    add(graph, "HAS_A", [("chicken", "gizzard"), ("animal", "gizzard")], weight=0.8)
    add(graph, "HAS_A", [("dog", "gizzard")], weight=0.0)
    add(graph, "CAPABLE_OF", [("car", "fly")], weight=0.99)
    add(graph, "IS_A", [("laptop", "bird")], weight=0.99)
    assert listed(walker.things("has a gizzard")) == {"chicken"}
    add(graph, "USED_FOR", [("lanyard", "people wear around their neck")], weight=0.9)
    assert "tie" in listed(walker.things("people wear around their neck"))
    flying = listed(walker.things("can fly"))
    assert "airplane" in flying and not {"car", "laptop"} & flying


def test_a_users_words_facts_and_outcomes_are_walked(walker, graph, settings, tmp_path):
    (tmp_path / "words.txt").write_text("tool: flange spreader\nfurniture: pouffe")
    add(graph, "USED_FOR", [("flange spreader", "separating pipe joints")])
    add(graph, "CAUSES", [("a ripped grain sack", "spoilage")])
    add(graph, "DISTINCT_FROM", [("a ripped grain sack", "a sealed grain sack")])
    add(graph, "HAS_PREREQUISITE", [("a ripped grain sack", "sack")])
    add(graph, "SYNONYM", [("go bad", "spoilage")])
    own = Walker(graph, settings, Vocabulary([DATA / "vocabulary.txt", tmp_path / "words.txt"]))
    assert listed(own.things("to separate a pipe joint")) == {"flange spreader"}
    add(graph, "USED_FOR", [("pouffe", "sitting on")], weight=0.8)
    assert {"pouffe", "chair"} <= listed(own.things("to sit on"))
    [found] = own.situations("goes bad")
    assert found[:4] == ("a ripped grain sack", "spoilage", ["a sealed grain sack"], ["sack"])


def test_goals_are_found_in_any_wording_and_descriptions_are_not(walker):
    for goal, outcome in [
        ("in danger", "danger"),
        ("risking their life", "danger"),
        ("catch fire", "fire"),
        ("having fun", "fun"),
        ("needs repair", "damage"),
        ("could get electrocuted", "electric shock"),
    ]:
        assert {one.goal for one in walker.situations(goal)} == {outcome}, goal
    for words in (
        "misty morning",
        "is safe",
        "not hurt",
        "not in danger",
        "red and white",
        "riding a wave",
        "fire hydrant",
        "?",
    ):
        assert walker.situations(words) == [], words

    found = {one.name: one for one in walker.situations("injury")}
    drowning = found["a person drowning"]
    assert chain(drowning.facts) == [("a person drowning", "causes", "danger"), ("danger", "causes", "injury")]
    assert "a person swimming for fun" in drowning.harmless and drowning.needed == ["person"]
    assert drowning.chance < found["a person with a bleeding wound"].chance == 1


def test_a_hub_keeps_its_best_facts_and_a_broken_cache_is_made_again(walker, graph, tmp_path):
    add(graph, "CAPABLE_OF", [("yarn", f"weak {number}") for number in range(200)], weight=0.2)
    add(graph, "CAPABLE_OF", [("yarn", "unravel")], weight=0.9)
    first = read_reach(graph, shipped(), state(graph), tmp_path)
    assert len(first.imported) == BEAM and End("CAPABLE_OF", "unravel") in first.imported
    assert read_reach(graph, shipped(), state(graph), tmp_path).edges == first.edges
    [kept] = tmp_path.iterdir()
    kept.write_text("[[")
    assert read_reach(graph, shipped(), state(graph), tmp_path).edges == first.edges


def test_a_file_that_is_no_walker_is_refused(graph, settings):
    with pytest.raises(ModelError, match="scenestore train walker"):
        Walker(graph, settings, shipped(), DATA / "relations.safetensors").situations("in danger")
