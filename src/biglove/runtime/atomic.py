"""Writing a file so that it appears whole or not at all, and a folder one writer at a time."""

import errno
import glob
import io
import os
import secrets
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, takewhile
from pathlib import Path
from typing import BinaryIO, TypeVar

from biglove.errors import BigloveError, explained

DRAFTS = ".biglove-*.part"
# Named like a draft, since it too outlasts a run only if that is killed.
LOCK = DRAFTS.replace("*", "lock")
# The file that tests whether a folder can be written or locked shows there for a moment.
PROBE = ".biglove-probe-"
# Windows will not replace or delete a file that is open or mapped.
OPEN_FILES_ARE_HELD = os.name == "nt"
_PAUSES = [0.01] * 200

Result = TypeVar("Result")
# What a call was given to read. Only names count, alone or in lists and the like.
Inputs = Iterable[object]


def retry_while_open(action: Callable[[], Result]) -> Result:
    """On Windows, wait for a reader, a writer or a virus scanner to close the file."""
    for pause in _PAUSES if OPEN_FILES_ARE_HELD else ():
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def check_lockable(folder: Path) -> None:
    """Raise what writing in `folder` or locking it would. Some network disks have no locks."""
    from filelock import FileLock

    probe = folder / f"{PROBE}{secrets.token_hex(8)}"
    try:
        with FileLock(probe, timeout=0):
            pass
    finally:
        probe.unlink(missing_ok=True)


def check_file(name: str | os.PathLike[str], overwrite: bool, inputs: Inputs = ()) -> Path:
    """Refuse a file that cannot or may not be written. Changes nothing."""
    with explained(f"{name}: cannot write", OSError, ValueError):
        path = Path(name).expanduser().resolve()
        if path.exists() and not path.is_file():
            raise BigloveError(f"{name}: is a folder or a device, not a file")
        check_not_input(name, inputs)
        if path.exists() and not overwrite:
            raise BigloveError(f"{name}: already exists. Use --overwrite or another name.")
        tempfile.TemporaryFile(dir=path.parent, prefix=PROBE).close()
    return path


def check_not_input(output: str | os.PathLike[str], inputs: Inputs) -> None:
    """Refuse an output that is one of the inputs, or inside one, under any name or link."""
    try:
        existing = Path(output).expanduser().stat()
    except (OSError, ValueError):
        return
    for given in inputs:
        if isinstance(given, str | os.PathLike):
            if any(os.path.samestat(existing, found) for found in _statuses(os.fspath(given))):
                raise BigloveError(
                    f"{output}: belongs to the input {given}, so it is never replaced. "
                    "Write the results somewhere else."
                )
        elif isinstance(given, list | tuple | set):
            check_not_input(output, given)


def _statuses(name: str) -> Iterator[os.stat_result]:
    """Yield the status of all that a name stands for: stdin, a file, or a glob's or folder's."""
    if name == "-":
        with suppress(OSError):
            yield os.fstat(sys.stdin.fileno())
        return
    name = os.path.expanduser(name)  # noqa: PTH111 (`Path` would turn "" into ".")
    for match in [name] if os.path.lexists(name) else glob.iglob(name, recursive=True):  # noqa: PTH207
        for path in chain([Path(match)], _files_under(match)):
            with suppress(OSError):
                yield path.stat()


def _files_under(root: str) -> Iterator[Path]:
    """Follow links, but enter each folder once, since links can form a loop."""
    seen = set()
    for folder, subfolders, files in os.walk(root, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
        else:
            seen.add(real)
            yield from (Path(folder, file) for file in files)


class WithoutDescriptor(io.BufferedWriter):
    """A file that libraries can reach only through `write`, which reports every failure.

    Given a descriptor, `numpy.save` writes through a C buffer and ignores an error in flushing it.
    """

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")


def sync_folder(folder: Path) -> None:
    """Make the folder's names outlast a power cut, where the system can."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:
        # Windows opens no folder, and elsewhere one may be open for writing alone.
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network disks sync only files.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EBADF):
            raise
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path, sync_name: bool = True) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only if the block succeeds.

    Whoever turns off `sync_name` calls `sync_folder`, once for several files.
    """
    draft = path.with_name(DRAFTS.replace("*", secrets.token_hex(8)))
    try:
        with WithoutDescriptor(io.FileIO(draft, "x")) as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        retry_while_open(lambda: draft.replace(path))
        if sync_name:
            sync_folder(path.parent)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Wait until no other thread or process is writing `folder`, and keep them out meanwhile.

    Blocks may nest. A folder that was made for the block goes again if it is left empty.
    """
    from filelock import FileLock  # Reading a model takes no lock, and starts faster without.

    with explained(f"{folder}: cannot write there", OSError):
        real = folder.resolve()
        made = [*takewhile(lambda path: not path.exists(), chain([real], real.parents))]
        lock = FileLock(real / LOCK, is_singleton=True)
        while True:
            folder.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
                break
            except FileNotFoundError:
                # The writer before this one may have removed the folder as it left.
                if folder.exists():
                    raise
            except OSError as error:
                # On a disk without locks, no other writer can be using either.
                if error.errno == errno.ENOLCK:
                    with suppress(OSError):
                        (folder / LOCK).unlink(missing_ok=True)
                        if made:
                            folder.rmdir()
                raise
    try:
        yield
        with explained(f"{folder}: cannot write there", OSError):
            for path in made:
                sync_folder(path.parent)
    finally:
        if lock.lock_counter == 1:
            # Whoever then wins the removed file sees that it has no name, and makes another.
            with suppress(OSError):
                (folder / LOCK).unlink()
        lock.release()
        if made:
            with suppress(OSError):
                folder.rmdir()
