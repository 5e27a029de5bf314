"""Scenes for code that uses py2neo. It is past its end of life, so nothing else in scenestore imports it."""

from typing import TYPE_CHECKING, Any

from scenestore.errors import SceneStoreError
from scenestore.scene import Label, Scene
from scenestore.vocabulary import concept_id, plain

if TYPE_CHECKING:
    from py2neo import Subgraph


def to_subgraph(scene: Scene) -> "Subgraph":
    """The scene's nodes and edges as a store has them, bound to no database. ``Graph.merge`` goes by their ids."""
    try:
        from py2neo import Node, Relationship, Subgraph
    except ImportError as error:
        raise SceneStoreError("py2neo is not installed. Run: pip install 'scenestore[py2neo]'") from error

    nodes: dict[str, Node] = {}

    def node(label: str, id: str, **fields: Any) -> Node:
        if id not in nodes:
            nodes[id] = Node(label, id=id, **fields)
            nodes[id].__primarylabel__, nodes[id].__primarykey__ = label, "id"
        return nodes[id]

    def concept(name: str) -> Node:
        return node("Concept", concept_id(name), name=plain(name))

    def labelled(start: Node, type: str, label: Label) -> Relationship:
        return Relationship(start, type, concept(label.name), score=label.score, origin=label.origin)

    image = node("Image", scene.id, path=scene.path, width=scene.width, height=scene.height, **scene.properties())
    edges = [labelled(image, "DEPICTS", label) for label in scene.depicts]
    for place, thing in enumerate(scene.objects):
        box = dict(zip(("x1", "y1", "x2", "y2"), thing.box or (), strict=False))
        shown = node("Object", scene.object_id(place), name=thing.name, score=thing.score, origin=thing.origin, **box)
        edges.append(Relationship(image, "SHOWS", shown, origin=thing.origin))
        edges.append(Relationship(shown, "INSTANCE_OF", concept(thing.name), origin=thing.origin))
        edges += [labelled(shown, "HAS_ATTRIBUTE", label) for label in thing.attributes]
    for subject, predicate, target, score, origin in scene.relations:
        start, end = nodes[scene.object_id(subject)], nodes[scene.object_id(target)]
        edges.append(Relationship(start, "RELATES", end, predicate=predicate, score=score, origin=origin))
    return Subgraph(nodes.values(), edges)
