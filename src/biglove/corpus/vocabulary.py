"""Counting words, and choosing those that get vectors."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from biglove.corpus.lexicon import Lexicon, as_stored, pick, starts_of, strings
from biglove.corpus.numbering import BYTES_A_PIECE, MOST_BINS, Pieces
from biglove.corpus.shards import DROP, Labels, Shard, Shards
from biglove.runtime.arrays import Ints
from biglove.runtime.machine import Machine
from biglove.runtime.map_reduce import MapReduce
from biglove.runtime.spilling import Kept
from biglove.text.stop_words import WordFilter

Result = TypeVar("Result")


class Vocabulary(NamedTuple):
    """Keys by falling count; a key's id is its place in the list."""

    keys: list[str]
    counts: Ints

    def labels(self, others: int = DROP, word_filter: WordFilter | None = None) -> Labels:
        return Labels(self.keys, np.arange(len(self.keys)), others, word_filter)

    def checksum(self, before: int) -> int:
        keys = zlib.crc32("\n".join(self.keys).encode(errors="replace"), before)
        return zlib.crc32(self.counts.tobytes(), keys)


class Words(NamedTuple):
    """Tokens, each with a NUL after it, and their counts."""

    stored: NDArray[np.uint8]
    counts: Ints

    @classmethod
    def of(cls, keys: Sequence[str], counts: Ints) -> "Words":
        return cls(as_stored(keys), counts)

    def take(self, ids: Ints) -> "Words":
        return Words(pick(self.stored, ids).copy(), self.counts[ids])


def rank(words: Words, max_vocab: int | None = None) -> tuple[Vocabulary, Ints]:
    """Return the vocabulary and its places in `words`."""
    order = _ranking(words)[:max_vocab]
    # Strings made in this order also lie in it, which speeds up every later pass over them.
    return Vocabulary(strings(words.stored, order), words.counts[order]), order


def _ranking(words: Words) -> Ints:
    """Ties go by spelling, not corpus order."""
    stored, counts = words
    # NumPy sorts by the first eight bytes, which leaves Python only the keys that share those.
    windows = sliding_window_view(np.pad(stored, (0, 8)), 8)
    prefixes = windows[starts_of(stored)[:-1]].view(">u8")[:, 0].astype(np.uint64)
    order = np.argsort(prefixes)
    order = order[np.argsort(-counts[order], kind="stable")]
    is_tied = (np.diff(counts[order]) == 0) & (np.diff(prefixes[order]) == 0)
    tied = np.flatnonzero(np.append(is_tied, False) | np.append(False, is_tied))
    ids = np.sort(order[tied])
    spelled = ids[sorted(range(len(ids)), key=strings(stored, ids).__getitem__)]
    order[tied] = spelled[np.argsort(-counts[spelled], kind="stable")]
    return order


def frequent_words(
    shards: Shards, word_filter: WordFilter, min_count: int, max_vocab: int | None = None
) -> tuple[Vocabulary, Vocabulary]:
    """Return the frequent tokens that the filter keeps, and those that it drops."""
    found = total_counts(shards, partial(_frequent, word_filter, min_count, max_vocab))
    kept, dropped = (
        Words(*map(np.concatenate, zip(*parts, strict=True))) for parts in zip(*found, strict=True)
    )
    return rank(kept, max_vocab)[0], rank(dropped)[0]


def most_frequent_count(shards: Shards, word_filter: WordFilter) -> int:
    return int(frequent_words(shards, word_filter, 1, 1)[0].counts.max(initial=0))


def total_counts(shards: Shards, finish: Callable[[Words], Result]) -> Iterator[Result]:
    """Add up the volumes' counts, and give them to `finish` in batches that fit the memory."""
    machine, distinct = shards.engine.local, shards.facts.distinct
    at_once = machine.memory.batch_capacity(2 * BYTES_A_PIECE * machine.pool.threads) + 1
    cuts = sum(distinct) // (at_once * MOST_BINS) + 1
    batches = shards.facts.bins if len(distinct) == 1 else cuts * MOST_BINS
    plan = MapReduce(batches, partial(_map, batches), _add_up, lambda _, words: finish(words))
    return shards.engine.map_reduce(shards.held, plan)


def _map(
    batches: int, shard: Shard, machine: Machine
) -> Iterator[tuple[Callable[[int], Words], float]]:
    """The number of batches is a multiple of that of bins, so a batch lies within one."""

    def cut(tables: list[Kept[Pieces]], number: int) -> Words:
        table = tables[number % len(tables)].load()
        words = Words(table.stored, table.counts)
        if batches == len(tables):
            return words
        return words.take(np.flatnonzero(table.hashes.astype(np.int64) % batches == number))

    for done, volume in enumerate(shard.volumes, 1):
        yield partial(cut, volume.tables), done / len(shard.volumes)


def _add_up(parts: Iterator[Words]) -> Words:
    total, lexicon = next(parts), Lexicon()
    for part in parts:
        if not lexicon.size:
            lexicon.add(total.stored)
        ids = lexicon.add(part.stored)
        total = Words(lexicon.stored, np.pad(total.counts, (0, lexicon.size - len(total.counts))))
        total.counts[ids] += part.counts
    return total


def _frequent(
    word_filter: WordFilter, min_count: int, max_vocab: int | None, words: Words
) -> tuple[Words, Words]:
    ids = np.flatnonzero(words.counts >= min_count)
    drops = np.zeros(len(ids), np.bool_)
    if word_filter:
        drops[:] = [*map(word_filter.drops, strings(words.stored, ids))]
    kept = words.take(ids[~drops])
    return kept.take(_ranking(kept)[:max_vocab]) if max_vocab else kept, words.take(ids[drops])
