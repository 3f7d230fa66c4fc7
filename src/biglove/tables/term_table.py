"""A list of terms under review, which is updated in place so that nothing typed in it is lost."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

from biglove.errors import BigloveError, explained
from biglove.readers.files import suffix_of
from biglove.readers.values import is_missing
from biglove.tables.columns import normal_name
from biglove.tables.separated import ONE_COLUMN, SEPARATOR_OF, Dialect
from biglove.tables.writer import escape_cell, unescape_cell, write_table, writing

TERM_NAMES = ("key", "keys", "term", "terms", "word", "words", "seed", "seeds", "query", "queries")
_VERDICTS: dict[str, bool | None] = {
    **dict.fromkeys(["yes", "y", "1", "true", "keep", "accept"], True),
    **dict.fromkeys(["no", "n", "0", "false", "drop", "reject"], False),
    **dict.fromkeys(["", "?"], None),
}


class ListedPair(NamedTuple):
    key: str
    variant: str
    keep: bool | None
    kind: str


@dataclass
class TermTable:
    """A list with every cell as its owner typed it, to be read, added to and saved again.

    Only verdicts are ever changed, and a row is taken out only on request.
    """

    header: list[str] = field(default_factory=lambda: ["key", "keep"])
    rows: list[list[Any]] = field(default_factory=list)
    # How the file was written, so that it can be written that way again.
    titles: list[list[str]] = field(default_factory=list)
    suffix: str = ""
    encoding: str = "utf-8"
    dialect: Dialect = field(default_factory=dict)
    parquet: Any = None
    # Spellings with the same identity are one term.
    identity: Callable[[str], str] = str

    def terms(self) -> list[str]:
        """Each term once, in order."""
        return self._once(term for term, _ in self._term_rows())

    def judged(self, keep: bool) -> list[str]:
        """The terms that any row accepts, or those that any row rejects."""
        return self._once(term for term, row in self._term_rows() if self._verdict(row) is keep)

    def unjudged(self) -> list[str]:
        judged = {*map(self.identity, self.judged(True) + self.judged(False))}
        return [term for term in self.terms() if self.identity(term) not in judged]

    @property
    def has_variants(self) -> bool:
        return self._find("variant") is not None

    def pairs(self) -> list[ListedPair]:
        return [pair for pair, _ in self._pair_rows()]

    def judge(self, terms: Iterable[str], keep: bool | None) -> None:
        """Mark terms in every row that they have, or else in a new one. `None` clears the mark."""
        terms = [*map(_text, terms)]
        self.add({"key": term} for term in terms)
        self._mark_rows(self._rows_of(terms), keep)

    def judge_pairs(self, pairs: Iterable[Iterable[str]], keep: bool | None) -> None:
        """Mark the rows that pair the same two terms, in either order."""
        chosen = {*map(self.pair_identity, pairs)}
        rows = [row for pair, row in self._pair_rows() if self.pair_identity(pair[:2]) in chosen]
        self._mark_rows(rows, keep)

    def pair_identity(self, terms: Iterable[str]) -> str:
        return "\t".join(sorted(map(self.identity, terms)))

    def remove(self, terms: Iterable[str]) -> None:
        """Take terms out. A row that holds more than its term and verdict only loses the mark."""
        self._mark_rows(rows := self._rows_of(terms), None)
        self._drop(row for row in rows if sum(bool(_text(cell)) for cell in row) == 1)

    def remove_open_rows(self) -> None:
        self._drop(row for _, row in self._term_rows() if self._verdict(row) is None)

    def add(self, records: Iterable[Mapping[str, Any]]) -> int:
        """Add a row for each record whose `key` has none, and return how many that is."""
        known, new = {*map(self.identity, self.terms())}, dict[str, Mapping[str, Any]]()
        for record in records:
            if (term := self.identity(_text(record["key"]))) not in known:
                new.setdefault(term, record)
        self.extend(new.values())
        return len(new)

    def extend(self, records: Iterable[Mapping[str, Any]], keep: bool | None = None) -> None:
        """Add a row for each record, with this verdict."""
        column, mark = self._keep_column(), self._mark(keep)
        for record in records:
            row: list[Any] = []
            self.rows.append(row)
            _put(row, column, mark)
            for name, value in record.items():
                # The rows of a CSV file are held as they stand in it.
                held = escape_cell(value) if self.dialect and type(value) is str else value
                _put(row, self._column(name), held)

    def append(self, place: str, row: list[Any]) -> None:
        """Check and hold a row that was read from `place`."""
        if row and not is_comment(row[0]):
            if any(map(_text, row[len(self.header) :])):
                raise BigloveError(f"{place}: has more cells than the header")
            row = row[: len(self.header)]
            if (verdict := self._verdict_text(row)) not in _VERDICTS:
                raise BigloveError(f"{place}: keep is {verdict!r}, but must be yes, no or empty")
        self.rows.append(row)

    def save(self, path: Path) -> None:
        """Write the table in the format that `path` names."""
        width, suffix = len(self.header), suffix_of(path)
        rows = [[*row, *[None] * width][:width] for row in self.rows]
        if self.dialect and suffix in SEPARATOR_OF:
            self._save_as_typed(path, rows)
        elif self.parquet is not None and suffix == ".parquet":
            self._save_with_types(path, rows)
        else:
            write_table(path, self.header, self._converted(rows, suffix))

    def _converted(self, rows: list[list[Any]], suffix: str) -> Iterator[tuple[Any, ...]]:
        """The cells as another format holds them."""
        columns = []
        for cells in map(list, zip(*rows, strict=True)):
            if self.dialect:
                cells = [unescape_cell(cell) if type(cell) is str else cell for cell in cells]
            # Numbers that were read may be text, and a Parquet column has one type.
            if suffix == ".parquet" and str in map(type, cells):
                cells = [None if cell is None else str(cell) for cell in cells]
            columns.append(cells)
        return zip(*columns, strict=True)

    def _save_as_typed(self, path: Path, full_rows: list[list[Any]]) -> None:
        dialect, suffix = self.dialect, suffix_of(path)
        if suffix != self.suffix or dialect["delimiter"] == ONE_COLUMN:
            dialect = {"delimiter": SEPARATOR_OF[suffix]}
        pairs = zip(self.rows, full_rows, strict=True)
        rows = [row if not row or is_comment(row[0]) else full for row, full in pairs]
        text = io.StringIO()
        with explained(f"{path}: cannot write", csv.Error, UnicodeError):
            csv.writer(text, **dialect).writerows([*self.titles, self.header, *rows])
            content = text.getvalue().encode(self.encoding)
        with writing(path) as file:
            file.write(content)

    def _save_with_types(self, path: Path, rows: list[list[Any]]) -> None:
        import pyarrow as pa
        from pyarrow import parquet

        columns, keep = [], self._keep_column()
        for n, name in enumerate(self.header):
            values = [row[n] for row in rows]
            old = self.parquet[n] if n < self.parquet.num_columns and n != keep else None
            with explained(f"{path}: cannot add to column {name!r}", pa.ArrowException):
                if old is None or old.null_count == len(old):
                    columns.append(pa.array(values, from_pandas=True))
                else:
                    new = pa.array(values[len(old) :]).cast(old.type)
                    columns.append(pa.chunked_array([*old.chunks, new]))
        with writing(path) as file:
            parquet.write_table(pa.table(columns, self.header), file)

    def _once(self, terms: Iterable[str]) -> list[str]:
        firsts: dict[str, str] = {}
        for term in terms:
            firsts.setdefault(self.identity(term), term)
        return [*firsts.values()]

    def _rows_of(self, terms: Iterable[str]) -> list[list[Any]]:
        chosen = {self.identity(_text(term)) for term in terms}
        return [row for term, row in self._term_rows() if self.identity(term) in chosen]

    def _mark_rows(self, rows: list[list[Any]], keep: bool | None) -> None:
        column, mark = self._keep_column(), self._mark(keep)
        for row in rows:
            if self._verdict(row) is not keep:
                _put(row, column, mark)

    def _drop(self, rows: Iterable[list[Any]]) -> None:
        dropped = {*map(id, rows)}
        are_kept = [id(row) not in dropped for row in self.rows]
        self.rows = [*compress(self.rows, are_kept)]
        if self.parquet:
            self.parquet = self.parquet.filter(are_kept[: len(self.parquet)])

    def _find(self, *names: str) -> int | None:
        return _first_column((*self.header,), names)

    def _term_column(self) -> int:
        return self._find(*TERM_NAMES) or 0

    def _column(self, name: str) -> int:
        """Find or make a column. The owner's `Score` is not our `score`, but `Variant` is ours."""
        if name == "key":
            return self._term_column()
        if name == "variant" and (column := self._find(name)) is not None:
            return column
        if name not in (names := [own.strip() for own in self.header]):
            self.header.append(name)
            return len(names)
        return names.index(name)

    def _mark(self, keep: bool | None) -> Any:
        """JSON and Parquet may hold verdicts as Booleans or numbers."""
        if keep is None:
            return None
        column = self._keep_column()
        kinds = {type(r[column]) for r in self.rows if r[column:] and not is_missing(r[column])}
        if kinds in ({bool}, {int}, {float}):
            return kinds.pop()(keep)
        return "yes" if keep else "no"

    def _keep_column(self) -> int:
        """Find the column of verdicts, or make one that says what the table meant without it."""
        if (keep := self._find("keep")) is None:
            keep = len(self.header)
            for _, row in self._term_rows():
                _put(row, keep, self._verdict_text(row) or None)
            self.header.append("keep")
        return keep

    def _verdict(self, row: list[Any]) -> bool | None:
        return _VERDICTS[self._verdict_text(row)]

    def _verdict_text(self, row: list[Any]) -> str:
        """Without a `keep` column all is accepted, unless a `score` marks it as unreviewed."""
        if (keep := self._find("keep")) is None:
            return "yes" if self._find("score") is None else ""
        return _cell(row, keep).lower().removesuffix(".0")

    def _term_rows(self) -> Iterator[tuple[str, list[Any]]]:
        column = self._term_column()
        for row in self.rows:
            if (term := _cell(row, column)) and not is_comment(row[0]):
                yield unescape_cell(term), row

    def _pair_rows(self) -> Iterator[tuple[ListedPair, list[Any]]]:
        column, kinds = self._column("variant"), self._find("kind")
        for term, row in self._term_rows():
            if variant := unescape_cell(_cell(row, column)):
                kind = "" if kinds is None else _cell(row, kinds)
                yield ListedPair(term, variant, self._verdict(row), kind), row


@lru_cache(64)
def _first_column(header: tuple[str, ...], names: tuple[str, ...]) -> int | None:
    """Every row asks for its verdict's column."""
    return next((n for n, name in enumerate(header) if normal_name(name) in names), None)


def _text(cell: Any) -> str:
    return "" if is_missing(cell) else " ".join(str(cell).split())


def _cell(row: list[Any], column: int) -> str:
    return _text(row[column]) if row[column:] else ""


def is_comment(cell: Any) -> bool:
    """A list that is pasted from Markdown may bring its fences."""
    return isinstance(cell, str) and cell.startswith(("# ", "```"))


def _put(row: list[Any], column: int, value: Any) -> None:
    row += [None] * (column + 1 - len(row))
    row[column] = value
