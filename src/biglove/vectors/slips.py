"""Reading an unseen word as a typing slip, where that is likelier than its being a real word.

A word is mistyped in proportion to its uses, and a long one has few real words one edit away. The
constants are where the odds are even, for known misspellings against dictionary words in news and
posts. People seldom get the first letter wrong, and another last letter makes another form.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from biglove.runtime.arrays import Ints

# The uses that a word needs if 7 letters are typed, and two are swapped or one is doubled or made
# single; or if one is left out, replaced or added, which changes the length by so much.
_SMALL_USES, _OTHER_USES = 5, {-1: 25, 0: 2000, 1: 800}
# By the number of letters typed: each further one quarters the uses, up to a point.
_SCALES = 4.0 ** (7 - np.arange(12))
# A short word is one edit from too many others.
_SHORTEST_SMALL, _SHORTEST_OTHER = 5, 7


@dataclass(frozen=True)
class Slips:
    words: Sequence[str]
    rows: Mapping[str, int]
    counts: Ints

    def meant(self, word: str) -> int | None:
        """Return the row of the stored word that `word` is probably a slip of."""
        if (size := len(word)) < _SHORTEST_SMALL:
            return None
        if small := [*filter(self.rows.__contains__, _small_slips(word))]:
            row = min(map(self.rows.__getitem__, small))
            if self.counts[row] >= _SMALL_USES * _SCALES.take(size, mode="clip"):
                return row
        if size >= _SHORTEST_OTHER and word.isalpha():
            others = self._by_outline.get((word[0] + word[-1], size))
            if others and (found := self._one_edit_from(word, others)):
                return self.rows[found[0]]
        return None

    @cached_property
    def _by_outline(self) -> dict[tuple[str, int], list[str]]:
        """By first and last letter and length, the words that may be meant, commonest first."""
        sizes = np.fromiter(map(len, self.words), np.intp, len(self.words))
        changes, uses = np.array([*_OTHER_USES.items()]).T
        typed = sizes[:, None] + changes
        is_common = self.counts[: len(sizes), None] >= uses * _SCALES.take(typed, mode="clip")
        is_common &= typed >= _SHORTEST_OTHER
        found = defaultdict(list)
        for row, size in zip(
            is_common.nonzero()[0].tolist(), typed[is_common].tolist(), strict=True
        ):
            word = self.words[row]
            found[word[0] + word[-1], size].append(word)
        return dict(found)

    @cached_property
    def _one_edit_from(self) -> Any:
        from rapidfuzz import distance, process  # Only an unseen word pays for this import.

        return partial(process.extractOne, scorer=distance.Levenshtein.distance, score_cutoff=1)


def _small_slips(word: str) -> list[str]:
    """What `word` would be with two later letters swapped back, or one doubled or made single."""
    slips = []
    for at in range(1, len(word)):
        before, letter, after = word[:at], word[at], word[at + 1 :]
        if letter == before[-1]:
            slips.append(before + after)
        elif at > 1:
            slips.append(f"{before[:-1]}{letter}{before[-1]}{after}")
        slips.append(f"{before}{letter}{letter}{after}")
    return slips
