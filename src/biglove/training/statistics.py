"""From a corpus to its vocabulary and cells."""

import math
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from biglove.corpus.diagnosis import check_document_lengths, check_learnable
from biglove.corpus.reading import Read, read_corpus
from biglove.corpus.shards import Relabelled, Shards, Stream
from biglove.corpus.sources import Corpus
from biglove.corpus.vocabulary import Vocabulary, frequent_words, most_frequent_count
from biglove.counting.cells import Cells
from biglove.counting.cooccurrence import count_cooccurrences
from biglove.errors import BigloveError
from biglove.phrases.finding import Phrases, find_phrases
from biglove.phrases.own_terms import with_words_of
from biglove.phrases.paper_bigrams import select_bigrams
from biglove.reporting import Progress, silent, stage
from biglove.runtime.arrays import Ints
from biglove.runtime.map_reduce import Engine
from biglove.settings import Settings, deciding
from biglove.text import stop_words
from biglove.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class CorpusStatistics:
    """A counted corpus, and how its text was read, so that queries can be read alike."""

    keys: list[str]
    counts: Ints
    cells: Cells
    tokens: int
    window: int | None
    tokenizer: Tokenizer
    word_filter: stop_words.WordFilter
    # The phrases are chosen while the words are counted and fitted.
    choosing: Future[Phrases | None] | None = None
    # The tokens in their order, which a matrix does not have.
    shards: Shards | None = None

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.keys, self.counts)

    @property
    def phrases(self) -> Phrases | None:
        return self.choosing.result() if self.choosing else None

    @cached_property
    def fingerprint(self) -> int:
        """A checksum of all that fitting is given: the keys, their counts and every cell."""
        return self.vocabulary.checksum(self.cells.checksum)

    def record(self, settings: Settings) -> dict[str, Any]:
        """What a model keeps of the settings, and of how the corpus turned out to be read."""
        reading = {
            "window": self.window,
            **self.tokenizer.to_settings(),
            "stop_words": sorted(self.word_filter.stop_words),
            "drop_numbers": self.word_filter.drop_numbers,
            "function_words": sorted(self.phrases.function.all) if self.phrases else [],
            "connectors": sorted(self.phrases.function.connectors) if self.phrases else [],
        }
        sizes = {"tokens": self.tokens, "cells": len(self.cells)}
        return {"settings": deciding(settings) | reading, "training": sizes}


class Keys(NamedTuple):
    """The keys to fit, the corpus as their ids, and the phrases to embed among them."""

    vocabulary: Vocabulary
    stream: Stream
    phrases: Future[Phrases | None] | None = None


def select_keys(read: Read, settings: Settings, progress: Progress) -> Keys:
    shards, word_filter = read.shards, read.word_filter
    if settings.method == "biglove":
        return Keys(*select_bigrams(shards, word_filter, settings))
    words, dropped = frequent_words(shards, word_filter, settings.min_count, settings.max_vocab)
    words, dropped = with_words_of(read.terms, shards, word_filter, words, dropped)
    if not words.keys:
        check_learnable(shards, word_filter)
        raise BigloveError(
            f"{shards.facts.name}: no word occurs {settings.min_count:,} times or more; the most "
            f"frequent has a count of {most_frequent_count(shards, word_filter):,}. "
            "Lower --min-count or bring more text."
        )
    stream = Relabelled(words.labels())
    if settings.method != "unified" or settings.no_bigrams:
        return Keys(words, stream)
    with stage(progress, "finding phrases", shards.facts.tokens, "tokens"):
        return Keys(words, stream, find_phrases(read, words, dropped, settings))


def count_keys(read: Read, keys: Keys, settings: Settings, progress: Progress) -> CorpusStatistics:
    (shards, tokenizer, word_filter, *_), (vocabulary, stream, phrases) = read, keys
    tokens = shards.facts.tokens
    window = settings.window or min(round(15 * (1 + scarcity(tokens))), 30)
    cells = count_cooccurrences(shards, stream, vocabulary.counts, window, progress)
    # In running text, a key meets more others than this at its first occurrence.
    if np.median(cells.row_sizes) < window:
        check_document_lengths(shards)
    if not len(cells):
        kept = "bigrams" if settings.method == "biglove" else "words"
        raise BigloveError(
            f"{shards.facts.name}: no two of the {kept} that occur {settings.min_count:,} times or "
            "more share a window. Lower --min-count or bring more text."
        )
    return CorpusStatistics(
        *vocabulary, cells, tokens, window, tokenizer, word_filter, phrases, shards
    )


def count_corpus(
    corpus: Corpus, settings: Settings, engine: Engine, progress: Progress = silent
) -> CorpusStatistics:
    read = read_corpus(corpus, settings, engine, progress)
    return count_keys(read, select_keys(read, settings, progress), settings, progress)


def scarcity(tokens: int) -> float:
    """How many times over a corpus is tenfold short of 20 million tokens, from 0 to 2."""
    return min(max(math.log10(20e6 / tokens), 0), 2)
