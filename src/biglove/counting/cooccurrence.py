"""Counting co-occurrence row by row, with no hashing, sorting or locks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from biglove.corpus.excerpts import Excerpts
from biglove.corpus.shards import Shard, Shards, Stream, segments
from biglove.counting.cells import Cells, Strip, as_strip, strip_keys
from biglove.counting.positions import Positions, index_positions
from biglove.kernels.bytewise import Bytes
from biglove.kernels.compiling import kernel
from biglove.kernels.instructions import lowest_bit, nonzero_at, prefetch, unsigned
from biglove.kernels.sparse_rows import Rows, add_up
from biglove.reporting import Progress, Step, silent
from biglove.runtime.arrays import Ints
from biglove.runtime.batches import even_cuts
from biglove.runtime.machine import Machine
from biglove.runtime.map_reduce import MapReduce
from biglove.text.tokenizer import BREAK

Result = TypeVar("Result")

# Sums are integers, so their order cannot matter. Every distance up to 16 divides this number; the
# shares of the others are off by less than 1e-5 of themselves.
_FINEST_UNIT = 720_720 * 128
_LOOK_AHEAD, _LAST_BIT = 24, -(1 << 63)
# The most cells that a batch of rows in order could have.
_BATCH = 1 << 20
# Real text fills at least this share of the cells that could be.
_LEAST_FILL, _BYTES_A_CELL = 0.15, 8
# A segment holds each token and its place. The longer segments are, the fewer cells are spilled.
_BYTES_A_TOKEN = 8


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
    # Counting an occurrence takes about as long as a cell, and "the" has far more of those.
    batches = strip_keys(most + counts)

    def report(share: float) -> None:
        progress(Step("counting", int(tokens * share), tokens, "tokens"))

    report(0)
    stream, held = shards.engine.replicate(stream, shards.held)
    plan = _Counter(stream, size, _shares(window), batches).plan(as_strip)
    strips = list(shards.engine.map_reduce(held, plan, "cells", report))
    return Cells(size, strips, shards.engine)


def count_in_order(
    shards: Shards,
    stream: Stream,
    counts: Ints,
    window: int,
    by_distance: bool,
    both_ways: bool,
    convert: Callable[[range, Rows, float], Result],
) -> Iterator[Result]:
    """Count whole rows, a few at a time and in order. One way, a row holds what follows it.

    `convert` is given the rows' keys, their sums, and the sum that stands for 1.
    """
    size = len(counts)
    most = np.minimum(size, 2 * window * np.minimum(counts, size))
    batches = [range(size)[part] for part in even_cuts(most, _BATCH)]
    counter = _Counter(stream, size, _shares(window, by_distance), batches, both_ways)
    return shards.engine.map_reduce(shards.held, counter.plan(convert))


@dataclass(frozen=True)
class _Counter:
    stream: Stream
    size: int
    shares: Ints
    batches: list[range]
    both_ways: bool = True

    def plan(self, convert: Callable[[range, Rows, float], object]) -> MapReduce:
        def finish(number: int, rows: Rows) -> object:
            return convert(self.batches[number], rows, float(self.shares[0]))

        return MapReduce(len(self.batches), self.map, add_up, finish)

    def map(self, shard: Shard, machine: Machine) -> Iterator[tuple[Callable[[int], Rows], float]]:
        window, capacity = len(self.shares), machine.memory.batch_capacity(_BYTES_A_TOKEN)
        for ids, share in segments(self.stream, shard, machine, window, capacity):
            positions = index_positions(ids, window, self.size, machine.pool)
            yield partial(self.count, ids, positions, share < 1), share
            del positions

    def count(self, ids: NDArray[np.int32], positions: Positions, kept: bool, number: int) -> Rows:
        batch = self.batches[number]
        rows = np.arange(batch.start, batch.stop, batch.step)
        found = _rows_around(ids, positions, rows, self.shares, self.both_ways, self.size)
        return found.narrowed() if kept else found


def count_excerpts(terms: slice, found: Excerpts, size: int) -> Strip:
    """Count a row for each term, from its occurrences' contexts. Ids below `size` are words."""
    window, rows = found.contexts.shape[1] // 2, np.arange(terms.stop - terms.start)
    stream = np.empty((len(found.contexts), 2 * window + 1), np.int32)
    _close_up(found.contexts, size, stream)
    places = np.arange(window, stream.size, stream.shape[1], dtype=np.int32)
    positions = Positions(found.starts(terms), places)
    shares = _shares(window)
    counted = _rows_around(stream.ravel(), positions, rows, shares, True, size)
    return as_strip(range(len(rows)), counted, float(shares[0]))


def _shares(window: int, by_distance: bool = True) -> Ints:
    """What a pair adds, by its distance. The smaller they are, the more sums fit in 32 bits."""
    shares = np.rint(_FINEST_UNIT / np.arange(1, window + 1) ** by_distance).astype(np.int64)
    return np.asarray(shares // np.gcd.reduce(shares))


def _rows_around(
    ids: NDArray[np.int32],
    positions: Positions,
    rows: Ints,
    shares: Ints,
    both_ways: bool,
    size: int,
) -> Rows:
    starts, places = positions
    # Pages past the cells that are found stay untouched, and so cost no memory.
    room = np.minimum(size, 2 * len(shares) * (starts[rows + 1] - starts[rows])).sum() + 1
    keys, values = np.empty(room, np.int32), np.empty(room, np.int64)
    ends = np.empty(len(rows), np.int64)
    slots = 4096 * (size // 4096 + 1)
    marks = np.zeros(slots, np.uint8), np.zeros(slots // 64, np.uint8)
    job = ids, starts, places, shares, both_ways, rows, size
    found = _count_rows(*job, np.empty(slots, np.int64), *marks, keys, values, ends)
    return Rows(keys[:found], values[:found], ends)


@kernel
def _close_up(contexts: NDArray[np.int32], size: int, stream: NDArray[np.int32]) -> None:
    """Lay each context's words around a middle place. Other items add no distance, as for words."""
    window = contexts.shape[1] // 2
    for row in range(len(contexts)):
        before, after = window - 1, window + 1
        for step in range(window):
            left, right = contexts[row, unsigned(window - 1 - step)], contexts[row, window + step]
            stream[row, unsigned(before)], stream[row, unsigned(after)] = left, right
            before -= unsigned(np.int64(left)) < unsigned(size)
            after += unsigned(np.int64(right)) < unsigned(size)
        if before >= 0:
            stream[row, before] = BREAK
        if after <= 2 * window:
            stream[row, after] = BREAK


@kernel
def _count_rows(
    stream: NDArray[np.int32],
    starts: Ints,
    places: NDArray[np.int32],
    shares: Ints,
    both_ways: bool,
    rows: Ints,
    size: int,
    sums: Ints,
    touched: Bytes,
    regions: Bytes,
    keys: NDArray[np.int32],
    values: Ints,
    row_ends: Ints,
) -> int:
    """Write each row's cells, in order of column, one row after another.

    `touched` marks each sum in use and `regions` each 64 of those, so that reading out a rare
    key's row does not take a pass over the vocabulary. A dense row's sums are marked afterwards.
    """
    window, written = len(shares), 0
    # NumPy would hold the GIL for this.
    for key in range(len(sums)):
        sums[key] = 0
    for index in range(len(rows)):
        first, stop = starts[rows[index]], starts[rows[index] + 1]
        dense = (stop - first) * window > size // 4
        next_row = starts[rows[min(index + 1, len(rows) - 1)]]
        for visit in range(first, stop):
            ahead = visit + _LOOK_AHEAD
            ahead = min(ahead if ahead < stop else ahead - stop + next_row, len(places) - 1)
            coming, place = np.int64(places[unsigned(ahead)]), np.int64(places[unsigned(visit)])
            for offset in (-window, 0, window):
                prefetch(stream, coming + offset)
            # Both sides at once, as far as neither meets the end of the document.
            done = 0
            while done < window * both_ways:
                before, after = (
                    stream[unsigned(place - done - 1)],
                    stream[unsigned(place + done + 1)],
                )
                if before | after < 0:
                    break
                share, done = shares[unsigned(done)], done + 1
                sums[unsigned(before)] += share
                sums[unsigned(after)] += share
                if not dense:
                    touched[unsigned(before)] = regions[unsigned(before >> 6)] = 1
                    touched[unsigned(after)] = regions[unsigned(after >> 6)] = 1
            for direction in range(-1 if both_ways else 1, 2 * (done < window), 2):
                for distance in range(done, window):
                    key = stream[unsigned(place + direction * (distance + 1))]
                    if key < 0:
                        break
                    sums[unsigned(key)] += shares[unsigned(distance)]
                    touched[unsigned(key)] = regions[unsigned(key >> 6)] = 1
        # Gaps were counted in a spare slot: a branch would be mispredicted.
        sums[size] = touched[size] = 0
        if dense:
            for key in range(size):
                touched[key] = sums[key] != 0

        begun = written
        for region in range(0, len(regions), 64):
            if not (marked := -1 if dense else nonzero_at(regions, region)):
                continue
            for at in range(64):
                regions[unsigned(region + at)] = 0
            while marked:
                base, marked = 64 * (region + lowest_bit(marked)), marked & (marked - 1)
                bits = nonzero_at(touched, base)
                for at in range(64):
                    touched[unsigned(base + at)] = 0
                while bits:
                    # Four at a time, needed or not, since their number could not be predicted.
                    for _ in range(4):
                        keys[unsigned(written)] = base + lowest_bit(bits | _LAST_BIT)
                        written, bits = written + (bits != 0), bits & (bits - 1)
        for cell in range(begun, written):
            key = unsigned(keys[unsigned(cell)])
            values[unsigned(cell)], sums[key] = sums[key], 0
        row_ends[index] = written
    return written
