"""Reading vectors that come as tables: Parquet, CSV and NumPy's arrays."""

import mmap
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute

from biglove.errors import BigloveError, explained
from biglove.formats.selection import KEY_KINDS, Selection, VectorFile
from biglove.formats.word2vec import LAST_NUMBERS, check_last_number
from biglove.readers.decoding import LIST_DECODER, split_lines
from biglove.readers.files import COMPRESSION_SUFFIXES, Input
from biglove.runtime.arrays import Floats, Ints
from biglove.runtime.npy import array_in
from biglove.tables.columns import filled, find_header, is_numeric
from biglove.tables.separated import (
    Dialect,
    NumberedRow,
    find_dialect,
    parse,
    possible_separators,
    standard_dialect,
)
from biglove.tables.term_table import TERM_NAMES
from biglove.tables.writer import unescape_cell

NPY_MAGIC = np.lib.format.MAGIC_PREFIX
# An entry in a Parquet file's metadata.
OVERLAPPING_BIGRAMS = b"biglove.overlapping_bigrams"

_ROWS_AT_ONCE = 4096
_HEADER_SAMPLE = 20
_KEY_NAMES = (*TERM_NAMES, "token", "name", "label", "id")


def keys_file(array: Path) -> Path:
    """An array holds no keys, so they go beside it, one a line."""
    plain = array.with_suffix("") if array.suffix.lower() in COMPRESSION_SUFFIXES else array
    return plain.with_suffix(".keys.txt")


def read_npy(name: str, mapped: mmap.mmap, selection: Selection) -> VectorFile:
    path = Path(name)
    with explained(f"{name}: is not a whole array of numbers", ValueError):
        array = array_in(mapped)
        if array.ndim != 2 or array.dtype.kind not in "fiu" or not array.size:
            raise ValueError(f"it holds {array.dtype} in the shape {array.shape}")
    with explained(f"{keys_file(path)}: must hold the array's keys", OSError, UnicodeError):
        keys = keys_file(path).read_text("utf-8-sig").rstrip("\n").split("\n")
    if len(keys) != len(array):
        raise BigloveError(f"{keys_file(path)}: has {len(keys):,} keys for {len(array):,} vectors")
    rows = selection.places(keys)
    return VectorFile([keys[row] for row in rows], np.asarray(array[rows], np.float32))


def read_parquet(source: Input, selection: Selection) -> VectorFile:
    from pyarrow import parquet

    problem = f"{source.name}: is not a whole Parquet file with the columns key and vector"
    with explained(problem, pa.ArrowException, OSError, ValueError, KeyError, TypeError):
        file = parquet.ParquetFile(source.with_seeking(), buffer_size=1 << 20, pre_buffer=False)
        taken: list[pa.RecordBatch] = []
        first_kind = None
        for batch in file.iter_batches(_ROWS_AT_ONCE):
            if batch["key"].null_count:
                raise ValueError("a key is missing")
            if not taken and "kind" in batch.schema.names and len(batch):
                first_kind = batch["kind"][0].as_py()
            if not selection.is_all:
                places = selection.places(batch["key"].cast(pa.string()).to_pylist())
                batch = batch.take(pa.array(places, pa.int64()))
            taken.append(batch)
            if selection.is_done:
                break
        table = pa.Table.from_batches(taken, file.schema_arrow)
        if not (keys := table["key"].cast(pa.string()).to_pylist()):
            return VectorFile([], np.empty((0, 0), np.float32))
        if len(compute.unique(compute.list_value_length(table["vector"]))) != 1:
            raise ValueError("the vectors differ in length")
        numbers = compute.list_flatten(table["vector"]).to_numpy()
        vectors = numbers.astype(np.float32, copy=False).reshape(len(keys), -1)
        names = table.schema.names
        counts = table["count"].to_numpy().astype(np.int64) if "count" in names else None
        kinds = _key_kinds(table)
    if (stated := (table.schema.metadata or {}).get(OVERLAPPING_BIGRAMS)) is not None:
        overlapping = stated == b"true"
    else:
        # Not every export has the entry. Words come first, so this model has none.
        overlapping = kinds is not None and first_kind == "bigram"
    return VectorFile(keys, vectors, counts, kinds, overlapping)


def _key_kinds(table: pa.Table) -> Ints | None:
    """The column `kind`, if it is as we write it."""
    if "kind" not in table.schema.names:
        return None
    places = {kind: place for place, kind in enumerate(KEY_KINDS)}
    kinds = np.array([places.get(kind, 0) for kind in map(str, table["kind"].to_pylist())])
    return None if (np.diff(kinds) < 0).any() else kinds


def is_csv(source: Input) -> bool:
    """A file named `.csv` may hold any text format, so its rows must show this one."""
    if source.head.startswith(b"key,v1"):
        return True
    lines = LIST_DECODER.start(source).split("\n") if source.suffix == ".csv" else []
    return bool(possible_separators(lines))


def read_csv(source: Input, selection: Selection) -> VectorFile:
    """A key and then numbers in each row, below any title and header."""
    lines = _lines_with_ends(source)
    top = [*islice(lines, _HEADER_SAMPLE)]
    dialect = standard_dialect(find_dialect(top, source.suffix)["delimiter"])
    rows = [row for row in parse(source.name, top, dialect) if filled(row[1])]
    start, has_header = find_header(rows, _KEY_NAMES) if rows else (1, False)
    # A header may have further rows, such as one of units.
    start += bool(has_header)
    number = next((n for n, row in rows if n >= start and any(map(is_numeric, row[1:]))), start)
    if sum(n < number for n, _ in rows) > bool(has_header):
        source.note(f"the vectors start at line {number}")
    # Only in quotes is a space at its end part of a key.
    padding = "" if any(line.startswith('"') for line in top) else " "
    lines_left = chain(top[number - 1 :], lines)

    keys: list[str] = []
    last_lines: list[str] = []
    numbers, dim = bytearray(), 0
    # The first row is read alone, and shows the dimension.
    while not selection.is_done and (some := [*islice(lines_left, _ROWS_AT_ONCE if dim else 1)]):
        try:
            names, vectors = _regular_rows(some, dialect, dim)
        except ValueError:
            names, vectors = _any_rows(source.name, parse(source.name, some, dialect, number), dim)
        number, dim = number + len(some), vectors.shape[1]
        names = [unescape_cell(name.rstrip(padding)) for name in names]
        places = selection.places(names)
        keys += (names[place] for place in places)
        numbers += vectors[places].tobytes()
        last_lines = (last_lines + some)[-(LAST_NUMBERS // max(dim, 1) + 1) :]
        if not some[-1].endswith("\n") and len(names) - 1 in places:
            _check_last_line(f"{source.name}, line {number - 1}", last_lines, dialect, dim)
    if not selection.seen:
        raise BigloveError(f"{source.name}: has no row of a key and then numbers")
    if len(keys) > 1 and all("." in key and is_numeric(key) for key in keys):
        raise BigloveError(f"{source.name}: has only numbers. Its first column must hold the keys.")
    return VectorFile(keys, np.frombuffer(numbers, np.float32).reshape(len(keys), dim))


def _lines_with_ends(source: Input) -> Iterator[str]:
    """The last line may have none. No decoded text holds a NUL, so one marks where that stops."""
    for line in split_lines(source.name, chain(LIST_DECODER.blocks(source), "\0")):
        if line != "\0":
            yield f"{line}\n".removesuffix("\0\n")


def _check_last_line(place: str, lines: list[str], dialect: Dialect, dim: int) -> None:
    cells = [cell for line in lines for cell in line.split(dialect["delimiter"])[-dim:]]
    # A quote, a space or a separator after the last number shows that it is whole.
    if cells[-1][-1:] not in ("", '"', " "):
        numbers = (cell.strip().replace(",", ".").encode() for cell in cells)
        check_last_number(place, [*filter(None, numbers)])


def _regular_rows(lines: list[str], dialect: Dialect, dim: int) -> tuple[list[str], Floats]:
    """NumPy reads rows as programs write them in under half the time of `_any_rows`."""
    if not dim or any(t[0].isspace() for t in lines):
        raise ValueError("the rows are not regular")
    if (separator := dialect["delimiter"]) != ",":
        # After the key, a comma is a decimal point.
        ends = (max(line.find(separator), line.rfind('"')) for line in lines)
        lines = [t[:end] + t[end:].replace(",", ".") for t, end in zip(lines, ends, strict=True)]
    row = np.dtype([("key", object), ("vector", np.float32, (dim,))])
    found = np.loadtxt(lines, row, None, separator, quotechar='"', ndmin=1)
    return found["key"].tolist(), found["vector"]


def _any_rows(name: str, rows: Iterable[NumberedRow], dim: int) -> tuple[list[str], Floats]:
    """Also take empty rows, empty last cells and decimal commas, and say where a fault is."""
    keys, vectors = [], []
    for number, cells in rows:
        while cells and not cells[-1].strip():
            cells.pop()
        if not cells:
            continue
        place, dim = f"{name}, line {number}", dim or max(len(cells) - 1, 1)
        with explained(place, ValueError):
            vectors.append(np.array([cell.replace(",", ".") for cell in cells[1:]], np.float32))
        if len(cells) - 1 != dim:
            raise BigloveError(f"{place}: has {len(cells) - 1} numbers, not {dim}")
        keys.append(cells[0])
    return keys, np.array(vectors, np.float32).reshape(len(keys), dim)
