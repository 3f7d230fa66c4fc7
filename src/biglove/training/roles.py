"""Telling words that replace each other from words that only occur together.

A wide window puts "horse" near "saddle". What stands just before and just after a word, kept
apart, puts it near "mule". docs/methods.md gives the steps.
"""

import numpy as np

from biglove.corpus.contexts import ContextSums, role_slots
from biglove.corpus.excerpts import Terms, first_terms, with_excerpts
from biglove.corpus.shards import Relabelled, Shards
from biglove.corpus.vocabulary import Vocabulary
from biglove.runtime.arrays import Floats, unit
from biglove.runtime.linear import principal_axes, rewrite
from biglove.runtime.threads import ThreadPool

_MOST_OCCURRENCES = 1500
# Axes are found from the most frequent words, whose vectors are least noisy.
_ROLE_EXAMPLES, _JOINT_EXAMPLES = 20_000, 30_000
# Contexts are described by this many axes of the topical vectors, at most.
_CONTEXT_AXES = 64
_ROLE_AXES, _ROLE_WHITENING, _JOINT_WHITENING = 0.75, 0.4, 0.29
# A word seen n times has a role of this length × n / (n + _HALF_TRUSTED), beside a topic of 1.
_ROLE_LENGTH, _HALF_TRUSTED = 1.26, 15


def role_vectors(shards: Shards, vocabulary: Vocabulary, topics: Floats) -> Floats:
    """Return a unit vector for each word. `topics` has its strongest axes first."""
    size, counts, pool = len(topics), vocabulary.counts, shards.engine.local.pool
    sums = ContextSums.of(topics[:, :_CONTEXT_AXES], counts, role_slots(size), pool)
    stream = Relabelled(vocabulary.labels(others=size), keep_punctuation=True)
    ids = np.arange(size)
    terms = Terms(np.ones_like(ids), counts, np.minimum(counts, _MOST_OCCURRENCES), ids)
    found = with_excerpts(shards, stream, terms, (2, 2), sums)

    examples, found = first_terms(found, min(size, _ROLE_EXAMPLES))
    centre, width = examples.mean(axis=0), round(_ROLE_AXES * min(topics.shape[1], 100))
    rewrite(examples, lambda part: unit(examples[part] - centre), pool)
    axes = principal_axes(examples, width, _ROLE_WHITENING, pool)
    roles = np.empty((size, width), np.float32)

    def project(batch: tuple[slice, Floats]) -> None:
        roles[batch[0]] = unit((batch[1] - centre) @ axes)

    list(pool.stream(project, found))
    return roles


def join_roles(
    topics: Floats, roles: Floats, vocabulary: Vocabulary, joined: Floats, pool: ThreadPool
) -> None:
    """Write the strongest axes of topics and roles side by side."""
    counts = vocabulary.counts[:, None].astype(np.float32)
    lengths = _ROLE_LENGTH * counts / (counts + _HALF_TRUSTED)

    def both(rows: slice) -> Floats:
        return np.hstack([topics[rows], lengths[rows] * roles[rows]])

    axes = principal_axes(both(slice(_JOINT_EXAMPLES)), joined.shape[1], _JOINT_WHITENING, pool)
    rewrite(joined, lambda rows: unit(both(rows) @ axes), pool)
