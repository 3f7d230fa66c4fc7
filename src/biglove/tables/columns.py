"""What a table's first rows show: where its header is, and which column holds the text."""

import re
from collections.abc import Collection, Sequence
from statistics import median, mode
from typing import Any

from biglove.tables.cell_text import joined_tokens

TEXT_NAMES = ("text", "sentence", "content", "body", "review", "document", "message", "tweet")
LABEL_NAMES = ("label", "class", "category", "sentiment", "target", "labels", "topic")

# A number, a date or a time.
_NUMERIC = re.compile(r"[-+−$€£(]?[.,]?\d(?:[-\d.,:/+ %)]|(?<=\d)[eETZ])*")
_DECIMAL = re.compile(r"\s*-?\d*[.,]\d+\s*")
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|[^\s\u0e00-\u0eff\u3040-\u9fff]+")
_LONGEST_NAME = 3
_MOST_TITLE_ROWS = 20


def normal_name(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def is_numeric(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell.strip()) is not None


def count_words(value: Any) -> int:
    """Enough of them to tell prose from names, in scripts without spaces too."""
    if isinstance(value, list):
        return sum(map(count_words, value[:100]))
    if not isinstance(value, str) or is_numeric(value):
        return 0
    value = joined_tokens(value)
    return len(value.split() if value.isascii() else _WORD.findall(value[:5000]))


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def find_header(
    rows: Sequence[tuple[int, Sequence[str]]], names: Collection[str]
) -> tuple[int, bool | None]:
    """Return the number of the row that the table starts at, and whether that is a header.

    `rows` are the first that are not empty, and `names` the columns that the caller knows.
    `None` means that the rows do not show.
    """
    wanted, grid = {*map(normal_name, names)}, [cells for _, cells in rows]
    width = mode(map(len, reversed(grid)))
    usual = median(map(filled, grid[len(grid) // 2 :]))

    def is_title(cells: Sequence[str]) -> bool:
        alone = usual > 1 and filled(cells) == 1 and bool(cells[0].strip())
        return alone or len(cells) < width - 1 or 2 * filled(cells) < usual

    def is_header(place: int, strictly: bool = False) -> bool | None:
        return _is_header(grid[place], grid[place + 1 :], wanted, strictly)

    def is_named(place: int) -> bool:
        return _are_names(grid[place]) and not wanted.isdisjoint(map(normal_name, grid[place]))

    top = range(min(len(grid), _MOST_TITLE_ROWS))
    first = next((place for place in top if not is_title(grid[place])), 0)
    verdict = is_header(first)
    if verdict and (is_named(first) or _has_known_names(grid[first], wanted)):
        return rows[first][0], True
    # A title can have several cells, but a row of data further down is no header.
    for place in top[: first + 4]:
        if place != first and is_named(place) and is_header(place, strictly=True):
            apart = rows[place][0] > rows[place - 1][0] + 1 or len(grid[place - 1]) != width
            if place > first and (apart or usual == 1 or _has_known_names(grid[place], wanted)):
                return rows[place][0], True
            if place < first and not verdict:
                return rows[place][0], True
            verdict = None if place > first else verdict
    if first and verdict is False and width < 3:
        return rows[0][0], None
    return rows[first][0], verdict


def _is_header(
    first: Sequence[str],
    below: Sequence[Sequence[str]],
    names: Collection[str],
    strictly: bool = False,
) -> bool | None:
    """A header is unlike the cells below it. `None` means that the rows do not show."""
    if _is_numbering(first, names):
        return True
    if _is_measurements(first):
        return False
    below = [cells for cells in below if cells != first]
    columns = [
        (cell.strip(), [row[n].strip() for row in below if n < len(row) and row[n].strip()])
        for n, cell in enumerate(first)
    ]
    columns = [(cell, values) for cell, values in columns if cell]
    lengths = [median(map(count_words, values[:30] or [""])) for _, values in columns]
    numeric = [cell for cell, values in columns if values and all(map(is_numeric, values))]
    known = [n for n, (cell, _) in enumerate(columns) if normal_name(cell) in names]
    is_like = any(cell in values for cell, values in columns) or any(map(is_numeric, numeric))
    if (
        any(not is_numeric(cell) for cell in numeric)
        or _has_known_names(first, names)
        or any(2 * lengths[n] >= max(lengths) and (lengths[n] > 1 or not is_like) for n in known)
    ):
        return True
    if is_like or strictly:
        return False
    sizes = [count_words(cell) for cell, _ in columns]
    if _are_names(first) and (
        known
        or (max(sizes, default=0) == 1 < len(sizes) and max(lengths) > 2)
        or any(length > 2 * size + 1 for size, length in zip(sizes, lengths, strict=True))
        or any(len(values) >= 3 * len(set(values)) > 0 for _, values in columns)
    ):
        return True
    # A form's questions are as long as its answers, but are seldom written like them.
    is_prose = min(sizes, default=0) > 1 and all(
        5 * [*map(_style, values)].count(_style(cell)) >= len(values) for cell, values in columns
    )
    return False if is_prose else None


def _is_numbering(cells: Sequence[str], names: Collection[str]) -> bool:
    """pandas heads columns with 0, 1, 2 and people with 1, 2, 3. A short run may be data."""
    numbers = [cell.strip() for cell in cells[1:]]
    is_run = any(numbers == [str(start + n) for n in range(len(numbers))] for start in (0, 1))
    return is_run and len(numbers) > (1 if normal_name(cells[0]) in ("", *names) else 3)


def _is_measurements(cells: Sequence[str]) -> bool:
    """Nearly all after the first are numbers, and some have decimals."""
    numbers = [*filter(is_numeric, cells[1:])]
    return len(numbers) >= 0.9 * len(cells[1:]) > 1 and any(map(_DECIMAL.fullmatch, numbers))


def _style(text: str) -> tuple[bool, bool, bool]:
    return text[0].isupper(), text[-1].isalnum(), text[-1] == "?"


def is_evident_header(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Lines of prose can have as many commas as each other, but they have a space after each."""
    names = (*TEXT_NAMES, *LABEL_NAMES)
    is_terse = not any(cell.startswith(" ") or len(cell) > 100 for cell in first)
    is_likely = is_terse and any(0 < len(cell.split()) <= _LONGEST_NAME for cell in first)
    if _has_known_names(first, names):
        return True
    return bool(is_likely and _is_header(first, below, names, strictly=True))


def _are_names(cells: Sequence[str]) -> bool:
    return all(len(cell.split()) <= _LONGEST_NAME and not is_numeric(cell) for cell in cells)


def _has_known_names(cells: Sequence[str], names: Collection[str]) -> bool:
    known = {normal_name(cell) for cell in cells if len(cell) < 100}.intersection(names)
    return len(known) > 1 or ("text" in known and _are_names(cells))


def choose_text(header: Sequence[str], words: dict[int, float]) -> int | None:
    """Return the column that evidently holds the text, given the words that each has in a row."""
    named = [n for n in words if normal_name(header[n]) in TEXT_NAMES]
    if exact := [n for n in named if normal_name(header[n]) == "text"]:
        return exact[0] if len(exact) == 1 else None
    most, *others = sorted(words, key=words.__getitem__, reverse=True)
    # A column called Document may hold only file names.
    named = [n for n in named if words[n] > _LONGEST_NAME or 2 * words[n] >= words[most]]
    if not others or words[most] > 2 * words[others[0]]:
        return most if most in named or not named else None
    return named[0] if len(named) == 1 else None
