"""Printing and writing keys with their scores, which several verbs do."""

from pathlib import Path
from typing import TYPE_CHECKING

from biglove.cli.printing import print_json, print_table, write_rows

if TYPE_CHECKING:
    from biglove.vectors.model import Matches, Vectors

MATCH = ("key", "score", "count")


def counted(vectors: "Vectors", matches: "Matches") -> list[tuple[str, float, int | None]]:
    """Most vector files have no counts."""
    return [(key, score, vectors.count(key) or None) for key, score in matches]


def shown_match(key: str, score: float, count: int | None) -> list[str]:
    return [key, f"{score:.3f}", f"{count:,}" if count else ""]


def report_matches(
    vectors: "Vectors", matches: "Matches", table: Path | None, as_json: bool
) -> None:
    if table:
        write_rows(table, MATCH, counted(vectors, matches))
    if as_json or not table:
        print_matches(vectors, matches, as_json)


def print_matches(vectors: "Vectors", matches: "Matches", as_json: bool, forms: int = 0) -> None:
    """A table shows so many of each key's other `forms`."""
    rows = counted(vectors, matches)
    if as_json:
        print_json([dict(zip(MATCH, row, strict=True)) for row in rows])
        return
    table = []
    for key, score, count in rows:
        others = [form for form in vectors.forms(key) if form != key][:forms] if forms else []
        table.append(shown_match(f"{key} ({', '.join(others)})" if others else key, score, count))
    print_table(table)
