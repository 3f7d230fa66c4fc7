"""Vectors for out-of-vocabulary words, where their spelling is evidence.

The thresholds were set by hiding rare words, and comparing guesses with what their contexts gave.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

import numpy as np

from biglove.runtime.arrays import Floats, Ints, length, lengths
from biglove.text.affixes import is_spelled
from biglove.vectors.morphology import ENOUGH_USES, Morphology, Relative, evidence
from biglove.vectors.slips import Slips

# The best clue must be right this often. The others are how often a compound or a slip is.
_LEAST_CHANCE, _COMPOUND_CHANCE, _SLIP_CHANCE = 0.35, 0.45, 0.5
_SHORTEST_PART = 4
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
        for number, word in enumerate(words):
            if not is_spelled(word):
                continue
            clues = self.morphology.relatives(word, self.rows, self._ordered)
            if _best_chance(clues) <= _SLIP_CHANCE:
                if (meant := self._slips.meant(word)) is not None:
                    clues.append((meant, _SLIP_CHANCE, 0))
                clues += [(row, _COMPOUND_CHANCE, 0) for row in self._parts(word)]
            self._predict(clues, guesses[number])
        return guesses

    def _predict(self, clues: list[Relative], out: Floats) -> None:
        """Weigh the clues' directions, and their lengths, by how much each of them says."""
        if _best_chance(clues) < _LEAST_CHANCE:
            return
        if len(clues) == 1:
            # Most words have one, and then the weights cancel.
            row, _, shift = clues[0]
            out[:] = self.vectors[row]
            if shift:
                size = length(out)
                out += size * self.morphology.shifts[shift]
                out *= size / length(out)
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
    def _slips(self) -> Slips:
        return Slips(self.words, self.rows, self.counts)


def _best_chance(clues: list[Relative]) -> float:
    return max(map(_CHANCE, clues)) if clues else 0
