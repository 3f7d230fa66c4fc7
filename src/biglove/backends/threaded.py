"""The usual backend: this machine's threads, each moving a strip's rows."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from biglove.backends.base import Backend, BlockStep, Job, Moved, moved
from biglove.backends.objective import Objective
from biglove.backends.state import State
from biglove.counting.cells import Strip
from biglove.kernels.cpu_descent import fit_rows
from biglove.kernels.half_floats import pack_rows
from biglove.runtime.arrays import Floats, aligned_zeros


class Threads(Backend):
    def __init__(self, objective: Objective, state: State) -> None:
        super().__init__(objective, state)
        machine = objective.targets.cells.engine.local
        self.sides, self.pool, self._memory = objective.targets.sides, machine.pool, machine.memory
        self.spans = [[outline.keys for outline in side.outlines] for side in self.sides]
        # Pages of the second stay untouched while the sides are tied, and so cost no memory.
        self.snapshots = empty_snapshots(state.tables[0].shape)
        self.bias = state.dim if state.has_biases else -1

    def place(self, array: Any) -> Floats:
        return np.ascontiguousarray(array, np.float32)

    def fetch(self, array: Floats) -> Floats:
        return array

    def each(self, work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        return self.pool.share_out(work, [*items])

    def publish(self, side: int, rows: slice, vectors: Floats) -> None:
        pack_rows(self.place(vectors), self.bias, rows.start, rows.step, self.snapshots[side])

    def move(
        self, step: BlockStep, numbers: list[int], job_of: Callable[[int], Job]
    ) -> list[Moved]:
        # Each step's arrays would otherwise land on new pages of the heap that counting left.
        self._memory.tidy()
        strips, snapshot = self.sides[step.side].strips, self.snapshots[step.reads]
        move = partial(move_strip, step, snapshot)
        return self.each(lambda n: strips[n].apply(partial(move, job=job_of(n))), numbers)


@np.errstate(all="ignore")
def move_strip(step: BlockStep, snapshot: Floats, strip: Strip, job: Job) -> Moved:
    return moved(partial(_fit, strip, snapshot), step, job)


def _fit(strip: Strip, snapshot: Floats, step: BlockStep, job: Job, forces: Floats) -> float:
    arrays = strip.starts, strip.columns, strip.values, snapshot, *job, forces
    return fit_rows(*arrays, step.scales, step.curvatures, step.dim, step.part, step.parts)


def empty_snapshots(shape: tuple[int, ...]) -> list[Floats]:
    return [aligned_zeros((shape[0], shape[1] // 2)) for _ in range(2)]
