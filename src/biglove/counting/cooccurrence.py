"""Counting co-occurrence row by row, with no hashing, sorting or locks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from biglove.corpus.shards import Shard, Shards, Stream, segments
from biglove.counting.cells import Cells, Strip, as_strip, strip_keys
from biglove.counting.positions import Positions, index_positions
from biglove.progress import Progress, Step, silent
from biglove.runtime.arrays import Ints
from biglove.runtime.batches import even_cuts
from biglove.runtime.compiled import kernel, lowest_bit, prefetch, unsigned
from biglove.runtime.machine import Machine
from biglove.runtime.map_reduce import MapReduce
from biglove.runtime.sparse_rows import Rows, add_up

Result = TypeVar("Result")

# Sums are integers in units of 1/ONE, so their order cannot matter. Every distance up to 16
# divides this number; the shares of the others are off by less than 1e-5 of themselves.
ONE = 720_720 * 128
_LOOK_AHEAD = 12
# The most cells that a batch of rows in order could have.
_BATCH = 1 << 20
# Real text fills at least this share of the cells that could be.
_LEAST_FILL, _BYTES_A_CELL = 0.15, 8


def count_cooccurrences(
    shards: Shards, stream: Stream, counts: Ints, window: int, progress: Progress = silent
) -> Cells:
    """Sum 1/distance over the pairs at most `window` apart within a document.

    `stream` holds keys, which have these `counts`, `len(counts)` for a gap that only adds
    distance, and `BREAK` between documents.
    """
    size, tokens = len(counts), int(counts.sum())
    most = np.minimum(size, 2 * window * counts)
    shards.engine.check_disk(most.sum() * _LEAST_FILL * _BYTES_A_CELL)
    batches = strip_keys(most)

    def report(share: float) -> None:
        progress(Step("counting", int(tokens * share), tokens, "tokens"))

    report(0)
    plan = _Counter(stream, size, window, batches).plan(partial(_strip, batches))
    strips = list(shards.engine.map_reduce(shards.held, plan, "cells", report))
    return Cells(size, strips, shards.engine)


def _strip(batches: list[range], number: int, rows: Rows) -> Strip:
    return as_strip(batches[number], rows, 1 / ONE)


def count_in_order(
    shards: Shards,
    stream: Stream,
    counts: Ints,
    window: int,
    by_distance: bool,
    both_ways: bool,
    convert: Callable[[range, Rows], Result],
) -> Iterator[Result]:
    """Count whole rows, a few at a time and in order. One way, a row holds what follows it."""
    size = len(counts)
    most = np.minimum(size, 2 * window * np.minimum(counts, size))
    batches = [range(size)[part] for part in even_cuts(most, _BATCH)]
    counter = _Counter(stream, size, window, batches, by_distance, both_ways)
    plan = counter.plan(lambda number, rows: convert(batches[number], rows))
    return shards.engine.map_reduce(shards.held, plan)


@dataclass(frozen=True)
class _Counter:
    stream: Stream
    size: int
    window: int
    batches: list[range]
    by_distance: bool = True
    both_ways: bool = True

    def plan(self, finish: Callable[[int, Rows], object]) -> MapReduce:
        return MapReduce(len(self.batches), self.map, partial(add_up, width=self.size), finish)

    def map(self, shard: Shard, machine: Machine) -> Iterator[tuple[Callable[[int], Rows], float]]:
        for ids, share in segments(
            self.stream, shard, machine, self.window, machine.memory.batch_capacity(20)
        ):
            yield (
                partial(
                    self.count, ids, index_positions(ids, self.window, self.size, machine.pool)
                ),
                share,
            )

    def count(self, ids: NDArray[np.int32], positions: Positions, number: int) -> Rows:
        batch, (starts, places) = self.batches[number], positions
        rows = np.arange(batch.start, batch.stop, batch.step)
        shares = np.rint(ONE / np.arange(1, self.window + 1) ** self.by_distance).astype(np.int64)
        # Pages past the cells that are found stay untouched, and so cost no memory.
        room = np.minimum(self.size, 2 * self.window * (starts[rows + 1] - starts[rows])).sum() + 1
        keys, values = np.empty(room, np.int32), np.empty(room, np.int64)
        ends = np.empty(len(rows), np.int64)
        sums, touched, regions = (np.zeros(self.size // n + 1, np.int64) for n in (1, 64, 4096))
        job = ids, starts, places, shares, -1 if self.both_ways else 1, rows
        found = _count_rows(*job, sums, touched, regions, keys, values, ends)
        return Rows(keys[:found], values[:found], ends)


@kernel
def _count_rows(
    stream: NDArray[np.int32],
    starts: Ints,
    places: NDArray[np.int32],
    shares: Ints,
    first_direction: int,
    rows: Ints,
    sums: Ints,
    touched: Ints,
    regions: Ints,
    keys: NDArray[np.int32],
    values: Ints,
    row_ends: Ints,
) -> int:
    """Write each row's cells, in order of column, one row after another.

    `touched` has a bit for each sum in use and `regions` one for each word of `touched`, so
    that reading out a rare key's row does not take a pass over the vocabulary.
    """
    window, size = len(shares), len(sums) - 1
    written = 0
    for index in range(len(rows)):
        row = rows[index]
        first, stop = starts[row], starts[row + 1]
        dense = (stop - first) * window > size // 4
        for visit in range(first, stop):
            coming = np.int64(places[unsigned(min(visit + _LOOK_AHEAD, stop - 1))])
            prefetch(stream, coming - window)
            prefetch(stream, coming)
            prefetch(stream, coming + window)
            place = places[unsigned(visit)]
            for direction in range(first_direction, 2, 2):
                for distance in range(1, window + 1):
                    key = stream[unsigned(place + direction * distance)]
                    if key < 0:
                        break
                    sums[unsigned(key)] += shares[unsigned(distance - 1)]
                    if not dense:
                        touched[unsigned(key >> 6)] |= 1 << (key & 63)
                        regions[unsigned(key >> 12)] |= 1 << ((key >> 6) & 63)
        # Gaps were counted in a spare slot: a branch would be mispredicted.
        sums[size] = 0
        if dense:
            for key in range(size):
                total = sums[key]
                keys[unsigned(written)], values[unsigned(written)] = key, total
                written += total > 0
                sums[key] = 0
        else:
            for region in range(len(regions)):
                while regions[region]:
                    word = region * 64 + lowest_bit(regions[region])
                    regions[region] &= regions[region] - 1
                    bits, touched[unsigned(word)] = touched[unsigned(word)], 0
                    while bits:
                        key = word * 64 + lowest_bit(bits)
                        bits &= bits - 1
                        total = sums[unsigned(key)]
                        keys[unsigned(written)], values[unsigned(written)] = key, total
                        written += total > 0
                        sums[unsigned(key)] = 0
        row_ends[index] = written
    return written
