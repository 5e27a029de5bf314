from scenestore.ingest.composers import compose_apart
from scenestore.store.reading import read_sightings


def test_another_process_composes_the_same_records_in_their_order(ingested):
    scenes = list(ingested.scenes())
    sightings = read_sightings(ingested._graph, [scene.id for scene in scenes])
    pairs = [(scene, sightings[scene.id]) for scene in scenes + scenes[::-1]]
    with ingested._models.single_threaded():
        assert compose_apart(ingested.settings, 1, pairs) == [ingested._models.composer(*pair) for pair in pairs]
