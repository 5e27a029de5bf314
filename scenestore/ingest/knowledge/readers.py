"""Tells which layout a file of facts has, and reads its rows: KGTK, ConceptNet's assertions, or a table."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from scenestore.errors import InputError
from scenestore.ingest.knowledge.cells import Cells, bare, quoted
from scenestore.ingest.knowledge.lines import Failure, Line, Lines
from scenestore.ingest.knowledge.names import concept_name, is_id
from scenestore.vocabulary import concept_id, plain

# Enough to see past a title and a few bad rows.
LINES_TO_TELL = 20
DELIMITERS = "\t,;"
# KGTK's own names for a column come first. Its "label" is the relation only where nothing else is.
COLUMNS = {
    "head": ("node1", "from", "subject", "sub", "head", "start", "thing", "concept"),
    "relation": ("relation", "predicate", "relationship", "pred", "label", "rel", "link", "verb", "property"),
    "tail": ("node2", "to", "object", "obj", "tail", "end", "value", "target"),
    "head_labels": ("node1;label", "node1_label"),
    "tail_labels": ("node2;label", "node2_label"),
    "relation_labels": ("relation;label", "label;label", "relation_label"),
    "sources": ("source", "datasource"),
    "sentence": ("sentence",),
}
ENDS = ("head", "relation", "tail")

# Head id, its name, relation, tail id, its name; then KGTK cells: the relation's labels, sources, sentence.
Row = tuple[str, str, str, str, str, str, str, str]


class Layout(NamedTuple):
    split: Callable[[Lines], Iterator[Cells | Failure]]
    # Raises ValueError for a bad row, and gives None for one in another language.
    read: Callable[[list[str]], Row | None]
    header: Cells = (0, [])
    is_table: bool = False


def rows(lines: Lines, layout: Layout) -> Iterator[tuple[int, Row | None] | Failure]:
    (start, header), read = layout.header, layout.read
    for cells in layout.split(lines):
        # Files that were joined repeat their header.
        if cells[0] <= start or cells[1] == header:
            continue
        try:
            yield cells if isinstance(cells, Failure) else (cells[0], read(cells[1]))
        except ValueError as error:
            yield Failure(cells[0], str(error))


def find_layout(lines: Lines) -> Layout:
    opening = _opening(lines)
    if any(text.startswith("/a/[") and text.count("\t") == 4 for _, text in opening):
        return Layout(bare, _assertion)
    tables = {
        delimiter: [row for row in quoted(opening, delimiter) if not isinstance(row, Failure)]
        for delimiter in DELIMITERS
    }
    for delimiter, table in tables.items():
        for place, (_, cells) in enumerate(table):
            if columns := _columns(cells):
                return _with_header(opening, delimiter, table[place:], columns)
            if _is_fact(cells) and not cells[0].startswith("#"):
                break
    facts = {delimiter: [_is_fact(cells) for _, cells in table] for delimiter, table in tables.items()}
    delimiter = max(facts, key=lambda delimiter: sum(facts[delimiter]))
    if not any(facts[delimiter][:1]) and 2 * sum(facts[delimiter]) < len(opening):
        raise InputError(
            f"{lines.name} is no file of facts: it needs a header that names head, relation and tail (or KGTK's node1, "
            "relation and node2), or else just three columns, such as: knife,used for,cutting"
        )
    # Excel's line that names the delimiter is passed over as a header is.
    start = opening[0][0] if opening[0][1].startswith("sep=") else 0
    return Layout(partial(quoted, delimiter=delimiter), lambda cells: _fact(_trimmed(cells)), (start, []), True)


def _opening(lines: Lines) -> list[Line]:
    opening: list[Line] = []
    for line in islice(lines, LINES_TO_TELL):
        if not isinstance(line, Failure):
            opening.append(line)
        elif not opening:
            raise InputError(f"{lines.name} is no file of facts. Line {line.line}: {line.reason}.")
    if not opening:
        raise InputError(f"{lines.name} is empty. Write a fact on each line, such as: knife,used for,cutting")
    return opening


def _columns(cells: list[str]) -> dict[str, int]:
    """Where each column is, if the cells are a header."""
    titles = [cell.lower().replace(" ", "") for cell in cells]
    columns = {
        role: titles.index(title) for role, names in COLUMNS.items() for title in reversed(names) if title in titles
    }
    if all(role in columns for role in ENDS):
        return columns
    # Whatever people call the ends, a relation is not called "relation".
    middle = columns.get("relation", 0)
    if 0 < middle < len(titles) - 1 and titles[middle].startswith(("rel", "pred")):
        return columns | {"head": middle - 1, "tail": middle + 1}
    return {}


def _with_header(opening: list[Line], delimiter: str, table: list[Cells], columns: dict[str, int]) -> Layout:
    (number, titles), head = table[0], columns["head"]
    split = partial(quoted, delimiter=delimiter)
    # "subject, predicate, object" heads both KGTK files and people's tables.
    if titles[head].lower() == "node1" or any(is_id(cell) for _, row in table[1:2] for cell in row[head : head + 1]):
        # A spreadsheet has saved it if it has other delimiters, or quotes.
        if delimiter != "\t" or '"' in (header := dict(opening)[number]):
            return Layout(split, _edge_reader(columns, len(titles)), table[0])
        return Layout(bare, _edge_reader(columns, len(titles)), (number, header.split("\t")))
    width = max(place for place, title in enumerate(titles, 1) if title)

    def read(cells: list[str]) -> Row:
        if any(cells[width:]):
            raise ValueError(f"it has more cells than the {width} of the header")
        return _fact([cells[columns[role]] for role in ENDS if columns[role] < len(cells)])

    return Layout(split, read, table[0], is_table=True)


def _edge_reader(columns: dict[str, int], width: int) -> Callable[[list[str]], Row]:
    # A column that the file lacks is read from an empty cell that is added to each row.
    head, relation, tail, head_labels, tail_labels, labels, sources, sentence = (
        columns.get(role, width) for role in COLUMNS
    )

    def read(cells: list[str]) -> Row:
        if len(cells) != width:
            raise ValueError(f"it has {len(cells)} cells, but the header has {width}")
        cells.append("")
        node1, node2 = cells[head].strip(), cells[tail].strip()
        if not (node1 and node2):
            raise ValueError(f"{'node2' if node1 else 'node1'} is empty")
        name1, name2 = concept_name(node1, cells[head_labels]), concept_name(node2, cells[tail_labels])
        return node1, name1, cells[relation], node2, name2, cells[labels], cells[sources], cells[sentence]

    return read


def _assertion(cells: list[str]) -> Row | None:
    if len(cells) != 5:
        raise ValueError(f"it has {len(cells)} cells, but an assertion has 5")
    _, relation, head, tail, details = cells
    if not (head and tail):
        raise ValueError("one of its ends is empty")
    if not (head.startswith("/c/en/") and tail.startswith("/c/en/")):
        return None
    try:
        sentence = (json.loads(details).get("surfaceText") or "").encode().decode()
    except (ValueError, AttributeError, RecursionError) as error:
        raise ValueError("its last cell is not ConceptNet's JSON") from error
    # CSKG calls these edges CN too, so that the two files together store each once.
    return head, concept_name(head), relation, tail, concept_name(tail), "", "CN", sentence


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty columns around a table."""
    filled = [place for place, cell in enumerate(cells) if cell]
    start = filled[0] if filled[-1] - filled[0] >= 2 else 0
    return cells[start : max(filled[-1] + 1, 3)]


def _is_fact(cells: list[str]) -> bool:
    cells = _trimmed(cells)
    return len(cells) == 3 and all(cells) and any(map(str.isalpha, cells[1]))


def _fact(cells: list[str]) -> Row:
    if len(cells) != 3:
        raise ValueError(f"it has {len(cells)} cells, but a fact has 3: head, relation and tail")
    for role, cell in zip(ENDS, cells, strict=True):
        if not plain(cell):
            raise ValueError(f"its {role} is empty")
    head, tail = (
        (cell, concept_name(cell)) if cell.startswith("/c/") else (concept_id(cell), plain(cell)) for cell in cells[::2]
    )
    return *head, cells[1], *tail, "", "", ""
