"""Reading analogy and similarity sets."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from biglove.errors import BigloveError
from biglove.readers.decoding import LIST_DECODER, open_lists
from biglove.readers.files import Input, Name
from biglove.readers.kinds import kind_of
from biglove.settings import ReadingOptions
from biglove.tables.columns import filled, is_numeric, normal_name
from biglove.tables.reader import grid_table, open_table, sheet_cells
from biglove.tables.separated import SEPARATORS, NumberedRow, split_cells
from biglove.tables.table import Table


class AnalogySet(NamedTuple):
    """Questions of four terms, by section."""

    sections: dict[str, list[list[str]]]


class SimilaritySet(NamedTuple):
    pairs: list[tuple[str, str]]
    ratings: list[float]


_SHAPE = "four terms (an analogy) or two terms and a score"
_TERM_NAMES = ("word1", "term1", "w1"), ("word2", "term2", "w2")
_SCORE_COLUMN = re.compile(r"score|sim|human|rating|relatedness|gold", re.IGNORECASE)
_NAMES = (*_TERM_NAMES[0], *_TERM_NAMES[1], "score")
_ANY_NAME = re.compile(
    rf"{_SCORE_COLUMN.pattern}|word|term|pair|value|[^\W\d] ?[12]$", re.IGNORECASE
)


def read_sets(path: Name) -> Iterator[tuple[str, AnalogySet | SimilaritySet]]:
    """Yield the name of each file, and its set. The rows tell which kind it is."""
    for source in open_lists(path):
        kind = kind_of(source, ReadingOptions(), "separated")
        if kind in ("JSON", "Parquet"):
            yield source.name, _similarity_set(open_table(source, kind, ReadingOptions()))
        elif kind == "workbook":
            yield source.name, _grid_set(source, "row", sheet_cells(source, None, _NAMES))
        elif kind != "other":
            lines = map(_without_comments, LIST_DECODER.lines(source))
            yield source.name, _grid_set(source, "line", split_cells(source, lines, None, " "))


def read_set(path: Name) -> AnalogySet | SimilaritySet:
    found = [*read_sets(path)]
    if len(found) != 1:
        raise BigloveError(f"{path}: holds {len(found)} sets, not one")
    return found[0][1]


def read_score(place: str, value: object) -> float:
    """A decimal comma is as good as a point: no rating has thousands."""
    with suppress(ValueError):
        if math.isfinite(score := float(str(value).replace(",", ".").replace("−", "-"))):
            return score
    raise BigloveError(f"{place}: the score {str(value)[:40]!r} is not a number")


def _without_comments(line: str) -> str:
    return "" if line.startswith("# ") else line.strip(" ")


def _grid_set(source: Input, unit: str, cells: Iterable[NumberedRow]) -> AnalogySet | SimilaritySet:
    rows = [(n, [cell.strip() for cell in row]) for n, row in cells if filled(row)]
    if not rows:
        raise BigloveError(f"{source.name}: holds no rows of {_SHAPE}")
    body = [row for row in rows if not row[1][0].startswith(":")]
    scored = sum(any(map(is_numeric, row)) for _, row in body)
    if 2 * scored < len(body) or not body or (len(body) < len(rows) and len(body[-1][1]) == 4):
        return _analogy_set(source, unit, rows)
    # A first row with a bad or missing score must not pass for a header or a title.
    (number, first), width = body[0], len(body[-1][1])
    if filled(first) > 1 and len(first) <= width == 3 and not any(map(_ANY_NAME.search, first)):
        read_score(f"{source.name}, {unit} {number}", "".join(first[2:]))
    return _similarity_set(grid_table(source, unit, iter(body), None, _NAMES))


def _analogy_set(source: Input, unit: str, rows: list[NumberedRow]) -> AnalogySet:
    sections: dict[str, list[list[str]]] = {}
    section = ""
    for number, cells in rows:
        terms = [*filter(None, cells)]
        if terms[0].startswith(":"):
            section = " ".join(terms).strip(": " + SEPARATORS)
        elif len(terms) == 4:
            sections.setdefault(section or "questions", []).append(terms)
        elif sections or section or number == rows[-1][0]:
            expected, found = "four terms" if sections else _SHAPE, str(cells)[:120]
            raise BigloveError(
                f"{source.name}, {unit} {number}: expected {expected}, found {found}"
            )
        else:
            source.note(f"{unit} {number} is a title")
    # Four words above the first section are a title too.
    if section and "questions" in sections and len(sections["questions"]) == 1 < len(sections):
        source.note("the row above the first section is a title")
        del sections["questions"]
    if not sections:
        raise BigloveError(f"{source.name}: holds no rows of {_SHAPE}")
    return AnalogySet(sections)


def _similarity_set(table: Table) -> SimilaritySet:
    left, right = (table.find(names) for names in _TERM_NAMES)
    scores = [n for n, name in enumerate(table.header) if _SCORE_COLUMN.search(normal_name(name))]
    used = [n for n in range(len(table.header)) if any(row[n] != "" for row in table.sample)]
    if left is not None and right is not None and scores:
        columns = [left, right, scores[0]]
    elif len(used) == 3:
        columns = used
    else:
        raise table.lacks("two terms and a score: name them word1, word2 and score")
    # Published sets have no header, so that is no choice of ours.
    if table.has_header:
        table.announce(score=columns[2])
    elif table.choices[0].endswith("title"):
        table.announce()
    found = SimilaritySet([], [])
    for number, (first, second, score) in table.rows(columns):
        if not (first and second):
            raise BigloveError(f"{table.place(number)}: expected two terms and a score")
        found.pairs.append((str(first), str(second)))
        found.ratings.append(read_score(table.place(number), score))
    return found
