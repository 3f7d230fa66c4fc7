"""Finding files, and opening what they hold: unpacked, and archives member by member."""

import glob
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from operator import attrgetter
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from biglove.errors import BigloveError, explained
from biglove.readers.streams import BLOCK, ForwardFile, as_file, decompressed, download
from biglove.reporting import log
from biglove.runtime.threads import ThreadPool, ahead

if TYPE_CHECKING:
    import zipfile

STDIN = "-"
# A record is one page, row or line. Real ones are far smaller.
LARGEST_RECORD = 64 << 20
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")

_DEEPEST_ARCHIVE = 3
_LARGEST_IN_MEMORY = 4 << 30
# The more threads there are to use the text, the more the files must unpack at once.
_MOST_OPEN_FILES, _HEAD_START_A_THREAD = 32, 4 << 20
_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_URL_SECRETS = re.compile(r"(?<=://)[^/]*@|\?.*")
_TAR_MARKS = (b"ustar\x0000", b"ustar  \0")
_OFFICE_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml", "META-INF/container.xml"}
# Besides dot files: macOS's copies in a zip, Office's locks and Spark's bookkeeping.
_HIDDEN = re.compile(r"\.(?!\.?$).*|__MACOSX|~\$.*|_SUCCESS|_(common_)?metadata")
_OUR_MARKS = {"biglove.json", "biglove-checkpoint"}
_OUR_DATA = re.compile(r"[a-z_]+-[0-9a-f]{8}\.(json|npy)")

Name = str | os.PathLike[str]


@dataclass(frozen=True)
class Location:
    """Marks a string as the name of a file. `Path` would fold the `//` of a URL."""

    name: str
    # It was found in a folder, so the user may not have meant it.
    in_folder: bool = False

    def __fspath__(self) -> str:
        return self.name

    __str__ = __fspath__


class Notes:
    """Says what was chosen for a file, but not again for each of a thousand like it."""

    def __init__(self) -> None:
        self._said: dict[str, list[str]] = {}
        self._passed: dict[str, list[str]] = {}

    def say(self, name: str, message: str) -> None:
        if message not in self._said:
            log.warning(f"{name}: {message}")
        if (names := self._said.setdefault(message, []))[-1:] != [name]:
            names.append(name)

    def pass_over(self, name: str, reason: str) -> None:
        self._passed.setdefault(reason, []).append(name)

    def sum_up(self) -> None:
        for message, names in self._said.items():
            if names[1:]:
                log.warning(f"{name_of(names[1:])}: {message}")
        for reason, names in self._passed.items():
            files = f"{len(names):,} file{'s' * (len(names) > 1)}"
            log.warning(f"passed over {files} {reason}: {name_of(names)}")
        self._said, self._passed = {}, {}


class Input(io.RawIOBase):
    """One file's unpacked bytes, to be read once. `head` shows how they begin."""

    def __init__(
        self,
        name: str,
        file: IO[bytes],
        in_folder: bool = False,
        notes: Notes | None = None,
        suffix: str = "",
    ) -> None:
        self.name, self.in_folder, self.notes = name, in_folder, notes or Notes()
        self.suffix, self.can_seek = suffix or suffix_of(name), isinstance(file, io.BytesIO)
        self._file, self._done, self.head = file, 0, b""
        while len(self.head) < BLOCK and (more := self._read(BLOCK)):
            self.head += more
        self.unread, self.is_all_in_head = self.head, len(self.head) < BLOCK

    def holding(self, file: IO[bytes]) -> "Input":
        """The same file with other bytes."""
        return Input(self.name, file, self.in_folder, self.notes, self.suffix)

    def note(self, message: str) -> None:
        self.notes.say(self.name, message)

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._done - len(self.unread)

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return self.readall()
        data, self.unread = self.unread[:size], self.unread[size:]
        while len(data) < size and (more := self._read(size - len(data))):
            data += more
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def buffered(self) -> IO[bytes]:
        return io.BufferedReader(self, BLOCK)

    def whole(self, limit: int, advice: str = "") -> bytes:
        data = io.BytesIO()
        while block := self.read(BLOCK):
            data.write(block)
            if data.tell() > limit:
                raise BigloveError(f"{self.name}: is over {limit >> 20:,} MB{advice}")
        return data.getvalue()

    def with_seeking(self) -> IO[bytes]:
        """The same bytes, for the formats that keep their index at the end."""
        if not self.can_seek:
            self._file = io.BytesIO(self.whole(_LARGEST_IN_MEMORY, ", so it must be a local file"))
            self.can_seek = True
        self._file.seek(0)
        self._done, self.unread = 0, b""
        return self._file

    def _read(self, size: int) -> bytes:
        # Each decompressor raises errors of its own kind.
        try:
            data = self._file.read(size)
        except Exception:
            with explained(f"{self.name}: cannot be read past byte {self._done:,}", Exception):
                raise
        self._done += len(data)
        return data


def suffix_of(name: Name) -> str:
    """The extension in lower case, not counting that of any compression."""
    stem, suffix = os.path.splitext(os.fspath(name).lower())  # noqa: PTH122 (five times as fast)
    return suffix_of(stem) if suffix in COMPRESSION_SUFFIXES else suffix


def find_files(names: Name | Iterable[Name]) -> list[Location]:
    """Expand folders and globs, so that a wrong name is reported before any work starts."""
    files: list[Location] = []
    notes = Notes()
    for given in [names] if isinstance(names, str | os.PathLike) else names:
        if not (name := os.fspath(given)):
            raise BigloveError("a file name is empty")
        if name == STDIN or _URL.match(name) or getattr(given, "in_folder", False):
            files.append(given if isinstance(given, Location) else Location(name))
            continue
        path = Path(name).expanduser()
        with explained(name[:200], OSError, ValueError):
            pattern = [str(path)] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
            if not pattern:
                raise BigloveError(f"{name}: no such file or folder")
            if path.is_file() and path.stat().st_size == 0:
                raise BigloveError(f"{name}: the file is empty")
            # A recursive glob matches a file and also the folders around it.
            found = dict.fromkeys(_files_among(sorted(map(Path, pattern)), notes))
        if not found:
            raise BigloveError(f"{name}: the folder holds no files")
        files += (Location(str(file), in_folder=file != path) for file in found)
    notes.sum_up()
    return files


def is_hidden(member: str) -> bool:
    """`member` is a path inside an archive."""
    return any(map(_HIDDEN.fullmatch, member.split("/")))


def full_name(name: str) -> str:
    return name if _URL.match(name) else str(Path(name).absolute())


def display_name(name: str) -> str:
    """A name fit for messages, which end up in logs: a URL loses its password and query."""
    if name == STDIN:
        return "standard input"
    return _URL_SECRETS.sub("", name) if _URL.match(name) else name


def name_of(paths: Sequence[Name]) -> str:
    more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
    return display_name(os.fspath(paths[0])) + more


def open_inputs(*names: Name, pool: ThreadPool | None = None, room: int = 0) -> Iterator[Input]:
    """Yield each file, or each member if it is an archive. An input lasts until the next one.

    A `pool` unpacks several local files at once, into at most about `room` bytes.
    """
    notes, opened = Notes(), set[IO[bytes]]()
    # A connection would time out while it waited for its turn.
    is_local = pool and not any(n == STDIN or _URL.match(n) for n in map(str, names))
    early = min(pool.threads, _MOST_OPEN_FILES) if pool and is_local else 0
    head_start = min(room // (early + 1), early * _HEAD_START_A_THREAD)

    def begin(place: int, name: Name) -> tuple[IO[bytes], Input, Iterator[bytes] | None]:
        file, served_as = _open(os.fspath(name))
        opened.add(file)
        in_folder = getattr(name, "in_folder", False)
        stored = Input(display_name(os.fspath(name)), file, in_folder, notes, suffix_of(served_as))
        stored.can_seek = file.seekable()
        # A thread that waits on a pipe could not be stopped.
        reads_ahead = is_local and stored.can_seek and not stored.is_all_in_head
        size = max(head_start if place else 0, BLOCK) if reads_ahead else 0
        return file, stored, decompressed(stored.head, stored.read, pool, size)

    try:
        for file, stored, blocks in ahead(map(begin, count(), names), early):
            with file:
                yield from _unpack(stored, blocks, depth=0)
            opened.remove(file)
    finally:
        for file in opened:
            file.close()
    notes.sum_up()


def _open(name: str) -> tuple[IO[bytes], str]:
    """Also return what a web server calls the file."""
    try:
        if name.lower().startswith(("http://", "https://")):
            return download(name)
        if _URL.match(name):
            import smart_open

            return smart_open.open(name, "rb", compression="disable"), ""
        return open(sys.stdin.fileno() if name == STDIN else name, "rb", closefd=name != STDIN), ""
    except Exception as error:  # Each transport raises errors of its own kind.
        cause = getattr(error, "strerror", None) or str(error)
        for secret in _URL_SECRETS.findall(name):
            cause = cause.replace(secret, "")
        raise BigloveError(f"{display_name(name)}: cannot be read: {cause}") from None


def _unpack(found: Input, unpacked: Iterator[bytes] | None, depth: int) -> Iterator[Input]:
    if unpacked:
        found = found.holding(as_file(unpacked))
    if found.head[257:265] in _TAR_MARKS:
        members = _tar_members(found)
    elif found.head.startswith(b"PK\3\4") and _OFFICE_PARTS.isdisjoint(open_zip(found).namelist()):
        members = _zip_members(found)
    else:
        yield found
        return
    if depth == _DEEPEST_ARCHIVE:
        raise BigloveError(f"{found.name}: archives are nested over {_DEEPEST_ARCHIVE} deep")
    for path, member in members:
        if not is_hidden(path):
            parts = [part for part in path.split("/") if part not in ("", ".")]
            inner = Input("/".join([found.name, *parts]), member, True, found.notes)
            yield from _unpack(inner, decompressed(inner.head, inner.read), depth + 1)


def open_zip(found: Input) -> "zipfile.ZipFile":
    import zipfile

    with explained(f"{found.name}: the archive is cut short or damaged", Exception):
        archive = zipfile.ZipFile(found.with_seeking())
    found.with_seeking()
    return archive


def _zip_members(found: Input) -> Iterator[tuple[str, IO[bytes]]]:
    archive = open_zip(found)
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        if not member.is_dir():
            with explained(f"{found.name}/{member.filename}: cannot be read", Exception):
                file = archive.open(member)
            yield member.filename, file


def _tar_members(found: Input) -> Iterator[tuple[str, IO[bytes]]]:
    """Archives may follow one another, as `cat` joins them."""
    import tarfile

    stream = ForwardFile(found, BLOCK)
    while stream.peek(1):
        with (
            explained(f"{found.name}: the archive is cut short or damaged", tarfile.TarError),
            # In its stream mode, tarfile would read past the end into a buffer of its own.
            tarfile.open(fileobj=stream, mode="r:") as archive,
        ):
            for member in archive:
                if member.isfile() and member.size < BLOCK and not member.issparse():
                    # `extractfile` would take longer than all else that a small file needs.
                    stream.seek(member.offset_data)
                    if len(content := stream.read(member.size)) < member.size:
                        raise BigloveError(f"{found.name}/{member.name}: cannot be read: cut short")
                    yield member.name, io.BytesIO(content)
                elif member.isfile() and (file := archive.extractfile(member)):
                    yield member.name, file
            # tarfile takes a missing or damaged header for the end, which is marked by zeros.
            end = stream.tell()
            if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError(f"it breaks off by byte {end:,}")
        while (following := stream.peek(1)).startswith(b"\0"):
            stream.read(len(following) - len(following.lstrip(b"\0")))


def _files_among(paths: list[Path], notes: Notes) -> Iterator[Path]:
    saved_in = {path.parent for path in paths if path.name in _OUR_MARKS}
    for path in paths:
        if (path.name in _OUR_MARKS or _OUR_DATA.fullmatch(path.name)) and path.parent in saved_in:
            notes.pass_over(str(path), "of a saved model")
        elif path.is_dir():
            shown = (child for child in path.iterdir() if not _HIDDEN.fullmatch(child.name))
            yield from _files_among(sorted(shown, key=attrgetter("name")), notes)
        else:
            yield path
