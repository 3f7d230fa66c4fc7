"""An open table: choosing its columns, and the text of their cells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from biglove.errors import BigloveError
from biglove.readers.decoding import LIST_DECODER, Decoder
from biglove.readers.files import Input
from biglove.readers.values import field_at, is_missing
from biglove.reporting import quoted
from biglove.tables.cell_text import joined_tokens, without_html
from biglove.tables.columns import choose_text, count_words, normal_name

Row = tuple[int, Sequence[Any]]

# Columns with these names are what the manual asks for, so taking them is no choice.
STANDARD_NAMES = ("text", "label", "score", "text1", "text2")


@dataclass
class Table:
    """`rows(columns)` yields each row's number, in `unit`s, and its values in those columns.

    A row of empty cells is still a row. Without a header, the columns are called 1, 2 and so on.
    """

    source: Input
    unit: str
    header: list[str]
    sample: list[Sequence[Any]]
    rows: Callable[[Sequence[int]], Iterator[Row]]
    has_header: bool = True
    # What was chosen so far, and the columns that the user named.
    choices: list[str] = field(default_factory=list)
    named: set[int] = field(default_factory=set)
    # For cells that hold bytes.
    decoder: Decoder = LIST_DECODER
    has_html: bool = False

    def place(self, number: int) -> str:
        return f"{self.source.name}, {self.unit} {number}"

    def column(self, name: str) -> int:
        """Return the column that the user calls `name`, which may be a path to a nested field."""
        column = self.header.index(name) if self.header.count(name) == 1 else self.find([name])
        if column is None:
            column = self._add_field(name)
        self.named.add(column)
        return column

    def _add_field(self, name: str) -> int:
        root, _, path = name.partition(".")
        if not path or (outer := self.find([root])) is None:
            raise self.lacks(f"column {name!r}")
        added, rows = len(self.header), self.rows

        def with_field(columns: Sequence[int]) -> Iterator[Row]:
            for number, values in rows([outer if n == added else n for n in columns]):
                place, cells = f"{self.place(number)}: {root!r}", zip(columns, values, strict=True)
                yield number, [field_at(v, path, place) if n == added else v for n, v in cells]

        self.header.append(name)
        self.sample, self.rows = [[*row, None] for row in self.sample], with_field
        return added

    def find(self, names: Sequence[str], flag: str = "") -> int | None:
        """Return the column called `names[0]` or else one of the rest, in any case or spacing."""
        for wanted in (names[:1], names):
            forms = {*map(normal_name, wanted)}
            found = [n for n, name in enumerate(self.header) if normal_name(name) in forms]
            if len(found) > 1:
                raise self.lacks(f"one column {names[0]!r}, but {len(found)} that could be", flag)
            if found:
                return found[0]
        return None

    def text_column(self, name: str | None, taken: int | None = None) -> int:
        """Return the column called `name`, or else the one that evidently holds the text."""
        if name is not None:
            return self.column(name)
        rows = self.sample[:50]
        words = {
            n: sum(count_words(row[n]) for row in rows) / max(len(rows), 1)
            for n in range(len(self.header))
            if n != taken
        }
        if not words or (column := choose_text(self.header, words)) is None:
            raise self.lacks("evident text column", "--column")
        return column

    def announce(self, **roles: int | None) -> None:
        """Say in one line how the table is read, unless the user's own names settle it."""
        chosen = [
            f"the {role} is column {self.header[column]!r}"
            for role, column in roles.items()
            if column is not None and column not in self.named
            if normal_name(self.header[column]) not in STANDARD_NAMES
        ]
        if self.choices or chosen:
            self.source.note("; ".join(self.choices + chosen))

    def text(self, number: int, column: int, value: Any) -> str:
        if isinstance(value, str):
            if "&" in value or "<" in value or "[" in value:
                return self._plain(number, value)
            return value
        if isinstance(value, bytes):
            return self._plain(number, self.decoder.record(self.place(number), value))
        if isinstance(value, list):
            try:
                return self._plain(number, " ".join(value))
            except TypeError:
                while list in map(type, value):
                    value = [*chain.from_iterable(v if type(v) is list else [v] for v in value)]
                return " ".join([self.text(number, column, part) for part in value])
        if is_missing(value):
            return ""
        if isinstance(value, int | float):
            return str(value)
        cause = f"{self.header[column]!r} is {type(value).__name__}, not text"
        if isinstance(value, dict) and value:
            paths = quoted([f"{self.header[column]}.{key}" for key in value])
            cause += f". Choose one of its fields with --column: {paths}"
        raise BigloveError(f"{self.place(number)}: {cause}")

    def _plain(self, number: int, cell: str) -> str:
        cell = joined_tokens(cell)
        try:
            text = without_html(cell)
        except ValueError as error:
            raise BigloveError(f"{self.place(number)}: {error}") from None
        if not self.has_html and text != cell:
            self.has_html = True
            self.source.note("HTML tags in its texts are dropped, and entities decoded")
        return text

    def lacks(self, what: str, flag: str = "") -> BigloveError:
        advice = f" Choose with {flag}." if flag else ""
        if flag and any(isinstance(cell, dict) for row in self.sample[:1] for cell in row):
            advice += " A nested field takes a path, such as outer.inner."
        columns = ", ".join(name[:30] for name in self.header[:20])
        return BigloveError(
            f"{self.source.name}: has no {what}. Its columns are: {columns}.{advice}"
        )
