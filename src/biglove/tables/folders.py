"""How a data set's files are laid out: its train and test parts, and its class folders."""

import io
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import Any, Literal

from biglove.errors import BigloveError, explained
from biglove.readers.files import Input, Name, Notes, find_files, name_of, open_inputs
from biglove.readers.values import column_names
from biglove.reporting import log

Split = Literal["train", "test"]
# Paths, or a data frame.
Data = Name | Iterable[Name]

_LARGEST_DATA = 2 << 30
_SPLITS: tuple[Split, Split] = ("train", "test")
_DEVELOPMENT = ("dev", "val", "valid", "validation")


@dataclass(frozen=True, eq=False)
class File:
    """A file that is held in memory, since its neighbours decide how it is read."""

    name: str
    content: bytes
    suffix: str
    in_folder: bool
    notes: Notes

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def base(self) -> str:
        return self.name.rpartition("/")[2]

    def below(self, root: str) -> list[str]:
        return self.name.removeprefix(root).lstrip("/").split("/")

    def open(self) -> Input:
        return Input(self.name, io.BytesIO(self.content), self.in_folder, self.notes, self.suffix)


class Files:
    """All the files of some data."""

    def __init__(self, files: list[File], notes: Notes) -> None:
        self.files, self.notes, self._root = files, notes, _shared_folder(files)
        self.name = files[0].name if len(files) == 1 else self._root or files[0].name
        paths = [file.below(self._root) for file in files]
        self._parts = _find_parts({path[0] for path in paths})
        # Among folders of loose texts, train and test are classes like the others.
        others = {path[0].lower() for path in paths}.difference(_SPLITS, _DEVELOPMENT)
        are_texts = all(file.suffix in ("", ".txt") for file in files)
        are_loose = are_texts and all(len(path) == 2 for path in paths)
        if others and are_loose and others.isdisjoint(chain.from_iterable(self._parts.values())):
            self._parts = {}

    @property
    def has_splits(self) -> bool:
        return bool(self._parts)

    def part(self, split: Split) -> tuple[str, list[File]]:
        """Return the files of a split, or all if there is none, and the folder that they share."""
        if not self._parts:
            return self._root, self.files
        names = self._parts[split]
        log.warning(f"{self.name}: the {split} part is {name_of(sorted(names))}")
        files = [file for file in self.files if file.below(self._root)[0] in names]
        return _shared_folder(files), files


def read_files(data: Data) -> Files:
    if column_names(data) is not None:
        notes = Notes()
        return Files([File("the table", _as_parquet(data), ".parquet", False, notes)], notes)
    paths = find_files(data)
    return held_files(paths, open_inputs(*paths))


def held_files(paths: Sequence[Name], sources: Iterable[Input]) -> Files:
    notes, files, size = Notes(), [], 0
    for source in sources:
        content = source.whole(_LARGEST_DATA)
        if (size := size + len(content)) > _LARGEST_DATA:
            raise BigloveError(f"{source.name}: the data is over {_LARGEST_DATA >> 30} GB")
        name = source.name.replace(os.sep, "/")
        files.append(File(name, content, source.suffix, source.in_folder, notes))
    if not files:
        raise BigloveError(f"{name_of(paths) if paths else 'the data'}: holds no files")
    return Files(files, notes)


def _as_parquet(frame: Any) -> bytes:
    """As a file, a data frame has its columns chosen and checked like any other table's."""
    import pyarrow as pa
    from pyarrow import parquet

    with explained("the table cannot be read", pa.ArrowException, ValueError, TypeError):
        # pandas would make a column of its index.
        table = pa.table(frame.reset_index(drop=True) if hasattr(frame, "reset_index") else frame)
        parquet.write_table(table, file := io.BytesIO(), compression="none", use_dictionary=False)
    return file.getvalue()


def class_folders(root: str, files: list[File], level: str | None) -> dict[File, str]:
    """Label files by the first folder below `root`, or the one that `level` numbers."""
    if len({file.folder for file in files}) < 2:
        return {}
    if not re.fullmatch("[1-9]", level := level or "1"):
        raise BigloveError(f"{root}: for class folders, --label is their level, such as 1 or 2")
    depth, classes = int(level), {}
    for file in files:
        if len(parts := file.below(root)) > depth:
            classes[file] = parts[depth - 1]
        else:
            file.notes.pass_over(file.name, "outside the class folders")
    names = sorted({*classes.values()})
    shown = ", ".join(names[:5]) + ", ..." * (len(names) > 5)
    deeper = any(len(file.below(root)) > depth + 1 for file in classes)
    advice = f"; --label {depth + 1} takes those inside them" * deeper
    log.warning(f"{root or '.'}: the classes are {len(names):,} folders ({shown}){advice}")
    return classes


def _shared_folder(files: list[File]) -> str:
    # `commonpath` would fold the // of a URL.
    shared = os.path.commonprefix([f"{file.folder}/" for file in files])  # noqa: RUF071
    return shared.rpartition("/")[0]


def _find_parts(names: set[str]) -> dict[Split, set[str]]:
    """Parts have the same name, but for numbers and the word train or test."""
    trains, tests = (
        {name: {*words} - {split} for name in names if split in (words := _words(name))}
        for split in _SPLITS
    )
    twins = [
        (train, test)
        for (train, rest), (test, other) in product(trains.items(), tests.items())
        if train != test and (rest <= other or other <= rest)
    ]
    return {split: {pair[n] for pair in twins} for n, split in enumerate(_SPLITS) if twins}


def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", name.lower())
