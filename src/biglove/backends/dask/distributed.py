"""Fitting on a cluster. A strip's vectors stay with its cells, and only snapshots travel.

An epoch is submitted whole, so no step waits for the client. For a step every worker has one task,
which is given all workers' results of the stage before. That takes a message for each pair of
workers, so the other stages go through the first worker alone.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from biglove.backends.base import Job, Moved, Preconditioner, block_sums, in_block, rotate_rows
from biglove.backends.dask.cluster import Cluster
from biglove.backends.dask.remote import Pickled, Remote
from biglove.backends.objective import Objective
from biglove.backends.schedule import Round
from biglove.backends.state import State
from biglove.backends.threaded import Threads, empty_snapshots, move_strip
from biglove.counting.cells import BLOCKS, as_slice
from biglove.kernels.half_floats import pack_rows
from biglove.runtime.arrays import Floats
from biglove.runtime.machine import Machine


class Distributed(Threads):
    """The client fetches the vectors after each epoch, so a lost worker costs no more than one."""

    def __init__(self, objective: Objective, state: State) -> None:
        super().__init__(objective, state)
        cluster = objective.targets.cells.engine
        assert isinstance(cluster, Cluster)
        self._machines, self._tasks = cluster.machines, cluster.tasks
        self._sent: tuple[int, float] | None = None

    def run(self, rounds: Sequence[Round]) -> Iterator[float]:
        state, tasks = self.state, self._tasks
        # Between epochs the tables only change by being untied, or by starting again.
        if self._sent != (now := (len(state.tables), state.backoff)):
            self._sent, self._rows = now, tasks.finished(map(self._send_rows, self._machines))

        self._last: list[Any] = [Pickled(Update())] * len(self._rows)
        first, ends, done, sides = self._rows[0], list[Any](), 0, len(state.tables)
        for number, steps in enumerate(self._blocks(rounds), 1):
            if not number % BLOCKS:
                ends.append(tasks.run(first.worker, _errors, steps[-1]))
        reports = self._on_each(WorkerRows.without_rows)
        ends.append(tasks.run(first.worker, WorkerRows.apply, first, *reports))
        parameters, self._last = self._on_each(WorkerRows.parameters), []

        for end in ends:
            errors = end.result().load()
            while done + sides <= len(errors):
                yield sum(errors[done : (done := done + sides)])
        for vectors, basis in tasks.results(parameters):
            state.basis = basis
            for side, keys, rows in vectors:
                state.tables[side][as_slice(keys)] = rows

    def _rotate(self) -> None:
        # Only one finds the axes, since unlike CPUs could find unlike ones.
        first, measured = self._rows[0], self._on_each(WorkerRows.measure)
        axes = self._tasks.run(first.worker, WorkerRows.find_axes, first, *measured)
        self._last = self._on_all(WorkerRows.rotate, axes)

    def _step(self, round_: Round, side: int, block: int) -> Any:
        """Return a future of the first worker's update."""
        self._last = self._on_all(WorkerRows.move, Pickled(round_), side, block, *self._last)
        return self._last[0]

    def _on_all(self, work: Callable[..., Any], *arguments: Any) -> list[Any]:
        return [self._tasks.run(rows.worker, work, rows, *arguments) for rows in self._rows]

    def _on_each(self, work: Callable[..., Any]) -> list[Any]:
        """Give each worker only its own last result, so that nothing travels."""
        pairs = zip(self._rows, self._last, strict=True)
        return [self._tasks.run(rows.worker, work, rows, own) for rows, own in pairs]

    def _send_rows(self, worker: str) -> Remote:
        """A corpus's matrix is symmetric, so both sides have the same strips."""
        state = self.state
        strips = {n: own for n, own in enumerate(self.sides[0].strips) if own.worker == worker}
        jobs = [
            {number: Job._make(map(np.copy, self.job(table, side, number))) for number in strips}
            for side, table in enumerate(state.tables)
        ]
        layout = self.spans[0], state.tables[0].shape, len(state.as_columns), self.bias
        given = Pickled((strips, jobs, self.preconditioner(), layout))
        sent = self._tasks.send(worker, given)
        return self._tasks.keep(worker, WorkerRows, self._machines[worker], sent)


# A side, some of its keys and their rows.
SideRows = tuple[int, range, Floats]
# The new axes, the preconditioner that found them, and the epoch's errors so far.
Rotation = tuple[Floats, Preconditioner, Sequence[float]]


class Update(NamedTuple):
    """What a worker tells the others after a stage."""

    packed: Sequence[SideRows] = ()
    # The error of each of the epoch's earlier steps.
    errors: Sequence[float] = ()
    # After a step: its round, its block and its results by strip, without their vectors.
    step: tuple[Round, int, dict[int, Moved]] | None = None


def _errors(update: Update) -> Sequence[float]:
    return update.errors


class WorkerRows:
    """One worker's strips, their vectors by side, and its own snapshots and preconditioner."""

    def __init__(self, machine: Machine, given: Any) -> None:
        self._strips, self._jobs, self._preconditioner, layout = given
        self._spans, shape, self._width, self._bias = layout
        self._pool, self._snapshots = machine.pool, empty_snapshots(shape)
        # A rotation holds new vectors beside the old, all packed rows beside the snapshot, and
        # every strip's second moments.
        own = sum(job.vectors.nbytes for job in self._jobs[0].values())
        moments = len(self._spans) * 4 * self._width**2
        machine.reserve(2 * len(self._jobs) * (own + self._snapshots[0].nbytes) + moments)

    def without_rows(self, last: Update) -> Update:
        """No step reads the rows that moved just before a rotation, or at the end of an epoch."""
        return last._replace(packed=())

    def measure(self, last: Update) -> tuple[Update, dict[int, Floats]]:
        moments = self._each(lambda n: self._jobs[0][n].moments(self._width), self._strips)
        return self.without_rows(last), moments

    @np.errstate(all="ignore")
    def find_axes(self, *found: tuple[Update, dict[int, Floats]]) -> Rotation:
        errors = self.apply(*(update for update, _ in found))
        moments = {number: own[number] for _, own in found for number in own}
        sums = block_sums(self._spans, partial(map, moments.__getitem__), self._width)
        return self._preconditioner.rotate(sums), self._preconditioner, errors

    def rotate(self, rotation: Rotation) -> Update:
        axes, self._preconditioner, errors = rotation

        def rotate(number: int) -> list[SideRows]:
            for jobs in self._jobs:
                # A task's argument may be Dask's own copy, and must not change.
                jobs[number] = job = jobs[number]._replace(vectors=jobs[number].vectors.copy())
                rotate_rows(job.vectors, axes)
            return [self._pack(side, number) for side in range(len(self._jobs))]

        packed = [rows for own in self._each(rotate, self._strips).values() for rows in own]
        return Update(packed, errors)

    @np.errstate(all="ignore")
    def move(self, round_: Round, side: int, block: int, *updates: Update) -> Update:
        errors = self.apply(*updates)
        step, jobs = self._preconditioner.describe(round_, side, np.asarray), self._jobs[side]
        snapshot, packed = self._snapshots[step.reads], []

        def move(number: int) -> Moved:
            job = jobs[number]
            result = self._strips[number].load().apply(partial(move_strip, step, snapshot, job=job))
            jobs[number] = job._replace(vectors=result.vectors)
            packed.append(self._pack(side, number))
            return Moved(None, result.error, result.moments)

        moved = self._each(move, in_block(self._spans, block))
        return Update(packed, errors, (round_, block, moved))

    @np.errstate(all="ignore")
    def apply(self, *updates: Update) -> Sequence[float]:
        """Take in all workers' results of a stage, and return the epoch's errors so far."""
        for update in updates:
            for side, keys, rows in update.packed:
                self._snapshots[side][as_slice(keys)] = rows
        errors, steps = updates[0].errors, [update.step for update in updates if update.step]
        if not steps:
            return errors
        moved = {number: own[number] for _, _, own in steps for number in own}
        results = [moved[number] for number in sorted(moved)]
        return [*errors, self._preconditioner.record(*steps[0][:2], results, np.asarray)]

    def parameters(self, _: Update) -> tuple[list[SideRows], Floats]:
        sides = enumerate(self._jobs)
        rows = [(side, self._spans[n], jobs[n].vectors) for side, jobs in sides for n in jobs]
        return rows, self._preconditioner.basis

    def _pack(self, side: int, number: int) -> SideRows:
        vectors = self._jobs[side][number].vectors
        packed = np.empty((len(vectors), vectors.shape[1] // 2), np.float32)
        pack_rows(vectors, self._bias, 0, 1, packed)
        return side, self._spans[number], packed

    def _each(self, work: Callable[[int], Any], numbers: Iterable[int]) -> dict[int, Any]:
        own = [number for number in numbers if number in self._strips]
        return dict(zip(own, self._pool.share_out(work, own), strict=True))
