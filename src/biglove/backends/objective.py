"""What a backend minimises, and the steps that suit it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biglove.backends.targets import Targets
from biglove.counting.cells import Cells
from biglove.runtime.arrays import Doubles, Floats, Ints

# Unobserved pairs of frequent keys are better evidence, as in word2vec's negative sampling.
_SHARE_POWER = 0.62


class LearningRate(NamedTuple):
    """A key's first rate is `top` × (1 + its mass / `half_mass`) ^ -`decay`, much as in AdaGrad."""

    top: float
    half_mass: float
    decay: float

    def of(self, masses: Floats) -> Floats:
        return self.top / self.divisors(masses)

    def divisors(self, masses: Floats) -> Floats:
        return np.asarray((1 + masses / self.half_mass) ** self.decay)


@dataclass(frozen=True)
class Objective:
    """Σ weight (w·c + biases - target)² / 2."""

    targets: Targets
    epochs: int
    rate: LearningRate
    # The first vectors are uniform within ± this / √dim.
    spread: float
    # The L2 penalty on each key's vector.
    penalties: NDArray[np.floating]
    # Where each key's bias starts, if there are biases.
    biases: NDArray[np.floating] | None = None
    # If the matrix is symmetric, then for this many epochs a key's word and context vectors are
    # one and the same, and one visit serves a cell and its mirror image.
    tied_epochs: float = math.inf
    # The background: every pair of keys is also fitted to 0,
    # by their `shares`, with this weight in all.
    background: float = 0.0
    # What a reported cost is multiplied by, to undo any scaling of the weights.
    cost_scale: float = 1.0

    @cached_property
    def shares(self) -> Floats:
        shares = background_weights(self.targets.cells.row_sizes)
        return np.asarray(shares / shares.sum(), np.float32)


def background_weights(row_sizes: Ints) -> Doubles:
    """Keys' shares of the background are in proportion to these."""
    return np.asarray(row_sizes**_SHARE_POWER)


def epochs_for(cells: Cells, fewest: int, most: int, growth: float) -> int:
    """Small corpora need more passes to settle, and can afford them."""
    return min(max(round(fewest * (60e6 / len(cells)) ** growth), fewest), most)
