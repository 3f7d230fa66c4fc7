"""Counting what stands right before and after each token, as evidence of its part of speech."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biglove.corpus.shards import MARKS, Ids, Labels, Relabelled, Shard, Shards, Stream
from biglove.kernels.compiling import kernel
from biglove.kernels.instructions import prefetch, unsigned
from biglove.runtime.arrays import Flags, Ints
from biglove.runtime.machine import Machine
from biglove.runtime.threads import spans
from biglove.text.tokenizer import APOSTROPHE, BREAK, DOT, HYPHEN, PUNCTUATION

Cues = NDArray[np.int8]

_MODIFIER_STOPS = 0.25


class Cue(IntEnum):
    """What an item says of the next word. The last three all announce a noun."""

    CONTENT = 0
    NONE = 1
    # Also a full stop, and a number: a unit follows it as a verb follows a pronoun.
    VERB = 2
    NOUN = 3
    PREPOSITION = 4
    ARTICLE = 5


_CONTENT, _, _VERB, _NOUN, _, _ARTICLE = map(int, Cue)


class Adjacent(NamedTuple):
    """By token, how many of its uses stand so. To stop is to have no content word next."""

    after_content: Ints
    after_noun_cue: Ints
    after_verb_cue: Ints
    # With a content word after that, which "vitamin a" may lack.
    before_article: Ints
    stops: Ints
    stops_after_noun_cue: Ints
    # Less those before a hyphen.
    before_apostrophe: Ints
    before_dot: Ints
    before_dot_and_content: Ints

    def are_modifiers(self, counts: Ints) -> Flags:
        """Which tokens seldom end a phrase, as "junger" and "abdominal" do."""
        return self.stops < _MODIFIER_STOPS * counts


def marked_stream(keys: list[str]) -> Stream:
    return Relabelled(Labels(keys, np.arange(len(keys)), len(keys)), keep_punctuation=True)


def count_adjacent(shards: Shards, keys: list[str], cues: Cues) -> Adjacent:
    # The marks come first, and a token that has no key last.
    cues = np.pad(cues, (len(MARKS), 1))
    cues[: len(MARKS)][[BREAK, PUNCTUATION, DOT]] = Cue.NONE, Cue.NONE, Cue.VERB
    tally = partial(_tally_shard, marked_stream(keys), cues)
    return Adjacent(*reduce(np.add, shards.engine.visit(tally, shards.held))[len(MARKS) : -1].T)


def _tally_shard(stream: Stream, cues: Cues, shard: Shard, machine: Machine) -> Ints:
    shape = len(cues), len(Adjacent._fields)
    idle = [np.zeros(shape, np.int64)]

    def tally(piece: tuple[Ids, int, int]) -> None:
        """Each task takes a table that no other is using, so that they need no lock."""
        try:
            tallies = idle.pop()
        except IndexError:
            tallies = np.zeros(shape, np.int64)
        _tally(*piece, cues, tallies)
        idle.append(tallies)

    list(machine.pool.stream(tally, _with_two_before(stream(shard, machine))))
    total, *others = idle

    def add_up(rows: slice) -> None:
        for tallies in others:
            total[rows] += tallies[rows]

    machine.pool.share_out(add_up, spans(len(cues), len(idle)))
    return total


def _with_two_before(pieces: Iterable[Ids]) -> Iterator[tuple[Ids, int, int]]:
    before, token = BREAK, BREAK
    for items in pieces:
        yield items, before, token
        before, token = [before, token, *items[-2:].tolist()][-2:]


@kernel
def _tally(items: Ids, before: int, token: int, cues: Cues, tallies: Ints) -> None:
    """`before` and `token` are the two items before these."""
    first, row = unsigned(before + len(MARKS)), unsigned(token + len(MARKS))
    cue_before, cue = cues[first], cues[row]
    for at, after in enumerate(items):
        coming = (items[unsigned(min(at + 24, len(items) - 1))] + len(MARKS)) * tallies.shape[1]
        prefetch(tallies, coming)
        prefetch(tallies, coming + tallies.shape[1] - 1)
        next_row = unsigned(after + len(MARKS))
        next_cue = cues[next_row]
        is_announced, stops, is_dot = cue_before >= _NOUN, next_cue != _CONTENT, token == DOT
        tallies[row, 0] += cue_before == _CONTENT
        tallies[row, 1] += is_announced
        tallies[row, 2] += cue_before == _VERB
        tallies[first, 3] += (cue == _ARTICLE) & ~stops
        tallies[row, 4] += stops
        tallies[row, 5] += stops & is_announced
        tallies[row, 6] += int(after == APOSTROPHE) - int(after == HYPHEN)
        tallies[first, 7] += is_dot
        tallies[first, 8] += is_dot & ~stops
        first, row, token, cue_before, cue = row, next_row, after, cue, next_cue
