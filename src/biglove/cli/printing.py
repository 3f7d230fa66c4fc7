"""Printing results, and writing them as tables."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

_CONTROL = re.compile("[\0-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Escape control characters, which a terminal would obey, and what it cannot encode."""
    encoding = sys.stdout.encoding or "utf-8"
    text = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_result(as_json: bool, value: Any, line: str) -> None:
    if as_json:
        print_json(value)
    else:
        print(printable(line))


def print_table(rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """Print aligned columns, text to the left and then numbers to the right. Nothing is cut."""
    from rich.cells import cell_len

    table = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for row in table:
        padded = []
        for column, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            padded.append(cell + padding if column < text_columns else padding + cell)
        print("  ".join(padded).rstrip())


def tell(message: str) -> None:
    """Print what is no result."""
    print(printable(message), file=sys.stderr)


def checked_table(output: str | None, overwrite: bool, *inputs: object) -> Path | None:
    """Refuse an output before the work begins."""
    if output is None:
        return None
    from biglove.tables.writer import check_output

    return check_output(output, overwrite, inputs=inputs)


def write_rows(table: Path, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    from biglove.tables.writer import write_table

    write_table(table, header, rows)
    tell(f"Wrote {len(rows):,} row{'s' * (len(rows) != 1)} to {table}")
