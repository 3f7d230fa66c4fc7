"""Writing tables, in the format that a name's extension gives. Users' text stays text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice, starmap
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from biglove.errors import BigloveError, explained
from biglove.readers.files import COMPRESSION_SUFFIXES, Name, suffix_of
from biglove.readers.values import is_missing
from biglove.runtime.atomic import Inputs, WithoutDescriptor, check_file, replacing
from biglove.tables.records import Record

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet")

_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")
_FORMULA = re.compile(r'[\s"]*(?![-+]?[\d.,]+(e[-+]?\d+)?%?\Z)[-+=@].', re.IGNORECASE | re.DOTALL)


def escape_cell(text: str) -> str:
    """Escape what a terminal would obey, and put `'` before what a spreadsheet would compute."""
    text = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_cell(cell: str) -> str:
    """Take away the `'` that `escape_cell` put before a formula."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell, 1) else cell


def check_output(
    name: Name, overwrite: bool, suffixes: Sequence[str] = TABLE_SUFFIXES, *, inputs: Inputs
) -> Path:
    """Refuse a file that cannot be written, or whose name asks for another format."""
    if suffix_of(name) not in suffixes:
        raise BigloveError(f"{name}: the name must end in one of {', '.join(suffixes)}")
    return check_file(name, overwrite, inputs)


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """Write a file whole or not at all, compressed if its name says so."""
    with explained(f"{path}: cannot write", OSError), replacing(path) as raw:
        if (suffix := path.suffix.lower()) in COMPRESSION_SUFFIXES:
            with WithoutDescriptor(xopen(raw, "wb", threads=0, format=suffix[1:])) as packed:
                yield packed
        else:
            yield raw


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A name that comes again in `header` gets a final `_`, so that no column hides another."""
    names: dict[str, None] = {}
    for name in header:
        while name in names:
            name += "_"
        names[name] = None
    with writing(path) as file:
        if (suffix := suffix_of(path)) == ".parquet":
            _write_parquet(path, file, [*names], rows)
            return
        text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        if suffix == ".jsonl":
            records = (dict(zip(names, map(_nan_as_null, row), strict=True)) for row in rows)
            text.writelines(json.dumps(record, default=_as_json) + "\n" for record in records)
        else:
            writer = csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",")
            writer.writerows(map(_cell, row) for row in chain([[*names]], rows))
        text.detach()


def write_results(
    path: Path, records: Iterable[Record], names: Sequence[str], results: Iterable[Sequence[Any]]
) -> None:
    """Write each record's own cells, or else its text, and then its results under `names`.

    Records that come one at a time must be of one file.
    """
    if not isinstance(known := records, Sequence):
        rest = iter(records)
        known = [*islice(rest, 1)]
        records = chain(known, rest)
    # A column is known by its name, and by how many of that name come before it.
    headers = {record.file: record.header or ["text"] for record in known}
    keys = {
        file: [(name, header[:n].count(name)) for n, name in enumerate(header)]
        for file, header in headers.items()
    }
    columns = [*dict.fromkeys(chain.from_iterable(keys.values()))]
    places = ["file", "row"] if len(headers) > 1 else []

    def row(record: Record, result: Sequence[Any]) -> list[Any]:
        cells = dict(zip(keys[record.file], record.cells or [record.text], strict=True))
        place = [record.file, record.number or None] if places else []
        return [*place, *map(cells.get, columns), *result]

    header = [*places, *(name for name, _ in columns), *names]
    write_table(path, header, starmap(row, zip(records, results, strict=True)))


def _nan_as_null(value: Any) -> Any:
    """JSON has no NaN."""
    return None if is_missing(value) else value


def _as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, default=_as_json)
    return escape_cell(value) if isinstance(value, str) else value


def _write_parquet(
    path: Path, file: IO[bytes], names: list[str], rows: Iterable[Sequence[Any]]
) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    columns = {}
    for name, values in zip(names, [*zip(*rows, strict=True)] or [()] * len(names), strict=True):
        problem = f"{path}: column {name!r} cannot be Parquet"
        with explained(problem, pa.ArrowException, ValueError, OverflowError):
            columns[name] = pa.array(values)
    parquet.write_table(pa.table(columns), file)
