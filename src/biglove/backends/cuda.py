"""Fitting on a GPU: the CPU's steps, with many strips in each launch."""

import os
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from biglove.backends.base import Backend, BlockStep, Job, Moved, moved
from biglove.backends.objective import Objective
from biglove.backends.schedule import Round
from biglove.backends.state import State
from biglove.counting.cells import BLOCKS, Cells, Strip
from biglove.errors import BigloveError, explained, require
from biglove.kernels.gpu_descent import fit_rows, launch_options, start_driver
from biglove.runtime.arrays import Floats
from biglove.runtime.batches import even_cuts
from biglove.runtime.memory import show_size
from biglove.runtime.spilling import Kept

torch = require("torch", "gpu")

_CELLS_A_LAUNCH, _BYTES_A_CELL = 128 << 20, 8
_ADVICE = "Lower --dim or --max-vocab, or use --device cpu."


class _Rows(NamedTuple):
    starts: Any
    columns: Any
    targets: Any


def find_device() -> str:
    if os.environ.get("TRITON_INTERPRET") == "1":
        return "cpu"
    if not torch.cuda.is_available():
        cause = "finds no NVIDIA GPU or driver" if torch.version.cuda else "is a build without CUDA"
        raise BigloveError(f"--device cuda needs a GPU, but PyTorch {torch.__version__} {cause}")
    # Triton builds its launcher on first use, which would otherwise come after all the counting.
    needs = "--device cuda needs a C compiler and Python.h (python3-dev), for Triton"
    with explained(needs, RuntimeError, OSError, subprocess.CalledProcessError):
        start_driver()
    return "cuda"


@contextmanager
def _within_memory() -> Iterator[None]:
    """Another process can take the room that was there when it was measured."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise BigloveError(f"the GPU ran out of memory. {_ADVICE}") from error


class Gpu(Backend):
    @_within_memory()
    def __init__(self, objective: Objective, state: State, device: str) -> None:
        """Strips that the GPU has no room for stay with the host, and are sent for each round."""
        self._device = device
        super().__init__(objective, state)
        self._room_left, (words, contexts) = self.room_for_cells(), objective.targets.sides
        keys, width = state.tables[0].shape
        self._snapshots = torch.zeros((2, keys, width), dtype=torch.bfloat16, device=device)
        self._order = [*state.as_columns, *range(len(state.as_columns), width)]
        of_words = [*self._join(words)]
        sides = of_words, of_words if contexts is words else [*self._join(contexts)]
        self.spans = [[span for span, _ in side] for side in sides]
        self._rows = [[rows for _, rows in side] for side in sides]

    def place(self, array: Any) -> Any:
        return torch.tensor(array, dtype=torch.float32, device=self._device)

    def fetch(self, array: Any) -> Floats:
        return np.asarray(array.cpu().numpy())

    def each(self, work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        with _within_memory():
            return [*map(work, items)]

    def publish(self, side: int, rows: slice, vectors: Any) -> None:
        self._snapshots[side, rows] = vectors[:, self._order] if self.state.has_biases else vectors

    def move(
        self, step: BlockStep, numbers: list[int], job_of: Callable[[int], Job]
    ) -> list[Moved]:
        rows = self._rows[step.side]
        return self.each(lambda n: moved(partial(self._fit, rows[n]()), step, job_of(n)), numbers)

    def run(self, rounds: Sequence[Round]) -> Iterator[float]:
        with _within_memory():
            yield from super().run(rounds)

    def _fit(self, rows: _Rows, step: BlockStep, job: Job, forces: Any) -> Any:
        errors = torch.empty_like(job.rates)
        # An empty tensor has no address.
        given = forces.contiguous() if forces.shape[1] else errors
        arrays = self._snapshots[step.reads], *job, given, errors
        numbers = forces.shape[1], step.dim, step.part, step.parts
        options = launch_options(job.vectors.shape[1])
        fit_rows[len(errors),](*rows, *arrays, step.scales, step.curvatures, *numbers, **options)
        return errors.sum(dtype=torch.float64)

    def _join(self, cells: Cells) -> Iterator[tuple[range, Callable[[], _Rows]]]:
        """Yield the keys of each launch, and what gives its cells on the device."""
        named = zip(cells.outlines, cells.strips, strict=True)
        for _, of_block in groupby(named, lambda pair: pair[0].keys.start % BLOCKS):
            outlines, strips = zip(*of_block, strict=True)
            sizes = np.array([outline.sizes.sum() + len(outline.keys) for outline in outlines])
            for part in even_cuts(sizes, _CELLS_A_LAUNCH):
                send = partial(self._send, strips[part])
                self._room_left -= _BYTES_A_CELL * sizes[part].sum()
                keys = range(outlines[part][0].keys.start, outlines[part][-1].keys[-1] + 1, BLOCKS)
                yield keys, send if self._room_left < 0 else partial(_Rows, *send())

    def _send(self, strips: Sequence[Kept[Strip]]) -> _Rows:
        sizes, cells = [np.zeros(1, np.int64)], []
        for strip in map(Kept.load, strips):
            sizes.append(np.diff(strip.starts))
            arrays = strip.columns.view(np.int32), strip.values
            cells.append([torch.from_numpy(array).to(self._device) for array in arrays])
        starts = torch.from_numpy(np.concatenate(sizes).cumsum()).to(self._device)
        return _Rows(starts, *map(torch.cat, zip(*cells, strict=True)))

    def room_for_cells(self) -> float:
        if self._device != "cuda":
            return float("inf")
        # The driver counts PyTorch's cache as used, but it is ours to use again.
        cached = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        free = torch.cuda.mem_get_info()[0] + cached
        # Two tables, their snapshots and a block's work; and a launch's cells, twice over.
        launch = min(_CELLS_A_LAUNCH, len(self.objective.targets.cells))
        needed = 5 * self.state.tables[0].nbytes + 2 * _BYTES_A_CELL * launch
        if needed > free:
            raise BigloveError(
                f"the GPU has {show_size(free)} free, but the vectors and the cells in use need "
                f"{show_size(needed)}. {_ADVICE}"
            )
        return float(0.9 * (free - needed))
