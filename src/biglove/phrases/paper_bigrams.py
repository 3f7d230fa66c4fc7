"""The biGloVe paper's bigrams: words that are adjacent once stop words and numbers are gone."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from biglove.corpus.diagnosis import check_learnable
from biglove.corpus.shards import Relabelled, Shard, Shards, Stream, segments
from biglove.corpus.vocabulary import Vocabulary, Words, frequent_words, rank
from biglove.errors import BigloveError
from biglove.phrases.word_pairs import WordPairs, count_pairs
from biglove.reporting import log
from biglove.runtime.machine import Machine
from biglove.settings import Settings
from biglove.text.phrases import PhraseRule
from biglove.text.stop_words import WordFilter

# With fewer bigrams than the first number, a user is told how to get about the second.
_FEW, _ENOUGH = 20_000, 50_000
_TOKENS_AT_ONCE = 1 << 20


def filtered_pairs(
    shards: Shards, word_filter: WordFilter, least: int
) -> tuple[WordPairs, Vocabulary, Stream]:
    """Return the frequent pairs, their words, and the filtered corpus as those words' ids."""
    words, _ = frequent_words(shards, word_filter, least)
    stream = Relabelled(words.labels(len(words.keys), word_filter))
    return count_pairs(shards, stream, words.counts, least), words, stream


def select_bigrams(
    shards: Shards, word_filter: WordFilter, settings: Settings
) -> tuple[Vocabulary, Stream]:
    """Return the bigrams, and the corpus as their ids. A rare bigram leaves a gap."""
    pairs, (words, _), stream = filtered_pairs(shards, word_filter, settings.min_count)
    if len(pairs.counts) < _FEW:
        _advise(shards, word_filter, len(pairs.counts), settings.min_count)
    keys = [f"{words[a]} {words[b]}" for a, b in zip(*pairs.words.T.tolist(), strict=True)]
    vocabulary, ids = rank(Words.of(keys, pairs.counts), settings.max_vocab)
    if len(set(vocabulary.keys)) < len(ids):
        raise BigloveError(
            "tokens that hold spaces make two bigrams read the same; join them with _"
        )
    rule = PhraseRule(pairs.words[ids], np.zeros(len(words), np.bool_))
    return vocabulary, partial(_as_bigrams, stream, rule)


def _as_bigrams(
    words: Stream, rule: PhraseRule, shard: Shard, machine: Machine
) -> Iterator[NDArray[np.int32]]:
    # A document's last word starts no bigram. Its gap, just before the break, separates nothing.
    def bigrams(items: NDArray[np.int32]) -> NDArray[np.int32]:
        found = np.where(items[:-1] < 0, items[:-1], np.int32(len(rule.sequences)))
        ids, starts = rule.find(items)
        found[starts] = ids
        return found

    stretches = segments(words, shard, machine, 1, _TOKENS_AT_ONCE)
    return machine.pool.stream(bigrams, (items[1:].copy() for items, _ in stretches))


def _advise(shards: Shards, word_filter: WordFilter, kept: int, min_count: int) -> None:
    if not kept:
        check_learnable(shards, word_filter)
    lowest = max(2, min_count // 100)
    counts = filtered_pairs(shards, word_filter, lowest)[0].counts
    found = f"only {kept:,}" if kept else "no"
    message = f"{shards.facts.name}: {found} bigrams occur {min_count:,} times or more"
    # A bigram seen under five times has too few contexts, unless there is nothing else.
    floor = max(5 if np.count_nonzero(counts >= 5) >= 1000 else 2, lowest)
    suited = max(floor, np.partition(counts, -_ENOUGH)[-_ENOUGH] if len(counts) > _ENOUGH else 0)
    more = np.count_nonzero(counts >= suited)
    advice = f"--min-count {suited} would suit this corpus and keep {more:,}"
    if not kept:
        raise BigloveError(f"{message}; {advice if more else 'lower it or bring more text'}")
    if more > kept:
        log.warning(f"{message}; {advice}")
