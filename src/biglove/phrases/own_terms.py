"""A user's own terms, which get keys however seldom they occur."""

from collections.abc import Collection, Mapping
from functools import partial

import numpy as np

from biglove.corpus.shards import Ids, Labels, Relabelled, Shard, Shards, Stream, segments
from biglove.corpus.vocabulary import Vocabulary, Words, rank
from biglove.errors import BigloveError
from biglove.phrases.listing import Chosen, term_score
from biglove.phrases.tokens import Kind, Tokens
from biglove.reporting import log
from biglove.runtime.arrays import Flags, HashIndex, Ints
from biglove.runtime.machine import Machine
from biglove.text.phrases import LONGEST_PHRASE, PhraseRule, padded, whole_hashes
from biglove.text.stop_words import WordFilter

Term = tuple[str, ...]

_ITEMS_AT_ONCE, _NAMED = 1 << 20, 20


def with_words_of(
    terms: Mapping[Term, int], shards: Shards, word_filter: WordFilter, *vocabularies: Vocabulary
) -> list[Vocabulary]:
    """Add the terms' rare tokens to the kept words or the dropped ones, where they occur at all."""
    if long := [term for term in terms if len(term) > LONGEST_PHRASE]:
        raise BigloveError(
            f"--phrases: {' '.join(long[0][:6])!r}... has over {LONGEST_PHRASE} tokens"
        )
    tokens = {token for term in terms for token in term}
    if not (rare := tokens and sorted(tokens.difference(*(v.keys for v in vocabularies)))):
        return list(vocabularies)
    stream = Relabelled(Labels(rare, np.arange(len(rare)), len(rare)))
    counts = np.sum(shards.engine.visit(partial(_tally, stream, len(rare)), shards.held), axis=0)
    drops, extended = np.array([*map(word_filter.drops, rare)]), []
    for (keys, tallies), own in zip(vocabularies, (~drops, drops), strict=True):
        added = np.flatnonzero(own & (counts > 0))
        words = Words.of(keys + [rare[n] for n in added], np.append(tallies, counts[added]))
        extended.append(rank(words)[0])
    return extended


def _tally(stream: Stream, size: int, shard: Shard, machine: Machine) -> Ints:
    counts = np.zeros(size, np.int64)
    for items in stream(shard, machine):
        np.add.at(counts, items[items.view(np.uint32) < size], 1)
    return counts


def with_own_terms(found: Chosen, own: Chosen) -> Chosen:
    """Add the user's terms. One that was also found keeps the hyphens that the corpus gives it."""
    known, rows = HashIndex(whole_hashes(found.sequences)).find(whole_hashes(own.sequences))
    own.hyphens[known] = found.hyphens[rows]
    found = found.take(np.delete(np.arange(len(found.counts)), rows))
    margin = (0, 0), (0, LONGEST_PHRASE - found.sequences.shape[1])
    found = found._replace(sequences=np.pad(found.sequences, margin, constant_values=-1))
    return Chosen._make(np.concatenate([found[n], own[n]]) for n in range(len(own)))


def are_among(sequences: Ids, terms: Collection[Term], tokens: Tokens) -> Flags:
    if not terms:
        return np.zeros(len(sequences), np.bool_)
    # NumPy 2.0's other method overflows on hashes of 2⁶³ or more.
    return np.isin(whole_hashes(sequences), whole_hashes(_as_ids(terms, tokens)[1]), kind="sort")


def _as_ids(terms: Collection[Term], tokens: Tokens) -> tuple[list[Term], Ids]:
    """The terms of several tokens that all have ids, and those ids."""
    ids = {key: number for number, key in enumerate(tokens.keys)}
    possible = [term for term in terms if len(term) > 1 and all(token in ids for token in term)]
    return possible, padded([[ids[token] for token in term] for term in possible], LONGEST_PHRASE)


def count_own_terms(terms: Mapping[Term, int], shards: Shards, tokens: Tokens) -> Chosen:
    """Return the terms of several tokens that occur, which are always listed. Report the rest."""
    possible, sequences = _as_ids(terms, tokens)
    rule = PhraseRule(sequences, tokens.abbreviations)
    counts = np.sum(
        shards.engine.visit(partial(_occurrences, tokens.stream(), rule), shards.held), axis=0
    )
    hyphens = np.array([terms[term] for term in possible], np.int64)
    found = {term for term, n in zip(possible, counts, strict=True) if n} | {
        (key,) for key in tokens.keys
    }
    if missing := [" ".join(term) for term in terms if term not in found]:
        more = f", and {len(missing) - _NAMED:,} more" * (len(missing) > _NAMED)
        named = ", ".join(map(repr, missing[:_NAMED])) + more
        log.warning(f"--phrases: {len(missing):,} of {len(terms):,} terms do not occur: {named}")
    words = np.count_nonzero(tokens.kinds[sequences] <= Kind.LETTER, axis=1)
    return Chosen(sequences, counts, words, hyphens, term_score(1.0, counts)).take(counts > 0)


def _occurrences(stream: Stream, rule: PhraseRule, shard: Shard, machine: Machine) -> Ints:
    counts = np.zeros(len(rule.sequences), np.int64)
    for items, _ in segments(stream, shard, machine, LONGEST_PHRASE, _ITEMS_AT_ONCE):
        phrases, starts = rule.find(items[LONGEST_PHRASE:])
        np.add.at(counts, phrases[starts < len(items) - 2 * LONGEST_PHRASE], 1)
    return counts
