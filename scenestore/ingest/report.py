"""What became of the files of one ingest."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Failure(NamedTuple):
    path: str
    reason: str


class Skip(NamedTuple):
    reason: str


@dataclass
class IngestReport:
    """Each of the ``found`` files is ``added``, ``unchanged``, ``skipped`` or ``failed``."""

    found: int = 0
    added: int = 0
    unchanged: int = 0
    skipped: int = 0
    failed: list[Failure] = field(default_factory=list)
    # Stored files under the folder that are not there. They are marked, not deleted.
    offline: int = 0
    # How many were skipped for each reason.
    skipped_reasons: dict[str, int] = field(default_factory=dict)
    # What to do about the files that are offline, a sentence each.
    warnings: list[str] = field(default_factory=list)

    @property
    def done(self) -> int:
        return self.added + self.unchanged + self.skipped + len(self.failed)

    def skip(self, reason: str, count: int = 1) -> None:
        self.skipped += count
        self.skipped_reasons[reason] = self.skipped_reasons.get(reason, 0) + count

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"failed": [failure._asdict() for failure in self.failed]}
