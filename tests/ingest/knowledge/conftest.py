import gzip

import pytest

from scenestore.ingest.knowledge.facade import Knowledge
from scenestore.reasoning.language import CurrentLanguage
from scenestore.store.schema import open_schema

HEADER = "id node1 relation node2 node1;label node2;label relation;label relation;dimension source sentence"


@pytest.fixture
def knowledge(graph, settings):
    """Over a store without the starter facts."""
    open_schema(graph)
    return Knowledge(graph, settings, CurrentLanguage(settings))


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        data = content.encode() if isinstance(content, str) else content
        path = tmp_path / name
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write


@pytest.fixture
def edge_file(write):
    """Writes CSKG's layout. A row is ``"HEAD RELATION TAIL SOURCE"``, or that and the relation's labels."""

    def line(row):
        *cells, labels = (*row.split(), "") if isinstance(row, str) else (*row[0].split(), row[1])
        head, relation, tail, source = cells
        return f"id\t/c/en/{head}\t/r/{relation}\t/c/en/{tail}\t\t\t{labels}\t\t{source}\t\n"

    return lambda *rows, name="edges.tsv": write(name, HEADER.replace(" ", "\t") + "\n" + "".join(map(line, rows)))
