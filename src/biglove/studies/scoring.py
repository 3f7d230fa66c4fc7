"""Applying a list of terms to texts: by counting them, and by the vectors of the texts' words."""

import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from biglove.errors import BigloveError
from biglove.reporting import log, quoted
from biglove.runtime.arrays import SHORTEST, Doubles, Floats, Ints, frequency_weights, lengths, unit
from biglove.studies.concordance import Concordance
from biglove.studies.labelled_corpus import Texts
from biglove.tables.term_lists import Terms, read_categories, read_list
from biglove.vectors.model import Vectors, check_model
from biglove.vectors.phrase_joining import longest_first


def score(
    model: Vectors,
    corpus: Texts,
    terms: Terms | Mapping[str, Terms],
    against: Terms | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """For each text: its `tokens`, the `hits` of `terms`, their `rate` and its `similarity`.

    The similarity is the cosine of the text's and the list's mean vectors (Garten et al., 2018).
    With `against` it is the mean polarity of the text's words (Watanabe, 2021). Several lists, in
    a mapping or a `.dic` file, get columns such as `NAME.hits`. The `options` are for reading.
    """
    check_model(model, "score", needs_words=True)
    model, lists = model.without_rarity(), _named_lists(terms)
    opposite = None if against is None else _centre(model, read_list(against), "--against")
    if against is not None and opposite is None:
        raise BigloveError("--against: none of its terms has a vector")
    concordance = Concordance(corpus, model, unwrap=False, **options)
    words = _WordSums(model, concordance)
    tokens = np.add.reduceat(concordance.items >= 0, concordance.breaks[:-1], dtype=np.int32)
    columns: dict[str, list[Any]] = {"tokens": tokens.tolist()}
    for name, own in lists.items():
        hits = _hits(model, concordance, own, name or "--list")
        similarity = words.similarity(_centre(model, own, name or "--list"), opposite)
        prefix = f"{name}." if name else ""
        columns[f"{prefix}hits"] = hits.tolist()
        columns[f"{prefix}rate"] = _nullable(1000 * hits / np.where(tokens, tokens, np.nan))
        columns[f"{prefix}similarity"] = _nullable(similarity)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _named_lists(terms: Terms | Mapping[str, Terms]) -> dict[str, list[str]]:
    """A lone list has no name."""
    if isinstance(terms, Mapping):
        lists = {str(name): read_list(own) for name, own in terms.items()}
    elif isinstance(terms, str | os.PathLike) and (categories := read_categories(terms)):
        lists = categories if len(categories) > 1 else {"": categories.popitem()[1]}
    else:
        lists = {"": read_list(terms)}
    if not lists or not all(lists.values()):
        raise BigloveError("the list of terms is empty")
    return lists


def _hits(model: Vectors, corpus: Concordance, terms: list[str], name: str) -> Ints:
    patterns = {term: corpus.pattern(term) for term in terms}
    if wordless := [term for term, pattern in patterns.items() if not pattern]:
        log.warning(f"{name}: these hold no word, so they are not counted: {quoted(wordless)}")
    # Texts may write another tool's `new_york` in that way, or with a space.
    rows = [row for row in map(model.index, terms) if row is not None]
    stored = {*model.lookup.keys_at(rows), *(" ".join(model.lookup.tokens_of(r)) for r in rows)}
    wanted = [*patterns.values(), *map(corpus.pattern, stored - patterns.keys())]
    _, starts, stops = corpus.find_any([*filter(None, wanted)])
    chosen = np.sort(starts[longest_first(starts, stops, len(corpus.items))])
    return np.diff(chosen.searchsorted(corpus.breaks))


def _centre(model: Vectors, terms: list[str], name: str) -> Floats | None:
    """The mean of the terms' unit vectors, if any has one."""
    embedding = model.embedding
    # A guess from spelling would put a list's mistyped and foreign words anywhere.
    known = {
        term: bool(embedding.rows_of(term)) or model.source(term) == "composed" for term in terms
    }
    if missing := [term for term, is_known in known.items() if not is_known]:
        log.warning(
            f"{name}: {len(missing):,} of {len(known):,} terms have no stored vector, so the "
            f"similarity leaves them out: {quoted(missing)}"
        )
    vectors = [embedding.term_vector(term) for term, is_known in known.items() if is_known]
    return np.mean(vectors, axis=0) if vectors else None


class _WordSums:
    """Each text's sum of the unit vectors of its stored words, where frequent words weigh less."""

    def __init__(self, model: Vectors, corpus: Concordance) -> None:
        vectors = model.vectors[: len(model.words)]
        norms = lengths(vectors)
        weights = frequency_weights(model.shares[: len(vectors)]) * (norms > SHORTEST)
        # Marks and unstored words weigh nothing, which is faster than taking them out.
        is_word = corpus.items.view(np.uint32) < len(vectors)
        rows = corpus.items * is_word
        scales = (weights / norms).astype(np.float32).take(rows) * is_word
        edges = corpus.breaks.astype(rows.dtype)
        counts = sparse.csr_array((scales, rows, edges), shape=(len(corpus.records), len(vectors)))
        self._sums, totals = counts @ vectors, counts @ norms
        self._totals = np.where(totals > 0, totals, np.nan)

    def similarity(self, centre: Floats | None, opposite: Floats | None) -> Doubles:
        """NaN for a text with no vector, or for all if the list has none."""
        if centre is None:
            return np.full(len(self._sums), np.nan)
        if opposite is not None:
            return np.asarray(self._sums @ (centre - opposite) / self._totals)
        cosines = self._sums @ unit(centre) / lengths(self._sums)
        return np.where(self._totals > 0, cosines.clip(-1, 1), np.nan)


def _nullable(values: Doubles) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]
