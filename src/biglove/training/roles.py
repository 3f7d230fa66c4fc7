"""From fitted vectors to finished ones, which also know what can stand in a key's place.

A wide window gives a key's topic, and puts "horse" near "saddle". What stands just before and just
after it, kept apart, gives its role, and puts it near "mule". The two are joined by one PCA, whose
axes come from the words. Phrases are then treated alike.
"""

from dataclasses import dataclass

import numpy as np

from biglove.corpus.contexts import ContextSums, role_slots
from biglove.corpus.excerpts import SampledTerms, first_terms, with_excerpts
from biglove.corpus.shards import Relabelled, Shards
from biglove.corpus.vocabulary import Vocabulary
from biglove.runtime.arrays import Floats, lengths, unit
from biglove.runtime.linear import principal_axes, rewrite, scatter, strongest_axes
from biglove.runtime.threads import ThreadPool

# A role is found from a sample of so many occurrences, and describes the words beside them by
# their topics' strongest axes. More of either only costs time.
_MOST_OCCURRENCES, _CONTEXT_AXES = 1500, 64
# A role's length, beside a topic of length 1. A longer one finds more keys of one kind, and fewer
# that are otherwise related. Most phrases are noun phrases, so their roles tell them apart less.
WORD_ROLE, PHRASE_ROLE = 1.28, 0.88
# The axes come from the most frequent words, whose vectors are the least noisy.
_EXAMPLES = 20_000
# Strong axes, such as part of speech, are weakened by this power of their variance. Those under
# the floor, as a share of the strongest, are mostly noise, and are not raised.
_WHITENING, _FLOOR = 0.55, 0.1


@dataclass(frozen=True)
class Projection:
    """Gives a key's unit vector from its fitted one and the sums of the words beside it."""

    topic_centre: Floats
    role_centre: Floats
    axes: Floats

    @classmethod
    def of(
        cls, fitted: Floats, centre: Floats, roles: Floats, weights: Floats, pool: ThreadPool
    ) -> "Projection":
        """`roles` are those of the first words."""
        role_centre = roles.mean(axis=0)

        def joined(rows: slice) -> Floats:
            topics, own = unit(fitted[rows] - centre), WORD_ROLE * unit(roles[rows] - role_centre)
            return np.hstack([topics, own])

        scattered = scatter(joined, len(roles), pool, weights)
        axes = strongest_axes(scattered, fitted.shape[1], _WHITENING, _FLOOR)
        return cls(centre, role_centre, axes)

    def __call__(self, fitted: Floats, roles: Floats, role_length: float = WORD_ROLE) -> Floats:
        dim = fitted.shape[1]
        vectors = _along(self.axes[:dim], fitted - self.topic_centre)
        vectors += _along(self.axes[dim:], roles - self.role_centre, role_length)
        return unit(vectors)


def add_roles(vectors: Floats, words: Vocabulary, shards: Shards) -> tuple[ContextSums, Projection]:
    """Finish the words' fitted vectors in place. Return what does the same for other keys."""
    size, counts, pool = len(vectors), words.counts, shards.engine.local.pool
    weights, ids = _weights(words), np.arange(size)
    centre = _centre(vectors, weights)
    sums = ContextSums.of(_context_vectors(vectors, centre, pool), counts, role_slots(size), pool)
    stream = Relabelled(words.labels(others=size), keep_punctuation=True)
    terms = SampledTerms(np.ones_like(ids), counts, np.minimum(counts, _MOST_OCCURRENCES), ids)
    examples, roles = first_terms(
        with_excerpts(shards, stream, terms, (2, 2), sums), min(size, _EXAMPLES)
    )
    projection = Projection.of(vectors, centre, examples, weights, pool)
    del examples

    def project(batch: tuple[slice, Floats]) -> None:
        vectors[batch[0]] = projection(vectors[batch[0]], batch[1])

    list(pool.stream(project, roles))
    return sums, projection


def project_topics(vectors: Floats, words: Vocabulary, pool: ThreadPool) -> None:
    """`add_roles` for a matrix of counts, which has no word order and so no roles."""
    no_roles, weights = vectors[:, :0], _weights(words)
    projection = Projection.of(
        vectors, _centre(vectors, weights), no_roles[:_EXAMPLES], weights, pool
    )
    rewrite(vectors, lambda rows: projection(vectors[rows], no_roles[rows]), pool)


def _weights(words: Vocabulary) -> Floats:
    """How much each word counts towards the centre and the axes."""
    return np.sqrt(words.counts, dtype=np.float32)


def _centre(fitted: Floats, weights: Floats) -> Floats:
    return np.asarray(weights @ fitted / weights.sum())


def _context_vectors(fitted: Floats, centre: Floats, pool: ThreadPool) -> Floats:
    axes = principal_axes(unit(fitted[:_EXAMPLES] - centre), _CONTEXT_AXES, 0, pool)
    found = np.empty((len(fitted), axes.shape[1]), np.float32)
    rewrite(found, lambda rows: _along(axes, fitted[rows] - centre), pool)
    return found


def _along(axes: Floats, vectors: Floats, length: float = 1) -> Floats:
    """Project the vectors as if they had this length. The results are fewer numbers to scale."""
    projected: Floats = vectors @ axes
    projected *= length / lengths(vectors)[:, None]
    return projected
