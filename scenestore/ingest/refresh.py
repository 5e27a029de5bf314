"""Brings stored scenes up to date with new words, axioms or networks, from their stored features."""

from collections.abc import Callable

from scenestore.ingest.models import Models
from scenestore.settings import Settings
from scenestore.store import reading
from scenestore.store.connection import Graph
from scenestore.store.writing import Enrich, write_batch


def refresh(
    graph: Graph, settings: Settings, models: Models, enrich: Enrich, progress: Callable[[int, int], None]
) -> int:
    """Compose again each predicted scene that another recipe made, and return how many there were."""
    stale = {"recipe": models.recipe, "models": settings.models}
    total, done = reading.count_stale(graph, **stale), 0
    for ids in reading.stale_ids(graph, **stale) if total else ():
        scenes, sightings = reading.read_scenes(graph, ids), reading.read_sightings(graph, ids)
        with models.single_threaded():
            records = models.compose([(scenes[id], sighting) for id, sighting in sightings.items() if id in scenes])
        write_batch(graph, records, enrich=enrich)
        done += len(ids)
        progress(done, total)
    return done
