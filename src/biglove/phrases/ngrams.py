"""Counting the frequent runs of tokens that could be phrases, and what stands beside them.

All occurrences of a first word are collected, and then divided by their next token, again and
again while enough are left. So one pass finds runs of every length, with no hashing.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from biglove.corpus.excerpts import Excerpts, SampledTerms, with_excerpts
from biglove.corpus.shards import Ids, Shards
from biglove.kernels.compiling import kernel
from biglove.kernels.instructions import unsigned
from biglove.phrases.adjacency import Cue, Cues
from biglove.phrases.tokens import Kind, Kinds, Tokens
from biglove.runtime.arrays import Flags, Ints

_MOST_CONNECTORS = 2
# An excerpt has room for a preposition, and for the item before that.
_BEFORE = 2
# "A" is a letter where it often ends a clause, which the article never does.
_LETTER_ENDS = 0.15
# An idiom's preposition is missing from fewer than one use in so many.
_IDIOM_USES = 9
# What a run takes until the phrases are chosen. It cannot be spilled.
BYTES_A_RUN = 400
_CONTENT, _FILLER, _LETTER, _CONNECTOR, _FUNCTION, _UNKNOWN = map(int, Kind)
_NOUN, _PREPOSITION, _ARTICLE = map(int, [*Cue][3:])


class Ngrams(NamedTuple):
    """Runs of tokens, padded with -1."""

    sequences: Ids
    counts: Ints
    content_words: Ints
    # Bit n is set if token n usually has a hyphen before it.
    hyphens: Ints
    # How often no content word comes before it, and how often punctuation or a connector follows.
    starts: Ints
    stops: Ints
    # How often it follows an article or a preposition.
    noun_cues: Ints
    # How often an article follows, as one does a verb.
    objects: Ints

    def take(self, ids: Ints | Flags) -> "Ngrams":
        return Ngrams._make(column[ids] for column in self)


_FACTS = len(Ngrams._fields) - 1


def count_ngrams(shards: Shards, tokens: Tokens, least: int, longest: int) -> Ngrams:
    """Return the runs of 2 to `longest` content words that occur at least `least` times.

    An idiom also comes with its preposition, and may have one content word: "in spite of".
    """
    kinds, width = tokens.kinds, longest + min(2 * longest - 2, 4)
    counts = np.where(kinds[:-1] <= _FILLER, tokens.counts, 1)
    terms = SampledTerms(
        np.zeros_like(counts), counts, counts, counts[:0], partial(_beginnings, kinds)
    )
    grow = partial(_grow, kinds, tokens.cues, least, longest, width)
    stream, reach = tokens.stream(with_hyphens=True), (_BEFORE, width + 1)
    machine, found, runs, allowed = shards.engine.local, [], 0, 0
    before = machine.memory.reserved
    for _, ngrams in with_excerpts(shards, stream, terms, reach, grow):
        found.append(ngrams)
        if (runs := runs + len(ngrams.counts)) > allowed:
            size, allowed = before + BYTES_A_RUN * runs, runs + runs // 10
            needs = f"the first {runs:,} candidates for phrases need"
            machine.memory.require(size, needs, "raise --min-count, or add --no-bigrams")
            machine.reserve(size)
    return Ngrams(*map(np.concatenate, zip(*found, strict=True)))


def _beginnings(kinds: Kinds, items: Ids) -> tuple[Ints, Ints]:
    terms, places = np.empty((2, len(items)), np.int64)
    size = _find_beginnings(items, kinds, terms, places)
    return terms[:size], places[:size]


@kernel
def _find_beginnings(items: Ids, kinds: Kinds, terms: Ints, places: Ints) -> int:
    written, could_begin = 0, False
    for place in range(len(items)):
        item = items[place]
        kind = _kind(item, kinds)
        written += could_begin & ((kind <= _CONNECTOR) | ((item > 0) & (item & 1 == 1)))
        terms[unsigned(written)], places[unsigned(written)] = item >> 1, place
        could_begin = kind <= _FILLER
    return written


@kernel
def _kind(item: int, kinds: Kinds) -> int:
    """Punctuation keeps words apart as a function word does."""
    return int(kinds[unsigned(item >> 1)]) if item >= 0 else _FUNCTION


def _grow(
    kinds: Kinds, cues: Cues, least: int, longest: int, width: int, _: slice, found: Excerpts
) -> Ngrams:
    sequences, facts = _divide(found.contexts, kinds, cues, least, longest, width)
    return Ngrams(sequences.copy(), *facts.T.copy())


@kernel
def _divide(
    runs: Ids, kinds: Kinds, cues: Cues, least: int, longest: int, width: int
) -> tuple[Ids, Ints]:
    """Go depth first through groups `order[low:high]` of runs that begin with the same tokens."""
    # Pages that are not reached stay untouched, and so cost no memory.
    room = 2 * (len(runs) // least + 1) * width
    sequences, facts = np.empty((room, width), np.int32), np.empty((room, _FACTS), np.int64)
    order = np.arange(len(runs))
    spare, met = np.empty(len(runs), np.int64), np.empty(len(runs), np.int64)
    tallies, stack = np.zeros(len(kinds), np.int64), np.empty((room, 6), np.int64)
    written, waiting, stops = 0, 1, 0
    for field, value in enumerate((0, len(runs), 0, 0, 0, 0)):
        stack[0, field] = value
    while waiting:
        waiting -= 1
        low, high, length = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
        words, connectors, hyphens = stack[waiting, 3], stack[waiting, 4], stack[waiting, 5]
        group, column = order[low:high], _BEFORE + length
        if length:
            joined = 0
            for run in group:
                joined += runs[run, column - 1] & 1
            hyphens |= (2 * joined > len(group)) << (length - 1)
        if words > 1 and not connectors:
            starts, stops, noun_cues, objects = _count_ends(
                runs, group, column, hyphens | 1 == (1 << length) - 1, kinds, cues
            )
            is_letter = _kind(runs[group[0], column - 1], kinds) == _LETTER
            if is_letter and stops < _LETTER_ENDS * len(group):
                continue
            values = (len(group), words, hyphens & ~1, starts, stops, noun_cues, objects)
            _write(runs[group[0], _BEFORE:column], values, sequences[written], facts[written])
            written += 1
        if length == 2 and len(group) >= _IDIOM_USES:
            run, count, starts = _idiom(runs, group, kinds, cues)
            if count >= least:
                # One that ends with a connector has stopped already.
                stops = count if connectors else min(stops, count)
                values = (count, words, hyphens << 1, starts, stops, count, 0)
                _write(runs[run, _BEFORE - 1 : column], values, sequences[written], facts[written])
                written += 1
        if words == longest or length == width:
            continue

        distinct, taken = 0, 0
        for run in group:
            item = runs[run, column]
            kind = _kind(item, kinds)
            # Between hyphens, any function word is a connector: "surface-to-air".
            is_tied = (
                item > 0 and item & runs[run, column + 1] & 1 == 1 and runs[run, column + 1] > 0
            )
            joins = kind == _CONNECTOR or (kind == _FUNCTION and is_tied)
            if kind <= _LETTER or (joins and connectors < _MOST_CONNECTORS):
                met[distinct] = item >> 1
                distinct += tallies[item >> 1] == 0
                tallies[item >> 1] += 1
                spare[taken] = run
                taken += 1
        # A tally becomes the place in `order` for the token's next run, or -1 if it is too rare.
        for token in met[:distinct]:
            size, tallies[token] = tallies[token], -1
            if size >= least:
                is_word = kinds[token] <= _LETTER
                child = (
                    low,
                    low + size,
                    length + 1,
                    words + is_word,
                    0 if is_word else connectors + 1,
                    hyphens,
                )
                for field, value in enumerate(child):
                    stack[waiting, field] = value
                tallies[token], low, waiting = low, low + size, waiting + 1
        for run in spare[:taken]:
            token = runs[run, column] >> 1
            if tallies[token] >= 0:
                order[tallies[token]] = run
                tallies[token] += 1
        for token in met[:distinct]:
            tallies[token] = 0
    return sequences[:written], facts[:written]


@kernel
def _count_ends(
    runs: Ids, group: Ints, column: int, is_hyphenated: bool, kinds: Kinds, cues: Cues
) -> tuple[int, ...]:
    """The last four fields of `Ngrams`, for runs that end before `column`."""
    starts, stops, noun_cues, objects = 0, 0, 0, 0
    for run in group:
        before, after = runs[run, _BEFORE - 1], runs[run, column]
        starts += _is_start(runs, run, _BEFORE, kinds)
        # "Long-term" is complete wherever its hyphens end.
        stops += after < 0 or (
            after & 1 == 0 and (is_hyphenated or kinds[after >> 1] == _CONNECTOR)
        )
        noun_cues += before >= 0 and cues[before >> 1] >= _NOUN
        objects += after >= 0 and cues[after >> 1] == _ARTICLE
    return starts, stops, noun_cues, objects


@kernel
def _is_start(runs: Ids, run: int, column: int, kinds: Kinds) -> bool:
    """Whether no content word comes before, and no hyphen, which is marked on the later token."""
    is_joined = runs[run, column] & 1 == 1
    return bool(_CONTENT < _kind(runs[run, column - 1], kinds) < _UNKNOWN and not is_joined)


@kernel
def _idiom(runs: Ids, group: Ints, kinds: Kinds, cues: Cues) -> tuple[int, int, int]:
    """If nearly all the runs follow one preposition: one of those, their count and their starts."""
    # Boyer and Moore's vote ends on the token of the majority, if there is one.
    before, leader, lead = runs[:, _BEFORE - 1], group[0], 0
    for run in group:
        if not lead:
            leader = run
        lead += 1 if before[run] == before[leader] else -1
    count, starts = 0, 0
    if before[leader] >= 0 and cues[before[leader] >> 1] == _PREPOSITION:
        for run in group:
            if before[run] == before[leader]:
                count += 1
                starts += _is_start(runs, run, _BEFORE - 1, kinds)
    is_idiom = (len(group) - count + 1) * _IDIOM_USES <= len(group)
    return leader, count * is_idiom, starts


@kernel
def _write(items: Ids, values: tuple[int, ...], sequence: Ids, facts: Ints) -> None:
    for place in range(len(sequence)):
        sequence[place] = items[place] >> 1 if place < len(items) else -1
    for field, value in enumerate(values):
        facts[field] = value
