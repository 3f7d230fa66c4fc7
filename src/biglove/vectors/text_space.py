"""Text vectors that can find a document: rare words weigh most, and what all share is removed."""

from collections.abc import Sequence
from functools import cache
from hashlib import shake_128
from typing import NamedTuple

import numpy as np

from biglove.runtime.arrays import Doubles, Floats, Ints, unit, weighted_sums


def rarity(shares: Doubles) -> Doubles:
    """About the square of a key's inverse document frequency."""
    return np.asarray(np.log1p(3e-2 / (shares + 1e-6)) ** 2)


def term_sums(vectors: Floats, owners: Ints, ids: Ints, weights: Doubles, size: int) -> Floats:
    """For each of `size` texts, the direction of its rows of `vectors`, weighted as in TF-IDF."""
    return unit(weighted_sums(vectors, owners, ids, weights[ids], size))


class TextSpace(NamedTuple):
    """`mapping` removes what the corpus's own passages share, and makes their spread even."""

    mapping: Floats
    # The length of an unseen word's signature.
    unseen: float


def signatures(words: Sequence[str], dim: int) -> Floats:
    """A random direction for each word, by which texts that share it come nearer."""
    size = -(-dim // 8)
    digests = b"".join([shake_128(word.encode(errors="replace")).digest(size) for word in words])
    signs = _signs(dim).take(np.frombuffer(digests, np.uint8), 0)
    return signs.reshape(len(words), 8 * size)[:, :dim]


@cache
def _signs(dim: int) -> Floats:
    """For each byte, eight coordinates of a unit vector: one for each bit."""
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    return np.array([-(dim**-0.5), dim**-0.5], np.float32).take(bits)
