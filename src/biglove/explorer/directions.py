"""Sums and differences of vectors: a phrase beside its words, and words along an axis."""

from collections.abc import Sequence

import numpy as np

from biglove.errors import BigloveError
from biglove.runtime.arrays import Floats, unit
from biglove.vectors.model import Vectors

_BEST_TERMS = 5000


def summed_words(vectors: Vectors, text: str) -> tuple[list[str], Floats] | None:
    """Return the content words of a stored phrase, and the sum of their unit vectors."""
    row = vectors.index(text)
    if vectors.rule is None or row is None or row < len(vectors.words):
        return None
    connectors, ids = vectors.settings.get("connectors", ()), vectors.lookup.ids
    words = [
        word for word in vectors.lookup.tokens_of(row) if word in ids and word not in connectors
    ]
    return words, unit(vectors.vectors[[ids[word] for word in words]]).sum(axis=0)


def idioms(vectors: Vectors) -> list[tuple[str, float]]:
    """Return the best terms and their cosines with their summed words, least first."""
    found = []
    for key, _ in vectors.terminology(_BEST_TERMS):
        # Initials, as in "u n", are no idiom.
        if (summed := summed_words(vectors, key)) and min(map(len, summed[0]), default=0) > 1:
            found.append((key, float(unit(summed[1]) @ unit(vectors[key]))))
    return sorted(found, key=lambda idiom: idiom[1])


def along_axis(
    vectors: Vectors, low: Sequence[str], high: Sequence[str], keys: Sequence[str]
) -> list[tuple[str, float]]:
    """Return `keys`, or else words near the two ends, by their cosine with high minus low."""
    start, stop = (unit(_units(vectors, end).mean(axis=0)) for end in (low, high))
    if np.allclose(start, stop, atol=1e-5):
        raise BigloveError("the two ends of the axis are the same, so nothing lies between them.")
    keys = keys or [
        *{k: None for end in (low, high) for k, _ in vectors.most_similar(end, topn=12)}
    ]
    cosines = _units(vectors, keys) @ unit(stop - start)
    return sorted(zip(keys, cosines.tolist(), strict=True), key=lambda placed: placed[1])


def _units(vectors: Vectors, terms: Sequence[str]) -> Floats:
    return unit(vectors.embed(terms, "frequency"))
