"""Opening another tool's vectors. A file's content, not its name, says what it is."""

import io
import mmap
import os
import re
import shutil
import zipfile
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile

import numpy as np

from biglove.errors import BigloveError, explained
from biglove.formats import fasttext, tables, word2vec
from biglove.formats.model2vec import find_tensors, read_static_model
from biglove.formats.selection import Selection, VectorFile
from biglove.formats.stanford_binary import read_stanford
from biglove.readers.decoding import Decoder, marked_encoding
from biglove.readers.files import Input, Name, is_hidden, open_inputs
from biglove.readers.kinds import is_parquet
from biglove.readers.streams import as_file
from biglove.reporting import log
from biglove.runtime.arrays import repeats

_NOT_VECTORS = re.compile(r"(readme|licen[cs]e)(\.\w+)?", re.IGNORECASE)


def read_vectors(name: str, vocab: Name | None, selection: Selection) -> VectorFile:
    """`name` may go on into a zip, as in `glove.6B.zip/glove.6B.100d.txt`."""
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 (never raises)
    if name and (tensors := find_tensors(folder)):
        return _checked(name, _read_model2vec(folder, tensors, selection), selection)
    name, member = _choose_member(name)
    found: VectorFile | None = None
    for source in open_inputs(name):
        if (member and source.name != member) or _is_notice(source.name.removeprefix(name)):
            continue
        if found:
            raise BigloveError(f"{name}: holds several files; unpack the one with the vectors")
        found = _checked(source.name, _read(source, vocab, selection), selection)
        if member:
            break
    if not found:
        raise BigloveError(f"{name}: holds no vectors")
    return found


def _is_notice(member: str) -> bool:
    return _NOT_VECTORS.fullmatch(PurePosixPath(member).name) is not None


def _choose_member(name: str) -> tuple[str, str | None]:
    """Return the file to open and, for a zip, the full name of the member to read."""
    if "://" in name or name == "-":
        return name, None
    path = Path(name).expanduser()
    with explained(name, OSError, ValueError, zipfile.BadZipFile):
        file = next((part for part in (path, *path.parents) if part.is_file()), None)
        if file is None or (file != path and not zipfile.is_zipfile(file)):
            raise BigloveError(f"{name}: no such model")
        if not (file.suffix.lower() == ".zip" and zipfile.is_zipfile(file)):
            return str(file), None
        with zipfile.ZipFile(file) as archive:
            entries = [entry for entry in archive.namelist() if not entry.endswith("/")]
    members = [
        f"{file}/{entry}" for entry in entries if not (is_hidden(entry) or _is_notice(entry))
    ]
    # Compared as paths, since Windows takes either kind of slash.
    named = members if file == path else [m for m in members if Path(m) == path][:1]
    if len(named) == 1:
        return str(file), named[0]
    raise BigloveError(f"{file}: name one of its files: {', '.join(members[:10])}")


def _read(source: Input, vocab: Name | None, selection: Selection) -> VectorFile:
    if marked_encoding(source.head) in ("utf-16", "utf-32") and source.suffix != ".bin":
        source = source.holding(as_file(text.encode() for text in Decoder().blocks(source)))
    head = source.head
    if not head.strip():
        raise BigloveError(f"{source.name}: the file is empty")
    if head.startswith(fasttext.MAGIC):
        return fasttext.read_fasttext(source.name, _mapped(source), selection)
    if head.startswith(tables.NPY_MAGIC):
        return tables.read_npy(source.name, _mapped(source), selection)
    if is_parquet(source):
        return tables.read_parquet(source, selection)
    if tables.is_csv(source):
        return tables.read_csv(source, selection)
    if head.startswith((b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5")) and b"gensim" in head[:200]:
        raise BigloveError(
            f"{source.name}: is a gensim pickle, which could run code. "
            "Write it with gensim's save_word2vec_format."
        )
    if word2vec.has_header(head):
        return word2vec.read_word2vec(source, selection)
    if vocab is not None or (word2vec.is_binary(head) and source.suffix == ".bin"):
        return read_stanford(source.name, _mapped(source), vocab, selection)
    return word2vec.read_glove(source, selection)


def _checked(name: str, found: VectorFile, selection: Selection) -> VectorFile:
    selection.finish(name)
    if not found.keys:
        raise BigloveError(f"{name}: holds no vectors")
    if len(bad := np.flatnonzero(~np.isfinite(found.vectors.sum(axis=1)))):
        raise BigloveError(f"{name}: vector {bad[0] + 1:,}, {found.keys[bad[0]]!r}, is not finite")
    if not (again := repeats(found.keys)):
        return found
    log.warning(f"{name}: kept only the first vector of each key, and dropped {len(again):,} more")
    rows = np.delete(np.arange(len(found.keys)), again)
    return found._replace(
        keys=[found.keys[row] for row in rows],
        vectors=found.vectors[rows],
        counts=None if found.counts is None else found.counts[rows],
        key_kinds=None if found.key_kinds is None else found.key_kinds[rows],
    )


def _read_model2vec(folder: Path, tensors: Path, selection: Selection) -> VectorFile:
    model, rows = read_static_model(folder, tensors), {}
    for word, row in model.words():
        if selection.is_done:
            break
        if selection.takes(word):
            rows[word] = row
    vectors = np.asarray(model.vectors[[*rows.values()]], np.float32)
    return VectorFile([*rows], vectors, static_model=model)


def _mapped(source: Input) -> mmap.mmap:
    """Map a file, after unpacking it to a nameless one if it is not plain and local."""
    if source.can_seek and isinstance(file := source.with_seeking(), io.BufferedReader):
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with explained(f"{source.name}: cannot be unpacked", OSError), TemporaryFile() as copy:
        shutil.copyfileobj(source, copy)
        copy.flush()
        return mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ)
