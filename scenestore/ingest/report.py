"""What became of the files of one ingest."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Failure(NamedTuple):
    path: str
    reason: str


@dataclass
class IngestReport:
    """``found`` photo files are ``added``, ``unchanged`` or ``failed``; all else is ``skipped``."""

    found: int = 0
    added: int = 0
    unchanged: int = 0
    skipped: int = 0
    failed: list[Failure] = field(default_factory=list)
    # Stored files under the folder that this run did not find. They are marked, not deleted.
    offline: int = 0

    @property
    def done(self) -> int:
        return self.added + self.unchanged + len(self.failed)
