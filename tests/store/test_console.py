import pytest

from scenestore import SceneStore
from scenestore.errors import QueryError


@pytest.mark.usefixtures("store")
def test_an_answer_is_a_table_a_graph_and_photos_within_the_limits(settings, scene_file, samples):
    limits = {"max_query_rows": 100, "max_query_characters": 300}
    with SceneStore(**settings.model_dump() | limits) as store:
        file = scene_file(**{"coffee.png": (["man", "cup"], [[0, "holding", 1]]), "lost.jpg": (["dog"], [])})
        store.import_scenes(file, photos=samples)
        coffee, lost = ({"id": scene.id, "path": scene.path} for scene in map(store.scene, ["coffee.png", "lost.jpg"]))

        table = store.console(
            "MATCH p = ()-[:RELATES {predicate: $how}]->() RETURN {path: [p]} AS p", {"how": "holding"}
        )
        names = {node["id"]: node["name"] for node in table.graph.nodes}
        assert [(names[one["start"]], one["name"], names[one["end"]]) for one in table.graph.edges] == [
            ("man", "holding", "cup")
        ]
        assert table.photos == [coffee]
        paths = [lost["path"], "other.jpg", coffee["path"], "0" * 32]
        table = store.console("UNWIND $paths AS path RETURN path", {"paths": paths})
        assert (table.columns, table.rows, table.photos) == (["path"], [[path] for path in paths], [lost, coffee])
        table = store.console("MATCH (n:Concept) RETURN n LIMIT 100", {})
        assert (len(table.rows), len(table.graph.nodes), table.graph.is_whole) == (100, 60, False)

        for query, cause in {
            "UNWIND range(0, 100) AS n RETURN n": "100 rows",
            "UNWIND range(1, 30) AS n RETURN $large": "25 MB",
            "RETURN 1" + " " * 300: "limit of 300",
            "MATCH (n:Image) SET n.width = 1": "read-only",
            f"LOAD CSV FROM '{file.as_uri()}' AS line RETURN line": "read-only",
        }.items():
            with pytest.raises(QueryError, match=cause):
                store.console(query, {"large": "x" * 10**6})

        outline = store.outline()
        assert {"IS_A", "USED_FOR"} <= set(outline["facts"]) and "RELATES" not in outline["facts"]
        for label, properties in outline["nodes"].items():
            stored = {
                key for (keys,) in store.console(f"MATCH (n:{label}) RETURN keys(n) LIMIT 9", {}).rows for key in keys
            }
            assert set(properties) - stored <= {"taken_at", "latitude", "longitude", "caption", "keywords", "place"}

    endless = "MATCH (a:Concept), (b:Concept), (c:Concept) WHERE a.name + b.name = c.id RETURN count(*)"
    with (
        SceneStore(**settings.model_dump() | {"max_query_seconds": 0.3}) as store,
        pytest.raises(QueryError, match="limit of 0"),
    ):
        store.console(endless, {})
