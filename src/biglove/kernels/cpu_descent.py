"""Mini-batch gradient descent on a strip's rows, against columns that stay still.

A row w takes its cells a batch at a time. With columns c, targets t and weights f:

    E = Σ f (w·c - t)²
    g = Σ f (w·c - t) c
    w -= E / (E + g·Hg) × H (g + decay w - force)

H holds each coordinate's step. The fraction keeps a step from passing the vectors that fit the
batch exactly, however large the weights or the rate.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from biglove.kernels.compiling import kernel
from biglove.kernels.instructions import arrays_in, emit_prefetch, instruction, unsigned
from biglove.kernels.simd import FLOAT, LANES, Lanes, Sum, add_halves, totals
from biglove.runtime.arrays import Floats, Ints

Columns = NDArray[np.uint32]
# The cells that one pass over a row's vector serves.
GROUP = 8
# In groups: a batch, and how far ahead its columns' vectors, and its cells, are prefetched.
# Half of the vectors are asked for in a batch's second pass, so they must be over a batch ahead.
BATCH, _VECTORS_AHEAD, _CELLS_AHEAD = 8, 11, 24
_STEPS, _DECAYS, _FORCES, _GRADIENT = range(_WORK_ROWS := 4)
_INDEX = ir.IntType(64)


@kernel
def fit_rows(
    starts: Ints,
    columns: Columns,
    targets: Floats,
    snapshot: Floats,
    vectors: Floats,
    rates: Floats,
    shares: Floats,
    penalties: Floats,
    forces: Floats,
    scales: Floats,
    curvatures: Floats,
    dim: int,
    part: int,
    parts: int,
) -> float:
    """Move `vectors` by one of so many parts of their cells, and return the sum of E."""
    width, count = vectors.shape[1], 0
    if width % (2 * LANES) or width != 2 * snapshot.shape[1]:
        raise ValueError("the vectors are not padded for this CPU")
    visits = np.empty(starts[-1] + _CELLS_AHEAD, np.int64)
    work = np.empty(_WORK_ROWS * width + 16, np.float32)
    # It starts on a cache line, so that no load straddles two.
    work = work[-np.int64(work.ctypes.data) % 64 // 4 :]
    for at in range(_WORK_ROWS * width):
        work[at] = 0
    # With the groups in one list, prefetching can run on from a row into the next.
    for row in range(len(vectors)):
        groups = starts[row + 1] - starts[row]
        for group in range(groups * part // parts, groups * (part + 1) // parts):
            visits[unsigned(count)] = GROUP * (starts[row] + group)
            count += 1
    for spare in range(count, count + _CELLS_AHEAD):
        visits[spare] = 0

    error, start = 0.0, 0
    for row in range(len(vectors)):
        groups = starts[row + 1] - starts[row]
        taken = groups * (part + 1) // parts - groups * part // parts
        if not taken:
            continue
        rate, share, penalty = rates[row], shares[row], penalties[row]
        per_group, batches = np.float32(1 / groups), (taken + BATCH - 1) // BATCH
        largest = np.float32(min(taken, BATCH))
        for at in range(width):
            decay = (share * curvatures[at] + (penalty if at < dim else np.float32(0))) * per_group
            step = rate * scales[at]
            # Implicit in the decay, which may be far stiffer than the cells.
            work[unsigned(_STEPS * width + at)] = step / (np.float32(1) + step * decay * largest)
            work[unsigned(_DECAYS * width + at)] = decay
        for at in range(forces.shape[1]):
            work[unsigned(_FORCES * width + at)] = forces[row, at] * per_group
        stop = start + taken
        for _ in range(batches):
            end = min(start + BATCH, stop)
            error += fit_batch((visits, columns, targets, snapshot, vectors, work), row, start, end)
            start = end
    return error


@instruction
def fit_batch(typing: Any, arrays: Any, row: Any, start: Any, stop: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _Batch(builder, arrays_in(context, builder, arrays, values[0]), *values[1:]).emit()

    return types.float32(arrays, types.intp, types.intp, types.intp), emit


class _Batch:
    """Emits the machine code for one batch."""

    def __init__(self, builder: Any, arrays: list[Any], row: Any, start: Any, stop: Any) -> None:
        self.builder, self.start, self.stop = builder, start, stop
        self.visits, self.columns, self.targets, self.snapshot, vectors, work = (
            array.data for array in arrays
        )
        self.half, self.width = (builder.extract_value(a.shape, 1) for a in arrays[3:5])
        self.row = self.at(vectors, row, self.width)
        self.steps, self.decays, self.forces, self.gradient = (
            self.at(work, _INDEX(n), self.width) for n in (_STEPS, _DECAYS, _FORCES, _GRADIENT)
        )
        # Each cell's weighted miss waits here between the two passes.
        self.errors = cgutils.alloca_once(builder, FLOAT, BATCH * GROUP)

    def emit(self) -> Any:
        cost = Sum(self.builder, GROUP)
        with self.loop(self.start, self.stop, 1) as visit:
            cost.add(self.measure(visit))
        with self.loop(self.start, self.stop, 1) as visit:
            self.add_to_gradient(visit)
        self.move(total := cost.value.total(1))
        return self.builder.extract_element(total.value, _INDEX(0))

    def measure(self, visit: Any) -> Lanes:
        """Store a group's weighted misses, and return their weighted squares."""
        for array in (self.columns, self.targets):
            emit_prefetch(self.builder, self.at(array, self.cell(visit, _CELLS_AHEAD)))
        dots = [Sum(self.builder, LANES) for _ in range(GROUP)]
        with self.slices(visit, range(GROUP // 2)) as (lanes, columns):
            row = [self.load(self.row, lane) for lane in lanes]
            for dot, column in zip(dots, columns, strict=True):
                for own, other in zip(
                    row, Lanes.load(self.builder, column, LANES).halves(), strict=True
                ):
                    dot.add(own * other)
        low, high = (totals([dot.value for dot in dots[n : n + 4]]) for n in (0, 4))
        weights, targets = self.load(self.targets, self.cell(visit), GROUP).halves()
        misses = low.pick(range(GROUP), high) - targets
        (errors := weights * misses).store(self.own_errors(visit))
        return errors * misses

    def add_to_gradient(self, visit: Any) -> None:
        stored = self.own_errors(visit)
        errors = [self.load(stored, _INDEX(n), 1) for n in range(GROUP)]
        with self.slices(visit, range(GROUP // 2, GROUP)) as (lanes, columns):
            add_halves([self.at(self.gradient, lane) for lane in lanes], errors, columns, LANES)

    def move(self, cost: Lanes) -> None:
        reach = Sum(self.builder, LANES)
        with self.loop(_INDEX(0), self.width, LANES) as lane:
            gradient = self.load(self.gradient, lane)
            reach.add(gradient * self.load(self.steps, lane) * gradient)
        cost += Lanes.splat(self.builder, 1e-20, 1)
        fraction = (cost / (cost + reach.value.total(1))).pick([0] * LANES)
        size = self.builder.sitofp(self.builder.sub(self.stop, self.start), FLOAT)
        groups = Lanes.splat(self.builder, size, LANES)
        with self.loop(_INDEX(0), self.width, LANES) as lane:
            row, step, decay, force, gradient = (
                self.load(pointer, lane)
                for pointer in (self.row, self.steps, self.decays, self.forces, self.gradient)
            )
            change = step * (gradient + groups * (decay * row - force))
            (row - fraction * change).store(self.at(self.row, lane))
            Lanes.splat(self.builder, 0.0, LANES).store(self.at(self.gradient, lane))

    @contextmanager
    def slices(self, visit: Any, fetched: range) -> Iterator[tuple[list[Any], list[Any]]]:
        """Loop along a group's columns, a register at a time, and prefetch some of a later one's.

        Gives the places of both halves in a row, and of each column's packed words.
        """
        own = [self.vector(self.cell(visit), member) for member in range(GROUP)]
        coming = [self.vector(self.cell(visit, _VECTORS_AHEAD), member) for member in fetched]
        with self.loop(_INDEX(0), self.half, LANES) as lane:
            for vector in coming:
                emit_prefetch(self.builder, self.at(vector, lane))
            yield [lane, self.builder.add(lane, self.half)], [self.at(v, lane) for v in own]

    @contextmanager
    def loop(self, start: Any, stop: Any, stride: int) -> Iterator[Any]:
        self.builder.assume(self.builder.icmp_signed("<", start, stop))
        with cgutils.for_range_slice(self.builder, start, stop, _INDEX(stride)) as (index, _):
            yield index

    def cell(self, visit: Any, ahead: int = 0) -> Any:
        return self.builder.load(self.at(self.visits, self.builder.add(visit, _INDEX(ahead))))

    def vector(self, cell: Any, member: int) -> Any:
        column = self.builder.load(self.at(self.at(self.columns, cell), _INDEX(member)))
        return self.at(self.snapshot, self.builder.zext(column, _INDEX), self.half)

    def own_errors(self, visit: Any) -> Any:
        return self.at(self.errors, self.builder.sub(visit, self.start), _INDEX(GROUP))

    def at(self, pointer: Any, index: Any, stride: Any = None) -> Any:
        offset = index if stride is None else self.builder.mul(index, stride)
        return self.builder.gep(pointer, [offset], inbounds=True)

    def load(self, pointer: Any, index: Any, count: int | None = None) -> Lanes:
        return Lanes.load(self.builder, self.at(pointer, index), count or LANES)
