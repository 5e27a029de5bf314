"""Selection and completion against a naive checker that works on the RDF triples themselves."""

from functools import cache
from itertools import combinations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdflib import OWL, RDF, RDFS, Graph, URIRef

from scenestore.reasoning.ontology import Ontology
from scenestore.scene import Relation, Scene, SceneObject
from scenestore.vocabulary import DATA, shipped

PREFIXES = """@prefix : <urn:test#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:p a owl:ObjectProperty ; rdfs:label "p" . :q a owl:ObjectProperty ; rdfs:label "q" .
:r a owl:ObjectProperty ; rdfs:label "r" .
"""
NAMES = ["man", "woman", "dog", "hand", "helmet", "shirt", "wheel", "bus", "table", "pizza", "sky"]
TRAITS = ["Functional", "InverseFunctional", "Symmetric", "Asymmetric", "Transitive", "Irreflexive"]


class Checker:
    def __init__(self, text):
        self.graph = Graph().parse(data=text, format="turtle")
        self.iris = {str(label): iri for iri, label in self.graph.subject_objects(RDFS.label)}
        self.links = cache(lambda verb: list(self.graph.subject_objects(verb)))
        self.typed = cache(lambda kind: list(self.graph.subjects(RDF.type, kind)))
        self.member = cache(self.member)

    def member(self, name, kind):
        graph = self.graph
        if items := graph.value(kind, OWL.unionOf):
            return any(self.member(name, item) for item in graph.items(items))
        if items := graph.value(kind, OWL.intersectionOf):
            return all(self.member(name, item) for item in graph.items(items))
        if other := graph.value(kind, OWL.complementOf):
            return not self.member(name, other)
        words = [word.replace(" ", "") for word in ("thing", name, *shipped().ancestors(name))]
        return kind.fragment.lower() in words

    def pairs(self, facts, role):
        if isinstance(role, URIRef):
            return {(a, b) for a, verb, b in facts if verb == role}
        return {(b, a) for a, b in self.pairs(facts, self.graph.value(role, OWL.inverseOf))}

    def facts(self, relations):
        return {(one.subject, self.iris[one.predicate], one.object) for one in relations}

    def closure(self, relations):
        facts, before = self.facts(relations), None
        inverses = [(p, q) for p, q in self.links(OWL.inverseOf) if isinstance(p, URIRef)]
        inverses += [(q, p) for p, q in inverses] + [(p, p) for p in self.typed(OWL.SymmetricProperty)]
        while before != len(facts):
            before = len(facts)
            for p, q in inverses:
                facts |= {(b, q, a) for a, b in self.pairs(facts, p)}
            for p, q in self.links(RDFS.subPropertyOf):
                for a, b in self.pairs(facts, p):
                    facts.add((a, q, b) if isinstance(q, URIRef) else (b, self.graph.value(q, OWL.inverseOf), a))
            for p in self.typed(OWL.TransitiveProperty):
                facts |= {(a, p, d) for (a, b), (c, d) in product(self.pairs(facts, p), repeat=2) if b == c}
        return facts

    def is_consistent(self, names, relations):
        graph, facts = self.graph, self.closure(relations)
        pairs = cache(lambda role: self.pairs(facts, role))
        disjoint = list(self.links(OWL.propertyDisjointWith))
        for _, members in self.links(OWL.members):
            disjoint += combinations(graph.items(members), 2)
        unique = [[a for a, _ in pairs(p)] for p in self.typed(OWL.FunctionalProperty)]
        unique += [[b for _, b in pairs(p)] for p in self.typed(OWL.InverseFunctionalProperty)]
        for kind, limit in self.links(RDFS.subClassOf):
            limited, counted = pairs(graph.value(limit, OWL.onProperty)), graph.value(limit, OWL.onClass)
            unique.append([a for a, b in limited if self.member(names[a], kind) and self.member(names[b], counted)])
        return (
            all(self.member(names[a], kind) for p, kind in self.links(RDFS.domain) for a, _ in pairs(p))
            and all(self.member(names[b], kind) for p, kind in self.links(RDFS.range) for _, b in pairs(p))
            and all(a != b for p in self.typed(OWL.IrreflexiveProperty) for a, b in pairs(p))
            and all((b, a) not in pairs(p) for p in self.typed(OWL.AsymmetricProperty) for a, b in pairs(p))
            and all(pairs(p).isdisjoint(pairs(q)) for p, q in disjoint)
            and all(len(ends) == len(set(ends)) for ends in unique)
        )


def fill(template, *parts):
    return st.builds(template.format, *parts)


properties = st.sampled_from([":p", ":q", ":r"])
roles = properties | fill("[ owl:inverseOf {} ]", properties)
classes = st.recursive(
    st.sampled_from([":Person", ":Animal", ":Clothing", ":Man", "owl:Thing"]),
    lambda inner: (
        fill("[ owl:complementOf {} ]", inner)
        | fill("[ owl:{} ( {} {} ) ]", st.sampled_from(["unionOf", "intersectionOf"]), inner, inner)
    ),
    max_leaves=3,
)
traits = fill("{} a owl:{}Property .", properties, st.sampled_from(TRAITS))
axioms = st.one_of(
    fill("{} {} {} .", properties, st.sampled_from(["rdfs:subPropertyOf", "owl:propertyDisjointWith"]), roles),
    fill("{} owl:inverseOf {} .", properties, properties),
    fill("{} rdfs:{} {} .", properties, st.sampled_from(["domain", "range"]), classes),
    fill(
        ":Person rdfs:subClassOf [ owl:onProperty {} ; owl:maxQualifiedCardinality 1 ; owl:onClass {} ] .",
        roles,
        classes,
    ),
)
four_names = st.lists(st.sampled_from(NAMES), min_size=4, max_size=4)


def relations(predicates):
    places = st.integers(0, 3)
    one = st.builds(Relation, places, st.sampled_from(predicates), places, st.floats(0, 1), st.just("seen"))
    return st.lists(one, min_size=4, max_size=14)


def check(ontology, checker, names, candidates):
    expected = []
    for candidate in sorted(candidates, key=lambda relation: -relation.score):
        if checker.is_consistent(names, [*expected, candidate]):
            expected.append(candidate)
    kept = ontology.select(names, candidates)
    assert kept == expected

    whole = list(kept)
    for entailment in ontology.complete(kept):
        assert set(entailment.premises) <= set(whole)
        assert checker.facts([entailment.relation]) <= checker.closure(entailment.premises) - checker.facts(whole)
        whole.append(entailment.relation)
    assert checker.is_consistent(names, whole)
    unsaid = checker.closure(kept) - checker.facts(whole)
    assert all(a == b or verb not in checker.iris.values() for a, verb, b in unsaid)

    objects = [SceneObject(name=name, box=None) for name in names]
    for some in (whole, candidates):
        scene = Scene(width=1, height=1, objects=objects, relations=some)
        assert (ontology.violations(scene) == []) == checker.is_consistent(names, some)


@settings(max_examples=150, deadline=None)
@given(st.lists(traits, max_size=4), st.lists(axioms, max_size=4), four_names, relations(["p", "q", "r"]))
def test_no_axiom_of_a_random_ontology_is_broken(tmp_path_factory, traits, axioms, names, candidates):
    text = PREFIXES + "\n".join(traits + axioms)
    path = tmp_path_factory.getbasetemp() / "random.ttl"
    path.write_text(text)
    check(Ontology.load(path), Checker(text), names, candidates)


@pytest.fixture(scope="module")
def default():
    return Ontology.load(), Checker((DATA / "ontology.ttl").read_text(encoding="utf-8"))


@settings(max_examples=100, deadline=None)
@given(four_names, st.data())
def test_no_axiom_of_the_shipped_ontology_is_broken(default, names, data):
    ontology, checker = default
    # Fifty predicates drawn evenly would seldom meet on one pair.
    entangled = ["wearing", "holding", "lying on", "sitting on", "on", "has", "part of", "behind", "in front of"]
    check(ontology, checker, names, data.draw(relations(entangled) | relations(ontology.predicates)))
