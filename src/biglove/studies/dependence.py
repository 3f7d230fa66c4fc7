"""Finding how documents depend on each other, and allowing for it.

A permutation test takes its units to be independent. Where they are not, nearly every term seems to
differ, and does so between placebo halves of one group too.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from biglove.reporting import log
from biglove.runtime.arrays import Doubles, Ints
from biglove.studies.concordance import Uses
from biglove.studies.design import Design, crossing_by_chance, nested_columns
from biglove.studies.differences import DifferenceTest
from biglove.studies.inference import Effort
from biglove.tables.records import Record

# Runs should be longer than the texts that they cut through, and enough for a small p.
_RUNS_A_GROUP, _SIDES = 16, 4
_TERMS, _FEWEST_TERMS, _USES = 300, 10, 100_000
_EFFORT = Effort(enough=16, least=200, most=200)


class EmpiricalNull(NamedTuple):
    """Where the normal scores of p lie when there is nothing to find (Efron, 2004)."""

    mean: float = 0
    sd: float = 1

    def calibrated(self, p: Doubles) -> Doubles:
        if self == EmpiricalNull():
            return p
        return np.asarray(np.maximum(p, special.ndtr((special.ndtri(p) + self.mean) / self.sd)))


class Allowance(NamedTuple):
    design: Design
    null: EmpiricalNull = EmpiricalNull()
    # What the clusters are, in words.
    clustered_by: str | None = None


def allow_for_dependence(
    design: Design, records: Sequence[Record], stored: Uses, test: DifferenceTest, are_periods: bool
) -> Allowance:
    """Cluster by a column if one will do, and then by runs of neighbours if need be.

    Periods follow the documents' order by design, and drift inside them is no false finding.
    """
    columns, placebos = nested_columns(records, design), _Placebos(stored, test)
    usable = [(name, clusters) for name, clusters in columns if design.can_permute(clusters)]
    clustered_by = None
    if usable:
        name, clusters = usable[0]
        clustered_by = repr(name)
        design, count = replace(design, clusters=clusters), len({*clusters[design.groups >= 0]})
        log.warning(
            f"clustered by {name!r}, whose {count:,} values repeat within the groups. "
            "--cluster-by names another column, or none."
        )
    elif columns and not are_periods:
        name, clusters = columns[0]
        if null := placebos.null(design, design.ranks(clusters)[0] % 2):
            log.warning(
                f"documents with the same {name!r} are alike, and its values are too few to "
                "permute. So p is calibrated against splits between them, unless --cluster-by none."
            )
            return Allowance(design, null)
    by_order = not are_periods and _is_sorted(design) and _by_order(design, placebos)
    return by_order or Allowance(design, clustered_by=clustered_by)


class _Placebos:
    """Tests a sample of terms: the most frequent that fit a small share of the work."""

    def __init__(self, stored: Uses, test: DifferenceTest) -> None:
        counts = np.diff(stored.edges)
        rows = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        totals = np.cumsum(counts[rows])
        windows = totals[_TERMS:] - totals[:-_TERMS]
        first = np.count_nonzero(windows > max(_USES, totals[-1] // 20))
        self._rows, self._stored = rows[first : first + _TERMS], stored
        self._test = replace(test, min_count=1)

    def null(self, design: Design, sides: Ints) -> EmpiricalNull | None:
        """That of the placebo, if both it and the real groups give p that are too small.

        A trend that all groups share fails the placebo alone, and does no harm.
        """
        null = self._inflation(design.placebo(sides))
        return null if null and self._inflation(design) else None

    def _inflation(self, design: Design) -> EmpiricalNull | None:
        keys = [*map(str, self._rows)]
        p = self._test(design, self._stored.take(self._rows), keys, _EFFORT).p
        scores = -special.ndtri(p[~np.isnan(p)].clip(max=0.99))
        if len(scores) < _FEWEST_TERMS or scores.mean() < 2 / np.sqrt(len(scores)):
            return None
        return EmpiricalNull(float(scores.mean()), max(float(scores.std()), 1))


def _is_sorted(design: Design) -> bool:
    """Whether neighbouring clusters are in different groups far less often than by chance."""
    kept = design.groups >= 0
    groups = design.groups[kept][np.unique(design.clusters[kept], return_index=True)[1]]
    return bool(np.mean(np.diff(groups) != 0) < crossing_by_chance(groups) / 2)


def _by_order(design: Design, placebos: _Placebos) -> Allowance | None:
    ranks, sizes = design.ranks(design.clusters)
    sides = _SIDES * ranks // sizes
    if not placebos.null(design, sides):
        return None
    design = replace(design, clusters=_RUNS_A_GROUP * ranks // sizes)
    null = placebos.null(design, sides)
    log.warning(
        "neighbouring documents are alike, as parts of one text are, so "
        f"{design.sizes(design.clusters).sum():,} runs of them are permuted whole"
        + ", and p is calibrated against splits inside the groups" * bool(null)
        + ". --cluster-by names a column to permute by, or none."
    )
    return Allowance(design, null or EmpiricalNull(), "runs of neighbouring documents")
