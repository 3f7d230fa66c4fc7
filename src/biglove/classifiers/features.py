"""Texts as rows of numbers for a classifier."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import count, filterfalse
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize

from biglove.classifiers.choices import Feature
from biglove.runtime.arrays import Flags, Floats, Ints, distinct, find_sorted, unit
from biglove.text.pieces import PieceCache
from biglove.text.subwords import ngram_hashes
from biglove.text.tokenizer import BREAK, Tokenizer
from biglove.vectors.embedding import in_batches
from biglove.vectors.model import Vectors

OF_VECTORS = ("vectors", "mean", "distribution")

_NEGATIONS = {"not", "no", "never", "nor", "neither", "nothing", "cannot", "without", "hardly"}
_NEGATED_WORDS = 4
_PUNCTUATION = re.compile(r"[!?]|[.,;:]+")
# The mean vector's length, beside the length 1 of each kind of term.
_VECTOR_SCALE = 0.5
_FEW_OOV = 0.05
# N-grams of the other widths double the time and add nothing.
_WIDTHS = 3, 5


def reading_state(models: Sequence[Vectors]) -> dict[str, Any]:
    """How to read texts: as the models do, whether or not their vectors are among the features."""
    segment = any(model.lookup.tokenizer.segment for model in models)
    return {"segment": segment, "ngram_widths": _WIDTHS}


class Features:
    """The features of some texts. The first texts fill `state`, and later ones use it."""

    def __init__(
        self, texts: Sequence[str], models: Sequence[Vectors], state: dict[str, Any]
    ) -> None:
        self._texts, self._models, self._state = texts, models, state

    def matrix(self, names: Sequence[Feature]) -> Any:
        """The named features side by side: an array if all are of vectors, and else sparse."""
        blocks = [getattr(self, name)() for name in names if name not in ("words", "bigrams")]
        if terms := self.term_counts(names):
            blocks.insert(0, self._tf_idf("terms", sparse.hstack(terms, "csr")))
        if all(name in OF_VECTORS for name in names):
            return np.hstack(blocks)
        return sparse.hstack([*map(_as_sparse, blocks)], "csr")

    def term_counts(self, names: Sequence[Feature]) -> list[sparse.csr_array]:
        """Words and bigrams, which come first in the matrix."""
        return [getattr(self, f"_{name}") for name in ("words", "bigrams") if name in names]

    def bow(self) -> sparse.csr_array:
        (owners, ids, _), is_word = self._tokens, ~self._is_punctuation
        return self._count("bow", owners[is_word], ids[is_word], len(self._texts))

    def spelling(self) -> sparse.csr_array:
        owners, ids, tokens = self._tokens
        used, ids = distinct(ids)
        tokens = [tokens[number][:40] for number in used.tolist()]
        found = ngram_hashes(tokens, self._state["ngram_widths"])
        ngrams = self._count("ngrams", *found, len(tokens))
        uses = _counts(owners, ids, (len(self._texts), len(tokens)))
        return self._tf_idf("ngrams", uses @ ngrams)

    def vectors(self) -> Floats:
        # A few out-of-vocabulary words teach nothing that the others do not, and are slow to spell.
        negligible = 0 if "vectors_scale" in self._state else _FEW_OOV
        batches = [*in_batches(self._texts)]
        means = [
            np.vstack(
                [model.embedding.means(b, "frequency", negligible=negligible) for b in batches]
            )
            for model in self._models
        ]
        return self._standardised("vectors", np.hstack([*map(unit, means)]), _VECTOR_SCALE)

    def mean(self) -> Floats:
        return np.hstack([model.embed(self._texts, "mean") for model in self._models])

    def distribution(self) -> Floats:
        found = np.hstack([distribution(model, self._texts) for model in self._models])
        return self._standardised("distribution", found, 1.0)

    @cached_property
    def _tokens(self) -> tuple[NDArray[np.intp], NDArray[np.intp], list[str]]:
        """Each token's text and number, and the tokens by number: those of training come first."""
        numbers = dict(zip(self._state.get("tokens", ()), count()))
        segment = self._state["segment"]
        tokenizer, terms = Tokenizer("words", segment=segment), Tokenizer("terms", segment=segment)

        def read(piece: str) -> list[int]:
            if piece.isascii() and piece.isalpha():
                return [numbers.setdefault(piece.lower(), len(numbers))]
            tokens: list[str] = []
            parts = tokenizer.split(piece)
            for place, part in enumerate(parts):
                if part:
                    tokens += [part] if place % 2 else _PUNCTUATION.findall(part)
            # Terms only add to the words, since those of an address tell classes apart too.
            others = filterfalse({*parts[1::2]}.__contains__, terms(piece))
            tokens += [term for term in others if not term.replace("'", "").isalnum()]
            return [numbers.setdefault(token, len(numbers)) for token in tokens]

        items = PieceCache(read, [BREAK]).numbers(map(str.split, self._texts))
        owners, ids = (items == BREAK).cumsum()[items != BREAK], items[items != BREAK]
        self._state.setdefault("tokens", tokens := [*numbers])
        return owners, ids, tokens

    @cached_property
    def _is_punctuation(self) -> Flags:
        _, ids, tokens = self._tokens
        return np.array([not token.strip("!?.,;:") for token in tokens], np.bool_)[ids]

    @cached_property
    def _words(self) -> sparse.csr_array:
        """A word soon after an English negation is another term: "not very good" is not "good"."""
        owners, ids, tokens = self._tokens
        negates = np.array([t in _NEGATIONS or t.endswith("n't") for t in tokens], np.bool_)[ids]
        stops = self._is_punctuation
        places = np.arange(len(ids))
        negation = np.maximum.accumulate(np.where(np.roll(negates, 1), places - 1, -1))
        edge = np.maximum.accumulate(np.where(stops | (np.diff(owners, prepend=-1) > 0), places, 0))
        negated = (negation >= edge) & (places - negation <= _NEGATED_WORDS)
        return self._count("words", owners, 2 * ids + negated, len(self._texts))

    @cached_property
    def _bigrams(self) -> sparse.csr_array:
        owners, ids, _ = self._tokens
        firsts = np.flatnonzero(owners[:-1] == owners[1:])
        codes = ids[firsts] << 32 | ids[firsts + 1]
        return self._count("bigrams", owners[firsts], codes, len(self._texts))

    def _count(
        self, name: str, owners: NDArray[np.intp], codes: NDArray[Any], size: int
    ) -> sparse.csr_array:
        codes = codes.astype(np.uint64, copy=False)
        if name in self._state:
            found, columns = find_sorted(self._state[name], codes)
            owners = owners[found]
        else:
            self._state[name], columns = np.unique(codes, return_inverse=True)
        return _counts(owners, columns, (size, max(len(self._state[name]), 1)))

    def _tf_idf(self, name: str, counts: sparse.csr_array) -> sparse.csr_array:
        """scikit-learn's sublinear TF-IDF, but in place."""
        if (key := f"{name}_rarity") not in self._state:
            texts = np.bincount(counts.indices, minlength=counts.shape[1])
            self._state[key] = np.log((counts.shape[0] + 1) / (texts + 1), dtype=np.float32) + 1
        np.log(counts.data, out=counts.data)
        counts.data += 1
        counts.data *= self._state[key][counts.indices]
        return normalize(counts, copy=False)

    def _standardised(self, name: str, rows: Floats, length: float) -> Floats:
        if (key := f"{name}_scale") not in self._state:
            self._state[key] = np.array([rows.mean(axis=0), rows.std(axis=0) + 1e-6])
        centre, spread = self._state[key]
        return np.asarray((rows - centre) / spread * (length / rows.shape[1] ** 0.5))


def _counts(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each cell is named. One sort of them all is faster than SciPy's of each row."""
    cells, uses = np.unique(rows << 32 | columns, return_counts=True)
    starts = cells.searchsorted(np.arange(shape[0] + 1) << 32)
    return _csr(uses.astype(np.float32), cells & 2**32 - 1, starts, shape)


def _as_sparse(block: Any) -> sparse.csr_array:
    """Vectors hold few zeros, so none is looked for."""
    if sparse.issparse(block):
        return block
    size, width = block.shape
    columns = np.tile(np.arange(width, dtype=np.int32), size)
    return _csr(block.ravel(), columns, np.arange(size + 1) * width, block.shape)


def _csr(values: Floats, columns: Any, starts: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    """scikit-learn's linear models take only 32-bit indices."""
    kind = sparse.get_index_dtype(maxval=max(len(values), *shape))
    return sparse.csr_array((values, columns.astype(kind, copy=False), starts.astype(kind)), shape)


def distribution(vectors: Vectors, texts: Sequence[str]) -> Floats:
    """The mean, deviation, least and greatest of each dimension, over a text's vectors."""
    rows = []
    for batch in in_batches(texts):
        bags = vectors.embedding.bags(batch, whole_keys=True)
        for parts in bags.by_text():
            own = bags.vectors[parts[bags.has_vector[parts]]]
            own = own if len(own) else np.zeros((1, vectors.dim), np.float32)
            rows.append(np.hstack([own.mean(0), own.std(0), own.min(0), own.max(0)]))
    return np.array(rows, np.float32).reshape(-1, 4 * vectors.dim)
