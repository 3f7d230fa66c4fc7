"""Counting the pairs of adjacent words, for the biGloVe paper's bigrams."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from biglove.corpus.shards import Ids, Shard, Shards, Stream, segments
from biglove.kernels.sparse_rows import Rows, add_up
from biglove.runtime.arrays import Ints
from biglove.runtime.batches import even_cuts
from biglove.runtime.machine import Machine
from biglove.runtime.map_reduce import MapReduce

_TOKENS_A_BATCH = 2 << 20


class WordPairs(NamedTuple):
    words: Ids
    counts: Ints


def count_pairs(shards: Shards, stream: Stream, counts: Ints, least: int) -> WordPairs:
    """Return the pairs, of words with these `counts`, that occur at least `least` times."""
    size = len(counts)
    firsts = [part.start for part in even_cuts(counts, _TOKENS_A_BATCH)] or [0]
    counter = _PairCounter(stream, size, least, np.array([*firsts, size]) << 32)
    plan = MapReduce(len(firsts), counter.map, add_up, counter.finish)
    found = shards.engine.map_reduce(shards.held, plan)
    return WordPairs(*map(np.concatenate, zip(*found, strict=True)))


@dataclass(frozen=True)
class _PairCounter:
    """A pair's code is `first << 32 | second`. A batch is a range of codes."""

    stream: Stream
    size: int
    least: int
    edges: Ints

    def map(self, shard: Shard, machine: Machine) -> Iterator[tuple[Callable[[int], Rows], float]]:
        capacity = machine.memory.batch_capacity(24)
        for items, share in segments(self.stream, shard, machine, 1, capacity):
            is_word = items.view(np.uint32) < self.size
            both = is_word[1:-1] & is_word[2:]
            codes = items[1:-1][both].astype(np.int64)
            codes <<= 32
            codes |= items[2:][both]
            codes.sort()
            yield partial(self.tally, codes), share
            del codes

    def tally(self, codes: Ints, number: int) -> Rows:
        codes = codes[slice(*codes.searchsorted(self.edges[number : number + 2]))]
        starts = np.flatnonzero(np.diff(codes, prepend=-1))
        return Rows(codes[starts], np.diff(starts, append=len(codes)), np.array([len(starts)]))

    def finish(self, number: int, rows: Rows) -> WordPairs:
        frequent = rows.values >= self.least
        words = np.column_stack(np.divmod(rows.keys[frequent], 1 << 32)).astype(np.int32)
        return WordPairs(words, rows.values[frequent])
