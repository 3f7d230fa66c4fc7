"""How alike two texts are: each part is matched with the nearest one in the other text."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from biglove.runtime.arrays import Doubles, Floats, Ints, sorted_set, unit
from biglove.runtime.batches import even_cuts
from biglove.vectors.embedding import Bags
from biglove.vectors.model import Vectors

_CHARACTERS_AT_ONCE, _PARTS_AT_ONCE, _VALUES_AT_ONCE = 4 << 20, 512, 1 << 18
# Texts that are padded to one shape differ in length by up to this factor.
_GROWTH = 1.5
# Numbers all have like vectors, though a different number makes a different statement.
_NUMBER_WEIGHT, _NUMBER_LIKENESS = 2.0, 0.3
# Phrases are there to be matched with. Their own matches would only repeat their words'.
_PHRASE_WEIGHT = 0.01
# Forms of one word count as the same, and different words as less alike than their vectors.
_OTHER_WORD, _POWER = 0.65, 0.75


class Alignment(NamedTuple):
    """Some pairs: text 2n is matched with text 2n + 1. The arrays go by a text's distinct part."""

    bags: Bags
    texts: Ints
    parts: Ints
    # The other text's nearest part, or -1 if that is empty.
    partners: Ints
    likeness: Floats
    weights: Doubles

    def by_text(self, values: Doubles) -> Doubles:
        """Add up `values`, in a row for each pair and a column for each of its texts."""
        return np.bincount(self.texts, values, self.bags.size).astype(np.float64).reshape(-1, 2)

    @property
    def scores(self) -> Doubles:
        """From 0 to 1. The power makes them about linear in people's ratings."""
        matched, total = (self.by_text(self.weights * v).sum(axis=1) for v in (self.likeness, 1))
        return np.asarray((matched / np.maximum(total, 1e-30)) ** 0.7)


def align_pairs(
    vectors: Vectors, firsts: Sequence[str], seconds: Sequence[str]
) -> Iterator[Alignment]:
    """Yield the alignments of the pairs, a batch at a time."""
    sizes = np.array([len(a) + len(b) + 1 for a, b in zip(firsts, seconds, strict=True)], np.int64)
    for part in even_cuts(sizes, _CHARACTERS_AT_ONCE):
        pairs = zip(firsts[part], seconds[part], strict=True)
        yield _align(vectors.embedding.bags([*chain.from_iterable(pairs)]), vectors)


def _align(bags: Bags, vectors: Vectors) -> Alignment:
    is_number = np.char.isdigit(np.array(bags.keys, "U1"))
    # A part's weight is its surprise, so words as common as "the" count for almost nothing.
    weights = np.maximum(-np.log(bags.shares + 1e-5) - 3.5, 0.05)
    weights *= np.where(is_number, _NUMBER_WEIGHT, 1) * np.where(bags.is_phrase, _PHRASE_WEIGHT, 1)
    units = unit(bags.vectors)
    if (unknown := is_number & ~bags.has_vector).any():
        units[unknown] = _typical_number(vectors)
    texts, parts = np.divmod(sorted_set(bags.owners << 32 | bags.parts), 1 << 32)
    partners, cosines = _nearest(texts, parts, bags.size, units, _families(bags, vectors))
    # Only after the choice, or any word would be nearer to a number than the next number is.
    discounts = np.where(is_number, _NUMBER_LIKENESS, 1).astype(np.float32)
    cosines *= discounts[parts] * discounts[partners]
    likeness = np.where(np.isinf(cosines), 1, _OTHER_WORD * cosines.clip(0) ** _POWER)
    return Alignment(bags, texts, parts, partners, likeness, weights[parts])


def _typical_number(vectors: Vectors) -> Floats:
    """The direction of the commonest numbers, or zeros if the model has none."""
    rows = (row for row, word in enumerate(vectors.words) if word.isdigit())
    return unit(unit(vectors.vectors[[*islice(rows, 100)]]).sum(axis=0))


def _nearest(
    texts: Ints, parts: Ints, size: int, units: Floats, families: Ints
) -> tuple[Ints, Floats]:
    """Return each part's partner and their cosine, which is infinite for forms of one word.

    Texts of like lengths are padded to one shape, so that one product serves many.
    """
    partners, nearness = np.full(len(parts), -1), np.zeros(len(parts), np.float32)
    kinds = families.astype(np.int32)[parts]

    def match(own: Ints, other: Ints, cosines: Floats) -> None:
        best = cosines.argmax(axis=2)
        partners[own] = np.minimum(other[:, :1] + best, other[:, -1:])
        places = np.arange(0, cosines.size, other.shape[1]).reshape(own.shape)
        nearness[own] = cosines.take(places + best)

    edges = texts.searchsorted(np.arange(size + 1))
    # A job matches a run of one text's parts against all of the other's.
    starts = np.flatnonzero((np.arange(len(texts)) - edges[texts]) % _PARTS_AT_ONCE == 0)
    sizes = np.diff(edges)
    # Where both texts of a pair are one run, the first's job does for the second too.
    is_mutual = (sizes.reshape(-1, 2).max(axis=1) <= _PARTS_AT_ONCE).repeat(2)
    is_needed = (sizes[np.arange(size) ^ 1] > 0) & ~(is_mutual & (np.arange(size) % 2 == 1))
    starts = starts[is_needed[texts[starts]]]
    stops, others = np.minimum(starts + _PARTS_AT_ONCE, edges[texts[starts] + 1]), texts[starts] ^ 1
    spans = np.array([[starts, stops], [edges[others], edges[others + 1]]])
    steps = np.ceil(np.log(spans[:, 1] - spans[:, 0] + 1) / np.log(_GROWTH)).astype(int)
    codes = steps[0] << 32 | steps[1]
    for code in sorted_set(codes):
        jobs = np.flatnonzero(codes == code)
        shape = (spans[:, 1, jobs] - spans[:, 0, jobs]).max(axis=1)
        step = _VALUES_AT_ONCE // (shape.sum() * max(units.shape[1], shape[0])) + 1
        for start in range(0, len(jobs), step):
            some = jobs[start : start + step]
            # Padding repeats a text's last part, which changes no best match.
            own, other = (
                np.minimum(first[some, None] + np.arange(width), stop[some, None] - 1)
                for (first, stop), width in zip(spans, shape, strict=True)
            )
            cosines = units.take(parts[own], 0) @ units.take(parts[other], 0).mT
            # A word matches itself even if it has no vector.
            np.putmask(cosines, kinds[own][:, :, None] == kinds[other][:, None], np.inf)
            match(own, other, cosines)
            both = is_mutual[others[some]]
            match(other[both], own[both], np.ascontiguousarray(cosines.mT[both]))
    return np.where(partners < 0, -1, parts[partners]), nearness


def _families(bags: Bags, vectors: Vectors) -> Ints:
    """Give each part a number, which the forms of a word share: that of the commonest."""
    heads, (firsts, seconds) = np.arange(len(vectors), dtype=np.int32), vectors.related_pairs.T
    np.minimum.at(heads, np.maximum(firsts, seconds), np.minimum(firsts, seconds))
    is_oov = bags.rows < 0
    return np.where(is_oov, len(vectors) + np.arange(len(is_oov)), heads[heads[bags.rows]])
