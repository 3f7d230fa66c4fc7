"""Linear SVMs with the squared hinge loss, by dual coordinate descent, sixteen at a time.

Each tells one class from the rest, as in LIBLINEAR. But their weights lie side by side, so one
pass over the texts, and one cache line for each feature, serves them all. In place of this,
scikit-learn's `LinearSVC` with `tol=0.1` is as accurate, but takes 14 to 17 times the CPU time to
fit the default learner on 20 Newsgroups and SST.
"""

from functools import reduce
from operator import add
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray
from scipy import sparse

from biglove.kernels.compiling import kernel
from biglove.kernels.instructions import instruction
from biglove.kernels.simd import Lanes, Sum
from biglove.runtime.arrays import Floats, Ints, aligned_zeros

AT_ONCE = 16
# The loop is unrolled into this many partial sums, so that no addition waits for the one before.
_UNROLLED = 4


def fit_svms(
    rows: sparse.csr_array,
    members: NDArray[np.bool_],
    costs: NDArray[np.floating],
    seed: int,
    tolerance: float = 0.1,
    most_passes: int = 100,
) -> tuple[Floats, Floats]:
    """Return weights and biases. SVM m has the C `costs[m]` and the class `members[:, m]`.

    Stop once a pass moves the dual variables by less than `tolerance` times their sum.
    """
    size, count = members.shape
    signs, duals = np.where(members, np.float32(1), np.float32(-1)), np.zeros(members.shape, "f4")
    weights, biases = aligned_zeros((rows.shape[1], AT_ONCE)), np.zeros(count, np.float32)
    cells = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False), rows.data
    random, ridges = np.random.default_rng(seed), (0.5 / costs).astype(np.float32)
    for _ in range(most_passes):
        moved = _descend(*cells, random.permutation(size), signs, ridges, duals, weights, biases)
        if (moved <= tolerance * duals.sum(axis=0)).all():
            break
    return weights[:, :count], biases


@kernel
def _descend(
    starts: Ints,
    columns: NDArray[np.int32],
    values: Floats,
    order: Ints,
    signs: Floats,
    ridges: Floats,
    duals: Floats,
    weights: Floats,
    biases: Floats,
) -> Floats:
    """Make one pass, and return how far each SVM's dual variables have moved."""
    moved, lanes = np.zeros(len(biases), np.float32), np.zeros(AT_ONCE + 1, np.float32)
    for row in order:
        cells = columns, values, starts[row], starts[row + 1]
        _score(cells, weights, lanes)
        changes = False
        for m in range(len(biases)):
            sign, dual = signs[row, m], duals[row, m]
            gradient = sign * (lanes[m] + biases[m]) - 1 + ridges[m] * dual
            # The bias is the weight of a feature that is always 1.
            step = max(-gradient / (lanes[AT_ONCE] + 1 + ridges[m]), -dual)
            duals[row, m] += step
            lanes[m] = sign * step
            biases[m] += lanes[m]
            moved[m] += abs(step)
            changes |= step != 0
        if changes:
            _add(cells, weights, lanes)
    return moved


@instruction
def _score(typing: Any, cells: Any, weights: Any, lanes: Any) -> Any:
    """Set `lanes` to a row's product with each SVM's weights, and then with itself."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        scores, squares = ([Sum(builder, n) for _ in range(_UNROLLED)] for n in (AT_ONCE, 1))

        def visit(value: Lanes, feature: Any, part: int) -> None:
            scores[part].add(value.pick([0] * AT_ONCE) * Lanes.load(builder, feature, AT_ONCE))
            squares[part].add(value * value)

        _for_cells(context, builder, signature, values, visit)
        out = context.make_array(lanes)(context, builder, values[2]).data
        for sums, place in ((scores, 0), (squares, AT_ONCE)):
            reduce(add, (own.value for own in sums)).store(
                builder.gep(out, [cgutils.intp_t(place)])
            )

    return types.void(cells, weights, lanes), emit


@instruction
def _add(typing: Any, cells: Any, weights: Any, lanes: Any) -> Any:
    """Add a row, times each of `lanes`, to that SVM's weights."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        given = context.make_array(lanes)(context, builder, values[2]).data
        steps = Lanes.load(builder, given, AT_ONCE)

        def visit(value: Lanes, feature: Any, part: int) -> None:
            old = Lanes.load(builder, feature, AT_ONCE)
            (old + value.pick([0] * AT_ONCE) * steps).store(feature)

        _for_cells(context, builder, signature, values, visit)

    return types.void(cells, weights, lanes), emit


def _for_cells(context: Any, builder: Any, signature: Any, values: Any, visit: Any) -> None:
    """Emit a loop that visits each value of a row, its feature's weights and its partial sum."""
    *arrays, start, stop = cgutils.unpack_tuple(builder, values[0])
    kinds = *signature.args[0][:2], signature.args[1]
    columns, numbers, weights = (
        context.make_array(kind)(context, builder, array).data
        for kind, array in zip(kinds, [*arrays, values[1]], strict=True)
    )
    index = cgutils.intp_t
    rest = builder.sub(stop, builder.srem(builder.sub(stop, start), index(_UNROLLED)))
    for first, last, step in ((start, rest, _UNROLLED), (rest, stop, 1)):
        with cgutils.for_range_slice(builder, first, last, index(step)) as (at, _):
            for part in range(step):
                cell = builder.add(at, index(part))
                column = builder.sext(builder.load(builder.gep(columns, [cell])), index)
                feature = builder.gep(weights, [builder.mul(column, index(AT_ONCE))])
                visit(Lanes.load(builder, builder.gep(numbers, [cell]), 1), feature, part)
