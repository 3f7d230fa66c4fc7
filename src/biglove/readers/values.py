"""Texts and labels as Python programs pass them: lists, generators, columns and data frames."""

from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any

from biglove.errors import BigloveError


def checked_texts(texts: Any) -> Iterator[str]:
    """Yield a string for each row of `texts`, or say which row has none."""
    for number, text in enumerate(_items(texts, "text"), 1):
        if not isinstance(text, str):
            found = "missing" if is_missing(text) else f"{type(text).__name__}, not a string"
            raise BigloveError(f"text {number:,} is {found}")
        yield text


def checked_labels(labels: Any) -> Iterator[str]:
    for number, label in enumerate(_items(labels, "label"), 1):
        if is_missing(label) or not str(label).strip():
            raise BigloveError(f"label {number:,} is missing")
        yield str(label)


def column_names(values: Any) -> list[Any] | None:
    """Those of a data frame, an Arrow table or a dataset. Anything else has `None`."""
    found = getattr(values, "column_names", getattr(values, "columns", None))
    return None if found is None else list(found)


def column_of(values: Any, column: str | None, what: str) -> Iterable[Any]:
    """A data frame would yield its columns' names, and a dataset its rows."""
    if (names := column_names(values)) is not None:
        chosen = column or (names[0] if len(names) == 1 else "text")
        if names.count(chosen) != 1:
            listed = ", ".join(map(str, names))
            raise BigloveError(f"{what} is a table with the columns {listed}. Pass one of them.")
        values = values[chosen]
    return (value.as_py() for value in values) if hasattr(values, "to_pylist") else values


def is_missing(value: Any) -> bool:
    """An empty cell is None, NaN or pandas' NA."""
    if isinstance(value, str):
        return False
    return (
        value is None
        or type(value).__name__ == "NAType"
        or (isinstance(value, Real) and value != value)
    )


def _items(values: Any, what: str) -> Iterable[Any]:
    is_wide = any(width > 1 for width in getattr(values, "shape", ())[1:])
    found = column_of(values, what if is_wide else None, f"what holds the {what}s")
    if isinstance(found, str | bytes | Mapping) or not isinstance(found, Iterable):
        raise BigloveError(f"{what}s must be a list or a column, not one {type(found).__name__}")
    return found
