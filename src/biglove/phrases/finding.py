"""The default method's phrases: which runs of tokens get keys, and how those are written."""

from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from biglove.corpus.lexicon import Lexicon, as_stored, starts_of, strings
from biglove.corpus.reading import Read
from biglove.corpus.shards import Ids
from biglove.corpus.vocabulary import Vocabulary, Words, rank
from biglove.kernels.bytewise import SLACK, Bytes, copy_bytes
from biglove.kernels.compiling import kernel
from biglove.phrases.function_words import FunctionWords, function_words
from biglove.phrases.listing import Chosen, choose_phrases
from biglove.phrases.ngrams import BYTES_A_RUN, count_ngrams
from biglove.phrases.own_terms import are_among, count_own_terms, with_own_terms
from biglove.phrases.tokens import Tokens, classify_tokens
from biglove.runtime.arrays import Flags, Floats, Ints
from biglove.settings import Settings
from biglove.text.phrases import LONGEST_BY_DEFAULT, PhraseRule

# Two contexts say less about a phrase than its words do.
_FEWEST = 3
_SPACE, _HYPHEN, _APOSTROPHE = b" -'"


class Phrases(NamedTuple):
    """The first `bigrams` have two content words. Each kind is in order of falling count."""

    keys: list[str]
    counts: Ints
    bigrams: int
    # How good a term each is, or 0 if it is not worth showing as a neighbour.
    termhood: Floats
    # By word: whether it is used outside listed phrases often enough to be shown.
    stands_alone: Flags
    rule: PhraseRule
    tokens: Tokens
    function: FunctionWords


def find_phrases(
    read: Read, words: Vocabulary, dropped: Vocabulary, settings: Settings
) -> Future[Phrases | None]:
    """Count the runs of tokens, and start choosing among them.

    The user's stop words are `dropped` from the vocabulary, but can still connect words.
    """
    keys, counts = words.keys + dropped.keys, np.append(words.counts, dropped.counts)
    every = rank(Words.of(keys, counts))[0] if dropped.keys else words
    function = function_words(read.function_words, every, read.shards)
    tokens = classify_tokens(read.shards, keys, counts, function, len(words.keys))
    least, longest = max(settings.min_count, _FEWEST), settings.longest_phrase or LONGEST_BY_DEFAULT
    ngrams = count_ngrams(read.shards, tokens, least, longest)
    own = count_own_terms(read.terms, read.shards, tokens) if read.terms else None

    def choose() -> Phrases | None:
        is_barred = are_among(ngrams.sequences, read.stop_phrases, tokens)
        chosen, stands_alone = choose_phrases(ngrams, tokens, is_barred)
        # Ties must not keep the order of counting, which follows the memory limit.
        chosen = chosen.take(np.lexsort(chosen.sequences.T[::-1]))
        if settings.max_vocab:
            chosen = chosen.take(np.argsort(-chosen.counts, kind="stable")[: settings.max_vocab])
        stands_alone = stands_alone[: len(words.keys)]
        if own is not None:
            stands_alone |= [(key,) in read.terms for key in words.keys]
            chosen = with_own_terms(chosen, own)
        chosen = chosen.take(np.lexsort((-chosen.counts, chosen.content_words > 2)))
        keys, chosen = _with_keys(chosen, tokens, len(words.keys))
        if not keys:
            return None
        width = max(np.count_nonzero(chosen.sequences.max(axis=0) >= 0), 2)
        rule = PhraseRule(chosen.sequences[:, :width].copy(), tokens.abbreviations, dropped.keys)
        bigrams, scores = int((chosen.content_words <= 2).sum()), chosen.termhood.astype(np.float32)
        return Phrases(keys, chosen.counts, bigrams, scores, stands_alone, rule, tokens, function)

    return read.shards.engine.local.meanwhile(choose, BYTES_A_RUN * len(ngrams.counts))


def _with_keys(chosen: Chosen, tokens: Tokens, words: int) -> tuple[list[str], Chosen]:
    """Token lists can bring phrases ready-made, among the first `words`. No key may come twice."""
    stored, sequences = as_stored(tokens.keys), chosen.sequences
    starts = starts_of(stored)
    text = np.empty((np.diff(starts) + 1)[sequences[sequences >= 0]].sum() + SLACK, np.uint8)
    size = _write_keys(stored, starts, sequences, chosen.hyphens, tokens.takes_apostrophe, text)
    keys = Lexicon(words + len(sequences))
    keys.add(stored[: starts[words]])
    ids = keys.add(text[:size])
    is_new = np.diff(np.maximum.accumulate(np.append(words - 1, ids))) > 0
    return strings(keys.stored, ids[is_new]), chosen.take(is_new)


@kernel
def _write_keys(
    stored: Bytes, starts: Ints, sequences: Ids, hyphens: Ints, takes_apostrophe: Flags, text: Bytes
) -> int:
    """Write each phrase as people do: with its marks, and no space at an elision or "'s"."""
    written = 0
    for row in range(len(sequences)):
        for place in range(sequences.shape[1]):
            token = sequences[row, place]
            if token < 0:
                break
            start, length = starts[token], starts[token + 1] - starts[token] - 1
            if place:
                has_mark = hyphens[row] >> place & 1
                is_hyphen = has_mark and not takes_apostrophe[sequences[row, place - 1]]
                has_apostrophe = _APOSTROPHE in (text[written - 1], stored[start])
                text[written] = _HYPHEN if is_hyphen else _APOSTROPHE
                written += has_mark
                text[written] = _SPACE
                written += not (is_hyphen or has_apostrophe)
            copy_bytes(text, written, stored, start, length)
            written += length
        text[written] = 0
        written += 1
    return written
