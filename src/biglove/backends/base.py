"""An epoch of block gradient descent, wherever it runs. docs/methods.md gives the steps.

In a step, the rows of one block move against a snapshot of all vectors. No row reads what another
writes, so any number of threads or machines gives the same result. The arrays here may be NumPy's
or PyTorch's.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from biglove.backends.objective import Objective
from biglove.backends.schedule import Round
from biglove.backends.state import State
from biglove.counting.cells import BLOCKS, as_slice
from biglove.runtime.arrays import Floats

# Along an axis with more variance than this, steps are shorter by this power of the excess.
_USUAL_VARIANCE, _WHITENING = 0.04, 0.7
_BIAS_SCALE = 0.5


class BlockStep(NamedTuple):
    """What all rows of a step have in common."""

    # The table that moves, and the one whose snapshot gives the columns.
    side: int
    reads: int
    part: int
    parts: int
    dim: int
    # By coordinate: how long its steps are, and how much the background's error grows with it.
    scales: Any
    curvatures: Any
    # The rest of the background's second derivatives, if there is a background.
    couplings: Any


class Job(NamedTuple):
    """The rows of one task."""

    vectors: Any
    rates: Any
    shares: Any
    penalties: Any

    # The trainer reports a fit that overflows.
    @np.errstate(all="ignore")
    def moments(self, width: int) -> Any:
        """The second moments of the vectors' first coordinates."""
        scaled = self.vectors[:, :width] * (self.shares**0.5)[:, None]
        return scaled.T @ scaled


class Moved(NamedTuple):
    vectors: Any
    # The weighted squared error of the cells that were visited.
    error: Any
    # The vectors' second moments, if there is a background.
    moments: Any


class Preconditioner:
    """The axes and the lengths of steps, which follow from each block's second moments."""

    def __init__(self, state: State, background: float) -> None:
        self.basis, self.sides, self._background = state.basis, len(state.tables), background
        self._dim, self._has_biases, self._order = state.dim, state.has_biases, state.as_columns
        self._width, self._backoff = state.tables[0].shape[1], state.backoff

    def rotate(self, moments: list[Floats]) -> Floats:
        """Return the principal axes, on which each coordinate can have a step of its own."""
        dim, whole = self._dim, np.eye(len(moments[0]), dtype=np.float32)
        whole[:dim, :dim] = np.linalg.eigh(np.nan_to_num(np.sum(moments, axis=0)[:dim, :dim]))[1]
        # In doubles, since unused axes fade to numbers that are subnormal, and slow, as floats.
        exact = whole.astype(np.float64)
        self._moments = [(exact.T @ own @ exact).astype(np.float32) for own in moments]
        self.basis = self.basis @ whole[:dim, :dim]
        return whole[:dim, :dim].copy()

    def describe(self, round_: Round, side: int, place: Callable[[Floats], Any]) -> BlockStep:
        dim, background, moments = self._dim, self._background, self._of_columns(self._moments)
        scales, curvatures = np.zeros((2, self._width), np.float32)
        variances = moments.diagonal()
        scales[:dim] = step_scales(variances[:dim])
        scales[dim : dim + self._has_biases] = _BIAS_SCALE
        scales *= round_.rate / self._backoff
        curvatures[: len(variances)] = background * variances
        couplings = place(background * (moments - np.diag(variances))) if background else None
        # Sides that were tied would stay nearly so if they took their cells in the same order.
        part = (round_.part + side) % round_.parts
        arrays = place(scales), place(curvatures), couplings
        return BlockStep(side, self.sides - 1 - side, part, round_.parts, dim, *arrays)

    def record(
        self, round_: Round, block: int, results: list[Moved], fetch: Callable[[Any], Floats]
    ) -> float:
        """Take in how a step moved its spans, and return its error."""
        error = sum(float(result.error) for result in results) / self.sides
        if self._background and results:
            self._moments[block] = fetch(sum(result.moments for result in results))
            error += self.background_error(self._moments[block], self._moments) / round_.parts
        return error

    def background_error(self, of_rows: Floats, by_block: list[Floats]) -> float:
        return self._background * float((of_rows * self._of_columns(by_block)).sum())

    def _of_columns(self, by_block: list[Floats]) -> Floats:
        return np.asarray(np.sum(by_block, axis=0)[np.ix_(self._order, self._order)])


class Backend(ABC):
    """The rows of a side are cut into `spans`, which are numbered in that list."""

    spans: Sequence[Sequence[range]]

    def __init__(self, objective: Objective, state: State) -> None:
        self.objective, self.state = objective, state
        self._by_span: dict[tuple[int, int], list[Any]] = {}

    @abstractmethod
    def place(self, array: Any) -> Any:
        """Return a float32 array as the kernel's device needs it."""

    @abstractmethod
    def fetch(self, array: Any) -> Floats:
        """The reverse of `place`."""

    @abstractmethod
    def each(self, work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """Do work on placed arrays, in parallel if that helps."""

    @abstractmethod
    def publish(self, side: int, rows: slice, vectors: Any) -> None:
        """Put these rows, with any bias and its 1 swapped, in the side's snapshot."""

    @abstractmethod
    def move(
        self, step: BlockStep, numbers: list[int], job_of: Callable[[int], Job]
    ) -> list[Moved]:
        """Run `moved` on these spans, against the other side's snapshot."""

    def run(self, rounds: Sequence[Round]) -> Iterator[float]:
        """Visit each cell once for each side, yielding each block's error. Then store the state."""
        state = self.state
        self._tables, self._preconditioner = [*map(self.place, state.tables)], self.preconditioner()
        yield from map(sum, self._blocks(rounds))
        state.tables[:], state.basis = map(self.fetch, self._tables), self._preconditioner.basis

    def background_error(self) -> float:
        """The weighted squared error of all pairs, each with the target 0."""
        if not self.objective.background:
            return 0.0
        moments = self._measure(self.place(self.state.tables[0]))
        return self.preconditioner().background_error(np.sum(moments, axis=0), moments)

    def preconditioner(self) -> Preconditioner:
        return Preconditioner(self.state, self.objective.background)

    def job(self, table: Any, side: int, number: int) -> Job:
        rows, objective = as_slice(self.spans[side][number]), self.objective
        if (side, number) not in self._by_span:
            rates = objective.rate.of(objective.targets.masses[side][rows])
            by_row = rates, objective.shares[rows], objective.penalties[rows]
            self._by_span[side, number] = [*map(self.place, by_row)]
        return Job(table[rows], *self._by_span[side, number])

    def _blocks(self, rounds: Sequence[Round]) -> Iterator[list[Any]]:
        """Take the steps in their order, and yield the results of each block's."""
        for round_ in rounds:
            if round_.rotates:
                self._rotate()
            for block in range(BLOCKS):
                yield [self._step(round_, side, block) for side in range(len(self.state.tables))]

    def _measure(self, table: Any) -> list[Floats]:
        """Return each block's second moments."""
        width = len(self.state.as_columns)

        def of_span(number: int) -> Floats:
            return self.fetch(self.job(table, 0, number).moments(width))

        return block_sums(self.spans[0], partial(self.each, of_span), width)

    def _rotate(self) -> None:
        axes = self.place(self._preconditioner.rotate(self._measure(self._tables[0])))

        def rotate(rows: slice) -> None:
            for side, table in enumerate(self._tables):
                rotate_rows(table[rows], axes)
                self.publish(side, rows, table[rows])

        self.each(rotate, map(as_slice, self.spans[0]))

    def _step(self, round_: Round, side: int, block: int) -> float:
        table, spans = self._tables[side], self.spans[side]
        numbers = in_block(spans, block)

        def write(result: tuple[int, Moved]) -> None:
            rows, vectors = as_slice(spans[result[0]]), result[1].vectors
            table[rows] = vectors
            self.publish(side, rows, vectors)

        step = self._preconditioner.describe(round_, side, self.place)
        results = self.move(step, numbers, partial(self.job, table, side))
        self.each(write, zip(numbers, results, strict=True))
        return self._preconditioner.record(round_, block, results, self.fetch)


def in_block(spans: Sequence[range], block: int) -> list[int]:
    return [number for number, span in enumerate(spans) if span.start % BLOCKS == block]


def block_sums(
    spans: Sequence[range], moments_of: Callable[[list[int]], Iterable[Floats]], width: int
) -> list[Floats]:
    """Add up the spans' second moments, always in the same order."""
    zeros = np.zeros((width, width), np.float32)
    return [sum(moments_of(in_block(spans, block)), zeros) for block in range(BLOCKS)]


def rotate_rows(vectors: Any, axes: Any) -> None:
    """In place. Any bias and its 1 stay as they are."""
    vectors[:, : len(axes)] = vectors[:, : len(axes)] @ axes


def step_scales(variances: Floats) -> Floats:
    """How long steps are along each principal axis of the columns."""
    return np.asarray(np.maximum(variances / _USUAL_VARIANCE, 1) ** -_WHITENING)


def moved(fit_rows: Callable[..., Any], step: BlockStep, job: Job) -> Moved:
    """`fit_rows` is a kernel with its cells and its snapshot, and moves the vectors in place."""
    # The product is a contiguous copy in either library.
    vectors = job.vectors * 1
    job = Job(vectors, *job[1:])
    if step.couplings is None:
        return Moved(vectors, fit_rows(step, job, vectors[:, :0]), None)
    used = vectors[:, : len(step.couplings)]
    forces = used @ step.couplings
    forces *= (-job.shares)[:, None]
    return Moved(vectors, fit_rows(step, job, forces), job.moments(used.shape[1]))
