"""An archive's members as folders under the archive's own path, and the list of them that the store keeps."""

import json
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from pathlib import Path, PurePosixPath

from scenestore.errors import PhotoError
from scenestore.ingest.archives import Member, is_compressed_tar, list_members
from scenestore.ingest.folders import (
    CLIP_ENDINGS,
    HALF_ENDINGS,
    JUNK_FOLDER,
    LEFT_OUT,
    PICTURE_ENDINGS,
    Entry,
    Folder,
    Refusal,
    ending,
    is_junk,
    sort_files,
)
from scenestore.ingest.patterns import Patterns, as_folder
from scenestore.ingest.tapes import Archive, Tapes
from scenestore.paths import to_text
from scenestore.settings import Settings
from scenestore.store import listings
from scenestore.store.connection import Graph

# Neo4j cannot index a path of more than 8 kB, and an escaped byte takes four.
MOST_NAME_BYTES = 1024


class Contents:
    """An archive's members, as far as they can be listed. ``fault`` says why not to the end."""

    def __init__(self, graph: Graph, archive: Archive) -> None:
        self._graph, self.archive = graph, archive
        self._key = to_text(archive.path), f"{archive.size}@{archive.modified_ns}"
        self.is_compressed_tar, self.fault = False, ""
        self.members: list[Member] = []

    def read(self, tapes: Tapes) -> Iterator[Member]:
        """Takes the list from the store, or else from the archive, and then yields each member as it passes."""
        if data := listings.read_contents(self._graph, *self._key):
            self.is_compressed_tar, rows, self.fault = json.loads(zlib.decompress(data))
            self.members = [Member._make([*row, refusal and Refusal(*refusal)]) for *row, refusal in rows]
            return
        try:
            self.is_compressed_tar = is_compressed_tar(self.archive)
            for member in list_members(self.archive, tapes):
                self.members.append(member)
                yield member
        except PhotoError as error:
            self.fault = str(error)
        except OSError as error:
            # The drive may do better next time, so this list is not kept.
            self.fault = f"cannot read the file: {error.strerror}"
            return
        data = json.dumps([self.is_compressed_tar, self.members, self.fault], default=astuple).encode()
        listings.write_contents(self._graph, *self._key, zlib.compress(data))

    def find(self, path: Path) -> Member | None:
        """The member that has this whole path. The archive is read only as far as that."""
        relative = str(path.relative_to(self.archive.path))

        def first(members: Iterable[Member]) -> Member | None:
            return next((one for one in members if path.name in one.name and relative_path(one) == relative), None)

        return first(self.read(Tapes(keep=False))) or first(self.members)


def relative_path(member: Member) -> str | None:
    """None for a name that could not be that of a file under the archive."""
    name = PurePosixPath(member.name)
    if name.is_absolute() or ".." in name.parts or not name.parts or "\0" in member.name:
        return None
    return os.sep.join(name.parts) if len(os.fsencode(member.name)) <= MOST_NAME_BYTES else None  # noqa: PTH118


class Sorter:
    """Sorts the members of one archive as the files of a disk are sorted."""

    def __init__(self, contents: Contents, patterns: Patterns, settings: Settings) -> None:
        self._contents, self._patterns, self._most_megabytes = contents, patterns, settings.max_member_megabytes
        self._top = as_folder(contents.archive.path)
        self._passed: set[str | None] = set()
        # The offsets of the photos that ``passing`` gave.
        self.taken: set[int] = set()

    def passing(self, member: Member) -> Folder | None:
        """A member of a compressed tar in a folder of its own, if it is a photo whatever may follow it."""
        path = relative_path(member)
        is_first = path not in self._passed
        self._passed.add(path)
        if is_first and ending(member.name) not in HALF_ENDINGS:
            for folder in self._sort([member]):
                if folder.photos:
                    self.taken.add(member.offset)
                    return folder
        return None

    def folders(self) -> list[Folder]:
        contents, path = self._contents, str(self._contents.archive.path)
        folders = self._sort(contents.members)
        if contents.fault or not contents.members:
            refusal = Refusal(contents.fault, fails=True) if contents.fault else Refusal("an empty archive")
            folders.append(Folder(self._top, refused=[(path, refusal)]))
        return folders

    def _sort(self, members: list[Member]) -> list[Folder]:
        places: dict[str, dict[str, Member]] = defaultdict(dict)
        odd = Folder(self._top)
        for member in members:
            if (path := relative_path(member)) is None:
                reason = "its name is absolute, too long, or leads out of the archive"
            else:
                place, separator, name = path.rpartition(os.sep)
                if places[place + separator].setdefault(name, member) is member:
                    continue
                reason = "an earlier member of the archive has the same name"
            refusal = Refusal(reason, fails=ending(member.name) in PICTURE_ENDINGS)
            odd.refuse(member.name[:MOST_NAME_BYTES], refusal)
        return [self._folder(place, named) for place, named in places.items()] + [odd] * bool(odd)

    def _folder(self, place: str, members: dict[str, Member]) -> Folder:
        path = self._top + place
        is_in_junk = any(map(is_junk, place.split(os.sep)))  # noqa: PTH206
        if is_in_junk or not self._patterns.reaches(path):
            return Folder(path, refused=[(path + name, JUNK_FOLDER if is_in_junk else LEFT_OUT) for name in members])
        folder = sort_files(path, members, lambda name: self._examine(members[name]), self._patterns)
        if self._contents.is_compressed_tar:
            # A sidecar may come long after its photo.
            folder.sidecars = {}
        return folder

    def _examine(self, member: Member) -> Entry | Refusal:
        if ending(member.name) not in PICTURE_ENDINGS and ending(member.name) != ".xmp":
            return Refusal("an archive inside an archive")
        if member.size > self._most_megabytes * 10**6:
            if ending(member.name) in CLIP_ENDINGS:
                return Refusal(f"a video of over {self._most_megabytes:,} MB inside an archive; unpack it")
            reason = f"{member.size:,} bytes is over the limit of {self._most_megabytes:,} MB for a member"
            return Refusal(f"{reason}; raise SCENESTORE_MAX_MEMBER_MEGABYTES to read it", fails=True)
        return member.refusal or (member.size, member.modified_ns, member.offset)
