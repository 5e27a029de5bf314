"""Reads an OWL file into the axioms that scenestore can apply, and names the rest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Literal, NamedTuple
from xml.sax import SAXParseException

import rdflib
from rdflib import OWL, RDF, RDFS, SKOS, BNode, Graph, URIRef
from rdflib.exceptions import ParserError
from rdflib.plugins.parsers.notation3 import BadSyntax
from rdflib.term import Node

from scenestore.errors import InputError
from scenestore.vocabulary import plain, read_text


class Combination(NamedTuple):
    """A class made of others. ``none`` of one class is its complement."""

    needs: Literal["any", "all", "none"]
    members: tuple["Class", ...]


Class = str | Combination
EVERYTHING = Combination("all", ())


class Role(NamedTuple):
    """A property, read from subject to object or backwards."""

    name: str
    backwards: bool = False

    def reverse(self) -> "Role":
        return Role(self.name, not self.backwards)


class Limit(NamedTuple):
    """Each member of ``holder`` has ``role`` to at most one member of ``counted``."""

    role: Role
    holder: Class = EVERYTHING
    counted: Class = EVERYTHING


@dataclass
class Axioms:
    """Properties and classes go by their labels. The range of a role is the domain of its reverse."""

    spellings: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Properties that only serve axioms, and are no predicates.
    hidden: set[str] = field(default_factory=set)
    # The first role implies the second, by the named rule.
    implications: list[tuple[Role, Role, str]] = field(default_factory=list)
    transitive: set[str] = field(default_factory=set)
    irreflexive: set[str] = field(default_factory=set)
    # Never true of the same pair. An asymmetric property is disjoint with its own reverse.
    disjoint: list[tuple[Role, Role]] = field(default_factory=list)
    domains: list[tuple[Role, Class]] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    classes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Whatever is in the first class is in the second.
    inclusions: list[tuple[Class, str]] = field(default_factory=list)
    # Classes to which the file itself gives a superclass.
    placed: set[str] = field(default_factory=set)
    unsupported: list[str] = field(default_factory=list)


_TRAITS = {
    OWL.FunctionalProperty, OWL.InverseFunctionalProperty, OWL.SymmetricProperty, OWL.AsymmetricProperty,
    OWL.TransitiveProperty, OWL.IrreflexiveProperty,
}  # fmt: skip
_COMBINATIONS: dict[Node, Literal["any", "all", "none"]] = {
    OWL.unionOf: "any", OWL.intersectionOf: "all", OWL.complementOf: "none",
}  # fmt: skip
_HARMLESS_TYPES = {OWL.Ontology, OWL.AnnotationProperty, OWL.Axiom, OWL.Restriction, RDF.List, RDF.Property}
_NOTES = {
    RDFS.label, RDFS.comment, RDFS.seeAlso, RDFS.isDefinedBy, OWL.versionInfo, OWL.versionIRI, OWL.priorVersion,
    OWL.deprecated,
}  # fmt: skip


class _UnsupportedError(Exception):
    """Carries the construct that makes an axiom unusable, if that is not the axiom itself."""


def read_owl(path: Path) -> Axioms:
    """Read RDF/XML or Turtle. Nothing that the file refers to is fetched."""
    try:
        axioms = _Reader(_parse(path), path).read()
    except RecursionError as error:
        raise InputError(f"{path} defines a class or an inverse by itself, or nests too deeply. Name it.") from error
    if not axioms.spellings.keys() - axioms.hidden:
        raise InputError(f"{path} has no object property. Declare each predicate as one, in RDF/XML or Turtle.")
    return axioms


def _parse(path: Path) -> Graph:
    text = read_text(path)
    # ".owl" is used for both syntaxes, and Turtle too can start with "<", but only as part of an IRI.
    syntax = "xml" if re.match(r"\s*<([?!]|[\w:.-]+\s)", text) else "turtle"
    advice = "Correct it, or save the ontology as RDF/XML or Turtle."
    try:
        return Graph().parse(data=text, format=syntax, publicID=path.absolute().as_uri())
    except SAXParseException as error:
        raise InputError(f"{path}, line {error.getLineNumber()}: {error.getMessage()}. {advice}") from error
    except BadSyntax as error:
        raise InputError(f"{path}, line {error.lines + 1}: {error._why}. {advice}") from error
    except ParserError as error:
        cause = re.sub(r"^\S*?:(\d+):\d+:", r", line \1:", str(error))
        raise InputError(f"{path}{cause}. {advice}") from error
    except (AssertionError, IndexError) as error:
        # How rdflib's Turtle parser meets the end of the file in the middle of a statement.
        raise InputError(
            f"{path}, line {len(text.splitlines())}: the last statement is unfinished. {advice}"
        ) from error
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not valid RDF: {error}. {advice}") from error


def _words(name: str) -> str:
    return plain(re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name))


class _Reader:
    def __init__(self, graph: Graph, path: Path) -> None:
        self.graph = graph
        self.path = path
        self.axioms = Axioms()
        self.properties: dict[str, Node] = {}

    def read(self) -> Axioms:
        graph = self.graph
        notes = _NOTES | set(graph.subjects(RDF.type, OWL.AnnotationProperty))
        skipped = notes | {
            node for kind in (OWL.DatatypeProperty, OWL.Axiom) for node in graph.subjects(RDF.type, kind)
        }
        # Sorted, so that the order of predicates does not depend on the syntax or on hashing.
        for subject, verb, value in sorted(graph):
            if verb in notes or (subject in skipped and value != OWL.DatatypeProperty):
                continue
            try:
                self._read_statement(subject, verb, value)
            except _UnsupportedError as error:
                cause = f", because of {error}" if error.args and str(error) != self._show(value) else ""
                self.axioms.unsupported.append(f"{self._show_statement(subject, verb, value)} is ignored{cause}")
        self.axioms.unsupported.sort()
        self.axioms.spellings = dict(sorted(self.axioms.spellings.items()))
        return self.axioms

    def _read_statement(self, subject: Node, verb: Node, value: Node) -> None:
        axioms = self.axioms
        if verb == RDF.type:
            self._read_type(subject, value)
        elif verb in (RDFS.domain, RDFS.range):
            role = self._role(subject)
            axioms.domains.append((role if verb == RDFS.domain else role.reverse(), self._class(value)))
        elif verb == RDFS.subPropertyOf:
            role = self._role(subject)
            if value != OWL.topObjectProperty:
                axioms.implications.append((role, self._role(value), "sub-property"))
        elif verb == OWL.equivalentProperty:
            self._equate(self._role(subject), self._role(value), "sub-property")
        elif verb == OWL.propertyDisjointWith:
            axioms.disjoint.append((self._role(subject), self._role(value)))
        elif verb == RDFS.subClassOf:
            self._read_subclass(self._class(subject), value)
        elif verb == OWL.equivalentClass:
            self._define(self._class(subject), self._class(value))
        elif isinstance(subject, BNode) and verb not in (OWL.disjointWith, OWL.propertyChainAxiom):
            pass  # Part of a list or an expression, which is read with the axiom that uses it.
        elif verb == OWL.inverseOf:
            self._equate(self._role(subject), self._role(value).reverse(), "inverse")
        elif verb in _COMBINATIONS:
            self._define(self._class(subject), self._combination(verb, value))
        elif str(verb).startswith(str(OWL)) or (verb, RDF.type, OWL.ObjectProperty) in self.graph:
            raise _UnsupportedError

    def _read_type(self, subject: Node, kind: Node) -> None:
        if kind in _TRAITS:
            self._read_trait(self._role(subject), kind)
        elif kind == OWL.AllDisjointProperties:
            roles = [self._role(member) for member in self._items(self.graph.value(subject, OWL.members))]
            self.axioms.disjoint += combinations(roles, 2)
        elif kind in (OWL.Class, RDFS.Class):
            if isinstance(subject, URIRef):
                self._class(subject)
        elif kind == OWL.ObjectProperty:
            if subject != OWL.topObjectProperty:
                self._role(subject)
        elif kind not in _HARMLESS_TYPES:
            raise _UnsupportedError

    def _read_trait(self, role: Role, trait: Node) -> None:
        if trait == OWL.FunctionalProperty:
            self.axioms.limits.append(Limit(role))
        elif trait == OWL.InverseFunctionalProperty:
            self.axioms.limits.append(Limit(role.reverse()))
        elif trait == OWL.SymmetricProperty:
            self.axioms.implications.append((role, role.reverse(), "symmetric"))
        elif trait == OWL.AsymmetricProperty:
            self.axioms.disjoint.append((role, role.reverse()))
        elif trait == OWL.TransitiveProperty:
            self.axioms.transitive.add(role.name)
        else:
            self.axioms.irreflexive.add(role.name)

    def _read_subclass(self, narrow: Class, node: Node) -> None:
        most = self.graph.value(node, OWL.maxQualifiedCardinality | OWL.maxCardinality)  # type: ignore[call-overload]
        if str(most) == "1" and (restricted := self.graph.value(node, OWL.onProperty)):
            counted = self._class(self.graph.value(node, OWL.onClass) or OWL.Thing)
            self.axioms.limits.append(Limit(self._role(restricted), narrow, counted))
            return
        broad = self._class(node)
        if not self._include(narrow, broad):
            raise _UnsupportedError
        if isinstance(narrow, str) and broad != EVERYTHING:
            self.axioms.placed.add(narrow)

    def _equate(self, one: Role, other: Role, rule: str) -> None:
        self.axioms.implications += [(one, other, rule), (other, one, rule)]

    def _define(self, one: Class, other: Class) -> None:
        if not any([self._include(one, other), self._include(other, one)]):
            raise _UnsupportedError

    def _include(self, narrow: Class, broad: Class) -> bool:
        """False if ``broad`` does not say which named classes its members are in, as with a union."""
        parts = [broad]
        for part in parts:
            if isinstance(part, Combination):
                if part.needs != "all":
                    return False
                parts += part.members
        self.axioms.inclusions += [(narrow, part) for part in parts if isinstance(part, str)]
        return True

    def _role(self, node: Node) -> Role:
        if isinstance(node, BNode) and (inverse := self.graph.value(node, OWL.inverseOf)):
            return self._role(inverse).reverse()
        is_data = (node, RDF.type, OWL.DatatypeProperty) in self.graph
        if not isinstance(node, URIRef) or node.startswith(str(OWL)) or is_data:
            raise _UnsupportedError(self._show(node))
        spellings = self._spellings(node)
        name = spellings[0]
        if self.properties.setdefault(name, node) != node:
            raise InputError(f"{self.path}: {self.properties[name]} and {node} are both called {name!r}. Rename one.")
        self.axioms.spellings[name] = spellings
        if (node, SKOS.hiddenLabel, None) in self.graph and (node, RDFS.label, None) not in self.graph:
            self.axioms.hidden.add(name)
        return Role(name)

    def _class(self, node: Node) -> Class:
        if node in (OWL.Thing, OWL.Nothing):
            return EVERYTHING if node == OWL.Thing else Combination("any", ())
        if isinstance(node, URIRef):
            spellings = self._spellings(node)
            self.axioms.classes[spellings[0]] = spellings
            return spellings[0]
        for verb in _COMBINATIONS:
            if value := self.graph.value(node, verb):
                return self._combination(verb, value)
        raise _UnsupportedError(self._show(node))

    def _combination(self, verb: Node, value: Node) -> Combination:
        members = [value] if verb == OWL.complementOf else self._items(value)
        return Combination(_COMBINATIONS[verb], tuple(map(self._class, members)))

    def _items(self, node: Node | None) -> list[Node]:
        if node is None or (node != RDF.nil and (node, RDF.first, None) not in self.graph):
            raise _UnsupportedError("members that are not a list")
        try:
            return list(self.graph.items(node))
        except ValueError as error:
            raise _UnsupportedError("a list without an end") from error

    def _spellings(self, node: URIRef) -> tuple[str, ...]:
        """English labels first; the name in the IRI if there is no label."""
        labels = list(self._texts(node, RDFS.label)) or [_words(re.split("[#/:]", node.rstrip("#/"))[-1])]
        return tuple(dict.fromkeys([*labels, *self._texts(node, SKOS.altLabel)]))

    def _texts(self, node: Node, verb: Node) -> Iterator[str]:
        texts = [text for text in self.graph.objects(node, verb) if isinstance(text, rdflib.Literal) and text.strip()]
        for text in sorted(texts, key=lambda text: (not (text.language or "en").startswith("en"), str(text))):
            yield _words(text)

    def _show_statement(self, subject: Node, verb: Node, value: Node) -> str:
        if verb != RDF.type:
            return f"{self._show(subject)}: {self._show(verb)} {self._show(value)}"
        return f"{self._show(self.graph.value(subject, OWL.members) or subject)}: {self._show(value)}"

    def _show(self, node: Node, depth: int = 3) -> str:
        for prefix, namespace in (("owl", str(OWL)), ("rdfs", str(RDFS))):
            if str(node).startswith(namespace):
                return f"{prefix}:{str(node).removeprefix(namespace)}"
        if not isinstance(node, BNode):
            is_ontology = (None, OWL.imports, node) in self.graph or (node, RDF.type, OWL.Ontology) in self.graph
            return self._spellings(node)[0] if isinstance(node, URIRef) and not is_ontology else str(node)
        if not depth:
            return "..."
        if (node, RDF.first, None) in self.graph:
            cells = self.graph.transitive_objects(node, RDF.rest)
            items = [item for cell in cells for item in self.graph.objects(cell, RDF.first)]
            return f"({', '.join(self._show(item, depth - 1) for item in items)})"
        parts = sorted(
            pair for pair in self.graph.predicate_objects(node) if pair[0] not in (RDF.type, RDFS.subClassOf)
        )
        return f"[{'; '.join(f'{self._show(verb)} {self._show(value, depth - 1)}' for verb, value in parts)}]"
