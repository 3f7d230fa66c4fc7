"""The documents of a study, each with its place and the label that says whose it is."""

import os
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any

from biglove.errors import BigloveError
from biglove.readers.files import Name, display_name, find_files
from biglove.readers.values import checked_texts, column_names, column_of, is_missing
from biglove.settings import OF_READING
from biglove.tables.columns import normal_name
from biglove.tables.datasets import read_records
from biglove.tables.records import Reading, Record

# Paths, or texts: in a list, a column or a data frame.
Texts = Name | Iterable[Any]
# A column's name, or a label for each document.
By = str | Iterable[Any] | None


def read_documents(
    corpus: Texts, by: By = None, keep_cells: bool = False, unwrap: bool = True, **options: Any
) -> list[Record]:
    """Without `by`, a document's label is the file or folder that it came from."""
    if unknown := options.keys() - {*OF_READING, "document"}:
        raise BigloveError(f"there is no option {min(unknown)}")
    column = by if isinstance(by, str) else None
    reading = Reading(label=column, unwrap=unwrap, **options)
    if not isinstance(corpus, Iterable | os.PathLike) and column_names(corpus) is None:
        raise BigloveError(f"the corpus must be paths or texts, not {type(corpus).__name__}")
    is_path = isinstance(corpus, str | os.PathLike)
    items: list[Any] = [corpus] if is_path else [*column_of(corpus, reading.column, "the corpus")]
    if not items:
        raise BigloveError("the corpus is empty")
    if is_path or all(isinstance(item, os.PathLike) for item in items):
        if not (records := read_records(items, reading, keep_cells)):
            raise BigloveError(f"{display_name(os.fspath(items[0]))}: holds no documents")
        if by is None or (column in ("file", "folder") and records[0].label is None):
            return _labelled(records, _origins(items, records, column))
        if column and (loose := next((r for r in records if r.label is None), None)):
            raise BigloveError(
                f"{loose.file}: is not a table, so it has no column {column!r}. Without --by, "
                "the groups are the files or folders given."
            )
    elif all(isinstance(item, Record) for item in items):
        records = items
    else:
        texts = [*checked_texts("" if is_missing(item) else item for item in items)]
        if all(map(os.path.isfile, texts)):
            raise BigloveError("strings in a list are texts. To read files, pass Path objects.")
        records = [Record(text, None, "the corpus", n, "row") for n, text in enumerate(texts, 1)]
        if keep_cells and (names := column_names(corpus)):
            records = _with_cells(records, corpus, names)
        if column:
            if column_names(corpus) is None:
                raise BigloveError(f"texts have no column {column!r}. Give a label for each.")
            return _labelled(records, column_of(corpus, column, "the corpus"))
    return records if by is None or column else labelled_by(records, by, corpus, "by")


def labelled_by(records: list[Record], by: Any, corpus: Texts, what: str) -> list[Record]:
    """Label records by a column of the cells that they kept, or by a value for each."""
    if isinstance(by, str):
        return _labelled(records, _cells_under(records, by))
    if not isinstance(by, Iterable) and column_names(by) is None:
        raise BigloveError(f"{what} must be a column's name or a value for each document")
    is_short = isinstance(by, list | tuple) and 0 < len(by) < len(records)
    if is_short and all(str(name) in records[0].header for name in by):
        raise BigloveError(f"{what} takes one column. To use several, join them in one.")
    return _labelled(records, column_of(_aligned(by, corpus, what), None, what))


def _aligned(labels: Any, corpus: Any, what: str) -> Any:
    """pandas pairs rows by their index, and not by their order."""
    are_indexed = hasattr(labels, "reindex") and hasattr(corpus, "reindex")
    if not are_indexed or labels.index.equals(corpus.index):
        return labels
    if not labels.index.is_unique or not corpus.index.isin(labels.index).all():
        raise BigloveError(
            f"the index of {what} does not match the corpus's. To pair them by their order, pass "
            f"{what}.to_numpy()."
        )
    return labels.reindex(corpus.index)


def _with_cells(records: list[Record], frame: Any, names: list[Any]) -> list[Record]:
    header = [name for name in names if isinstance(name, str) and name and names.count(name) == 1]
    columns = [column_of(frame, name, "the corpus") for name in header]
    rows = zip(records, *columns, strict=True)
    return [record._replace(header=header, cells=cells) for record, *cells in rows]


def _cells_under(records: list[Record], name: str) -> Iterator[Any]:
    for (file, header), own in groupby(records, lambda record: (record.file, record.header)):
        places = [n for n, column in enumerate(header) if column == name] or [
            n for n, column in enumerate(header) if normal_name(column) == normal_name(name)
        ]
        if len(places) == 1:
            yield from (record.cells[places[0]] for record in own)
        elif name == "file":
            yield from (file for _ in own)
        else:
            columns = f"Its columns are: {', '.join(header)}" if header else "It is not a table"
            raise BigloveError(f"{file}: has no single column {name!r}. {columns}.")


def _labelled(records: list[Record], labels: Iterable[Any]) -> list[Record]:
    if len(labels := [*labels]) != len(records):
        raise BigloveError(f"there are {len(labels):,} labels for {len(records):,} documents")
    return [record._replace(label=label) for record, label in zip(records, labels, strict=True)]


def _origins(paths: list[Name], records: list[Record], level: str | None) -> list[str]:
    """Each of several paths is a group. One path is divided by what lies directly inside it."""
    files = {record.file: PurePosixPath(record.file) for record in records}
    if level:
        names = {name: path if level == "file" else path.parent for name, path in files.items()}
    else:
        if len(paths) > 1:
            roots = _roots(paths)
        else:
            depth = len(os.path.commonprefix([path.parts for path in files.values()])) + 1  # noqa: RUF071
            roots = {path: PurePosixPath(*path.parts[:depth]) for path in files.values()}
        # A member of an archive lies below the file that was found.
        names = {
            name: next(roots[above] for above in (path, *path.parents) if above in roots)
            for name, path in files.items()
        }
    distinct = {*names.values()}
    are_short = len({path.name for path in distinct} - {""}) == len(distinct)
    return [names[r.file].name if are_short else str(names[r.file]) for r in records]


def _roots(paths: list[Name]) -> dict[PurePosixPath, PurePosixPath]:
    def named(path: Name) -> PurePosixPath:
        return PurePosixPath(display_name(os.fspath(path)).replace(os.sep, "/"))

    roots: dict[PurePosixPath, PurePosixPath] = {}
    for path in paths:
        for file in map(named, find_files(path)):
            if file in roots:
                raise BigloveError(f"{file}: is given twice")
            roots[file] = named(path)
    return roots
