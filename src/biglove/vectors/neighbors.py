"""Nearest neighbours."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biglove.errors import BigloveError
from biglove.runtime.arrays import SHORTEST, Floats, best_ids, lengths
from biglove.settings import check_choice
from biglove.vectors.model_data import ModelData, Rows
from biglove.vectors.options import Only

_SCORES_AT_ONCE = 16 << 20


class Target(NamedTuple):
    """A unit vector, and the rows of each text that it was made from."""

    vector: Floats
    asked: list[list[int]]


class Scope(NamedTuple):
    """Which keys a list may hold."""

    only: Only | None = None
    exact: bool = False
    distinct: bool = False
    min_count: int = 0
    # In order. These are searched whether or not they are listed.
    among: Rows | None = None
    # No row from this one on.
    stop: int | None = None


class _Candidates(NamedTuple):
    """Some of the model's rows, in order, with their vectors side by side for one product."""

    rows: Rows
    vectors: Floats
    lengths: Floats
    # The places of rows of zeros, which are near to nothing.
    zeros: Rows

    @classmethod
    def of(cls, rows: Rows, vectors: Floats) -> "_Candidates":
        vectors = vectors if len(rows) == len(vectors) else vectors.take(rows, 0)
        if not np.isfinite(norms := lengths(vectors)).all():
            raise BigloveError("the model is damaged: it holds vectors that are not finite")
        return cls(rows, vectors, norms, np.flatnonzero(norms <= SHORTEST))


class Search:
    """Searches a model's listed keys."""

    def __init__(self, model: ModelData) -> None:
        self._lookup, self._vectors, self._counts = model.lookup, model.vectors, model.counts
        self._bigram_count, self._form_pairs = len(model.bigrams), model.form_pairs
        self._listed_rows = np.flatnonzero(model.listed)

    def rows(self, only: Only | None = None) -> Rows:
        """Return the rows that can be neighbours, in order."""
        scope = Scope(only)
        rows = np.arange(self._lookup.size) if self._searches_all(scope) else self._listed_rows
        return rows[self._span(rows, scope)].copy()

    def nearest(
        self, targets: Sequence[Target], count: int, scope: Scope
    ) -> Iterator[list[tuple[int, float]]]:
        """Yield each target's nearest rows, with their cosines."""
        if scope.among is not None:
            candidates = _Candidates.of(scope.among, self._vectors)
        else:
            candidates = self._all if self._searches_all(scope) else self._listed
        span = self._span(candidates.rows, scope)
        rows, vectors = candidates.rows[span], candidates.vectors[span]
        too_rare = self._counts[rows] < scope.min_count if scope.min_count else slice(0)
        zeros = candidates.zeros[slice(*candidates.zeros.searchsorted([span.start, span.stop]))]
        step = _SCORES_AT_ONCE // (len(rows) + 1) + 1
        for some in (targets[start : start + step] for start in range(0, len(targets), step)):
            products = np.array([target.vector for target in some]) @ vectors.T
            for cosines, target in zip(products, some, strict=True):
                # A query of zeros is near to nothing too, and should not stop the others.
                if not target.vector.any():
                    yield []
                    continue
                cosines /= candidates.lengths[span]
                cosines[too_rare] = cosines[zeros - span.start] = -np.inf
                admits = self._filter(target.asked, count, scope)
                ranked = _ranked(rows, cosines, 2 * count)
                yield [*islice((match for match in ranked if admits(match[0])), count)]

    def _filter(self, asked: list[list[int]], count: int, scope: Scope) -> Callable[[int], bool]:
        """Return what says, of each row in order of cosine, whether it joins the list."""
        own = {row for rows in asked for row in rows}
        is_plain = scope.exact or scope.among is not None or not asked
        # Only a phrase can repeat a query's words.
        if not scope.distinct and (is_plain or not self._lookup.phrases):
            return lambda row: row not in own
        words = len(self._lookup.words)
        queries = [self.tokens([row for row in rows if row < words] or rows) for rows in asked]
        if self._lookup.kind == "overlapping bigrams" and not scope.distinct:
            return lambda row: row not in own and not _overlaps(self.tokens([row]), queries)
        patterns = [
            [self.forms_of(token) if scope.distinct else {token} for token in q] for q in queries
        ]
        related = {token for pattern in patterns for forms in pattern for token in forms}
        # They are often good answers, but a frequent word is in enough of them to fill any list.
        longer = 0 if scope.distinct else -(-count // 5)

        def admits(row: int) -> bool:
            nonlocal longer
            tokens = self.tokens([row])
            if row in own or related.isdisjoint(tokens):
                return row not in own
            if any(len(tokens) <= len(q) and holds(q, [{t} for t in tokens]) for q in queries):
                return False
            if not any(holds(tokens, pattern) for pattern in patterns):
                return True
            longer -= 1
            return longer >= 0

        return admits

    def tokens(self, rows: list[int]) -> list[str]:
        tokens = [token for row in rows for token in self._lookup.tokens_of(row)]
        return [*map(str.lower, tokens)] if self._lookup.kind == "imported" else tokens

    def forms_of(self, word: str) -> set[str]:
        """The word itself, and the stored words that are confirmed to be forms of it."""
        (firsts, seconds), row = self._sorted_forms, self._lookup.ids.get(word, -1)
        forms = seconds[slice(*firsts.searchsorted(np.array([row, row + 1], firsts.dtype)))]
        return {word, *(self._lookup.words[row] for row in forms)}

    @cached_property
    def _sorted_forms(self) -> NDArray[np.int32]:
        pairs = np.vstack([self._form_pairs, self._form_pairs[:, ::-1]])
        return np.ascontiguousarray(pairs[np.argsort(pairs[:, 0])].T)

    def _searches_all(self, scope: Scope) -> bool:
        """Words give way to the phrases that hold them only where a list may have phrases."""
        stops_early = scope.stop is not None and scope.stop <= len(self._lookup.words)
        return scope.exact or scope.only == "words" or stops_early

    def _span(self, rows: Rows, scope: Scope) -> slice:
        """The part of `rows` that is of the wanted kind, and before any `stop`."""
        words, start, stop = len(self._lookup.words), 0, self._lookup.size
        if scope.only:
            check_choice("only", scope.only, Only)
            spans = {"words": (0, words), "bigrams": (words, words + self._bigram_count)}
            start, stop = spans.get(scope.only, (words, stop))
            if start == stop:
                raise BigloveError(f"the model has no {scope.only}")
        return slice(*rows.searchsorted([start, min(stop, scope.stop or stop)]))

    @cached_property
    def _all(self) -> _Candidates:
        return _Candidates.of(np.arange(len(self._vectors)), self._vectors)

    @cached_property
    def _listed(self) -> _Candidates:
        return _Candidates.of(self._listed_rows, self._vectors)


def _ranked(rows: Rows, cosines: Floats, count: int) -> Iterator[tuple[int, float]]:
    """Yield rows by falling cosine, sorting only as many as turn out to be wanted."""
    done = 0
    while done < len(rows):
        best = best_ids(cosines, count)[done:]
        yield from zip(rows[best].tolist(), cosines[best].clip(-1, 1).tolist(), strict=True)
        done, count = count, 4 * count


def _overlaps(bigram: list[str], queries: list[list[str]]) -> bool:
    """Such a bigram has nearly the query's contexts, as "nations un" has for "united nations"."""
    return any(bigram[0] == query[-1] or bigram[-1] == query[0] for query in queries if query)


def holds(tokens: list[str], pattern: list[set[str]]) -> bool:
    """Whether some run of `tokens` has one of each set, in order."""
    for start in range(len(tokens) - len(pattern) + 1 if pattern else 0):
        if all(map(set.__contains__, pattern, tokens[start : start + len(pattern)])):
            return True
    return False
