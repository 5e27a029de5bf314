"""The shipped rules and a user's own, on both engines."""

import json
import random

import pytest

from scenestore.errors import RuleError
from scenestore.reasoning.enrichment import MOST_RUNS
from scenestore.scene import Relation

START = "UNWIND $images AS id\nMATCH (image:Image {id: id})-[shows:SHOWS]->(thing:Object)-[:INSTANCE_OF]->(concept)\n"
RETURN = "RETURN thing AS subject, 'marks' AS relation, concept AS object, 0.5 AS score, [shows.key] AS premises"


def derived(store, photo, *rules):
    line = store.line(store.scene(photo))
    names = {thing["id"]: thing["name"] for thing in line["objects"]} | {line["id"]: "photo"}
    return {
        f"{names[edge['subject']]} {edge['relation']} {names.get(edge['object'], edge['object'])}": edge["score"]
        for edge in line["inferred"]
        if not rules or edge["rule"] in rules
    }


def edges(store):
    return sorted(
        repr(sorted(row["e"].items())) for row in store.cypher("MATCH ()-[e]->() WHERE e.origin IS NOT NULL RETURN e")
    )


@pytest.fixture
def add_rule(store):
    def add(text, name="mine.cypher"):
        store.settings.rules_folder.mkdir(exist_ok=True)
        (store.settings.rules_folder / name).write_bytes(text.encode())
        return store.settings.rules_folder / name

    return add


def test_kinds_uses_abilities_causes_and_places_follow(store, scene_file):
    scenes = {
        "cook": (["man", "knife", "oven", "refrigerator"], [[0, "holding", 1]]),
        "zoo": (["penguin", "eagle"], []),
    }
    store.import_scenes(scene_file(**scenes, blaze=(["fire"], [])))
    assert {
        "knife is a /c/en/tool",
        "knife used for /c/en/cutting",
        "man equipped for /c/en/cutting",
        "oven can cause /c/en/burns",
        "photo likely place /c/en/kitchen",
    } <= derived(store, "cook").keys()
    assert [edge for edge in derived(store, "zoo") if edge.endswith("/fly")] == ["eagle can /c/en/fly"]
    assert derived(store, "blaze", "consequences")["fire can cause /c/en/injury"] == 0.7


def test_loose_facts_count_only_if_plausible_and_never_against_the_vocabulary(store, scene_file, tmp_path):
    facts = [("bird", "IsA", "mammal"), ("blue", "IsA", "manga"), ("spaniel", "IsA", "dog"), ("cup", "UsedFor", "porn")]
    rows = (f"/c/en/{head}\t/r/{relation}\t/c/en/{tail}\n" for head, relation, tail in facts)
    (tmp_path / "crowd.tsv").write_text("node1\trelation\tnode2\n" + "".join(rows))
    store.import_scenes(scene_file(all=([head for head, *_ in facts], [])))
    before = derived(store, "all")
    store.knowledge.import_file(tmp_path / "crowd.tsv")
    new = derived(store, "all").keys() - before.keys()
    assert "spaniel is a /c/en/dog" in new and {edge.split()[0] for edge in new} == {"spaniel"}


def test_an_arm_in_the_water_means_a_person_in_the_water(store, scene_file):
    scenes = {
        "alone": (["arm", "sea"], [[0, "in", 1]]),
        "owned": (["woman", "arm", "sea"], [[0, "has", 1], [1, "in", 2]]),
        "glove": (["man", "hand", "glove"], [[1, "part of", 0], [1, "in", 2]]),
        "chair": (["arm", "chair"], [[0, "part of", 1]]),
    }
    store.import_scenes(scene_file(**scenes))
    assert {name: set(derived(store, name, "through_parts")) for name in scenes} == {
        "alone": {"person in sea"},
        "owned": {"woman in sea"},
        "glove": set(),
        "chair": set(),
    }
    inferred = {name: store.line(store.scene(name))["objects"][len(things) :] for name, (things, _) in scenes.items()}
    assert [(name, thing["name"], thing["box"]) for name in scenes for thing in inferred[name]] == [
        ("alone", "person", None)
    ]
    assert {match.path for match in store.search("a person in the sea")} == {"alone", "owned"}


def test_what_was_inferred_is_not_imported_as_fact(store, scene_file, tmp_path):
    store.import_scenes(scene_file(alone=(["arm", "sea"], [[0, "in", 1]])))
    (tmp_path / "again.jsonl").write_text(json.dumps(store.line(store.scene("alone"))))
    assert store.import_scenes(tmp_path / "again.jsonl")["unchanged"] == 1


def test_the_ontologys_rules_agree_with_plain_python(store, scene_file):
    chance, ontology = random.Random(0), store.language.ontology
    words = ["behind", "in front of", "near", "sitting on", "reading", "has", "part of", "above"]

    def relations():
        pairs = {tuple(sorted(chance.sample(range(6), 2))) for _ in range(10)}
        return [[one, chance.choice(words), other, chance.randrange(60, 100) / 100] for one, other in sorted(pairs)]

    scenes = {str(number): (list("abcdef"), relations()) for number in range(40)}
    store.import_scenes(scene_file(**scenes))
    for name, (things, given) in scenes.items():
        entailed = [entailment.relation for entailment in ontology.complete(Relation(*one) for one in given)]
        expected = {f"{things[one.subject]} {one.predicate} {things[one.object]}": one.score for one in entailed}
        found = derived(store, name, "inverse", "symmetric", "sub-property", "transitive")
        assert found == pytest.approx(expected, abs=0.002)


def test_every_premise_is_an_edge_and_a_conclusion_goes_with_it(store, scene_file, tmp_path):
    (tmp_path / "site.csv").write_text("podger,is a,spanner bar\nspanner bar,used for,aligning holes\n")
    store.import_scenes(scene_file(site=(["hand", "podger", "oven", "sink"], [[0, "holding", 1], [2, "behind", 3]])))
    before = edges(store)
    store.knowledge.import_file(tmp_path / "site.csv")
    assert derived(store, "site")["person equipped for /c/en/aligning_holes"] == pytest.approx(0.72)
    rows = list(
        store.cypher("MATCH ()-[e]->() RETURN e.key AS key, e.origin AS origin, e.rule AS rule, e.because AS because")
    )
    keys = {row["key"] for row in rows}
    assert len(keys) == len(rows)
    assert [
        row for row in rows if row["origin"] == "inferred" and not (row["rule"] and {*row["because"]} <= keys)
    ] == []

    store.knowledge.remove("site")
    assert edges(store) == before
    store.import_scenes(scene_file(site=(["hand", "podger", "oven", "sink"], [])))
    assert derived(store, "site", "through_parts", "inverse") == {"person has hand": 0.9}


def test_a_dropped_in_rule_reaches_stored_scenes_and_feeds_the_others(store, scene_file, add_rule):
    store.import_scenes(scene_file(yard=(["dog", "leash"], [])))
    before = edges(store)
    rule = add_rule(
        "\ufeff// A leash means a walker.\r\n"
        + START.replace("\n", "\r\n")
        + "WHERE thing.name = 'leash' MATCH (who:Concept {id: '/c/en/pedestrian'})\r\n"
        + "RETURN image AS subject, 'shows' AS relation, who AS object, 0.8 AS score, [shows.key] AS premises; // end",
        "Walkers.CYPHER",
    )
    assert store.status()["to_enrich"] == 1
    assert (store.refresh(), store.refresh()) == (1, 0)
    assert derived(store, "yard")["pedestrian is a /c/en/person"] == 0.8
    assert [match.path for match in store.search("a person")] == ["yard"]
    rule.unlink()
    store.refresh()
    assert edges(store) == before
    assert store.search("a person") == []


def test_an_empty_file_turns_a_shipped_rule_off(store, scene_file, add_rule):
    add_rule("// Not wanted.", "uses.cypher")
    store.import_scenes(scene_file(cook=(["knife"], [])))
    assert derived(store, "cook", "uses") == {} != derived(store, "cook", "inheritance")


def test_a_rule_that_never_settles_is_stopped(store, scene_file, add_rule, caplog):
    add_rule(
        START
        + "OPTIONAL MATCH (thing)-[made:IMPLIES {rule: 'mine'}]->() WITH thing, concept, shows, count(made) AS made\n"
        + RETURN.replace("'marks'", "'step ' + toString(made)")
    )
    store.import_scenes(scene_file(one=(["dog"], [])))
    assert len(derived(store, "one", "mine")) == MOST_RUNS
    assert "mine had not settled" in caplog.text


def test_a_broken_rule_is_named_with_its_line_and_changes_nothing(store, scene_file, add_rule, tmp_path):
    store.import_scenes(scene_file(one=(["dog"], [])))
    before = edges(store)
    broken = {
        f"// Note.\n{START}WHERE thing.name = = 'dog'\n{RETURN}": (4, ""),
        f"{START}WHERE thnig.name = 'dog'\n{RETURN}": (3, "thnig"),
        f"{START}SET thing.name = 'cat'\n{RETURN}": (3, "SET"),
        f"{START}WHERE thing.score > $least\n{RETURN}": (3, "least"),
        f"{START}\n{RETURN.replace('AS score', 'AS chance')}": (4, "no score"),
        f"{START}{RETURN.replace('0.5', '2')}": (3, "from 0 to 1"),
        f"{START}{RETURN.replace('[shows.key]', '[shows.missing]')}": (3, "premises"),
        f"{START}{RETURN.replace('thing AS', 'concept AS')}": (3, "subject"),
        f"{START}UNWIND range(1, 30000) AS n\n{RETURN}": (4, "narrow it"),
    }
    for text, (line, cause) in broken.items():
        add_rule(text)
        for change in (store.refresh, lambda: store.import_scenes(scene_file(two=(["cat"], [])))):
            with pytest.raises(RuleError, match=rf"mine\.cypher, line {line}: .*{cause}"):
                change()
    (tmp_path / "facts.csv").write_text("dog,can,howl\n")
    with pytest.raises(RuleError):
        store.knowledge.import_file(tmp_path / "facts.csv")
    assert {source.name for source in store.knowledge.sources()} == {"starter", "vocabulary"}
    assert edges(store) == before
    assert [match.path for match in store.search("a dog")] == ["one"]


def test_a_rule_that_breaks_only_on_new_scenes_stores_none_of_them(store, scene_file, add_rule):
    add_rule(START + RETURN.replace("0.5", "1 / (size(thing.name) - 3)"))
    with pytest.raises(RuleError, match=r"mine\.cypher"):
        store.import_scenes(scene_file(one=(["dog"], [])))
    assert len(store) == 0


def test_predicted_facts_reach_scenes_and_can_be_removed(store, scene_file):
    store.import_scenes(scene_file(yard=(["spaniel"], [])))
    assert derived(store, "yard", "inheritance") == {}
    facts = store.predict_facts("Spaniel", keep=True)
    assert {"/c/en/animal", "/c/en/mammal"} & {edge.split()[-1] for edge in derived(store, "yard", "inheritance")}
    assert not {fact[:3] for fact in facts} & {fact[:3] for fact in store.predict_facts("spaniel")}
    assert store.knowledge.remove("predicted") == len(facts)
    assert derived(store, "yard", "inheritance") == {}
