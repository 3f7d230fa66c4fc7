"""Vectors for out-of-vocabulary words, where their spelling is evidence.

The thresholds were set by hiding rare words, and comparing guesses with what their contexts gave.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import itemgetter

import numpy as np

from biglove.runtime.arrays import Floats, Ints, length, lengths
from biglove.text.affixes import is_spelled
from biglove.vectors.morphology import ENOUGH_USES, Morphology, Relative, evidence
from biglove.vectors.typos import Corrector

# The best clue must be right this often. The others are how often a compound or a slip is.
_LEAST_CHANCE, _COMPOUND_CHANCE, _SLIP_CHANCE = 0.35, 0.45, 0.5
_SHORTEST_PART = 4
# A short word is one edit from too many others, so only a swap or a doubled letter counts there.
_SHORTEST_SLIP, _SHORTEST_ANY_SLIP = 5, 7
_CHANCE = itemgetter(1)
_EVIDENCE = evidence(np.arange(ENOUGH_USES + 1)).tolist()


@dataclass(frozen=True)
class Guesser:
    """Reads an unseen word as a form of a stored one, a compound of two, or a slip."""

    morphology: Morphology
    words: Sequence[str]
    rows: Mapping[str, int]
    vectors: Floats
    counts: Ints

    def __call__(self, words: Sequence[str]) -> Floats:
        """A word whose spelling is no evidence gets zeros."""
        guesses = np.zeros((len(words), self.vectors.shape[1]), np.float32)
        doubtful = {}
        for number, word in enumerate(words):
            if not is_spelled(word):
                continue
            clues = self.morphology.relatives(word, self.rows, self._ordered)
            if _best_chance(clues) <= _SLIP_CHANCE:
                if slips := [*filter(self.rows.__contains__, _small_slips(word))]:
                    clues.append((min(map(self.rows.__getitem__, slips)), _SLIP_CHANCE, 0))
                clues += [(row, _COMPOUND_CHANCE, 0) for row in self._parts(word)]
                if len(word) >= _SHORTEST_ANY_SLIP and word.isalpha():
                    doubtful[number] = clues
                    continue
            self._predict(clues, guesses[number])
        if doubtful:
            meant = self._corrector([words[number] for number in doubtful]).tolist()
            for (number, clues), row in zip(doubtful.items(), meant, strict=True):
                self._predict(clues + [(row, _SLIP_CHANCE, 0)] * (row >= 0), guesses[number])
        return guesses

    def _predict(self, clues: list[Relative], out: Floats) -> None:
        """Weigh the clues' directions, and their lengths, by how much each of them says."""
        if _best_chance(clues) < _LEAST_CHANCE:
            return
        rows, _, shifts = zip(*clues, strict=True)
        kin, uses = self.vectors.take(rows, 0), self.counts.item
        says = [chance**2 * _EVIDENCE[min(int(uses(row)), ENOUGH_USES)] for row, chance, _ in clues]
        weights, sizes = np.array(says, np.float32), lengths(kin)
        total = (weights / sizes).dot(kin)
        if any(shifts):
            total += weights.dot(self.morphology.shifts.take(shifts, 0))
        out[:] = total * (float(weights.dot(sizes)) / (sum(says) * length(total)))

    def _parts(self, word: str) -> Sequence[int]:
        """The most even split into two stored words. Long ones may have a letter between them."""
        splits = [
            (min(cut - link, len(word) - cut) - link, self.rows[head], self.rows[word[cut:]])
            for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1)
            if word[cut:] in self.rows
            for link in (0, 1)
            if (head := word[: cut - link]) in self.rows
        ]
        shortest, *rows = max(splits, default=(0,))
        return rows if shortest >= _SHORTEST_PART else ()

    @cached_property
    def _ordered(self) -> list[str]:
        return sorted(self.words)

    @cached_property
    def _corrector(self) -> Corrector:
        return Corrector(self.words)


def _best_chance(clues: list[Relative]) -> float:
    return max(map(_CHANCE, clues)) if clues else 0


def _small_slips(word: str) -> list[str]:
    """What `word` would be with two letters swapped back, or one doubled or made single."""
    slips: list[str] = []
    for at, (first, second) in enumerate(pairwise(word if len(word) >= _SHORTEST_SLIP else "")):
        before, after = word[:at], word[at + 2 :]
        slips.append(f"{before}{second}{first if first != second else ''}{after}")
        slips.append(f"{before}{first}{second}{second}{after}")
    return slips
