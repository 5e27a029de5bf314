"""Splits lines into cells: bare, as KGTK has them, or quoted, as a spreadsheet saves them."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from scenestore.ingest.knowledge.lines import Failure, Line

Cells = tuple[int, list[str]]
# A cell may hold line breaks. A quote that stays open for longer is a stray one, and must not swallow good rows.
MOST_LINES_A_ROW = 10


def bare(lines: Iterable[Line | Failure]) -> Iterator[Cells | Failure]:
    for line in lines:
        if isinstance(line, Failure):
            yield line
        elif line[1][0] != "#":
            yield line[0], line[1].split("\t")


def quoted(lines: Iterable[Line | Failure], delimiter: str) -> Iterator[Cells | Failure]:
    """Rows without any text are left out."""
    source, ahead = iter(lines), deque[Line | Failure]()

    def following() -> Iterator[str]:
        for place in range(MOST_LINES_A_ROW):
            ahead.extend(islice(source, max(place + 1 - len(ahead), 0)))
            if place == len(ahead) or isinstance(ahead[place], Failure):
                return
            yield ahead[place][1] + "\n"

    while ahead or (ahead := deque(islice(source, 1))):
        first, used = ahead[0], 1
        if isinstance(first, Failure):
            yield first
        else:
            reader = csv.reader(following(), delimiter=delimiter, skipinitialspace=True, strict=True)
            try:
                cells, used = [cell.strip() for cell in next(reader)], reader.line_num
            except csv.Error as error:
                yield Failure(first[0], f"its quotes do not pair up ({error})" if '"' in first[1] else str(error))
            else:
                if any(cells):
                    yield first[0], cells
        for _ in range(used):
            ahead.popleft()
