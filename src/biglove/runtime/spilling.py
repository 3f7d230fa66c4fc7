"""Keeping large arrays: in memory while they fit, and in a few temporary files after that.

The files have no names, so nothing is left behind however the process ends. No file stays mapped,
since mapped pages count as the process's own memory.
"""

import math
import mmap
import os
import shutil
import tempfile
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable
from itertools import count
from typing import IO, Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from biglove.errors import BigloveError, explained
from biglove.runtime.memory import show_size

Record = TypeVar("Record", bound=tuple[Any, ...])
Result = TypeVar("Result")

# macOS refuses a read of 2 GiB or more.
_MOST_IN_A_READ = 1 << 30
_ALIGNMENT = 64


class _Place(NamedTuple):
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


class _SpillFile:
    """One file. It closes, and so gives its space back, when nothing in it is needed."""

    def __init__(self, folder: str) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._file: IO[bytes] | None = None

    def write(self, array: NDArray[Any], over: _Place | None = None) -> _Place:
        with self._lock, explained(f"{self._folder}: cannot spill there (see --temp-dir)", OSError):
            if self._file is None:
                self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            end = self._file.seek(0, os.SEEK_END)
            offset = self._file.seek(over.offset if over else end + -end % _ALIGNMENT)
            rest = _bytes_of(np.ascontiguousarray(array))
            while rest:
                rest = rest[self._file.write(rest) :]
        return _Place(offset, array.dtype, array.shape)

    def read(self, place: _Place) -> NDArray[Any]:
        array = np.empty(place.shape, place.dtype)
        offset, rest = place.offset, _bytes_of(array)
        with explained(f"{self._folder}: cannot read the spill", OSError, EOFError):
            while rest:
                if not (size := self._read_at(offset, rest[:_MOST_IN_A_READ])):
                    raise EOFError("it is cut short")
                offset, rest = offset + size, rest[size:]
        return array

    def view(self, place: _Place) -> NDArray[Any]:
        """Like `read`, but with no copy. It holds a file descriptor for as long as it lives."""
        file: Any = self._file
        size, skip = math.prod(place.shape), place.offset % mmap.ALLOCATIONGRANULARITY
        if not size:
            return np.empty(place.shape, place.dtype)
        length, start = skip + size * place.dtype.itemsize, place.offset - skip
        # On Windows, mapping a file moves its position, which another thread may be using.
        with self._lock, explained(f"{self._folder}: cannot read the spill", OSError, ValueError):
            pages = mmap.mmap(file.fileno(), length, access=mmap.ACCESS_COPY, offset=start)
        return np.frombuffer(pages, place.dtype, size, skip).reshape(place.shape)

    def _read_at(self, offset: int, buffer: memoryview) -> int:
        file: Any = self._file
        if hasattr(os, "preadv"):
            # This leaves the file's position alone, so any number of threads may read at once.
            return os.preadv(file.fileno(), [buffer], offset)
        with self._lock:
            file.seek(offset)
            return int(file.readinto(buffer))


def _bytes_of(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


class Kept(Generic[Record]):
    """A named tuple whose arrays may be on disk."""

    __slots__ = ("__weakref__", "_file", "_record")

    def __init__(self, record: Record, file: _SpillFile) -> None:
        self._record: Any = record
        self._file = file

    def load(self) -> Record:
        fields = (self._file.read(f) if type(f) is _Place else f for f in self._record)
        return self._record._make(fields)  # type: ignore[no-any-return]

    def apply(self, work: Callable[[Record], Result], changes: str | None = None) -> Result:
        """Lend the record to `work`, which may write in the array that `changes` names.

        Fitting goes through the cells many times, so they are mapped and not copied. The result
        must hold none of the record's arrays.
        """
        if _Place not in map(type, record := self._record):
            return work(record)
        record = self._record._make(
            (self._file.read if name == changes else self._file.view)(field)
            if type(field) is _Place
            else field
            for name, field in self._record._asdict().items()
        )
        result = work(record)
        if changes and type(place := getattr(self._record, changes)) is _Place:
            self._file.write(getattr(record, changes), place)
        return result

    def spill(self) -> None:
        fields = (self._file.write(f) if isinstance(f, np.ndarray) else f for f in self._record)
        self._record = self._record._make(fields)


class SpillStore:
    """Holds at most `room` bytes in memory. The oldest records are the first to go to disk."""

    def __init__(self, room: float, folder: str | os.PathLike[str] | None = None) -> None:
        self._room = room
        self._folder = os.path.expanduser(folder or tempfile.gettempdir())  # noqa: PTH111
        self._files: weakref.WeakValueDictionary[str, _SpillFile] = weakref.WeakValueDictionary()
        self._resident: OrderedDict[int, tuple[weakref.ref[Kept[Any]], int]] = OrderedDict()
        self._held, self._numbers = 0, count()
        self._lock = threading.Lock()
        # The numbers of records that have died. A callback cannot safely take the lock.
        self._gone: list[int] = []
        if folder is not None:
            with explained(f"--temp-dir {folder}", OSError):
                tempfile.TemporaryFile(dir=self._folder).close()

    def keep(self, record: Record, group: str) -> Kept[Record]:
        """Records of one `group` share a file, so they should be needed equally long."""
        size = sum(field.nbytes for field in record if isinstance(field, np.ndarray))
        with self._lock:
            kept = Kept(record, self._files.setdefault(group, _SpillFile(self._folder)))
            number, gone = next(self._numbers), self._gone
            self._resident[number] = weakref.ref(kept, lambda _: gone.append(number)), size
            self._held += size
        self.resize(self._room)
        return kept

    def resize(self, room: float) -> None:
        self._room = room
        while oldest := self._take_excess():
            oldest.spill()

    def check_disk(self, size: float) -> None:
        """Refuse to go on if about `size` more bytes could not be kept."""
        spill = size - max(self._room, 0)
        if spill > 0 and spill > (free := shutil.disk_usage(self._folder).free):
            raise BigloveError(
                f"{self._folder}: has {show_size(free)} free, but the counts need about "
                f"{show_size(spill)} on disk. Name a larger disk with --temp-dir, or raise "
                "--memory or --min-count."
            )

    def _take_excess(self) -> Kept[Any] | None:
        with self._lock:
            while self._gone:
                self._held -= self._resident.pop(self._gone.pop(), (None, 0))[1]
            while self._resident and self._held > self._room:
                reference, size = self._resident.popitem(last=False)[1]
                self._held -= size
                if kept := reference():
                    return kept
        return None
