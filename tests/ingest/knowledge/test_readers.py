"""Files to rows, without a store."""

import gzip
import tracemalloc

import pytest

from scenestore.errors import InputError
from scenestore.ingest.knowledge.lines import Failure, Lines
from scenestore.ingest.knowledge.names import concept_name, predicate, relation_type
from scenestore.ingest.knowledge.readers import find_layout, rows
from scenestore.reasoning.language import Language
from scenestore.settings import Settings

FACTS = [("chisel", "used for", "carving"), ("hard hat", "is a", "helmet")]


def read(path, limit=1_000_000):
    """The names and relation of each good row, and the reason for each bad line."""
    lines = Lines(path, limit)
    found = list(rows(lines, find_layout(lines)))
    good = [row[1] and (row[1][1], row[1][2], row[1][4]) for row in found if not isinstance(row, Failure)]
    return good, {row.line: row.reason for row in found if isinstance(row, Failure)}


@pytest.mark.parametrize(
    "text",
    [
        "chisel,used for,carving\nhard hat,is a,helmet",
        "\ufeffSubject;Relation;Object\r\nChisel;used for;carving\r\n;;\r\n\r\nhard  hat ;is a;helmet\r\n",
        "chisel\tused for\tcarving\t\t\rhard_hat\tis a\thelmet\t\t\r",
        '"chisel", "used for", "carving"\n"hard\nhat","is a",helmet\n',
        "Our tools,,\n\nItem,Relationship,Other item\nchisel,used for,carving\nhard hat,is a,helmet\n",
        "sep=;\nnotes;tail;head;relation\nnew;carving;chisel;used for\n;helmet;hard hat;is a\n",
        "sep=;\nchisel;used for;carving\nhard hat;is a;helmet\n",
        ",chisel,used for,carving\n,/c/en/hard_hat/n,is a,helmet\n",
        "subject\tpredicate\tobject\nchisel\tused for\tcarving\nsubject\tpredicate\tobject\nhard hat\tis a\thelmet\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(write, text):
    path = write("facts.csv", text)
    assert read(path) == (FACTS, {})
    assert find_layout(Lines(path, 1000)).is_table


def test_a_tables_bad_rows_are_reported_by_line_and_spare_the_good_ones(write):
    text = b'null,is a,0\nsaw,is a\nsaw,is a,tool,sharp\n"saw,is a,tool\n12" saw,is a,"tool, sharp"\n'
    good, bad = read(write("facts.csv", text + b"saw,is a,\ncaf\xe9,is a,place\nNA,is a,None\n"))
    assert good == [("null", "is a", "0"), ('12" saw', "is a", "tool, sharp"), ("na", "is a", "none")]
    expected = {2: "2 cells", 3: "4 cells", 4: "quotes", 6: "tail is empty", 7: "UTF-8"}
    assert bad.keys() == expected.keys() and all(expected[line] in bad[line] for line in bad)


def test_an_edge_file_is_split_on_tabs_alone(write):
    text = (
        "# a comment\nnode1\tlabel\tnode2\tnode1;label\tnode2;label\n"
        'Q1\t/r/IsA\tQ2\t"\tnull\n'
        "Q1\t/r/IsA\tQ2\n"
        "Q1\t/r/IsA\tQ2\ta\tb\t\n"
        'Q3\t/r/IsA\tQ4\t0\t"a \\"b\\""|"c"\n'
        "\t/r/IsA\tQ2\ta\tb\n"
        "Q5\t/r/IsA\t/c/en/saw/n\t\tteeth\n"
    )
    good, bad = read(write("edges.tsv.gz", text))
    assert good == [('"', "/r/IsA", "null"), ("0", "/r/IsA", 'a "b"'), ("q5", "/r/IsA", "saw")]
    assert bad == {
        4: "it has 3 cells, but the header has 5",
        5: "it has 6 cells, but the header has 5",
        7: "node1 is empty",
    }


@pytest.mark.parametrize(
    "text",
    [
        "subject\tpredicate\tobject\n/c/en/saw/n\t/r/IsA\t/c/en/tool\n",
        '"node1"\t"relation"\t"node2"\n"/c/en/saw/n"\t"/r/IsA"\t"/c/en/tool"\n',
        "node2,node1,label\r\n/c/en/tool,/c/en/saw/n,/r/IsA\r\n",
    ],
)
def test_an_edge_file_may_have_other_column_names_or_come_from_a_spreadsheet(write, text):
    path = write("edges.tsv", text)
    assert read(path) == ([("saw", "/r/IsA", "tool")], {})
    assert not find_layout(Lines(path, 1000)).is_table


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.csv", "\n", "is empty"),
        ("notes.md", "# Notes\nSaws, files, and chisels\nare kept dry.\nOil them.\n", "no file of facts"),
        ("counts.tsv", "relation\tedges\n/r/IsA\t12\n", "no file of facts"),
        ("facts.csv", "saw,is a,tool".encode("utf-16"), "not UTF-8"),
        ("facts.xlsx", b"PK\x03\x04\x14\x00\x06\x00", "save the file as CSV"),
        ("facts.csv", "x" * 2000, "limit of 1,000 characters"),
    ],
    ids=range(6),
)
def test_other_files_are_refused_with_the_cause(write, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(write(name, content), 1000)


@pytest.mark.parametrize("ending", ["\n", "\r\n", ""])
def test_a_line_may_be_as_long_as_the_limit(write, ending):
    for length, failed in ((1000, []), (1001, [2])):
        good, bad = read(write("facts.csv", "saw,is a,tool\n" + "saw,is a,".ljust(length, "x") + ending), 1000)
        assert (len(good), list(bad)) == (2 - len(failed), failed)


def test_a_huge_line_fails_alone_and_is_never_held(write):
    path = write("facts.csv.gz", f"chisel,used for,carving\n{'x' * 30_000_000}\nhard hat,is a,helmet\n")
    tracemalloc.start()
    good, bad = read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (good, list(bad)) == (FACTS, [2]) and "1,000,000" in bad[2]
    assert peak < 10_000_000


@pytest.mark.parametrize("damage", [lambda data: data[:-9], gzip.decompress])
def test_a_damaged_gzip_file_is_an_error(write, damage):
    path = write("facts.csv.gz", "saw,is a,tool\n")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match="cut short or damaged"):
        read(path)


@pytest.mark.parametrize(
    ("id", "name"),
    [
        ("/c/en/hard_hat/n/wn/artifact", "hard hat"),
        ("/c/en/c++", "c++"),
        ("at:personx_mends_a_fence", "personx mends a fence"),
        ("rg:en_well-worn", "well-worn"),
        ("wn:st._bernard.n.01", "st. bernard"),
        ("fn:lu:cutting:slice", "slice"),
        ("fn:fe:tool", "tool"),
        ("wd:Q7+vg:saw+/c/en/saw", "saw"),
        ("Q7", "label"),
    ],
)
def test_a_name_comes_from_the_id_where_it_has_one(id, name):
    assert concept_name(id, "Label|other") == name


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["used for", "UsedFor", "/r/UsedFor", "USED_FOR", "usedfor", " Is used for"], "USED_FOR"),
        (["is a", "/r/IsA", "isa", "is-a", "is an"], "IS_A"),
        (["at:xEffect"], "X_EFFECT"),
        (["mw:MayHaveProperty"], "MAY_HAVE_PROPERTY"),
        (["/r/dbpedia/genre"], "DBPEDIA_GENRE"),
        (["mw:IsPOSFormOf"], "IS_POS_FORM_OF"),
        (["shows", "Shows!"], "CONCEPT_SHOWS"),
        (["x`]->() DELETE y //"], "X_DELETE_Y"),
        (["gehört zu"], "GEHÖRT_ZU"),
    ],
)
def test_a_relation_becomes_a_type(texts, expected):
    assert set(map(relation_type, texts)) == {expected}


def test_predicates_are_spelled_as_the_ontology_does_and_junk_is_dropped():
    language = Language(Settings())
    labels = ["holds", "Sitting on", "to be hit by", "yellow", "black and white", "chair", "2", "located near", ""]
    assert [predicate(label, language) for label in labels] == ["holding", "sitting on", "to be hit by", *[None] * 6]
