"""Lists and reads the members of zip and tar files, in bounded memory and without unpacking them to disk."""

import calendar
import io
import os
import stat
import tarfile
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple, cast

from scenestore.errors import PhotoError
from scenestore.ingest.folders import ARCHIVE_ENDINGS, IRREGULAR, Refusal, ending
from scenestore.ingest.tapes import Archive, Tapes, unpacker

# The list of an archive's members is held in memory. This is room for about a million.
MOST_LIST_BYTES = 2**27
_BYTES_A_MEMBER = 100
# A tar member's headers may claim any length, and tarfile would read them whole.
_MOST_HEADER_BYTES = 2**20
# More than nearly any camera's file.
_HUGE_BYTES = 2**26
_one_huge_member = threading.Lock()
_ENCRYPTED, _UTF8_NAME = 1, 1 << 11
_LINK = Refusal("a link in an archive")
_TOO_MANY = "the archive lists more members than can be held, about a million; split it or unpack it"
_DAMAGED = "the archive is cut short or damaged"


class Member(NamedTuple):
    name: str
    size: int
    # This changes whenever the content may have, which a member's own time does not: tools round it or leave it out.
    modified_ns: int
    offset: int
    refusal: Refusal | None = None


def archive_of(path: Path) -> Path | None:
    """The zip or tar file that this would be a member of."""
    named = (parent for parent in path.parents if parent.name.lower().endswith(ARCHIVE_ENDINGS))
    return next(filter(os.path.isfile, named), None)


def is_zip(archive: Archive) -> bool:
    return ending(archive.path.name) == ".zip"


def is_compressed_tar(archive: Archive) -> bool:
    return not is_zip(archive) and unpacker(archive.path) is not None


def list_members(archive: Archive, tapes: Tapes) -> Iterator[Member]:
    """All but the folders, in the archive's order. Damage ends it with ``PhotoError``, the drive with ``OSError``."""
    held = 0
    with _reading():
        for member in _zip_members(archive) if is_zip(archive) else _tar_members(archive, tapes):
            held += _BYTES_A_MEMBER + len(member.name)
            if held > MOST_LIST_BYTES:
                raise PhotoError(_TOO_MANY)
            yield member


class Reader:
    """Reads members. It keeps its place, so one should serve a whole run. Threads may share one."""

    def __init__(self, tapes: Tapes | None = None) -> None:
        self.tapes = tapes or Tapes()
        self._lock = threading.Lock()
        self._zip: tuple[Archive, zipfile.ZipFile, dict[int, zipfile.ZipInfo]] | None = None
        self._tar: tuple[Archive, bool] | None = None

    @contextmanager
    def open(self, archive: Archive, offset: int, size: int) -> Iterator[BinaryIO]:
        """The member in memory. Threads take turns with huge ones."""
        turn = _one_huge_member if size > _HUGE_BYTES else nullcontext()
        with turn, io.BytesIO(self._read(archive, offset, size)) as member:
            yield member

    def _read(self, archive: Archive, offset: int, size: int) -> bytes:
        # Another mount may round times, so only the size can be compared.
        if archive.path.stat().st_size != archive.size:
            raise PhotoError("the archive has changed since it was listed")
        with _reading():
            if is_zip(archive):
                content = self._from_zip(archive, offset, size)
            elif self.is_on_tape(archive):
                content = self.tapes.read(archive, offset, size)
            else:
                with archive.path.open("rb") as file:
                    file.seek(offset)
                    content = file.read(size)
        if len(content) < size:
            raise PhotoError(_DAMAGED)
        return content

    def is_on_tape(self, archive: Archive) -> bool:
        if not (known := self._tar) or known[0] != archive:
            known = self._tar = archive, is_compressed_tar(archive)
        return known[1]

    def _from_zip(self, archive: Archive, offset: int, size: int) -> bytes:
        with self._lock:
            if not self._zip or self._zip[0] != archive:
                opened = zipfile.ZipFile(archive.path)
                self._zip = archive, opened, {info.header_offset: info for info in opened.infolist()}
            _, opened, infos = self._zip
            with opened.open(infos[offset]) as member:
                return member.read(size)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except PhotoError:
        raise
    except Exception as error:
        # Damaged archives raise errors of every kind. Only the system's have a number.
        if isinstance(error, OSError) and error.errno:
            raise
        raise PhotoError(_DAMAGED) from error


class _ZipDirectory(io.BufferedReader):
    def read(self, size: int | None = -1) -> bytes:
        if size and size > MOST_LIST_BYTES:
            raise PhotoError(_TOO_MANY)
        return super().read(size)


def _zip_members(archive: Archive) -> Iterator[Member]:
    with _ZipDirectory(io.FileIO(archive.path)) as file, zipfile.ZipFile(file) as opened:
        infos = opened.infolist()
    for info in infos:
        # Without the flag a name is the bytes that its file had, and zipfile has read those as code page 437.
        name = os.fsdecode(info.orig_filename.encode("utf-8" if info.flag_bits & _UTF8_NAME else "cp437"))
        name = name.replace("\\", "/")
        if name.endswith("/"):
            continue
        seconds = 0
        with suppress(ValueError):
            seconds = calendar.timegm(info.date_time)
        yield Member(name, info.file_size, seconds * 10**9 + info.CRC % 10**9, info.header_offset, _zip_refusal(info))


def _zip_refusal(info: zipfile.ZipInfo) -> Refusal | None:
    if stat.S_ISLNK(info.external_attr >> 16):
        return _LINK
    if info.flag_bits & _ENCRYPTED:
        return Refusal("it is encrypted; unpack the archive to ingest it", fails=True)
    # zipfile unpacks bzip2 and LZMA without a bound.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return Refusal("it is packed by another method than deflate; unpack the archive to ingest it", fails=True)
    return None


class _TarHeaders:
    """What tarfile needs of a file. ``plain`` is the open file if it is not compressed."""

    def __init__(self, archive: Archive, tapes: Tapes, plain: io.FileIO | None) -> None:
        self._archive, self._tapes, self._plain, self._offset = archive, tapes, plain, 0
        self.allowance = _MOST_HEADER_BYTES

    def tell(self) -> int:
        return self._offset

    def seek(self, offset: int) -> None:
        self._offset = offset

    def read(self, size: int) -> bytes:
        if not 0 <= size <= self.allowance:
            raise PhotoError(_DAMAGED)
        self.allowance -= size
        if self._plain:
            self._plain.seek(min(self._offset, self._archive.size))
        content = self._plain.read(size) if self._plain else self._tapes.read(self._archive, self._offset, size)
        self._offset += len(content)
        return content


def _tar_members(archive: Archive, tapes: Tapes) -> Iterator[Member]:
    compressed = is_compressed_tar(archive)
    with io.FileIO(archive.path) as file:
        headers = _TarHeaders(archive, tapes, None if compressed else file)
        tar = tarfile.TarFile(fileobj=cast(IO[bytes], headers))
        while info := tar.next():
            # It would keep every header.
            tar.members.clear()  # type: ignore[attr-defined]
            tar.pax_headers = {}
            headers.allowance = _MOST_HEADER_BYTES
            # A negative size leads back to an earlier header, for ever.
            if info.size < 0:
                raise PhotoError(_DAMAGED)
            if not info.isdir():
                yield Member(info.name, info.size, archive.modified_ns, info.offset_data, _tar_refusal(info))
        # tarfile takes any unreadable header for the end, which is really a block of zeros.
        headers.seek(tar.offset)
        if headers.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE) or (compressed and not tapes.is_whole(archive)):
            raise PhotoError(_DAMAGED)


def _tar_refusal(info: tarfile.TarInfo) -> Refusal | None:
    if info.issym() or info.islnk():
        return _LINK
    return None if info.isreg() and not info.issparse() else IRREGULAR
