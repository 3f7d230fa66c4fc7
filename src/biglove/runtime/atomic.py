"""Writing a file so that it appears whole or not at all, and a folder one writer at a time."""

import os
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

from biglove.errors import BigloveError, explained

DRAFTS = ".biglove-*.part"
# Named like a draft, since it too outlasts a run only if that is killed.
LOCK = DRAFTS.replace("*", "lock")
# Outside Linux, the file that tests whether a folder can be written shows there for a moment.
PROBE = ".biglove-probe-"
# Windows will not replace or delete a file that is open or mapped.
OPEN_FILES_ARE_HELD = os.name == "nt"
_PAUSES = [0.01] * 200

Result = TypeVar("Result")


def patiently(action: Callable[[], Result]) -> Result:
    """Outwait a reader, a writer or a virus scanner that holds a file for a moment."""
    for pause in _PAUSES if OPEN_FILES_ARE_HELD else ():
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def check_writable(folder: Path) -> None:
    tempfile.TemporaryFile(dir=folder, prefix=PROBE).close()


def check_file(name: str | os.PathLike[str], overwrite: bool) -> Path:
    """Refuse a file that cannot or may not be written. Changes nothing."""
    with explained(f"{name}: cannot write", OSError, ValueError):
        path = Path(name).expanduser().resolve()
        if path.exists() and not path.is_file():
            raise BigloveError(f"{name}: is a folder or a device, not a file")
        if path.exists() and not overwrite:
            raise BigloveError(f"{name}: already exists. Use --overwrite or another name.")
        check_writable(path.parent)
    return path


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only if the block succeeds."""
    draft = path.with_name(DRAFTS.replace("*", secrets.token_hex(8)))
    try:
        with draft.open("xb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        patiently(lambda: draft.replace(path))
    finally:
        draft.unlink(missing_ok=True)


def start_syncing(file: BinaryIO, start: int) -> None:
    """Set the disk to work on all from byte `start`, so that `replacing` waits for less."""
    if hasattr(os, "posix_fadvise"):
        file.flush()
        # Linux starts writing such pages out, and drops only those that it had already written.
        with suppress(OSError):
            os.posix_fadvise(file.fileno(), start, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Wait until no other thread or process is writing `folder`, and keep them out meanwhile.

    Blocks may nest. A folder that was made for the block goes again if it is left empty.
    """
    from filelock import FileLock  # Reading a model takes no lock, and starts faster without.

    with explained(f"{folder}: cannot write there", OSError):
        lock, is_new = FileLock(folder.resolve() / LOCK, is_singleton=True), not folder.exists()
        while True:
            folder.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
                break
            except FileNotFoundError:
                # The writer before this one may have removed the folder as it left.
                if folder.exists():
                    raise
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            # Whoever then wins the removed file sees that it has no name, and makes another.
            with suppress(OSError):
                (folder / LOCK).unlink()
        lock.release()
        if is_new:
            with suppress(OSError):
                folder.rmdir()
