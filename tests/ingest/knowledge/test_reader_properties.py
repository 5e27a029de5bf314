"""What holds for any file of facts."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import settings as limits
from hypothesis import strategies as st

from scenestore.errors import InputError
from scenestore.ingest.knowledge.lines import Failure, Lines
from scenestore.ingest.knowledge.readers import find_layout, rows
from scenestore.vocabulary import plain

seeded = limits(deadline=None, derandomize=True, database=None, max_examples=150)
PIECES = ["saw", "hard hat", "null", "0", "café", "斧", ",", ";", "\t", '"', "'", " ", "\n", "#", "=", "|", "\\"]
ENDS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join).filter(plain)
FACTS = st.lists(st.tuples(ENDS, st.sampled_from(["is a", "used for", "/r/PartOf"]), ENDS), min_size=1, max_size=6)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("facts") / "facts.csv"

    def read(data):
        path.write_bytes(data)
        lines = Lines(path, 1000)
        return list(rows(lines, find_layout(lines)))

    return read


def said(found):
    return [row if isinstance(row, Failure) else (row[1][1], row[1][2], row[1][4]) for row in found]


@seeded
@given(
    FACTS,
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.booleans(),
)
def test_a_table_gives_back_what_a_spreadsheet_wrote(read, facts, delimiter, ending, quoting, encoding, headed):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerows([("head", "relation", "tail")] * headed + [("saw", "is a", "tool"), *facts])
    expected = [(plain(head), relation, plain(tail)) for head, relation, tail in facts]
    assert said(read(text.getvalue().encode(encoding)))[1:] == expected


@seeded
@given(st.lists(st.binary(max_size=30).filter(lambda line: not set(line) & set(b"\r\n")), max_size=5))
def test_damaged_lines_of_an_edge_file_never_cost_a_good_row(read, damaged):
    good = [f"/c/en/a{number}\t/r/IsA\t/c/en/b".encode() for number in range(len(damaged) + 1)]
    lines = [
        b"node1\trelation\tnode2",
        good[0],
        *(line for pair in zip(damaged, good[1:], strict=True) for line in pair),
    ]
    found = read(b"\n".join(lines))
    assert [row[0] for row in found if not isinstance(row, Failure) and row[1][3] == "/c/en/b"] == [
        *range(2, len(lines) + 1, 2)
    ]


@seeded
@given(
    st.binary(max_size=200) | st.lists(st.sampled_from([*PIECES, "node1", "relation", "node2", "sep="])).map("".join)
)
def test_any_file_is_refused_with_a_cause_or_read_in_order(read, content):
    try:
        numbers = [row[0] for row in read(content.encode() if isinstance(content, str) else content)]
    except InputError as error:
        assert "facts.csv" in str(error)
    else:
        assert numbers == sorted(set(numbers))
