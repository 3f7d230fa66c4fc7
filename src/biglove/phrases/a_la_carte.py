"""À la carte embedding: vectors for phrases, from the words around them.

The same sums of context vectors are taken for a sample of words, and the linear map that turns
those into the words' own vectors is applied to the phrases' (Khodak et al., 2018).
"""

from functools import partial

import numpy as np

from biglove.corpus.contexts import ContextSums, role_slots, window_slot
from biglove.corpus.excerpts import Excerpts, Terms, first_terms, with_excerpts
from biglove.corpus.shards import Ids, Shards
from biglove.phrases.finding import Phrases
from biglove.phrases.tokens import Kind
from biglove.runtime.arrays import Floats, Ints, frequency_weights, unit, weighted_sums
from biglove.text.phrases import PhraseRule

_WINDOW, _ROLE_AXES = 15, 48
# A phrase that is not listed only adds to texts, where its words already say the most.
_MOST_OCCURRENCES, _MOST_IF_UNLISTED = 300, 30
# Examples are seen about as little as phrases are, so that the map also learns to undo the noise.
_EXAMPLES_FROM, _EXAMPLES, _OCCURRENCES_OF_EXAMPLE = 20_000, 7000, 50
_RIDGE = 3.0
# By the contexts taken, the share of a phrase's vector that comes from them and not its words.
_COUNTS, _CONTEXT_SHARES = (1, 5, 300), (0.2, 0.42, 0.85)
# Many phrases end in one word, such as "syndrome" or "county", so that says less about each.
_LAST_WORD = 0.6


def embed_phrases(shards: Shards, phrases: Phrases, words: Floats, embedded: Floats) -> None:
    """Write the phrases' vectors, given the words' unit ones."""
    (size, dim), rule, pool = words.shape, phrases.rule, shards.engine.local.pool
    counts, kinds = phrases.tokens.counts[:size], phrases.tokens.kinds[:size]
    examples = np.flatnonzero(kinds <= max(Kind.FILLER, kinds.min()))[:_EXAMPLES_FROM]
    examples = examples[:: len(examples) // max(_EXAMPLES, 40 * dim) + 1]
    cut = len(examples)
    example_terms = np.full(size, -1, np.int32)
    example_terms[examples] = np.arange(cut)
    seen = np.append(counts[examples], phrases.counts)
    most = np.where(phrases.termhood > 0, _MOST_OCCURRENCES, _MOST_IF_UNLISTED)
    taken = np.minimum(seen, np.append(np.full(cut, _OCCURRENCES_OF_EXAMPLE), most))
    lengths = np.append(np.ones(cut, np.int64), rule.lengths)
    terms = Terms(lengths, seen, taken, example_terms, partial(_find, cut, rule))
    topic = ContextSums.of(words, counts, [window_slot(counts, _WINDOW)], pool)
    role = ContextSums.of(words[:, :_ROLE_AXES], counts, role_slots(size), pool)
    stream, reach = phrases.tokens.stream(), (_WINDOW, _WINDOW)
    found = with_excerpts(shards, stream, terms, reach, partial(_features, topic, role))

    inputs, found = first_terms(found, cut)
    centre = inputs.mean(axis=0)
    mapping = linear_map(inputs - centre, words[examples])
    weights = frequency_weights(counts / counts.sum())

    def embed(batch: tuple[slice, Floats]) -> None:
        rows = slice(max(batch[0].start - cut, 0), max(batch[0].stop - cut, 0))
        sequences = rule.sequences[rows]
        around = batch[1][len(batch[1]) - len(sequences) :]
        owners, places = np.nonzero(sequences.view(np.uint32) < size)
        parts = sequences[owners, places].astype(np.intp)
        shares = weights[parts] * np.where(places == rule.lengths[rows][owners] - 1, _LAST_WORD, 1)
        composed = unit(weighted_sums(words, owners, parts, shares, len(sequences)))
        by_count = np.interp(np.log(taken[cut:][rows, None]), np.log(_COUNTS), _CONTEXT_SHARES)
        trust = by_count.astype(np.float32) * around.any(axis=1, keepdims=True)
        embedded[rows] = unit(
            trust * unit(around @ mapping - centre @ mapping) + (1 - trust) * composed
        )

    list(pool.stream(embed, found))


def _find(examples: int, rule: PhraseRule, items: Ids) -> tuple[Ints, Ints]:
    phrases, starts = rule.find(items)
    return examples + phrases, starts


def _features(topic: ContextSums, role: ContextSums, terms: slice, found: Excerpts) -> Floats:
    found = found.by_term()
    return np.hstack([topic(terms, found), role(terms, found)])


def linear_map(inputs: Floats, outputs: Floats) -> Floats:
    # With few words to learn from, a phrase stays near the sum of the words around it.
    ridge = _RIDGE * np.eye(inputs.shape[1], dtype=np.float32)
    wanted = inputs.T @ outputs + ridge[:, : outputs.shape[1]]
    return np.asarray(np.linalg.solve(inputs.T @ inputs + ridge, wanted), np.float32)
