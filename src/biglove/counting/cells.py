"""The co-occurrence matrix, laid out for the trainer.

Keys are numbered from the most frequent, and key k belongs to block `k % BLOCKS`. A strip holds
consecutive rows of one block. A row's cells go to its groups in turn, and the groups are shuffled,
so that any part of the row is an even sample of its frequent and its rare columns.
"""

import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from biglove.kernels.compiling import kernel
from biglove.kernels.cpu_descent import GROUP, Columns
from biglove.kernels.fast_math import bits_of
from biglove.kernels.instructions import unsigned
from biglove.kernels.sparse_rows import Rows
from biglove.runtime.arrays import Doubles, Floats, Ints
from biglove.runtime.batches import even_cuts
from biglove.runtime.map_reduce import Engine, Held

if TYPE_CHECKING:
    from scipy import sparse

Result = TypeVar("Result")

BLOCKS = 4
# Strips are as small as makes this many, within limits on the cells that each could have.
_STRIPS, _SMALLEST, _LARGEST = 256, 3 << 20, 6 << 20
# Whatever its cells, a row takes about as long as this many more.
_CELLS_A_ROW = 500
# A row's groups are shuffled as so many runs, within which columns stay near each other in memory.
# Strides of this share of a circle spread them most evenly.
_RUNS, _GOLDEN = 64, 0.618


class Strip(NamedTuple):
    """Row n is of the key `keys[n]`, and has the groups from `starts[n]`. Zeros fill them up."""

    keys: range
    starts: Ints
    columns: Columns
    # Counts, until the trainer writes its targets over them.
    values: Floats
    sizes: Ints
    checksum: int

    def rows(self) -> NDArray[np.int32]:
        """Return the row's key for every place."""
        return np.repeat(np.array(self.keys, np.int32), GROUP * np.diff(self.starts))


class Outline(NamedTuple):
    """What is known of a strip without loading it."""

    keys: range
    sizes: Ints
    checksum: int


@dataclass(frozen=True)
class Cells:
    """The co-occurrence matrix of `size` keys."""

    size: int
    # Wherever `engine` keeps them.
    strips: list[Held]
    engine: Engine
    # The transpose, unless it is the same.
    mirrored: "Cells | None" = None

    def map(self, work: Callable[[Strip], Result], changes: str | None = None) -> Iterator[Result]:
        return self.engine.each(work, self.strips, changes)

    @cached_property
    def outlines(self) -> list[Outline]:
        return [*self.map(lambda strip: Outline(strip.keys, strip.sizes.copy(), strip.checksum))]

    @cached_property
    def row_sizes(self) -> Ints:
        return self.by_key([outline.sizes for outline in self.outlines])

    @property
    def checksum(self) -> int:
        return zlib.crc32(repr([outline.checksum for outline in self.outlines]).encode())

    def __len__(self) -> int:
        return int(self.row_sizes.sum())

    def release(self) -> None:
        """Free the memory and the disk that the cells take. Their outlines stay."""
        self.strips.clear()
        if self.mirrored is not None:
            self.mirrored.strips.clear()
        self.engine.local.memory.tidy()

    def by_key(self, by_strip: list[NDArray[Any]]) -> NDArray[Any]:
        found = np.empty(self.size, by_strip[0].dtype)
        for outline, values in zip(self.outlines, by_strip, strict=True):
            found[as_slice(outline.keys)] = values
        return found

    def times(self, vector: Floats) -> Doubles:
        return self.by_key([*self.map(partial(strip_times, vector))])

    def matrix(self, keys: NDArray[np.integer] | None = None) -> "sparse.csr_array":
        """Return the whole matrix for SciPy, or only the columns of the distinct `keys`."""
        from scipy import sparse

        keys = np.arange(self.size) if keys is None else keys
        places = np.full(self.size, -1, np.int32)
        places[keys] = np.arange(len(keys))

        def entries(strip: Strip) -> tuple[NDArray[Any], ...]:
            columns = places[strip.columns]
            kept = (columns >= 0) & (strip.values > 0)
            return strip.values[kept], strip.rows()[kept], columns[kept]

        counts, *coordinates = map(np.concatenate, zip(*self.map(entries), strict=True))
        return sparse.csr_array((counts, tuple(coordinates)), shape=(self.size, len(keys)))


def as_slice(keys: range) -> slice:
    return slice(keys.start, keys.stop, keys.step)


def strip_keys(sizes: Ints) -> list[range]:
    """Cut rows into strips, by `sizes` that are at least their numbers of cells.

    They follow from the vocabulary alone, so that fitting does not depend on the memory or threads.
    """
    work = sizes + _CELLS_A_ROW
    capacity = min(max(int(work.sum()) // _STRIPS, _SMALLEST), _LARGEST)
    return [
        range(block, len(sizes), BLOCKS)[part]
        for block in range(BLOCKS)
        for part in even_cuts(work[block::BLOCKS], capacity)
        if part.stop > part.start
    ]


def as_strip(keys: range, rows: Rows, unit: float = 1.0) -> Strip:
    """In `rows`, a count of 1 has the value `unit`."""
    sizes = np.diff(rows.ends, prepend=0)
    starts = np.append(0, np.cumsum(-(-sizes // GROUP)))
    # One array, since NumPy asks for huge pages only from 4 MB.
    columns, values = np.empty((2, GROUP * starts[-1]), np.uint32)
    checksum = _interleave(*rows, 1 / unit, starts, columns, values.view(np.float32))
    return Strip(keys, starts, columns, values.view(np.float32), sizes, checksum)


def strip_times(vector: Floats, strip: Strip) -> Doubles:
    sums = np.empty(len(strip.keys))
    _sum_products(strip.starts, strip.columns, strip.values, vector, sums)
    return sums


@kernel
def _interleave(
    keys: NDArray[np.int32],
    sums: NDArray[Any],
    ends: Ints,
    scale: float,
    starts: Ints,
    columns: Columns,
    values: Floats,
) -> int:
    checksum = 0
    for row in range(len(ends)):
        first, groups = ends[row - 1] if row else 0, starts[row + 1] - starts[row]
        run_length = groups // _RUNS + 1
        runs, place = -(-groups // run_length), unsigned(GROUP * starts[row])
        stride, number = int(_GOLDEN * runs), row % max(runs, 1)
        while math.gcd(stride, runs) > 1:
            stride += 1
        for _ in range(runs):
            number += stride - runs * (number + stride >= runs)
            for group in range(number * run_length, min((number + 1) * run_length, groups)):
                for member in range(GROUP):
                    cell = first + group + member * groups
                    if cell < ends[row]:
                        columns[place] = keys[unsigned(cell)]
                        values[place] = sums[unsigned(cell)] * scale
                    else:
                        columns[place] = values[place] = 0
                    place += unsigned(1)
        for place in range(unsigned(GROUP * starts[row]), unsigned(GROUP * starts[row + 1])):
            checksum += np.int64(columns[place] ^ row) * bits_of(values[place]) + columns[place]
    return checksum


@kernel
def _sum_products(
    starts: Ints, columns: Columns, values: Floats, vector: Floats, sums: Doubles
) -> None:
    for row in range(len(sums)):
        total = 0.0
        for group in range(starts[row], starts[row + 1]):
            part = np.float32(0)
            for member in range(GROUP):
                place = unsigned(GROUP * group + member)
                part += values[place] * vector[columns[place]]
            total += float(part)
        sums[row] = total
