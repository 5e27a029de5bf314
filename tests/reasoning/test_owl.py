import pytest
from rdflib import Graph

from scenestore.errors import InputError
from scenestore.reasoning.owl import Combination, Limit, Role, read_owl

PREFIXES = """@prefix : <urn:site#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
:tiedTo a owl:ObjectProperty .
"""
XML = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:owl="http://www.w3.org/2002/07/owl#"
  xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#">
{}
</rdf:RDF>"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "site.owl"
        path.write_text(text, encoding="utf-8")
        return read_owl(path)

    return read


@pytest.mark.parametrize("syntax", ["turtle", "xml", "nt"])
def test_every_syntax_gives_the_same_axioms_whatever_the_file_is_called(read, syntax):
    text = PREFIXES + ":tiedTo a owl:FunctionalProperty ; rdfs:range [ owl:unionOf ( :Pole :SteelBeam ) ] ."
    axioms = read(Graph().parse(data=text, format="turtle").serialize(format=syntax))
    assert axioms.limits == [Limit(Role("tied to"))]
    assert axioms.domains == [(Role("tied to", backwards=True), Combination("any", ("pole", "steel beam")))]
    assert axioms.unsupported == []


def test_names_come_from_english_labels_or_else_the_iri(read):
    axioms = read(
        PREFIXES
        + """:bolted_to a owl:ObjectProperty . :onTVStand a owl:ObjectProperty .
        :p1 a owl:ObjectProperty ; rdfs:label "Welding"@en, "soldando"@es ; skos:altLabel "brazing" ."""
    )
    assert list(axioms.spellings) == ["bolted to", "on tv stand", "tied to", "welding"]
    assert axioms.spellings["welding"] == ("welding", "soldando", "brazing")


@pytest.mark.parametrize(
    ("axiom", "line"),
    [
        (":tiedTo a owl:ReflexiveProperty .", "tied to: owl:ReflexiveProperty is ignored"),
        (":tiedTo owl:propertyChainAxiom ( :a :b ) .", "tied to: owl:propertyChainAxiom (a, b) is ignored"),
        (":Pole owl:disjointWith :Rope .", "pole: owl:disjointWith rope is ignored"),
        ("[] a owl:AllDisjointClasses ; owl:members ( :A :B ) .", "(a, b): owl:AllDisjointClasses is ignored"),
        (":weight a owl:DatatypeProperty, owl:FunctionalProperty .", "weight: owl:DatatypeProperty is ignored"),
        (":bob :tiedTo :post .", "bob: tied to post is ignored"),
        (":A rdfs:subClassOf [ owl:unionOf ( :B :C ) ] .", "a: rdfs:subClassOf [owl:unionOf (b, c)] is ignored"),
        (
            ":Boat rdfs:subClassOf [ owl:onProperty :tiedTo ; owl:maxCardinality 2 ] .",
            "boat: rdfs:subClassOf [owl:maxCardinality 2; owl:onProperty tied to] is ignored",
        ),
        (
            ":tiedTo rdfs:domain [ owl:oneOf ( :bob ) ] .",
            "tied to: rdfs:domain [owl:oneOf (bob)] is ignored",
        ),
        (":A owl:unionOf :B .", "a: owl:unionOf b is ignored, because of members that are not a list"),
    ],
)
def test_an_unsupported_axiom_is_named_and_has_no_effect(read, axiom, line):
    axioms = read(PREFIXES + axiom)
    assert axioms.unsupported == [line]
    assert list(axioms.spellings) == ["tied to"]
    assert axioms.domains == axioms.limits == axioms.inclusions == []


def test_notes_are_not_reported(read):
    notes = """<urn:site> a owl:Ontology ; owl:versionInfo "2" ; <http://purl.org/dc/terms/title> "Site" .
    :seenIn a owl:AnnotationProperty ; rdfs:domain :Pole .
    :tiedTo rdfs:comment "By a rope." ; :seenIn "docks" ; rdfs:subPropertyOf owl:topObjectProperty ."""
    axioms = read(PREFIXES + notes)
    assert (list(axioms.spellings), axioms.unsupported) == (["tied to"], [])


def test_an_import_is_named_and_not_followed(read, tmp_path):
    other = tmp_path / "other.ttl"
    other.write_text(PREFIXES + ":welding a owl:ObjectProperty .")
    axioms = read(PREFIXES + f"<urn:site> a owl:Ontology ; owl:imports <{other.as_uri()}> .")
    assert list(axioms.spellings) == ["tied to"]
    assert axioms.unsupported == [f"urn:site: owl:imports {other.as_uri()} is ignored"]


def test_an_external_entity_is_not_read(read, tmp_path):
    other = tmp_path / "other.txt"
    other.write_text("outside")
    body = '<owl:ObjectProperty rdf:about="&site;p"><rdfs:label>on&other;</rdfs:label></owl:ObjectProperty>'
    entities = f'<!DOCTYPE rdf:RDF [<!ENTITY site "urn:site#"><!ENTITY other SYSTEM "{other.as_uri()}">]>'
    assert list(read(entities + XML.format(body)).spellings) == ["on"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PREFIXES + ":a nope:b :c .", 'line 4: Prefix "nope:" not bound'),
        (PREFIXES + ":a :b :c\n:d :e :f .", "line 5: expected '.'"),
        (PREFIXES + ':a rdfs:label "open', "line 4: the last statement is unfinished"),
        (PREFIXES + ":a :b", "line 4: "),
        (XML.format("<owl:Class>"), "line 4: mismatched tag"),
        (XML.format('<owl:Class rdf:about="urn:a" rdf:ID="b"/>'), "line 3: Can have at most one of"),
        ("", "has no object property"),
        (PREFIXES + ":tied_to a owl:ObjectProperty .", "are both called 'tied to'"),
        (PREFIXES + ":tiedTo rdfs:domain _:a . _:a owl:complementOf _:a .", "by itself"),
        (
            '<Ontology xmlns="http://www.w3.org/2002/07/owl#"><Declaration><Class IRI="#A"/></Declaration></Ontology>',
            "RDF/XML or Turtle",
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(read, text, message):
    with pytest.raises(InputError, match=r"site\.owl") as error:
        read(text)
    assert message in str(error.value)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*none\.ttl"):
        read_owl(tmp_path / "none.ttl")
