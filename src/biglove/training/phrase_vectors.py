"""Vectors for phrases: from their contexts, as for words, with their own words as a prior."""

from functools import partial

import numpy as np

from biglove.corpus.contexts import ContextSums
from biglove.corpus.excerpts import Excerpts, SampledTerms, with_excerpts
from biglove.corpus.shards import Shards
from biglove.kernels.row_sums import add_rows
from biglove.phrases.finding import Phrases
from biglove.runtime.arrays import Floats, frequency_weights, unit
from biglove.training.phrase_rows import RowFitter
from biglove.training.roles import PHRASE_ROLE, Projection

# The share of a listed phrase's vector that comes from its contexts, at these counts. Rare phrases
# are so many that, with more from their words, they would fill the lists of every query that they
# repeat. Frequent ones are few, and their words keep them near what people rate as related.
_COUNTS, _IF_LISTED = (5, 100), (0.95, 0.8)
# An unlisted phrase is never a neighbour, so it can lean on its words.
_IF_UNLISTED = 0.55
# The occurrences that are sampled. More only cost time.
_MOST_IF_LISTED, _MOST_IF_UNLISTED = 200, 12


def embed_phrases(
    shards: Shards,
    phrases: Phrases,
    window: int,
    stages: tuple[RowFitter, ContextSums, Projection],
    words: Floats,
    embedded: Floats,
) -> None:
    """Write the phrases' vectors, given the `stages` that the finished `words` went through."""
    rule, counts, is_listed = phrases.rule, phrases.counts, phrases.termhood > 0
    taken = np.minimum(counts, np.where(is_listed, _MOST_IF_LISTED, _MOST_IF_UNLISTED))
    terms = SampledTerms(rule.lengths, counts, taken, np.empty(0, np.int32), rule.find)
    stream, reach = phrases.tokens.stream(), (max(window, 2),) * 2
    found = with_excerpts(shards, stream, terms, reach, partial(_from_contexts, *stages))

    trust = np.where(
        is_listed, np.interp(np.log(counts), np.log(_COUNTS), _IF_LISTED), _IF_UNLISTED
    )
    word_counts = phrases.tokens.counts[: len(words)]
    weights = frequency_weights(word_counts / word_counts.sum())

    def blend(batch: tuple[slice, Floats]) -> None:
        rows, from_contexts = batch
        owners, places = np.nonzero(rule.sequences[rows].view(np.uint32) < len(words))
        parts = rule.sequences[rows][owners, places]
        prior = unit(add_rows(np.zeros_like(from_contexts), owners, words, parts, weights[parts]))
        share = trust[rows, None].astype(np.float32)
        embedded[rows] = unit(share * from_contexts + (1 - share) * prior)

    list(shards.engine.local.pool.stream(blend, found))


def _from_contexts(
    fit: RowFitter, roles: ContextSums, project: Projection, terms: slice, found: Excerpts
) -> Floats:
    """Zeros for a phrase that only ever stands alone."""
    fitted = fit(terms, found)
    vectors = project(fitted, roles(terms, found), PHRASE_ROLE)
    return np.asarray(vectors * fitted.any(axis=1, keepdims=True))
