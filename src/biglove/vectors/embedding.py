"""Vectors for texts, made of those of their words and phrases."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import shake_128
from typing import Literal, NamedTuple

import numpy as np

from biglove.errors import UnknownKeyError, did_you_mean
from biglove.readers.values import checked_texts
from biglove.reporting import log, note_missing, quoted
from biglove.runtime.arrays import (
    Doubles,
    Flags,
    Floats,
    Ints,
    distinct,
    frequency_weights,
    unit,
    weighted_sums,
)
from biglove.runtime.batches import batched
from biglove.vectors.explanations import why_words_lack_keys
from biglove.vectors.lookup import Ids, Lookup, Occurrences
from biglove.vectors.model_data import ModelData, TextSpace
from biglove.vectors.oov import oov_function
from biglove.vectors.options import Weighting
from biglove.vectors.wildcard_keys import KeyMatcher

Source = Literal["trained", "composed", "spelled"]

_CHARACTERS_AT_ONCE, _OOV_CHARACTERS_AT_ONCE = 4 << 20, 32 << 10
_ROWS_AT_ONCE = 4096
# A phrase repeats what its words have already said.
_PHRASE_WEIGHT = 0.25
# In a padded row of ids, where 0 is the padding.
_OOV_ID, _FIRST_WORD_ID = 1, 2


class PaddedIds(NamedTuple):
    ids: Ints
    table: Floats


class Composed(NamedTuple):
    """A query's mean vector, the stored keys in it, and its out-of-vocabulary words."""

    vector: Floats
    rows: list[int]
    # Those that get a vector from their spelling, and those that get none.
    spelled: list[str]
    missing: list[str]


@dataclass(frozen=True)
class Bags:
    """Text `owners[n]`, of `size`, holds part `parts[n]`. The other arrays go by part."""

    size: int
    owners: Ids
    parts: Ids
    lookup: Lookup
    # The last parts, which are not stored.
    oov: list[str]
    # The model's row, or -1 for an out-of-vocabulary word.
    rows: Ids
    vectors: Floats
    has_vector: Flags
    is_phrase: Flags
    shares: Doubles

    @cached_property
    def keys(self) -> list[str]:
        return self.lookup.keys_at(self.rows[self.rows >= 0].tolist()) + self.oov

    def by_text(self) -> list[Ids]:
        return np.split(self.parts, self.owners.searchsorted(np.arange(1, self.size)))


class Embedding:
    """Embeds texts with one model. One text is a batch like any other."""

    def __init__(self, model: ModelData) -> None:
        # Holding the model itself would make a cycle, and keep its arrays after their last use.
        self._lookup, self._vectors, self._shares = model.lookup, model.vectors, model.shares
        self._text_space, self._static_model = model.text_space, model.static_model
        self.matcher = KeyMatcher(model.lookup)
        self._oov_function, self._why_not_stored = oov_function(model), why_words_lack_keys(model)
        # To fastText, all that lies between two spaces is one word.
        self._keeps_words_whole = model.kind == "imported" and model.ngrams is not None
        self._weights: dict[Weighting, Floats] = {}

    def embed(self, texts: Iterable[str], weighting: Weighting) -> Floats:
        rows = [self.embed_batch(batch, weighting) for batch in in_batches(texts)]
        return np.concatenate(rows) if rows else self._zeros(0)

    def embed_batch(self, texts: list[str], weighting: Weighting) -> Floats:
        if weighting != "whitened":
            return self.means(texts, weighting, whole_keys=True)
        if self._static_model:
            return self._static_model.embed(texts)
        if self._text_space:
            return self._whitened(self._lookup.read(texts), self._text_space)
        return self.means(texts, "frequency", whole_keys=True)

    def means(
        self,
        texts: Sequence[str],
        weighting: Weighting,
        whole_keys: bool = False,
        negligible: float = 0,
    ) -> Floats:
        """Average each text's vectors. With none it is 0.

        Out-of-vocabulary words get none if they make up less than the `negligible` share.
        """
        found = self._lookup.read(texts, whole_keys)
        if negligible and (found.ids >= self._lookup.size).sum() < negligible * len(found.ids):
            return self._means(found, self._zeros(len(found.oov)), weighting)
        return self._means(found, self.oov_vectors(found.oov), weighting)

    def bags(self, texts: Sequence[str], whole_keys: bool = False) -> Bags:
        """Return the distinct words and stored phrases of `texts`, with their vectors."""
        found, size = self._lookup.read(texts, whole_keys), self._lookup.size
        ids, parts = distinct(found.ids)
        rows, oov_vectors = ids[ids < size], self.oov_vectors(found.oov)
        vectors = np.concatenate([self._vectors.take(rows, 0), oov_vectors])
        return Bags(
            found.size,
            found.owners,
            parts,
            self._lookup,
            found.oov,
            rows=np.where(ids < size, ids, -1),
            vectors=vectors,
            has_vector=np.asarray(vectors.any(axis=1)),
            is_phrase=(ids >= len(self._lookup.words)) & (ids < size),
            shares=np.append(self._shares[rows], np.zeros(len(found.oov))),
        )

    def oov_vectors(self, words: Sequence[str]) -> Floats:
        """Vectors for words that are not stored, or zeros where their spelling says nothing."""
        if not words:
            return self._zeros(0)
        return np.concatenate([*map(self._oov_function, batched(words, _OOV_CHARACTERS_AT_ONCE))])

    def weights(self, weighting: Weighting) -> Floats:
        """How much each key counts in a text, and last how much an out-of-vocabulary word does."""
        if weighting not in self._weights:
            shares = np.append(self._shares, 0)
            weights = np.ones(len(shares))
            if weighting != "mean":
                weights = rarity(shares) if weighting == "whitened" else frequency_weights(shares)
                weights[len(self._lookup.words) : -1] *= _PHRASE_WEIGHT
            self._weights[weighting] = weights.astype(np.float32)
        return self._weights[weighting]

    def composed(self, text: str) -> Composed:
        """Read a query by its parts, whether or not the whole of it names a key."""
        size = self._lookup.size
        if self._keeps_words_whole and len(words := text.split()) == 1:
            found = Occurrences(1, np.array([0]), np.array([size]), words)
        else:
            found = self._lookup.read([text])
        oov_vectors = self.oov_vectors(found.oov)
        has_vector = {word: oov_vectors[number].any() for number, word in enumerate(found.oov)}
        rows = sorted({*found.ids[found.ids < size].tolist()})
        zeros = self._lookup.keys_at(row for row in rows if not self._vectors[row].any())
        return Composed(
            self._means(found, oov_vectors, "frequency")[0],
            rows=self._with_vectors(rows),
            spelled=[word for word in found.oov if has_vector[word]],
            missing=[word for word in found.oov if not has_vector[word]] + zeros,
        )

    def source(self, text: str) -> Source | None:
        if (row := self._lookup.find(text)) is not None:
            return "trained" if self._vectors[row].any() else None
        if self._lookup.is_wildcard(text):
            return None
        _, rows, spelled, missing = self.composed(text)
        if missing or not (rows or spelled):
            return None
        return "spelled" if spelled else "composed"

    def query(
        self, text: str, *, partly: bool = False, notes: bool = True
    ) -> tuple[Floats, list[int]]:
        """Return the vector of a text and the rows in it. Unless `partly`, each word needs one."""
        if (row := self._lookup.find(text)) is not None:
            if not self._vectors[row].any():
                raise UnknownKeyError(f"no vector for {text!r}: its row is empty, all zeros.")
            return self._vectors[row].copy(), [row]
        if self._lookup.is_wildcard(text):
            # A sentence may hold a star for emphasis.
            if not partly or len(text.split()) == 1:
                raise self._wildcard_failure(text)
            log.warning(f"the star in {text[:60]!r} is read as punctuation, not as a wildcard")
        vector, rows, spelled, missing = self.composed(text)
        if not (rows or spelled) or (missing and not partly):
            raise self._lookup.failure(text, missing)
        if missing:
            log.warning(f"left out, with no vector: {', '.join(missing)}")
        # Finding suggestions takes hundreds of times as long as the vector.
        for word in spelled if notes and log.isEnabledFor(logging.WARNING) else ():
            advice = did_you_mean(self._lookup.suggestions(word))
            lead = f"{word!r} is not a stored word, so its vector is spelled."
            log.warning(f"{lead} {self._why_not_stored}".rstrip() + advice)
        return vector, rows

    def rows_of(self, term: str) -> list[int]:
        """The stored keys with a vector that a term names: one, or a wildcard's matches."""
        return self._with_vectors(self.matcher.rows(term))

    def has_term(self, term: str) -> bool:
        return bool(self.rows_of(term) or self.source(term))

    def term_vector(self, term: str) -> Floats:
        """The unit vector of a list's entry. A wildcard's keys count by their frequency."""
        if len(rows := self.rows_of(term)) > 1:
            return unit(np.asarray(self._shares[rows] @ unit(self._vectors[rows]), np.float32))
        return unit(self._vectors[rows[0]] if rows else self.query(term)[0])

    def answerable(self, texts: Iterable[str]) -> list[str]:
        """Return each term that has a vector, once, with a note of the others."""
        known = {text: self.has_term(text) for text in checked_texts(texts)}
        missing = [text for text, is_known in known.items() if not is_known]
        if len(missing) == len(known) == 1:
            self.query(missing[0])  # Its error has suggestions.
        note_missing(missing, len(known), "vector")
        return [text for text, is_known in known.items() if is_known]

    def padded_ids(self, texts: Iterable[str], length: int | None) -> PaddedIds:
        stored = len(self._id_table) - _FIRST_WORD_ID
        cells, done = [np.empty((3, 0), np.int64)], 0
        for batch in in_batches(texts):
            # A sequence has no place for the phrases that lie across its words.
            _, owners, rows, _ = self._lookup.read(batch, phrases=False)
            places = np.arange(len(owners)) - owners.searchsorted(owners)
            ids = np.where(rows < stored, rows + _FIRST_WORD_ID, _OOV_ID)
            cells.append(np.array([owners + done, places, ids])[:, places < (length or np.inf)])
            done += len(batch)
        owners, places, ids = np.hstack(cells)
        padded = np.zeros((done, length or places.max(initial=0) + 1), np.int64)
        padded[owners, places] = ids
        return PaddedIds(padded, self._id_table)

    @cached_property
    def _id_table(self) -> Floats:
        lookup = self._lookup
        size = lookup.size if lookup.kind == "overlapping bigrams" else len(lookup.words)
        table = np.pad(self._vectors[:size], ((_FIRST_WORD_ID, 0), (0, 0)))
        table.flags.writeable = False
        return table

    def _with_vectors(self, rows: list[int]) -> list[int]:
        """Some files give a row of zeros to a word that did not occur."""
        return [row for row in rows if self._vectors[row].any()]

    def _wildcard_failure(self, text: str) -> UnknownKeyError:
        if not (keys := self._lookup.keys_at(self.rows_of(text))):
            return UnknownKeyError(f"no vector for {text!r}: the wildcard matches no stored key.")
        return UnknownKeyError(f"{text!r} is a wildcard, but one term is needed: {quoted(keys)}")

    def _means(self, found: Occurrences, oov_vectors: Floats, weighting: Weighting) -> Floats:
        weights = self.weights(weighting).take(found.ids, mode="clip")
        weights *= self._has_vector(found, oov_vectors)
        totals = np.bincount(found.owners, weights, found.size)
        weights /= np.maximum(totals, 1e-30)[found.owners]
        return self._sums(found, oov_vectors, weights)

    def _whitened(self, found: Occurrences, space: TextSpace) -> Floats:
        """Unit vectors, but zeros for a text in which no word has a vector."""
        weights = self.weights("whitened").take(found.ids, mode="clip")
        oov_vectors = self.oov_vectors(found.oov)
        if found.oov and space.signature_length:
            uses = np.bincount(found.owners, self._has_vector(found, oov_vectors))
            weights *= uses[found.owners] > 0
            oov_vectors += space.signature_length * signatures(found.oov, oov_vectors.shape[1])
        return unit(self._sums(found, oov_vectors, weights) @ space.mapping)

    def _has_vector(self, found: Occurrences, oov_vectors: Floats) -> Flags:
        """For each occurrence. A stored row of zeros passes, since it turns no sum."""
        flags = np.concatenate([[True], oov_vectors.any(axis=1)])
        return flags.take(found.ids - (self._lookup.size - 1), mode="clip")

    def _sums(self, found: Occurrences, oov_vectors: Floats, weights: Floats) -> Floats:
        """Add up each text's vectors, with a weight for each occurrence."""
        size, owners, ids, oov = found
        if not oov:
            return _add_rows(self._vectors, owners, ids, weights, size)
        is_stored = ids < self._lookup.size
        sums = _add_rows(self._vectors, owners, ids * is_stored, weights * is_stored, size)
        places = (~is_stored).nonzero()[0]
        numbers = ids[places] - self._lookup.size
        sums += _add_rows(oov_vectors, owners[places], numbers, weights[places], size)
        return sums

    def _zeros(self, rows: int) -> Floats:
        return np.zeros((rows, self._vectors.shape[1]), np.float32)


def in_batches(texts: Iterable[str]) -> Iterator[list[str]]:
    """Check and group texts, so that memory does not grow with their number."""
    return batched(checked_texts(texts), _CHARACTERS_AT_ONCE)


def rarity(shares: Doubles) -> Doubles:
    """About the square of a key's inverse document frequency."""
    return np.asarray(np.log1p(3e-2 / (shares + 1e-6)) ** 2)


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


def _add_rows(table: Floats, owners: Ids, ids: Ids, weights: Floats, size: int) -> Floats:
    """For one short text the sparse product is a dense one, which spares a query SciPy's import."""
    if size == 1 and len(ids) <= _ROWS_AT_ONCE:
        return weights[None] @ table.take(ids, 0)
    return weighted_sums(table, owners, ids, weights, size)
