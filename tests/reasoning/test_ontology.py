import pytest

from scenestore.reasoning.ontology import Entailment, Ontology
from scenestore.reasoning.owl import read_owl
from scenestore.scene import Relation, Scene, SceneObject
from scenestore.vocabulary import DATA, Vocabulary, shipped

PREFIXES = """@prefix : <urn:site#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""


@pytest.fixture(scope="module")
def ontology():
    return Ontology.load()


@pytest.fixture
def own(tmp_path):
    def own(text, vocabulary=None):
        (tmp_path / "own.ttl").write_text(PREFIXES + text)
        return Ontology.load(tmp_path / "own.ttl", vocabulary)

    return own


def scene(names, relations):
    objects = [SceneObject(name=name, box=(0, 0, 1, 1)) for name in names]
    return Scene(width=1, height=1, objects=objects, relations=relations)


def ranked(*triples):
    return [Relation(*triple, 0.9 - 0.1 * rank) for rank, triple in enumerate(triples)]


def subjects(ontology, predicate, names):
    allowed = ontology.allowed([*names, "unheard of"], [predicate])
    return [name for name, fits in zip(names, allowed[:-1, -1, 0], strict=True) if fits]


def test_the_shipped_ontology_is_wholly_supported_and_its_classes_are_words(ontology):
    axioms = read_owl(DATA / "ontology.ttl")
    defined = {name for _, name in axioms.inclusions}
    assert ontology.unsupported == ()
    assert [name for name in axioms.classes if bool(shipped().find(name)) == (name in defined)] == []


def test_each_shipped_spelling_belongs_to_one_predicate(ontology):
    for predicate in ontology.predicates:
        assert {ontology.spelling(f"is {text}") for text in ontology.spellings(predicate)} == {predicate}


@pytest.mark.parametrize(
    ("predicate", "texts"),
    [
        ("holding", ["hold", "holds", "is holding", "Held"]),
        ("sitting on", ["sit on", "sits_on", "sat on"]),
        ("cutting", ["cut", "cuts"]),
        ("lying on", ["lie on", "lay on"]),
        ("hanging from", ["hang from", "hung on"]),
        ("has", ["have", "has a", "having"]),
        ("near", ["next to", "beside", "by"]),
        ("on", ["on top of", "on the top of", "grow on"]),
        ("riding", ["surf on", "skateboard on", "ski on"]),
        ("part of", ["of"]),
        (None, ["to the left of", "right of", "above", "below", "held by", "covered by", "off", "kept by", "is", ""]),
    ],
)
def test_spelling(ontology, predicate, texts):
    assert [ontology.spelling(text) for text in texts] == [predicate] * len(texts)


def test_inverse_broader_and_narrower(ontology, own):
    assert [ontology.inverse(text) for text in ("behind", "in front of", "near", "wearing", "?")] == [
        "in front of", "behind", "near", None, None,
    ]  # fmt: skip
    assert ontology.broader("lie on") == ("on",)
    chain = own(":bolted rdfs:subPropertyOf :fixed . :fixed rdfs:subPropertyOf :touching .")
    assert chain.broader("bolted") == ("fixed", "touching")
    assert chain.narrower("touching") == ("bolted", "fixed")


def test_allowed_follows_domain_and_range(ontology):
    allowed = ontology.allowed(["men", "hard hat", "table"], ["wears", "levitating"])
    assert [pair.tolist() for pair in allowed[:, :, 0].nonzero()] == [[0], [1]]
    assert allowed[:, :, 1].all()
    assert ontology.allowed([], ["on"]).shape == (0, 0, 1)
    assert ontology.allowed(["man"], []).shape == (1, 1, 0)


def test_a_new_word_takes_part_until_it_is_given_a_kind(tmp_path):
    (tmp_path / "words.txt").write_text("banksman\ntool: podger")
    ontology = Ontology.load(vocabulary=Vocabulary([DATA / "vocabulary.txt", tmp_path / "words.txt"]))
    assert subjects(ontology, "wearing", ["banksman", "podger", "zorb"]) == ["banksman", "zorb"]


def test_domain_and_range_are_inherited_through_super_properties_and_inverses(own):
    ontology = own(":steering rdfs:subPropertyOf :using . :usedBy owl:inverseOf :using ; rdfs:range :Person .")
    assert subjects(ontology, "steering", ["girl", "dog"]) == ["girl"]


def test_classes_combine(own):
    ontology = own(
        """:p rdfs:domain [ owl:intersectionOf ( :Living [ owl:complementOf :Tame ] ) ] .
        :Living owl:equivalentClass [ owl:unionOf ( :Animal :Plant ) ] .
        :Tame owl:complementOf :Wild . :Wild owl:complementOf :Pet . :Triffid rdfs:subClassOf :Plant ."""
    )
    assert subjects(ontology, "p", ["wolf", "puppy", "tree", "car", "triffids"]) == ["wolf", "tree", "triffids"]


def test_an_ontology_overrules_the_vocabulary_for_the_words_it_places(own):
    ontology = own(
        """:p rdfs:domain :Furniture . :q rdfs:domain :Component .
        :Shelf rdfs:subClassOf :Component . :walkingframe rdfs:subClassOf :Furniture ."""
    )
    names = ["bookcase", "sofa", "walking frame"]
    assert subjects(ontology, "p", names) == ["sofa", "walking frame"]
    assert subjects(ontology, "q", names) == ["bookcase"]


@pytest.mark.parametrize(
    ("names", "triples", "kept"),
    [
        ("man woman helmet", [(0, "wear", 2), (1, "wearing", 2)], [0]),
        ("man head helmet", [(1, "wearing", 2), (0, "wearing", 2)], [0, 1]),
        ("man scarf", [(0, "holding", 1), (0, "wearing", 1)], [0]),
        ("man woman helmet table", [(2, "lying on", 3), (0, "wearing", 2), (1, "holding", 2)], [0]),
        ("man cup book woman", [(0, "holding", 1), (0, "holding", 2), (3, "holding", 2)], [0, 1, 2]),
        ("nose face man woman", [(0, "of", 1), (2, "has", 0), (0, "of", 3)], [0, 1]),
        ("wheel bus shirt man", [(0, "of", 1), (2, "part of", 3), (3, "has", 2), (0, "has", 1)], [0, 2]),
        ("cat sofa", [(0, "lying on", 1), (0, "sitting on", 1), (1, "on", 0), (0, "on", 1)], [0, 3]),
        ("car bus van", [(0, "behind", 1), (2, "in front of", 1), (2, "behind", 0)], [0, 1]),
        ("table pizza", [(0, "eating", 1), (0, "looking at", 1), (0, "near", 0), (0, "left of", 1)], [3]),
    ],
)
def test_select_keeps_the_best_that_can_be_true_together(ontology, names, triples, kept):
    candidates = ranked(*triples)
    assert ontology.select(names.split(), reversed(candidates)) == [candidates[index] for index in kept]


def test_a_refused_candidate_leaves_nothing_behind(own):
    ontology = own(":p a owl:FunctionalProperty ; rdfs:subPropertyOf :q . :q a owl:InverseFunctionalProperty .")
    candidates = ranked((0, "q", 1), (2, "p", 1), (2, "p", 3))
    assert ontology.select(["man"] * 4, candidates) == [candidates[0], candidates[2]]


def test_given_relations_constrain_even_if_they_break_axioms(ontology):
    given = [Relation(0, "wears", 2, 0.1, "user"), Relation(3, "wears", 2, 0.1, "imported")]
    candidates = ranked((1, "wearing", 2), (0, "near", 1))
    assert ontology.select(["man", "woman", "hat", "table"], candidates, given) == candidates[1:]


def test_entailed_candidates_are_dropped_on_request(ontology):
    candidates = ranked((0, "sitting on", 1), (0, "on", 1), (0, "near", 1), (1, "beside", 0))
    assert ontology.select(["cat", "sofa"], candidates) == candidates
    assert ontology.select(["cat", "sofa"], candidates, drop_entailed=True) == candidates[::2]


def test_complete_names_the_rule_and_the_premises(ontology):
    sits, near = Relation(0, "sits on", 1, 0.8), Relation(0, "near", 2, 0.6)
    assert ontology.complete([near, sits, Relation(0, "above", 1), Relation(0, "wearing", 3)]) == [
        Entailment(Relation(0, "on", 1, 0.8, "inferred"), "sub-property", (sits,)),
        Entailment(Relation(2, "near", 0, 0.6, "inferred"), "symmetric", (near,)),
    ]
    assert ontology.complete([sits, Relation(0, "on top of", 1, 0.1)]) == []


def test_complete_takes_the_best_derivation_and_puts_premises_first(ontology):
    steps = [(0, 1, 0.5), (1, 3, 0.5), (0, 2, 0.9), (2, 3, 0.8)]
    known = [Relation(first, "behind", second, score) for first, second, score in steps]
    for entailment in ontology.complete(known):
        assert set(entailment.premises) <= set(known)
        known.append(entailment.relation)
    scores = {relation[:3]: relation.score for relation in known}
    assert scores[0, "behind", 3] == scores[3, "in front of", 0] == pytest.approx(0.72)


def test_violations_are_readable(ontology):
    relations = ranked((0, "wears", 2), (1, "wears", 2), (2, "eats", 0))
    found = ontology.violations(scene(["man", "woman", "scarf"], relations))
    assert found == [
        "man 0 wearing scarf 2: 'wearing' allows one such subject, and woman 1 is another",
        "woman 1 wearing scarf 2: 'wearing' allows one such subject, and man 0 is another",
        "scarf 2 eating man 0: scarf is outside the domain of 'eating'",
    ]


def test_prepare_maps_filters_and_augments(ontology):
    relations = ranked((0, "sit on", 1), (0, "sits on", 1), (0, "above", 1), (1, "hold", 0), (2, "of", 0))
    prepared = ontology.prepare(scene(["man", "bench", "arm"], relations))
    assert [(*relation[:3], relation.origin) for relation in prepared.relations] == [
        (0, "sitting on", 1, "seen"),
        (2, "part of", 0, "seen"),
        (0, "on", 1, "inferred"),
        (0, "has", 2, "inferred"),
    ]
