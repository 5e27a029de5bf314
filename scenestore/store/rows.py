"""The answer to a user's query, as values that JSON can hold."""

import base64
import math
from collections.abc import Generator, Iterator
from typing import Any, Self

from neo4j.graph import Entity, Path
from neo4j.time import Date, DateTime, Duration, Time
from neo4j.vector import Vector

Row = dict[str, Any]


class Rows(Iterator[Row]):
    """Rows fetched as they are asked for. To stop before the last, call ``close()`` or use ``with``."""

    def __init__(self, stream: Generator[Any, None, None]) -> None:
        """``stream`` yields the column names, then each record."""
        self._stream = stream
        # The local engine names no columns for an answer that has no rows.
        self.columns: list[str] = list(next(stream))

    def __next__(self) -> Row:
        return dict(zip(self.columns, map(plain, next(self._stream)), strict=True))

    def records(self) -> Iterator[list[Any]]:
        """The remaining rows as lists of the driver's own values, in which nodes and edges can be told apart."""
        return map(list, self._stream)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stream.close()


def plain(value: Any) -> Any:
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case bytes() | bytearray():
            return base64.b64encode(value).decode()
        case dict() | Entity():
            return {name: plain(item) for name, item in value.items()}
        case Path():
            steps = zip(value.relationships, value.nodes[1:], strict=True)
            return plain([value.start_node, *(entity for step in steps for entity in step)])
        case DateTime() | Time():
            # The driver's own text always has nine decimals, which few parsers accept.
            return value.to_native().isoformat()
        case Date() | Duration():
            return value.iso_format()
        case Vector():
            return plain(value.to_native())
        # A point is a tuple of its coordinates.
        case list() | tuple():
            return [plain(item) for item in value]
        case _:
            return str(value)
