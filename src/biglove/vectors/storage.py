"""The model folder: a manifest, and data files named after their checksums.

New data never takes an old file's name, so replacing the manifest switches from one whole model
to another in a single step, even under a reader that has the old one mapped. Writers take turns.
Readers take no lock: one that loses a file to a writer starts again from the new manifest.
"""

import json
import mmap
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from biglove.errors import BigloveError, explained
from biglove.runtime.atomic import (
    DRAFTS,
    LOCK,
    OPEN_FILES_ARE_HELD,
    PROBE,
    check_lockable,
    replacing,
    retry_while_open,
    sole_writer,
    sync_folder,
)
from biglove.runtime.npy import array_in, header_and_data

try:
    # The same checksum, with which a large model loads in half the time. Not every machine has it.
    from zlib_ng.zlib_ng import crc32
except ImportError:
    from zlib import crc32

FORMAT_VERSION = 3
MANIFEST = "biglove.json"

_DATA_FILE = re.compile(r"[a-z_]+-(?P<checksum>[0-9a-f]{8})\.(json|npy)")
# Checking a larger array on every load would undo the gain of mapping it.
LARGEST_CHECKED = 256 << 20
# A disk commits the files that are synced at the same time in one step.
_WRITERS = 4
_DAMAGE = (OSError, ValueError, TypeError, LookupError, AttributeError, EOFError, RecursionError)


def check_destination(destination: str | os.PathLike[str], overwrite: bool) -> Path:
    """Refuse, ahead of long work, a place that a model cannot be saved to. Changes nothing."""
    folder = _allowed_folder(destination, overwrite)
    with explained(f"{folder}: cannot save a model there", OSError):
        check_lockable(_nearest_existing(folder))
    return folder


def _allowed_folder(destination: str | os.PathLike[str], overwrite: bool) -> Path:
    if not os.fspath(destination):
        raise BigloveError("the model folder's name is empty")
    folder = Path(destination).expanduser()
    with explained(f"{folder}: cannot save a model there", OSError, ValueError):
        if not (nearest := _nearest_existing(folder)).is_dir():
            raise BigloveError(f"{nearest}: is a file, but a model needs a folder")
        inside = folder.iterdir() if folder.exists() and not overwrite else ()
        if any(not path.name.startswith((LOCK, PROBE)) for path in inside):
            holds = "a model" if (folder / MANIFEST).exists() else "other files"
            raise BigloveError(f"{folder}: already holds {holds}. Use --overwrite or another name.")
    return folder


def _nearest_existing(folder: Path) -> Path:
    return next(filter(os.path.lexists, chain([folder], folder.parents)))


def write_folder(
    destination: str | os.PathLike[str],
    overwrite: bool,
    description: Mapping[str, Any],
    data: Mapping[str, Any],
) -> None:
    """Save each item of `data` as a file: arrays as `.npy`, anything else as JSON."""
    folder = _allowed_folder(destination, overwrite)
    with sole_writer(folder), explained(f"{folder}: cannot save the model", OSError, UnicodeError):
        # Another writer may have come first.
        _allowed_folder(folder, overwrite)
        old_names, present = _listed_files(folder), {path.name for path in folder.iterdir()}
        files, writes = dict.fromkeys(data, ""), []
        try:
            # Writing needs no GIL, so the arrays go to disk while the keys are encoded.
            with ThreadPoolExecutor(_WRITERS) as pool:
                for role in sorted(data, key=lambda role: -getattr(data[role], "nbytes", 0)):
                    is_array = isinstance(value := data[role], np.ndarray)
                    parts = header_and_data(value) if is_array else (_to_json(value),)
                    files[role] = f"{role}-{_checksum(*parts)}.{'npy' if is_array else 'json'}"
                    writes.append(pool.submit(_write_data, folder / files[role], parts))
            for write in writes:
                write.result()
            # After a power cut, the manifest must not name a file that is not there.
            sync_folder(folder)
            manifest = {"format_version": FORMAT_VERSION, **description, "files": files}
            with replacing(folder / MANIFEST) as file:
                file.write(_to_json(manifest, indent=2))
        finally:
            # Whichever model the manifest names now stays, and the other one goes.
            _clear(folder, old_names | set(files.values()) - present)


def _write_data(path: Path, parts: Sequence[bytes | memoryview]) -> None:
    if OPEN_FILES_ARE_HELD:
        # A reader may have this very file mapped.
        with suppress(*_DAMAGE):
            if _checksum(_mapped(path)) == _checksum(*parts):
                return
    with replacing(path, sync_name=False) as file:
        file.writelines(parts)


def _clear(folder: Path, names: set[str]) -> None:
    """Delete drafts, and those of these data files that the manifest does not list.

    A file that is in use may refuse. An empty draft with its name then tells the next writer.
    """
    start, end = DRAFTS.split("*")
    for draft in set(folder.glob(DRAFTS)) - {folder / LOCK}:
        names = names | {draft.name.removeprefix(start).removesuffix(end)}
        with suppress(OSError):
            draft.unlink()
    for name in filter(is_data_file, names - _listed_files(folder)):
        try:
            retry_while_open((folder / name).unlink)
        except FileNotFoundError:
            continue
        except OSError:
            with suppress(OSError):
                (folder / f"{start}{name}{end}").touch()


@contextmanager
def writing_folder(folder: Path, *names: str) -> Iterator[list[BinaryIO]]:
    """Write another tool's files. None takes its place until all are written."""
    with sole_writer(folder), ExitStack() as drafts:
        files = [drafts.enter_context(replacing(folder / name)) for name in names]
        yield files
        for file in files:
            file.flush()


def read_folder(source: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the description, with its `format_version`, and the data, with arrays mapped."""
    folder = Path(source).expanduser()
    manifest = folder / MANIFEST
    with explained(str(folder), OSError, ValueError):
        if not manifest.exists():
            cause = f"is not a model folder, since it holds no {MANIFEST}"
            raise BigloveError(f"{folder}: {cause if folder.exists() else 'no such model'}")
    with explained(f"{manifest}: the model is damaged", *_DAMAGE):
        while True:
            before = _identity(manifest)
            try:
                return _read_listed(folder, json.loads(retry_while_open(manifest.read_bytes)))
            except BigloveError:
                if _identity(manifest) == before:
                    raise


def roles_of(group: str, data: Mapping[str, Any]) -> dict[str, Any]:
    """The data whose roles begin with the name of `group`, under the rest of those roles."""
    prefix = f"{group}_"
    return {role.removeprefix(prefix): data[role] for role in data if role.startswith(prefix)}


def is_data_file(name: str) -> bool:
    return _DATA_FILE.fullmatch(name) is not None


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns


def _read_listed(folder: Path, manifest: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    version = manifest["format_version"]
    if version not in range(1, FORMAT_VERSION + 1):
        raise BigloveError(
            f"{folder}: has format version {version}, but this biglove reads up to version "
            f"{FORMAT_VERSION}. Upgrade biglove."
        )
    return manifest, {role: _read(folder, name) for role, name in manifest.pop("files").items()}


def _read(folder: Path, name: str) -> Any:
    if not (match := _DATA_FILE.fullmatch(name)):
        raise ValueError(f"{name!r} is not the name of a data file")
    path = folder / name
    with explained(f"{path}: the model is damaged", *_DAMAGE):
        if name.endswith(".json"):
            _verify(match["checksum"], content := path.read_bytes())
            return json.loads(content)
        array = array_in(mapped := _mapped(path))
        if array.nbytes <= LARGEST_CHECKED:
            # The checksums of older models leave out the header.
            _verify(match["checksum"], mapped, array)
            if OPEN_FILES_ARE_HELD:
                # It has been read anyway, and a copy leaves the file free to be deleted.
                array = array.copy()
                array.flags.writeable = False
        return array


def _verify(checksum: str, *contents: Any) -> None:
    if checksum not in map(_checksum, contents):
        raise ValueError("its checksum does not match")


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb", buffering=0) as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _listed_files(folder: Path) -> set[str]:
    """The only files that saving may delete."""
    with suppress(*_DAMAGE):
        names = json.loads((folder / MANIFEST).read_bytes())["files"].values()
        return set(filter(is_data_file, names))
    return set()


def _checksum(*parts: Any) -> str:
    return f"{reduce(lambda running, part: crc32(part, running), parts, 0):08x}"


def _to_json(value: Any, indent: int | None = None) -> bytes:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent)
    try:
        return text.encode() + b"\n"
    except UnicodeEncodeError as error:
        start, stop = text.rindex('"', 0, error.start) + 1, text.index('"', error.start)
        raise UnicodeError(
            f"{text[start:stop]!r} is not valid Unicode, since it holds a lone surrogate"
        ) from error
