"""The design of a comparison: which documents are permuted together, and among which."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from biglove.readers.values import is_missing
from biglove.runtime.arrays import Flags, Ints
from biglove.studies import inference
from biglove.studies.groups import FEWEST_DOCUMENTS
from biglove.tables.labels import label_meaning
from biglove.tables.records import Record

# A column is taken for clusters if this share of the documents have a value that repeats, and if
# values cross between groups this much less than by chance. A speaker may change party.
_FEWEST_REPEATS, _MOST_CROSSING = 0.1, 0.25


class Parts(NamedTuple):
    """A *unit* is what a cluster has in one group, and a *part* what a unit has in one stratum.

    Parts are numbered in order of group, and then of unit. A unit is permuted within its block.
    """

    # By document, or -1.
    numbers: Ints
    # By part.
    groups: Ints
    units: Ints
    strata: Ints
    blocks: Ints


@dataclass(frozen=True)
class Design:
    """By document: its group out of `width`, or -1 if it is left out; its cluster; its stratum."""

    width: int
    groups: Ints
    clusters: Ints
    strata: Ints | None = None

    def only(self, kept: Flags) -> "Design":
        return replace(self, groups=np.where(kept, self.groups, -1))

    def placebo(self, sides: Ints) -> "Design":
        """Compare `sides` inside each group, where there is no difference to find."""
        strata = self.groups if self.strata is None else pair_numbers(self.groups, self.strata)
        return Design(
            int(sides.max()) + 1, np.where(self.groups >= 0, sides, -1), self.clusters, strata
        )

    def ranks(self, clusters: Ints) -> tuple[Ints, Ints]:
        """For each document, its cluster's rank in its group, and the number of clusters there."""
        units = pair_numbers(self.groups, clusters)
        groups = np.empty(units.max() + 1, np.int64)
        groups[units] = self.groups
        firsts, stops = (groups.searchsorted(self.groups, side) for side in ("left", "right"))
        return units - firsts, stops - firsts

    def sizes(self, clusters: Ints) -> Ints:
        """How many of `clusters` each group has."""
        sizes, kept = np.zeros(self.width, np.int64), self.groups >= 0
        sizes[self.groups[kept]] = self.ranks(clusters)[1][kept]
        return sizes

    def can_permute(self, clusters: Ints) -> bool:
        sizes = self.sizes(clusters)
        return bool(inference.is_testable((sizes * (sizes >= FEWEST_DOCUMENTS))[None])[0])

    @cached_property
    def parts(self) -> Parts:
        kept = self.groups >= 0
        groups = self.groups[kept]
        units = pair_numbers(groups, self.clusters[kept])
        strata = blocks = np.zeros(len(units), np.int64)
        if self.strata is not None and kept.any():
            blocks = _blocks(units, self.strata[kept])[units]
            # Units are set against those of their own block alone, so that blocks are independent.
            strata = pair_numbers(blocks, self.strata[kept])
        numbers = np.full(len(kept), -1)
        numbers[kept] = pair_numbers(units, strata)
        firsts = np.unique(numbers[kept], return_index=True)[1]
        return Parts(numbers, groups[firsts], units[firsts], strata[firsts], blocks[firsts])


def pair_numbers(major: Ints, minor: Ints) -> Ints:
    """Number the distinct pairs in order."""
    return np.unique((major << 32) + minor, return_inverse=True)[1]


def crossing_by_chance(groups: Ints) -> float:
    """How often two that are drawn at random lie in different groups."""
    return float(1 - np.sum((np.bincount(groups) / len(groups)) ** 2))


def _blocks(units: Ints, strata: Ints) -> Ints:
    """Give each unit the stratum, of those that it is in, that holds the most units.

    A speaker who speaks every year cannot be permuted within one year, but can among the speakers
    of the fullest.
    """
    pairs = np.unique(units << 32 | strata)
    units, strata = pairs >> 32, pairs & (1 << 32) - 1
    best = np.zeros(units[-1] + 1, np.int64)
    np.maximum.at(best, units, np.bincount(strata)[strata] << 32 | strata)
    return best & (1 << 32) - 1


def clusters_of(values: Sequence[Any]) -> Ints:
    """Number the values as they come. A document without one is a cluster of its own."""
    texts = ["" if is_missing(value) else str(value) for value in values]
    meanings, numbers = {text: label_meaning(text) for text in {*texts}}, dict[str, int]()
    return np.array(
        [numbers.setdefault(meanings[t], n) if meanings[t] else n for n, t in enumerate(texts)]
    )


def nested_columns(records: Sequence[Record], design: Design) -> list[tuple[str, Ints]]:
    """The columns whose values repeat and lie within the groups, the coarsest first."""
    found = [(name, clusters_of(values)) for name, values in _columns(records)]
    found = [(name, clusters) for name, clusters in found if _is_nested(clusters, design)]
    return sorted(found, key=lambda column: int(design.sizes(column[1]).sum()))


def _columns(records: Sequence[Record]) -> Iterator[tuple[str, list[Any]]]:
    headers = {record.file: record.header for record in records}
    for name in dict.fromkeys(name for header in headers.values() for name in header):
        places = {file: header.index(name) for file, header in headers.items() if name in header}
        values = [r.cells[places[r.file]] if r.file in places else None for r in records]
        if any(value is not r.text for value, r in zip(values, records, strict=True)):
            yield name, values
    if len(headers) > 1:
        yield "file", [record.file for record in records]


def _is_nested(clusters: Ints, design: Design) -> bool:
    kept = design.groups >= 0
    groups, own = design.groups[kept], clusters[kept]
    units = pair_numbers(groups, own)
    peers, peers_in_group = np.bincount(own)[own] - 1, np.bincount(units)[units] - 1
    repeats = peers > 0
    # With a value or so for each group, the column only names the groups again.
    if repeats.mean() < _FEWEST_REPEATS or np.count_nonzero(design.sizes(clusters) > 1) < 2:
        return False
    crossing = 1 - np.mean(peers_in_group[repeats] / peers[repeats])
    return bool(crossing <= _MOST_CROSSING * crossing_by_chance(groups))
