"""Texts and labels as Python programs pass them: lists, generators, columns and data frames."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from numbers import Real
from typing import Any

from biglove.errors import BigloveError
from biglove.reporting import quoted

# What messages call the one argument whose column `column=` names.
CORPUS = "the corpus"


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


def is_many(values: Any) -> bool:
    is_iterable = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return is_iterable or column_names(values) is not None


def column_of(values: Any, column: str | None, what: str, usual: str = "text") -> Iterable[Any]:
    """A dict or data frame would yield its keys, and a dataset its rows."""
    option = ", or name one with column=" * (what == CORPUS and not column)
    if isinstance(values, Mapping):
        if is_many(found := values.get(column or usual)):
            return _python_values(found)
        keys = quoted([*map(str, values)])
        raise BigloveError(
            f"{what} is a dict with the keys {keys}. Pass one split or column, or its values()"
            f"{option}."
        )
    if (names := column_names(values)) is not None:
        chosen = column or (names[0] if len(names) == 1 else usual)
        root, _, path = (chosen, "", "") if chosen in names else chosen.partition(".")
        if names.count(root) != 1:
            listed = ", ".join(map(str, names))
            raise BigloveError(
                f"{what} is a table with the columns {listed}. Pass one of them{option}."
            )
        values = _python_values(values[root])
        return _fields(values, path, what) if path else values
    rest = iter(_python_values(values))
    first = [*islice(rest, 1)]
    if not (first and isinstance(first[0], Mapping)):
        return chain(first, rest)
    return _fields(chain(first, rest), column or usual, what, option and ". Name one with column=.")


def field_at(value: Any, path: str, place: str, advice: str = "") -> Any:
    """Follow a key, or keys with dots between them, through dicts and each item of a list."""
    if isinstance(value, Mapping):
        if path in value:
            return value[path]
        key, _, rest = path.partition(".")
        if key in value:
            return field_at(value[key], rest, place)
        fields = quoted([*map(str, value)])
        raise BigloveError(f"{place} has no field {key!r}, only {fields}{advice}")
    if isinstance(value, list):
        return [field_at(item, path, place) for item in value]
    if is_missing(value):
        return None
    raise BigloveError(f"{place} has {type(value).__name__} in place of a dict with {path!r}")


def _fields(rows: Iterable[Any], path: str, what: str, advice: str = "") -> Iterator[Any]:
    return (field_at(row, path, f"item {n:,} of {what}", advice) for n, row in enumerate(rows, 1))


def _python_values(values: Any) -> Iterable[Any]:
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
    if not is_many(values):
        raise BigloveError(f"{what}s must be a list or a column, not one {type(values).__name__}")
    return column_of(values, None, f"what holds the {what}s", what)
