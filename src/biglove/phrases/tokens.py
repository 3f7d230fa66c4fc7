"""The corpus as the phrase passes see it: every token, and the marks that no phrase spans."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biglove.corpus.shards import Ids, Shard, Shards, Stream
from biglove.phrases.adjacency import Adjacent, Cue, Cues, count_adjacent, marked_stream
from biglove.phrases.function_words import FunctionWords
from biglove.runtime.arrays import Flags, Ints
from biglove.runtime.machine import Machine
from biglove.text.phrases import joining_marks
from biglove.text.stop_words import could_be_abbreviation, has_letter
from biglove.text.tokenizer import APOSTROPHE, HYPHEN

Kinds = NDArray[np.int8]

# The uses that tell against a noun must outweigh those for one so many times, with this share of
# the word's uses to spare. Having none in favour counts as half a use, so it takes three to decide.
_ODDS, _TO_SPARE, _UNSEEN = 4, 0.1, 0.5
# An article, unlike a preposition, follows another function word this often.
_ARTICLE_FOLLOWS = 0.4


class Kind(IntEnum):
    """The first two can begin a phrase, and the first three end one."""

    CONTENT = 0
    # Seldom part of a term: a verb, an adverb, a number or a unit.
    FILLER = 1
    # A function word that may also be just a letter: "vitamin a", "world war i".
    LETTER = 2
    CONNECTOR = 3
    FUNCTION = 4
    # Too rare to have a vector, or a ready-made token that holds a space.
    UNKNOWN = 5


class Tokens(NamedTuple):
    """Ids are places in `keys`: the vocabulary, and then the stop words that were left out of it.

    The next id stands for any other token, and has an entry in `kinds`, `cues` and `penalties`.
    """

    keys: list[str]
    counts: Ints
    kinds: Kinds
    cues: Cues
    # Against a term that holds it: 2 for a verb, 1 for a number or a connector other than "of".
    penalties: NDArray[np.int8]
    # No verb, but it hardly ever makes a noun phrase by itself: "small", "evenly".
    is_never_last: Flags
    is_modifier: Flags
    # Whether the mark that joins it to the next word is mostly an apostrophe: "workers' rights".
    takes_apostrophe: Flags
    abbreviations: Flags

    def stream(self, with_hyphens: bool = False) -> Stream:
        """With hyphens, a token is twice its id, plus 1 after a hyphen or an apostrophe."""
        return _Linked(marked_stream(self.keys), self.abbreviations, with_hyphens)


def classify_tokens(
    shards: Shards, keys: list[str], counts: Ints, function: FunctionWords, words: int
) -> Tokens:
    """Only the first so many keys are `words` with vectors, and can begin or end a phrase."""
    # Nearly every key is a plain word, which needs no closer look.
    known = function.all | function.fillers | function.doubtful
    odd = [n for n, key in enumerate(keys) if not key.isalpha() or key.lower() in known]
    kinds, cues, penalties = np.zeros((3, len(keys)), np.int8)
    kinds[odd] = [_kind(keys[n].lower(), function) for n in odd]
    cues[odd] = [_cue(keys[n].lower(), function) for n in odd]
    kinds[words:][kinds[words:] <= Kind.LETTER] = Kind.FUNCTION
    cues[(cues == Cue.CONTENT) & (kinds > Kind.CONTENT)] = Cue.NONE
    penalties[odd] = [_penalty(keys[n].lower(), function) for n in odd]

    adjacent = count_adjacent(shards, keys, cues)
    noun_cues = adjacent.after_noun_cue
    verb_cues = adjacent.after_verb_cue + 2 * adjacent.before_article
    is_verb = _outnumber(verb_cues, noun_cues, counts) & (kinds == Kind.CONTENT)
    kinds[is_verb], penalties[is_verb] = Kind.FILLER, 2
    # What always follows "of" is no idiom, but the rest of a longer phrase.
    could_lead = (cues == Cue.NOUN) & ((kinds != Kind.CONNECTOR) | (penalties > 0))
    cues[could_lead & (noun_cues < _ARTICLE_FOLLOWS * counts)] = Cue.PREPOSITION
    never_ends = _outnumber(counts - adjacent.after_content, adjacent.stops_after_noun_cue, counts)
    return Tokens(
        keys,
        counts,
        np.append(kinds, np.int8(Kind.UNKNOWN)),
        np.append(cues, np.int8(Cue.CONTENT)),
        np.append(penalties, np.int8(0)),
        is_never_last=never_ends & (kinds <= Kind.FILLER) & (penalties < 2),
        is_modifier=adjacent.are_modifiers(counts),
        takes_apostrophe=adjacent.before_apostrophe > 0,
        abbreviations=_abbreviations(keys, counts, adjacent),
    )


def _outnumber(against: Ints, in_favour: Ints, counts: Ints) -> Flags:
    """Which words have far more uses that tell against a noun than for one, and not just a few."""
    # Where articles and prepositions are scarce, as without stop words, their lack says less.
    scarcity = max(against.sum() / (in_favour.sum() + 1), 1)
    return np.asarray(against > _ODDS * scarcity * (in_favour + _UNSEEN) + _TO_SPARE * counts)


def _abbreviations(keys: list[str], counts: Ints, adjacent: Adjacent) -> Flags:
    """An abbreviation often has a dot and then, unlike a sentence's end, a content word."""
    dotted, continued = adjacent.before_dot, adjacent.before_dot_and_content
    # A corpus with no dots shows nothing against one, and queries may still be typed with them.
    is_likely = (dotted == 0) | ((continued >= 0.2 * counts) & (continued >= 0.6 * dotted))
    return np.asarray(is_likely & np.fromiter(map(could_be_abbreviation, keys), np.bool_))


def _kind(key: str, function: FunctionWords) -> Kind:
    if " " in key:
        return Kind.UNKNOWN
    if key in function.connectors:
        return Kind.CONNECTOR
    if key in function.all or key[0] == "'" or key[-1] == "'":
        return Kind.LETTER if len(key) == 1 and key.isascii() else Kind.FUNCTION
    # A mention is no word of the sentence that it stands in.
    if key[0] == "@" or not any(map(str.isalnum, key)):
        return Kind.FUNCTION
    is_filler = key in function.fillers or key in function.doubtful or not has_letter(key)
    return Kind.FILLER if is_filler else Kind.CONTENT


def _cue(key: str, function: FunctionWords) -> Cue:
    if key in function.articles:
        return Cue.ARTICLE
    if key in function.before_nouns:
        return Cue.NOUN
    return Cue.VERB if key in function.before_verbs or not has_letter(key) else Cue.CONTENT


def _penalty(key: str, function: FunctionWords) -> int:
    if key in function.connectors:
        return int(key not in function.usual and "'" not in key)
    return 2 if key in function.fillers else int(key in function.doubtful or not has_letter(key))


@dataclass(frozen=True)
class _Linked:
    marked: Stream
    abbreviations: Flags
    with_hyphens: bool

    def __call__(self, shard: Shard, machine: Machine) -> Iterator[Ids]:
        return machine.pool.stream(self.link, self.marked(shard, machine))

    def link(self, items: Ids) -> Ids:
        """A piece of the stream ends at a space, so a token's mark is in its own piece."""
        kept = ~joining_marks(items, self.abbreviations)
        if self.with_hyphens:
            after = np.flatnonzero((items[:-1] == HYPHEN) | (items[:-1] == APOSTROPHE)) + 1
            items = np.where(items < 0, items, 2 * items)
            items[after] += items[after] >= 0
        return items[kept]
