"""From documents' labels to groups: as they are, or numbers and dates cut into periods."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from biglove.errors import BigloveError
from biglove.readers.values import is_many
from biglove.reporting import log
from biglove.runtime.arrays import Ints
from biglove.studies.concordance import Concordance
from biglove.tables.labels import label_meaning, usual_spellings
from biglove.tables.records import Record
from biglove.vectors.options import checked_count

# With one left out, two must remain to show how much documents vary.
FEWEST_DOCUMENTS = 3
MOST_GROUPS = 300

# How many, or the values at which all but the first begin.
Periods = int | Iterable[Any] | None

_DATE = re.compile(r"(\d{4})[-/](\d\d?)(?:[-/](\d\d?)(?:[T ](.*))?)?")


class Groups(NamedTuple):
    names: list[str]
    # By document. One that is left out has -1.
    numbers: Ints


def listed(names: Sequence[str]) -> str:
    """The first few groups, for a message."""
    more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
    return ", ".join(name[:60] for name in names[:10]) + more


def classified(records: Sequence[Record], periods: Periods) -> tuple[list[str], list[str]]:
    """Return the names of the records' labels or periods in order, and each record's, or ""."""
    written = [record.label_text() for record in records]
    labels = [*map(usual_spellings(written).__getitem__, written)]
    if not any(labels):
        raise BigloveError(f"{records[0].file}: no document has a value to be grouped by")
    if missing := [r for r, label in zip(records, labels, strict=True) if not label]:
        log.warning(
            f"left out {len(missing):,} of the documents for a missing value, first "
            f"{missing[0].place}"
        )
    names = sorted({*labels} - {""})
    if periods is not None:
        period_of = _periods(records, labels, periods)
        return [*dict.fromkeys(period_of.values())], [period_of.get(a, "") for a in labels]
    if None not in (values := {name: _value(name) for name in names}).values():
        names.sort(key=lambda name: values[name] or 0)
    return names, labels


def numbered(names: Sequence[str], labels: Iterable[str]) -> Groups:
    numbers = {name: n for n, name in enumerate(names)}
    return Groups([*names], np.array([numbers.get(label, -1) for label in labels]))


def count_ordered(records: Sequence[Record]) -> int:
    """How many different labels are numbers or dates."""
    return sum(_value(label) is not None for label in {*map(Record.label_text, records)})


def group_named(label: Any, names: Sequence[str]) -> str:
    meaning = label_meaning(str(label))
    for name in names:
        if label_meaning(name) == meaning:
            return name
    raise BigloveError(f"there is no group {str(label)!r}. The groups: {listed(names)}")


def divide(corpus: Concordance, periods: Periods, chosen: Iterable[Any] | None) -> Groups:
    names, labels = classified(corpus.records, periods)
    if chosen is not None:
        wanted = chosen if is_many(chosen) else [chosen]
        names = [*dict.fromkeys(group_named(label, names) for label in wanted)]
    labels = _without_copies(corpus, labels, {*names})
    return numbered(_large_enough(names, Counter(labels), corpus.records[0]), labels)


def _without_copies(corpus: Concordance, labels: list[str], names: set[str]) -> list[str]:
    """Clear the labels of empty documents, and of copies, which would pass for further evidence."""
    kept, seen, copies = [""] * len(labels), set(), []
    for number, (label, original) in enumerate(zip(labels, corpus.originals(), strict=True)):
        if label in names and corpus.records[number].text.strip():
            if (label, original) in seen:
                copies.append(number)
            else:
                kept[number] = label
            seen.add((label, original))
    if copies:
        log.warning(
            f"left out {len(copies):,} of the documents as copies of others in their groups, first "
            f"{corpus.records[copies[0]].place}"
        )
    return kept


def _large_enough(names: list[str], sizes: Counter[str], first: Record) -> list[str]:
    if len(names) < 2:
        raise BigloveError(
            f"there is only one group ({listed(names)}). Comparing needs two: name a column with "
            "--by, or give a file or folder for each."
        )
    kept = [name for name in names if sizes[name] >= FEWEST_DOCUMENTS]
    small = listed([f"{name} ({sizes[name]})" for name in names if sizes[name] < FEWEST_DOCUMENTS])
    advice = " --periods cuts numbers or dates into fewer groups." * (_value(names[0]) is not None)
    if len(kept) < 2:
        advice += " --document line or paragraph divides a file." * (not first.number)
        raise BigloveError(
            f"too few documents: two groups need {FEWEST_DOCUMENTS} each, and these have fewer: "
            f"{small}.{advice}"
        )
    if len(kept) > MOST_GROUPS:
        raise BigloveError(f"there are {len(kept):,} groups, over {MOST_GROUPS}.{advice}")
    if small:
        log.warning(f"left out, with too few documents (under {FEWEST_DOCUMENTS}): {small}")
    return kept


def _periods(records: Sequence[Record], labels: list[str], periods: Periods) -> dict[str, str]:
    """For each label in order of value, its period, which is named after its first and last."""
    values: dict[str, float] = {}
    for record, label in zip(records, labels, strict=True):
        if label and label not in values:
            values[label] = _required_value(label, record.place)
    if isinstance(periods, Integral):
        count = checked_count(int(periods), "--periods", 2, MOST_GROUPS)
        ordered = sorted(values[label] for label in labels if label)
        cuts = [ordered[len(ordered) * n // count] for n in range(1, count)]
    elif isinstance(periods, Iterable) and not isinstance(periods, str):
        cuts = sorted(_required_value(str(cut), "--cuts") for cut in periods)
    else:
        raise BigloveError(f"periods must be a number or a list of cuts, not {periods!r}")
    members: dict[int, list[str]] = {}
    for label in sorted(values, key=values.__getitem__):
        members.setdefault(int(np.searchsorted(cuts, values[label], "right")), []).append(label)
    if len(members) <= len(cuts):
        log.warning(f"the values fill only {len(members)} of the {len(cuts) + 1} periods")
    return {
        label: f"{own[0]} to {own[-1]}" if own[1:] else label
        for own in members.values()
        for label in own
    }


def _required_value(label: str, place: str) -> float:
    if (value := _value(label)) is None:
        raise BigloveError(
            f"{place}: {label[:40]!r} is neither a number nor a date such as 2001-09-30"
        )
    return value


def _value(label: str) -> float | None:
    """A date counts in years, so that a year can cut dates."""
    with suppress(ValueError):
        if match := _DATE.fullmatch(label):
            *parts, clock = match.groups()
            year, month, day = (int(part or 1) for part in parts)
            moment = datetime.combine(datetime(year, month, day), _time_of_day(clock))
            passed = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(year, 1, 1, tzinfo=UTC)
            return year + passed / timedelta(days=366)
        if math.isfinite(number := float(label)):
            return number
    return None


def _time_of_day(clock: str | None) -> time:
    """ISO's form, or as spreadsheets write it: 9:30, 3:00 PM and 15:00:00 UTC."""
    clock = re.sub(r"^(?=\d:)", "0", (clock or "00").upper().replace(" ", "").replace("UTC", "Z"))
    found = time.fromisoformat(clock.removesuffix("AM").removesuffix("PM"))
    if clock.endswith("M"):
        return found.replace(hour=found.hour % 12 + 12 * clock.endswith("PM"))
    return found
