"""Measuring how the corpus's own passages are spread, so that text vectors can undo it."""

import numpy as np

from biglove.corpus.excerpts import Excerpts, SampledTerms, with_excerpts
from biglove.corpus.shards import Relabelled, Shards
from biglove.corpus.vocabulary import Vocabulary
from biglove.kernels.row_sums import add_rows
from biglove.runtime.arrays import Ints, lengths, unit
from biglove.runtime.linear import principal_axes
from biglove.vectors.embedding import rarity
from biglove.vectors.model import Vectors
from biglove.vectors.model_data import TextSpace

_PASSAGES, _REACH = 10_000, 40
# Keeps the map from blowing up directions in which the passages hardly vary.
_FLOOR = 0.02
# In a small corpus, many of the words that tell texts apart are too rare to be stored.
_TOKENS, _SIGNATURE_LENGTHS = (500_000, 2_000_000), (1.2, 0)


def with_text_space(
    model: Vectors, words: Vocabulary, shards: Shards | None, rows: Ints | None = None
) -> Vectors:
    """`words` are the corpus's own. They are the model's first keys, or else at `rows`."""
    if not shards or model.kind == "overlapping bigrams":
        return model
    rows = np.arange(len(words.keys)) if rows is None else rows
    size, tokens = len(rows), words.counts.sum(keepdims=True)
    taken = np.minimum(tokens, _PASSAGES)
    anywhere = SampledTerms(np.zeros(1, np.int64), tokens, taken, np.zeros(size, np.int32))
    stream = Relabelled(words.labels(others=size))
    ((_, found),) = with_excerpts(shards, stream, anywhere, (_REACH, _REACH), _as_they_are)
    is_word, pool = found.contexts.view(np.uint32) < size, shards.engine.local.pool
    owners, ids = np.repeat(np.arange(len(is_word)), is_word.sum(axis=1)), found.contexts[is_word]
    weights = rarity(model.shares[rows]).astype(np.float32)[ids]
    sums = np.zeros((len(is_word), model.dim), np.float32)
    sums = unit(add_rows(sums, owners, model.vectors, rows[ids], weights, pool))
    common = unit(sums.mean(axis=0))
    without = np.eye(model.dim, dtype=np.float32) - np.outer(common, common) * (model.dim > 1)
    mapping = without @ principal_axes(sums @ without, model.dim, 0.5, pool, _FLOOR)
    # Vectors without counts are another tool's, and seldom of a small corpus.
    learned_from = model.counts[: len(model.words)].sum() or np.inf
    scarce = np.interp(np.log(learned_from), np.log(_TOKENS), _SIGNATURE_LENGTHS)
    length = float(scarce * np.median(lengths(model.vectors[rows[:1000]])))
    return model.altered(text_space=TextSpace(mapping, length))


def _as_they_are(_: slice, found: Excerpts) -> Excerpts:
    return found
