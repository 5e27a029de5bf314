"""Reads at any place in compressed files, which can only be unpacked from the front."""

import bz2
import gzip
import lzma
import threading
import weakref
import zlib
from collections import OrderedDict
from collections.abc import Callable
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

BLOCK_BYTES = 2**20
# What was unpacked last is kept, since readers ask a little behind the walk, and not quite in order.
KEPT_BLOCKS = 256
# Readers that are further apart than that get a tape each.
MOST_TAPES = 8
_UNPACKERS: dict[bytes, Callable[[Path], BufferedIOBase]] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ\0": lzma.LZMAFile,
}


class Archive(NamedTuple):
    """A zip or tar file, as it was when it was found."""

    path: Path
    size: int
    modified_ns: int


def unpacker(path: Path) -> Callable[[Path], BufferedIOBase] | None:
    """By the file's start, since browsers unpack a download and leave it its name."""
    with path.open("rb", buffering=0) as file:
        start = file.read(max(map(len, _UNPACKERS)))
    return next((unpack for mark, unpack in _UNPACKERS.items() if start.startswith(mark)), None)


class _Tape:
    """Stands at its block number ``place``. A short block is the last."""

    def __init__(self, archive: Archive) -> None:
        self.archive, self.place, self.block, self.ended, self.damaged = archive, -1, b"", False, False
        self._file = (unpacker(archive.path) or gzip.GzipFile)(archive.path)
        weakref.finalize(self, self._file.close)

    def advance(self) -> None:
        block = bytearray()
        try:
            # Unlike read, read1 hands over what came before the damage.
            while len(block) < BLOCK_BYTES and (part := self._file.read1(BLOCK_BYTES - len(block))):
                block += part
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            if isinstance(error, OSError) and error.errno:
                raise
            self.damaged = True
        self.place, self.block, self.ended = self.place + 1, bytes(block), len(block) < BLOCK_BYTES


class Tapes:
    """Reading roughly from front to back unpacks a file once. Threads may share one.

    One that is read strictly in order need not ``keep`` what it has passed.
    """

    def __init__(self, keep: bool = True) -> None:
        self._most_blocks = KEPT_BLOCKS if keep else 0
        self._lock = threading.Lock()
        self._tapes: list[_Tape] = []
        self._blocks: OrderedDict[tuple[Archive, int], bytes] = OrderedDict()

    def read(self, archive: Archive, offset: int, size: int) -> bytes:
        """Fewer bytes than ``size`` if the file ends or is damaged before that."""
        parts, end = [], offset + size
        with self._lock:
            for place in range(offset // BLOCK_BYTES, (end + BLOCK_BYTES - 1) // BLOCK_BYTES):
                if (block := self._blocks.get((archive, place))) is None:
                    tape = self._wind(archive, place)
                    block = tape.block if tape.place == place else b""
                start = place * BLOCK_BYTES
                parts.append(memoryview(block)[max(offset - start, 0) : end - start])
        return b"".join(parts)

    def is_whole(self, archive: Archive) -> bool:
        """Unpacks the rest of the file, whose checksum comes last."""
        with self._lock:
            return not self._wind(archive, 2**63).damaged

    def _wind(self, archive: Archive, place: int) -> _Tape:
        behind = [tape for tape in self._tapes if tape.archive == archive and tape.place <= place]
        tape = max(behind, key=lambda tape: tape.place) if behind else _Tape(archive)
        # It is put back only if the drive does not fail in the middle of a block.
        self._tapes = [other for other in self._tapes if other is not tape][1 - MOST_TAPES :]
        while tape.place < place and not tape.ended:
            tape.advance()
            self._blocks[archive, tape.place] = tape.block
            if len(self._blocks) > self._most_blocks:
                self._blocks.popitem(last=False)
        self._tapes.append(tape)
        return tape
