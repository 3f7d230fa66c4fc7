"""A tokenised corpus, and passes over it as a stream of ids.

A shard is a run of whole documents on one machine. Its tokens are numbered anew in each volume,
and a volume ends when its lexicon outgrows the memory, so most corpora are a single one.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biglove.corpus.lexicon import Lexicon, as_stored, strings
from biglove.corpus.numbering import Pieces
from biglove.kernels.compiling import kernel
from biglove.kernels.instructions import unsigned
from biglove.runtime.machine import Machine
from biglove.runtime.map_reduce import Engine, Held
from biglove.runtime.spilling import Kept
from biglove.text.stop_words import WordFilter
from biglove.text.tokenizer import APOSTROPHE, BREAK, Tokenizer

Ids = NDArray[np.int32]

# A table that ends with these can be indexed by marks too.
MARKS = np.arange(APOSTROPHE, 0, dtype=np.int32)
# The label of a token or mark that should leave no trace.
DROP = -6
# Places within a segment fit 32 bits.
_LONGEST_SEGMENT = 1 << 30
_WORTH_A_TASK = 1 << 16
# From Python 3.12, every thread that found a cached property missing would build it.
_BUILDING = threading.Lock()


class Chunk(NamedTuple):
    """Tokens and marks in their order."""

    ids: Ids


class Volume(NamedTuple):
    """A token's id is its place in the tables, one after another: there is one for each bin."""

    tables: list[Kept[Pieces]]
    chunks: list[Kept[Chunk]]
    # Where spellings were merged after the chunks were written, the id that each of theirs became.
    merged: Ids | slice = slice(None)


class Facts(NamedTuple):
    name: str
    tokenized: bool
    tokens: int
    # The number of tokens in each volume's tables.
    distinct: list[int]
    # The bytes of all pieces, of those that are whole clauses, and of all in those scripts.
    size: int
    unsegmented: int
    unspaced: int = 0
    # How often the letter ı occurs.
    dotless: int = 0
    tokenizer: Tokenizer = Tokenizer()
    # The number of tables in each volume of a shard.
    bins: int = 1

    @property
    def needs_segmenting(self) -> bool:
        """Segmented text has some long words too, and any large corpus quotes a little Chinese."""
        return 2 * self.unsegmented > self.unspaced and 50 * self.unsegmented > self.size

    @property
    def has_dotless_i(self) -> bool:
        """It is one letter in twenty or thirty of Turkish and Azerbaijani."""
        return 100 * self.dotless > self.size


SCRIPT_SIZES = "size", "unspaced", "unsegmented", "dotless"


class Shard(NamedTuple):
    number: int
    volumes: list[Volume]
    facts: Facts


class Shards(NamedTuple):
    """A whole corpus, wherever it lies."""

    engine: Engine
    held: list[Held]
    facts: Facts


# One pass over a shard, in pieces of any length.
Stream = Callable[[Shard, Machine], Iterator[NDArray[Any]]]


@dataclass(frozen=True)
class Labels:
    """Gives each of `keys` its value, and other tokens `others`, unless the filter drops them."""

    keys: Sequence[str]
    values: NDArray[np.integer]
    others: int
    word_filter: WordFilter | None = None

    def __call__(self, table: Pieces) -> Ids:
        with _BUILDING:
            known, values = self._known
        ids = known.find(table.stored)
        labels: Ids = values[ids]
        if self.word_filter:
            rest = np.flatnonzero(ids == len(self.keys))
            drops = map(self.word_filter.drops, strings(table.stored, rest))
            labels[rest[np.fromiter(drops, np.bool_)]] = DROP
        return labels

    @cached_property
    def _known(self) -> tuple[Lexicon, Ids]:
        known = Lexicon(len(self.keys))
        known.add(as_stored(self.keys))
        return known, np.append(self.values, self.others).astype(np.int32)


@dataclass(frozen=True)
class Relabelled:
    """The stream of a shard's tokens as their labels, with `BREAK` after every document."""

    label: Callable[[Pieces], Ids]
    keep_punctuation: bool = False

    def __call__(self, shard: Shard, machine: Machine) -> Iterator[Ids]:
        marks = MARKS if self.keep_punctuation else np.where(MARKS == BREAK, MARKS, DROP)
        for volume in shard.volumes:
            found = machine.pool.stream(lambda table: self.label(table.load()), volume.tables)
            labels = np.append(marks, np.concatenate([*found])[volume.merged])
            yield from machine.pool.stream(partial(_relabelled, labels), volume.chunks)


def _relabelled(labels: Ids, chunk: Kept[Chunk]) -> Ids:
    ids = chunk.load().ids
    stream = np.empty_like(ids)
    return stream[: _relabel(ids, labels, stream)]


def segments(
    stream: Stream, shard: Shard, machine: Machine, halo: int, size: int
) -> Iterator[tuple[NDArray[Any], float]]:
    """Yield segments of up to `size` items, each with `halo` of its neighbours' on both sides.

    With each comes the share of the shard that is done, which is 1 for the last alone. A segment
    is overwritten by the next.
    """
    pieces = stream(shard, machine)
    first = next(pieces, np.empty(0, np.int32))
    size = max(min(size, 2 * shard.facts.tokens + 1000, _LONGEST_SEGMENT), 1)
    buffer, filled, done = np.empty(size + 2 * halo, first.dtype), 0, 0
    edge, copies = np.full(halo, BREAK), list[Future[None]]()

    def finish_copying() -> None:
        while copies:
            copies.pop().result()

    for piece in chain([edge, first], pieces, [edge]):
        while len(piece):
            if filled == len(buffer):
                finish_copying()
                yield buffer, min((done := done + size) / (shard.facts.tokens + 1), 0.99)
                buffer[: 2 * halo], filled = buffer[size:].copy(), 2 * halo
            taken, piece = np.split(piece, [len(buffer) - filled])
            place = buffer[filled : filled + len(taken)]
            if len(taken) < _WORTH_A_TASK:
                place[:] = taken
            else:
                copies.append(machine.pool.submit(np.copyto, place, taken))
            filled += len(taken)
    finish_copying()
    yield buffer[:filled], 1.0


@kernel
def _relabel(ids: Ids, labels: Ids, stream: Ids) -> int:
    """The marks' labels come first."""
    written = 0
    for at in range(len(ids)):
        stream[unsigned(written)] = label = labels[unsigned(ids[at] + len(MARKS))]
        written += label != DROP
    return written
