"""A phrase is a row: the words around it are counted, and fitted as a word's are.

It is no column, so the words stay as they are, and each phrase is a small problem of its own.
"""

from dataclasses import dataclass

import numpy as np

from biglove.backends.base import BlockStep, Job, step_scales
from biglove.backends.objective import Objective, background_weights
from biglove.backends.targets import weigh_strip
from biglove.backends.threaded import move_strip
from biglove.corpus.excerpts import Excerpts
from biglove.counting.cells import strip_times
from biglove.counting.cooccurrence import count_excerpts
from biglove.kernels.half_floats import packed
from biglove.runtime.arrays import Floats
from biglove.runtime.linear import scatter
from biglove.runtime.threads import ThreadPool
from biglove.training.unified import RATE, Weighting, penalties

# The learning rate of each pass over a phrase's row, beside the words' first. A third pass
# gains nothing.
_PASSES = 1.4, 0.6


@dataclass(frozen=True)
class RowFitter:
    """Fits rows against words that stay still, by the trainer's kernel and objective."""

    weighting: Weighting
    # The words' fitted vectors on their principal `axes`, so that the background has no couplings.
    snapshot: Floats
    axes: Floats
    step: BlockStep

    @classmethod
    def of(
        cls, words: Floats, weighting: Weighting, objective: Objective, pool: ThreadPool
    ) -> "RowFitter":
        """`words` are as the trainer gives them: a word's vector plus its equal as a context."""
        dim, sizes = words.shape[1], objective.targets.cells.row_sizes
        scattered = scatter(words.__getitem__, len(words), pool, objective.shares)
        variances, axes = np.linalg.eigh(scattered)
        variances, snapshot = variances / 4, packed(words, pool, axes / 2)
        scales, curvatures = np.zeros((2, 2 * snapshot.shape[1]), np.float32)
        scales[:dim] = step_scales(variances)
        curvatures[:dim] = objective.background * variances / background_weights(sizes).sum()
        return cls(weighting, snapshot, axes, BlockStep(0, 0, 0, 1, dim, scales, curvatures, None))

    def __call__(self, terms: slice, found: Excerpts) -> Floats:
        """Return a vector for each term, in the space of the words that were given."""
        weighting, step = self.weighting, self.step
        strip = count_excerpts(terms, found, len(self.snapshot))
        sums = strip_times(np.ascontiguousarray(weighting.formula.factors[:, 0]), strip)
        factors = weighting.factors(np.diff(found.starts(terms)), sums)
        rates = RATE.of(weigh_strip(strip, weighting.formula, factors))
        vectors = np.zeros((len(rates), len(step.scales)), np.float32)
        shares = background_weights(strip.sizes).astype(np.float32)
        for rate in _PASSES:
            job = Job(vectors, np.float32(rate) * rates, shares, penalties(strip.sizes, step.dim))
            vectors = move_strip(step, self.snapshot, strip, job).vectors
        return np.asarray(vectors[:, : step.dim] @ (2 * self.axes.T))
