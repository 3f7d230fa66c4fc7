"""The default learner: a linear SVM plus naive Bayes, which is steadier where terms are rare.

Noisy labels, such as sentiment, want far more smoothing than clean ones, such as topics. So a
validation split of the training texts chooses the settings. Classes are learned a few at a time,
since a weight for every feature and class could be a thousand times the size of the texts.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize_scalar

from biglove.kernels.linear_svm import AT_ONCE, fit_svms
from biglove.runtime.arrays import Floats
from biglove.runtime.machine import Machine

Classes = NDArray[np.intp]
Result = TypeVar("Result")

# The SVM's C, naive Bayes's smoothing, and the weight of naive Bayes. The first ones are usual.
_COSTS, _SMOOTHINGS, _SHARES = (1.0, 0.08), (0.03, 0.25), (0.1, 0.0, 0.2, 0.4)
_FEWEST_TO_TUNE, _MOST_TO_TUNE, _MOST_VALUES_TO_TUNE = 200, 20_000, 3_000_000
# A classifier keeps all of its weights up to this many for each value that it learns from, and
# otherwise the largest few. A small one is never pruned.
_ALL_WEIGHTS, _LARGEST_WEIGHTS, _SMALL = 8, 2, 1 << 20


class TrainingSet:
    """Naive Bayes sees only `terms`, which are the first columns of `rows`."""

    def __init__(self, rows: sparse.csr_array, classes: Classes, terms: sparse.csr_array) -> None:
        self.rows, self.classes, self.count = rows, classes, int(classes.max()) + 1
        members = np.ones(len(classes), np.float32), (classes, np.arange(len(classes)))
        self._term_counts = sparse.csr_array(members) @ terms

    def by_group(self, work: Callable[[Classes], Result], size: int) -> Iterator[Result]:
        with Machine().pool as pool:
            yield from pool.stream(
                work, np.split(np.arange(self.count), range(size, self.count, size))
            )

    def svms(self, group: Classes, costs: tuple[float, ...], seed: int) -> tuple[Floats, Floats]:
        """Return the weights and biases of the group's classes, at one cost after another."""
        members = self.classes[:, None] == np.tile(group, len(costs))
        weights, biases = fit_svms(self.rows, members, np.repeat(costs, len(group)), seed)
        # Two classes' SVMs mirror each other, which would double the margin between them.
        if self.count == 2:
            weights /= 2
            biases /= 2
        return weights, biases

    def bayes(self, group: Classes, smoothing: float) -> tuple[sparse.csr_array, Floats]:
        """Return log P(term | class) as a floor for each class, and how far a term is above it."""
        above = self._term_counts[group]
        totals = above.sum(axis=1) + smoothing * max(above.shape[1], 1)
        above.data = np.log1p(above.data / smoothing)
        return above, np.log(smoothing / totals)


def blend(rows: Any, classes: Classes, terms: int, seed: int) -> dict[str, NDArray[Any]]:
    rows = sparse.csr_array(rows, dtype=np.float32)
    counted = rows[:, :terms]
    cost, smoothing, share = _tune(rows, classes, counted, seed)
    examples, size = TrainingSet(rows, classes, counted), max(rows.nnz, _SMALL)
    is_whole = rows.shape[1] * examples.count <= _ALL_WEIGHTS * size
    kept = _LARGEST_WEIGHTS * size // examples.count

    def learn(group: Classes) -> tuple[Any, Floats, Floats]:
        weights, biases = examples.svms(group, (cost,), seed)
        above, floors = examples.bayes(group, smoothing)
        cells = above.tocoo()
        weights[cells.col, cells.row] += share * cells.data
        return weights if is_whole else _largest(weights, kept), biases, share * floors

    parts, biases, floors = zip(*examples.by_group(learn, AT_ONCE), strict=True)
    if is_whole:
        weights = np.hstack(parts)
        weights[:terms] += np.concatenate(floors)
        return {"weights": weights, "biases": np.concatenate(biases)}
    pruned = sparse.vstack(parts, "csr").T.tocsr()
    arrays = {"pruned": pruned.data, "classes": pruned.indices, "starts": pruned.indptr}
    arrays |= {"floors": np.concatenate(floors), "terms": np.array([terms])}
    return arrays | {"biases": np.concatenate(biases)}


def _largest(weights: Floats, count: int) -> sparse.csr_array:
    """Return a row for each class, with only its `count` largest weights."""
    rows = []
    for own in np.ascontiguousarray(weights.T):
        sizes = abs(own)
        kept = np.flatnonzero(sizes > np.partition(sizes, -count - 1)[-count - 1]).astype(np.int32)
        rows.append(
            sparse.csr_array((own[kept], kept, np.array([0, len(kept)], np.int32)), (1, len(own)))
        )
    return sparse.vstack(rows, "csr")


def validation_split(
    rows: sparse.csr_array, seed: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Choose rows to validate on and rows to train on. Copies of training rows would flatter."""
    random, (count, width) = np.random.default_rng(seed), rows.shape
    size = min(_MOST_TO_TUNE, count * _MOST_VALUES_TO_TUNE // max(rows.size, 1))
    order = random.permutation(count)[:size]
    held_out, train = np.split(order, [len(order) // 4])
    # Equal rows have equal projections, and others hardly ever.
    projections = rows @ random.random(width, np.float32)
    return held_out[~np.isin(projections[held_out], projections[train])], train


def _tune(
    rows: sparse.csr_array, classes: Classes, terms: sparse.csr_array, seed: int
) -> tuple[float, float, float]:
    held_out, train = validation_split(rows, seed)
    size = len(held_out) + len(train)
    known, train_classes = np.unique(classes[train], return_inverse=True)
    held_out = held_out[np.isin(classes[held_out], known)]
    if size < _FEWEST_TO_TUNE or len(known) < 2 or not len(held_out):
        return _COSTS[0], _SMOOTHINGS[0], _SHARES[0]
    examples, held_rows = TrainingSet(rows[train], train_classes, terms[train]), rows[held_out]
    held_classes, held_terms = known.searchsorted(classes[held_out]), terms[held_out]

    def score(group: Classes) -> Floats:
        weights, biases = examples.svms(group, _COSTS, seed)
        found = np.split(held_rows @ weights + biases, len(_COSTS), axis=1)
        for smoothing in _SMOOTHINGS:
            above, floors = examples.bayes(group, smoothing)
            found.append(held_terms @ above.toarray().T + np.outer(held_terms.sum(axis=1), floors))
        return np.stack(found)

    scores = np.dstack([*examples.by_group(score, AT_ONCE // len(_COSTS))])
    svms, bayes = np.split(scores, [len(_COSTS)])

    def loss(settings: tuple[int, float]) -> float:
        """Log loss at the best temperature, which is far less noisy than accuracy."""
        scores = svms[settings[0]] + settings[1] * bayes[settings[0]]
        scores -= scores.max(axis=1, keepdims=True)
        right = float(scores[np.arange(len(held_classes)), held_classes].sum())

        def at(scale: float) -> float:
            return float(np.log(np.exp(float(scale) * scores).sum(axis=1)).sum()) - scale * right

        return float(minimize_scalar(at, bounds=(0, 20), options={"xatol": 0.02}).fun)

    # The two learners are smoothed alike, which leaves less to chance.
    level, share = min(product(range(len(_COSTS)), _SHARES), key=loss)
    return _COSTS[level], _SMOOTHINGS[level], share
