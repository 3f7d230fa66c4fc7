"""The word-embedding association test (Caliskan, Bryson and Narayanan, 2017).

Rare words lie near each other whatever they mean, so each target is judged against the words that
are about as frequent as it is.
"""

import os
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biglove.errors import BigloveError
from biglove.reporting import log, quoted
from biglove.runtime.arrays import SHORTEST, Doubles, lengths
from biglove.settings import checked
from biglove.tables.term_lists import Terms, read_reviewed
from biglove.vectors.model import Vectors, check_model

_LISTS = ("X", "Y", "A", "B")
_FEWEST_TERMS, _MOST_TERMS, _MOST_SPLITS = 2, 5000, 100_000
# A word's peers are those within this factor of its rank, and so many more on each side.
_RANK_FACTOR, _MORE_PEERS = 1.1, 50
_FEWEST_OTHER_WORDS = 500


class _StoredList(NamedTuple):
    # A term has one key, or a wildcard's several, which count as one word.
    keys: list[list[str]]
    left_out: list[str]

    def rows(self, model: Vectors) -> list[list[int]]:
        return [[model.embedding.rows_of(key)[0] for key in own] for own in self.keys]


def weat(
    models: Vectors | Iterable[Vectors],
    targets: Sequence[Terms],
    attributes: Sequence[Terms],
    *,
    seed: int = 0,
) -> dict[str, Any]:
    """Is target list X nearer than Y to attribute list A, and further from B?

    Each list is a file or words. Only words that every model stores are used, so that the spread
    over several models comes from the models alone.
    """
    if not (each := [models] if isinstance(models, Vectors) else [*models]):
        raise BigloveError("weat needs a model, or a list of them")
    for given in each:
        check_model(given, "weat")
    if any(isinstance(pair, str) or len(pair) != 2 for pair in (targets, attributes)):
        raise BigloveError("the targets are two lists of words, and so are the attributes")
    seed, sources = checked("seed", seed), zip(_LISTS, [*targets, *attributes], strict=True)
    lists = [_stored(name, source, each) for name, source in sources]
    used = [[*chain.from_iterable(own.keys)] for own in lists]
    for first, second in (used[:2], used[2:]):
        rows = {*map(each[0].index, second)}
        if both := [key for key in first if each[0].index(key) in rows]:
            raise BigloveError(f"in both of two opposed lists: {quoted(both)}")

    found = [_associations(model.without_rarity(), lists) for model in each]
    raw, adjusted = map(np.array, zip(*found, strict=True))
    cut = len(lists[0].keys)
    raw_sizes, sizes = _effect_sizes(raw, cut), _effect_sizes(adjusted, cut)
    return {
        "effect_size": float(sizes.mean()),
        "p": _one_sided_p(adjusted.mean(axis=0), cut, seed),
        "sd": float(sizes.std(ddof=1)) if each[1:] else None,
        "effect_sizes": sizes.tolist(),
        "raw_effect_size": float(raw_sizes.mean()),
        "raw_p": _one_sided_p(raw.mean(axis=0), cut, seed),
        "used": dict(zip(_LISTS, used, strict=True)),
        "left_out": {name: own.left_out for name, own in zip(_LISTS, lists, strict=True)},
    }


def _stored(name: str, source: Terms, models: list[Vectors]) -> _StoredList:
    """Keep the keys for which every model has a vector, each once."""
    terms, unreviewed = read_reviewed(source)
    terms = [*dict.fromkeys(filter(None, map(str.strip, terms)))]
    place = source if isinstance(source, str | os.PathLike) else f"list {name}"
    if len(terms) > _MOST_TERMS:
        raise BigloveError(f"{place}: has {len(terms):,} words, over {_MOST_TERMS:,}")
    first, taken, used, missing = models[0], set[int | None](), [], []
    for term in terms:
        keys = first.embedding.matcher.spelled_out([term])
        keys = [key for key in keys if all(model.embedding.rows_of(key) for model in models)]
        if not keys:
            missing.append(term)
        elif new := [key for key in keys if first.index(key) not in taken]:
            used.append(new)
            taken.update(map(first.index, new))
    if len(used) < _FEWEST_TERMS:
        lacking = f" With no stored vector: {quoted(missing)}" * bool(missing)
        raise BigloveError(
            f"{place}: too few stored words ({len(used)}). The test needs {_FEWEST_TERMS}, one on "
            f"each line, and a wildcard counts as one.{lacking}"
        )
    return _StoredList(used, missing + unreviewed)


def _associations(model: Vectors, lists: list[_StoredList]) -> tuple[Doubles, Doubles]:
    """Each target's mean cosine with A less that with B, and that as a z-score among its peers."""
    x, y, a, b = (own.rows(model) for own in lists)
    norms, shares = lengths(model.vectors), model.shares

    def by_term(values: NDArray[np.floating], rows: list[int]) -> Any:
        return np.average(values, axis=0, weights=shares[rows] + SHORTEST)

    def centre(terms: list[list[int]]) -> Doubles:
        units = [by_term(model.vectors[rows] / norms[rows, None], rows) for rows in terms]
        return np.asarray(np.mean(units, axis=0))

    direction = (centre(a) - centre(b)).astype(np.float32)
    scores = (model.vectors @ direction / norms).astype(np.float64)
    raw = np.array([by_term(scores[rows], rows) for rows in x + y])
    is_other = norms[: len(model.words) or None] > SHORTEST
    is_other[[row for rows in x + y + a + b for row in rows if row < len(is_other)]] = False
    if len(others := np.flatnonzero(is_other)) < _FEWEST_OTHER_WORDS:
        log.warning(f"with under {_FEWEST_OTHER_WORDS} other words, frequency is not allowed for")
        return raw, raw
    peers = _Peers(shares[others], scores[others])
    return raw, np.array([by_term(peers.z(shares[rows], scores[rows]), rows) for rows in x + y])


class _Peers:
    """The scores of the words in no list, most frequent first."""

    def __init__(self, shares: Doubles, scores: Doubles) -> None:
        order = np.argsort(-shares, kind="stable")
        self._rarities, scores = -shares[order], np.append(0, scores[order])
        self._sums, self._squares = np.cumsum(scores), np.cumsum(scores**2)

    def z(self, shares: Doubles, scores: Doubles) -> Doubles:
        # Words with the same count share their ranks.
        first, last = (self._rarities.searchsorted(-shares, side) for side in ("left", "right"))
        starts = (first / _RANK_FACTOR - _MORE_PEERS).astype(int).clip(0)
        stops = (last * _RANK_FACTOR + _MORE_PEERS).astype(int).clip(max=len(self._rarities))
        means, squares = (
            (totals[stops] - totals[starts]) / (stops - starts)
            for totals in (self._sums, self._squares)
        )
        return np.asarray((scores - means) / np.sqrt((squares - means**2).clip(1e-12)))


def _effect_sizes(scores: Doubles, cut: int) -> Doubles:
    spreads = scores.std(axis=1, ddof=1)
    if not (spreads > 1e-9).all():
        raise BigloveError("the target words' associations do not vary, so there is no effect size")
    return np.asarray((scores[:, :cut].mean(axis=1) - scores[:, cut:].mean(axis=1)) / spreads)


def _one_sided_p(scores: Doubles, cut: int, seed: int) -> float:
    """Over every split of the targets into lists of these sizes or, if too many, a sample."""
    from scipy.stats import permutation_test

    def first_sum(first: Doubles, second: Doubles, axis: int) -> Any:
        return first.sum(axis=axis)

    options = {"n_resamples": _MOST_SPLITS, "batch": 1000, "rng": seed}
    found = permutation_test(np.split(scores, [cut]), first_sum, alternative="greater", **options)
    return float(found.pvalue)
