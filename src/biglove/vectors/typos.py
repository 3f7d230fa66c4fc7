"""Finding the word that a typing slip was meant to be, as format 1 models do."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from biglove.runtime.arrays import HashIndex
from biglove.text.subwords import MULTIPLIER, spread

# A short word is one slip from too many others.
_SHORTEST, _LONGEST = 5, 40
_POWERS = np.cumprod(np.full(_LONGEST + 3, MULTIPLIER, np.uint64))
_INVERSE = np.uint64(pow(MULTIPLIER, -1, 2**64))


class Corrector:
    """A word's hash is a polynomial in its letters, so each slip's follows by arithmetic."""

    def __init__(self, words: Sequence[str]) -> None:
        letters, places, _ = spread([word[: _LONGEST + 2] for word in words])
        hashes = np.add.reduceat(letters * _POWERS[places], np.flatnonzero(places == 0))
        self._index, self._size = HashIndex(hashes), len(words)
        common = Counter(filter(str.isalpha, "".join(words[:5000]))).most_common(34)
        common = [(letter, n) for letter, n in common if 500 * n > common[0][1]]
        self._alphabet = np.array([ord(letter) for letter, _ in common], np.uint64)

    def __call__(self, words: Sequence[str]) -> NDArray[np.intp]:
        """For each word, the id of the first stored one that is one slip from it, or -1."""
        tried = [w if _SHORTEST <= len(w) <= _LONGEST and w.isalpha() else "" for w in words]
        letters, places, owners = spread(tried)
        powers = _POWERS[places]
        terms = letters * powers
        sums = terms.cumsum()
        heads = sums - terms
        heads -= heads[places == 0][owners]
        tails = sums[letters == 0][owners] - sums
        swaps = (np.concatenate([letters[1:], letters[:1]]) - letters) * (
            powers - _POWERS[places + 1]
        )
        typed = heads[:, None] + powers[:, None] * self._alphabet
        slips = np.concatenate(
            [
                (heads + tails * _INVERSE)[:, None],
                (heads + terms + tails + swaps)[:, None],
                typed + tails[:, None],
                typed + ((terms + tails) * np.uint64(MULTIPLIER))[:, None],
            ],
            axis=1,
        )
        found, ids = self._index.find(slips.ravel())
        if not len(found):
            return np.full(len(words), -1)
        meant = np.full(len(words), self._size)
        np.minimum.at(meant, owners[found // slips.shape[1]], ids)
        return np.where((meant < self._size) & np.array([*map(bool, tried)]), meant, -1)
