"""Finding the pairs of words that differ by an ending or a prefix, in any language."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biglove.runtime.arrays import HashIndex, Ints
from biglove.text.subwords import MULTIPLIER, sorted_by_hash, spread

# In letters. A prefix needs a longer stem, since so many short words end longer ones.
LONGEST_AFFIX, SHORTEST_STEM, SHORTEST_AFTER_PREFIX = 6, 3, 4
_LONGEST_WORD = 40
# Of the words with one stem, only the most frequent are paired.
_LARGEST_GROUP = 40
_WORDS_AT_ONCE = 10_000
# The most that pairing takes, for each word.
PAIRING_BYTES = 700
# They start at the first power, so that the first letter too reaches a hash's high bits.
_POWERS, _INVERSES = (
    np.cumprod(np.full(_LONGEST_WORD + 1, pow(MULTIPLIER, sign, 2**64), np.uint64))
    for sign in (1, -1)
)


class Affix(NamedTuple):
    """A change of spelling: the ending `old` becomes `new` or, as a prefix, `new` is added."""

    is_prefix: bool
    old: str
    new: str


class AffixPairs(NamedTuple):
    """Affix `rules[n]` turns word `firsts[n]` into `seconds[n]`, and keeps `stems[n]` letters."""

    firsts: Ints
    seconds: Ints
    stems: Ints
    rules: Ints


Spelled = tuple[list[Affix], AffixPairs]


def is_spelled(word: str) -> bool:
    """Whether a word's letters could say what it means. Those of numbers and codes do not."""
    is_code = not word.isalpha() and ("_" in word or any(map(str.isdigit, word)))
    return len(word) <= _LONGEST_WORD and not is_code


class _Cuts(NamedTuple):
    """Places at which words are cut in two: the parts' hashes and lengths, and the next letter."""

    owners: NDArray[np.int32]
    heads: NDArray[np.uint64]
    tails: NDArray[np.uint64]
    places: NDArray[np.int8]
    rests: NDArray[np.int8]
    initials: NDArray[np.uint32]

    def take(self, ids: Ints) -> "_Cuts":
        return _Cuts._make(column[ids] for column in self)


def affix_pairs(words: Sequence[str], fewest_pairs: int = 8) -> Spelled:
    """Return the changes that at least so many pairs of `words` share, and those pairs."""
    parts = (_cuts(words, first) for first in range(0, len(words), _WORDS_AT_ONCE))
    cuts = _Cuts._make(map(np.concatenate, zip(*parts, strict=True)))
    prefixed = _prefixed(cuts)
    cuts = cuts.take(np.flatnonzero((cuts.places >= SHORTEST_STEM) & (cuts.rests <= LONGEST_AFFIX)))
    suffixed = _suffixed(cuts, fewest_pairs)
    del cuts

    firsts, seconds, stems, codes = map(np.concatenate, zip(suffixed, prefixed, strict=True))
    del suffixed
    common, rules, kinds = _common(codes, fewest_pairs)
    pairs = AffixPairs._make(
        [*(c[common].astype(np.int64) for c in (firsts, seconds, stems)), rules]
    )
    affixes = []
    examples = np.empty(kinds, np.intp)
    examples[rules] = np.arange(len(rules))
    for first, second, stem, code in zip(
        *(c[examples].tolist() for c in (*pairs[:3], codes[common])), strict=True
    ):
        old, new = words[first], words[second]
        affixes.append(
            Affix(True, "", new[:-stem]) if code < 0 else Affix(False, old[stem:], new[stem:])
        )
    return affixes, pairs


def _common(codes: NDArray[Any], fewest: int) -> tuple[Ints, Ints, int]:
    """The places of the codes that come so often, which of those each is, and how many they are."""
    kinds, tallies = np.unique(codes, return_counts=True)
    kinds = kinds[tallies >= fewest]
    known, wanted = (each.view(np.uint64) * np.uint64(MULTIPLIER) for each in (kinds, codes))
    return *HashIndex(known).find(wanted), len(kinds)


def _cuts(words: Sequence[str], first: int) -> _Cuts:
    """Cut some words from the `first` on, before each letter and after the last."""
    words = words[first : first + _WORDS_AT_ONCE]
    letters, places, owners = spread([word if is_spelled(word) else "" for word in words])
    # A word's hash is a polynomial in its letters, so those of its parts follow by arithmetic.
    terms = letters * _POWERS[places]
    sums = np.cumsum(terms) - terms
    starts = np.flatnonzero(places == 0)
    ends = np.append(starts[1:], len(places)) - 1
    heads, tails = sums - sums[starts][owners], (sums[ends][owners] - sums) * _INVERSES[places]
    lengths = places.astype(np.int8), (places[ends][owners] - places).astype(np.int8)
    return _Cuts(
        (owners + first).astype(np.int32), heads, tails, *lengths, letters.astype(np.uint32)
    )


def _prefixed(cuts: _Cuts) -> tuple[NDArray[Any], ...]:
    """The words that end with a whole other word. A prefix's code is negative."""
    has_room = (cuts.places <= LONGEST_AFFIX) & (cuts.rests >= SHORTEST_AFTER_PREFIX)
    ids = np.flatnonzero((cuts.places > 0) & has_room)
    found, bases = HashIndex(cuts.tails[cuts.places == 0]).find(cuts.tails[ids])
    cuts = cuts.take(ids[found])
    prefixes = -1 - np.unique(cuts.heads, return_inverse=True)[1]
    return bases.astype(np.int32), cuts.owners, cuts.rests, prefixes


def _suffixed(cuts: _Cuts, fewest_pairs: int) -> tuple[NDArray[Any], ...]:
    """The pairs of words that have one stem and then differ, with a code for their endings."""
    ids, kinds, size = _common(cuts.tails, fewest_pairs)
    stems, order = sorted_by_hash(cuts.heads[ids])
    is_early = np.ones(len(order), np.bool_)
    is_early[_LARGEST_GROUP:] = stems[_LARGEST_GROUP:] != stems[:-_LARGEST_GROUP]
    ids, kinds, stems = ids[order[is_early]], kinds[order[is_early]], stems[is_early]
    owners, lengths, initials = cuts.owners[ids], cuts.places[ids], cuts.initials[ids]
    ranks = cuts.rests[ids].astype(np.intp) * size + kinds
    del ids, order

    found, places = [], np.arange(len(kinds))
    for step in range(1, _LARGEST_GROUP):
        places = places[: places.searchsorted(len(kinds) - step)]
        places = places.compress(stems[places] == stems[places + step])
        a = places.compress(initials[places] != initials[places + step])
        shifts = step * (ranks[a] >= ranks[a + step])
        a, b = a + shifts, a + step - shifts
        found.append((owners[a], owners[b], lengths[a], kinds[a] * size + kinds[b]))
    return tuple(map(np.concatenate, zip(*found, strict=True)))
