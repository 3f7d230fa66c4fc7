"""Texts as bags of vectors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from biglove.runtime.arrays import Doubles, Flags, Floats, frequency_weights, unit, weighted_sums
from biglove.vectors.lookup import Lookup
from biglove.vectors.options import Weighting
from biglove.vectors.text_space import TextSpace, rarity, signatures, term_sums

# A phrase repeats what its words have already said.
_PHRASE_WEIGHT = 0.25
_ROWS_AT_ONCE = 4096


def key_weights(weighting: Weighting, shares: Doubles, is_phrase: Flags) -> Doubles:
    """How much each key counts in a text. A word that is not stored has a share of 0."""
    if weighting == "mean":
        return np.ones(len(shares))
    weights = rarity(shares) if weighting == "whitened" else frequency_weights(shares)
    return np.where(is_phrase, _PHRASE_WEIGHT, 1) * weights


def weighted_sum(vectors: Floats, weights: Floats, uses: list[int]) -> Floats:
    """Add up the rows that one text uses."""
    rows = np.array(uses, np.intp)
    if len(uses) > _ROWS_AT_ONCE:
        rows, times = np.unique(rows, return_counts=True)
        return np.asarray((weights[rows] * times).dot(vectors[rows]), np.float32)
    total: Floats = weights[rows].dot(vectors.take(rows, 0))
    return total


@dataclass(slots=True)
class Bag:
    """One text, which `Bags` would spend most of its time setting up for."""

    # An entry for each use.
    rows: list[int]
    unknown: list[str]
    # For each distinct unknown word, its vector if it has one.
    guesses: dict[str, Floats | None]

    @property
    def has_vector(self) -> bool:
        return bool(self.rows or self.spelled())

    def without_vector(self) -> list[str]:
        return [word for word, guess in self.guesses.items() if guess is None]

    def spelled(self) -> list[str]:
        return [word for word, guess in self.guesses.items() if guess is not None]

    def mean(self, vectors: Floats, weights: Floats) -> Floats:
        """The last of `weights` is for an unknown word."""
        total = weighted_sum(vectors, weights, self.rows)
        weight = sum(map(weights.item, self.rows))
        for word in self.unknown:
            if (guess := self.guesses[word]) is not None:
                total += weights[-1] * guess
                weight += weights.item(-1)
        return total / (weight or 1)

    def add_unknown(self, total: Floats, weight: float, space: TextSpace) -> None:
        """Add each unknown word's signature and guess, unless no word has a vector."""
        if self.has_vector:
            signs = signatures(self.unknown, len(total))
            total += np.array([weight * space.unseen] * len(signs), np.float32).dot(signs)
            for word in self.unknown:
                if (guess := self.guesses[word]) is not None:
                    total += weight * guess


@dataclass(frozen=True)
class Bags:
    """Text `owners[n]`, of `size`, holds part `parts[n]`. The other arrays go by part."""

    size: int
    owners: NDArray[np.intp]
    parts: NDArray[np.intp]
    lookup: Lookup
    # The last parts, which are not stored.
    unknown: list[str]
    # The model's row, or -1 for a word that is spelled or has no vector.
    rows: NDArray[np.intp]
    vectors: Floats
    has_vector: Flags
    is_phrase: Flags
    shares: Doubles

    @cached_property
    def keys(self) -> list[str]:
        return self.lookup.keys_at(self.rows[self.rows >= 0].tolist()) + self.unknown

    def means(self, weighting: Weighting) -> Floats:
        """Average each text's vectors. With none it is 0."""
        by_part = key_weights(weighting, self.shares, self.is_phrase) * self.has_vector
        weights = by_part[self.parts]
        totals = np.bincount(self.owners, weights, self.size)
        weights /= np.maximum(totals, 1e-30)[self.owners]
        return weighted_sums(self.vectors, self.owners, self.parts, weights, self.size)

    def whitened(self, space: TextSpace) -> Floats:
        """Unit vectors, but zeros for a text in which no word has a vector."""
        vectors = self.vectors
        if space.unseen and self.unknown:
            own = space.unseen * signatures(self.unknown, vectors.shape[1])
            vectors = vectors.copy()
            vectors[-len(own) :] += own
        weights = key_weights("whitened", self.shares, self.is_phrase)
        sums = term_sums(vectors, self.owners, self.parts, weights, self.size)
        sums[np.bincount(self.owners, self.has_vector[self.parts], self.size) == 0] = 0
        return unit(sums @ space.mapping)

    def by_text(self) -> list[NDArray[np.intp]]:
        return np.split(self.parts, self.owners.searchsorted(np.arange(1, self.size)))
