"""Nearest neighbours."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biglove.errors import BigloveError
from biglove.runtime.arrays import Flags, Floats, Ints, best_ids, lengths
from biglove.settings import check_choice
from biglove.vectors.lookup import Lookup
from biglove.vectors.options import Only
from biglove.vectors.table import Table

Rows = NDArray[np.intp]

_SCORES_AT_ONCE, _ROWS_AT_ONCE = 16 << 20, 1024
# More than rounding can take from a bound.
_ROUNDING = 1e-4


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


@dataclass(frozen=True)
class Search:
    """Searches the words and the `listed` phrases. The first `bigrams` phrases have two words."""

    vectors: Floats
    counts: Ints
    lookup: Lookup
    bigrams: int
    listed: Flags | None
    # Pairs of rows that are forms of one word.
    forms: NDArray[np.int32]

    def rows(self, only: Only | None = None, exact: bool = False) -> Rows:
        """Return the rows that can be neighbours, in order."""
        return self._rows(Scope(only, exact)).copy()

    def nearest(
        self, targets: Sequence[Target], count: int, scope: Scope
    ) -> Iterator[list[tuple[int, float]]]:
        rows = self._rows(scope)
        tables = self._tables(rows, scope)
        too_rare = self.counts[rows] < scope.min_count if scope.min_count else slice(0)
        step = _SCORES_AT_ONCE // len(self.vectors) + 1
        for some in (targets[start : start + step] for start in range(0, len(targets), step)):
            queries = np.array([target.vector for target in some])
            bounds, start = np.empty((len(some), len(rows)), np.float32), 0
            for table in tables:
                table.bound(queries, bounds[:, start : (start := start + len(table))])
            bounds[:, too_rare] = -np.inf
            for own, target in zip(bounds, some, strict=True):
                admits = self._filter(target.asked, count, scope)
                ranked = self._ranked(target.vector, rows, own, count + count // 4 + 2)
                yield [*islice((match for match in ranked if admits(match[0])), count)]

    def _ranked(
        self, query: Floats, rows: Rows, bounds: Floats, count: int
    ) -> Iterator[tuple[int, float]]:
        """Yield rows by falling cosine, sorting only as many as turn out to be wanted."""
        done = 0
        while done < len(rows):
            likely = rows[self._shortlist(query, rows, bounds, count)]
            cosines = self._cosines(query, likely)
            best = best_ids(cosines, count)[done:]
            yield from zip(likely[best].tolist(), cosines[best].clip(-1, 1).tolist(), strict=True)
            done, count = count, 4 * count

    def _shortlist(self, query: Floats, rows: Rows, bounds: Floats, count: int) -> Rows:
        """Return places among `rows`, in order, that are sure to hold the `count` nearest."""
        likely = best_ids(bounds, 2 * count)
        if len(likely) == 2 * count:
            floor = np.sort(self._cosines(query, rows[likely]))[-count] - _ROUNDING
            if bounds[likely[-1]] >= floor:
                return np.flatnonzero(bounds >= floor)
        return np.sort(likely)

    def _cosines(self, query: Floats, rows: Rows) -> Floats:
        """Row by row, so that a cosine has the same bits however its row was found."""
        cosines = np.empty(len(rows), np.float32)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            vectors = self.vectors.take(rows[start : start + _ROWS_AT_ONCE], 0)
            cosines[start : start + _ROWS_AT_ONCE] = np.vecdot(vectors, query) / lengths(vectors)
        return cosines

    def _filter(self, asked: list[list[int]], count: int, scope: Scope) -> Callable[[int], bool]:
        """Return what says, of each row in order of cosine, whether it joins the list."""
        own = {row for rows in asked for row in rows}
        is_plain = scope.exact or scope.among is not None or not asked
        if not scope.distinct and (is_plain or not (self.lookup.words and self.lookup.phrases)):
            return lambda row: row not in own
        words = len(self.lookup.words)
        queries = [self.tokens([row for row in rows if row < words] or rows) for rows in asked]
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
        tokens = [token for row in rows for token in self.lookup.tokens_of(row)]
        return [*map(str.lower, tokens)] if self.lookup.is_foreign else tokens

    def forms_of(self, word: str) -> set[str]:
        """The word itself, and the stored words that are confirmed to be forms of it."""
        (firsts, seconds), row = self._kin, self.lookup.ids.get(word, -1)
        kin = seconds[slice(*firsts.searchsorted(np.array([row, row + 1], firsts.dtype)))]
        return {word, *(self.lookup.words[row] for row in kin)}

    @cached_property
    def _kin(self) -> NDArray[np.int32]:
        pairs = np.vstack([self.forms, self.forms[:, ::-1]])
        return np.ascontiguousarray(pairs[np.argsort(pairs[:, 0])].T)

    def _rows(self, scope: Scope) -> Rows:
        start, stop = self._span(scope.only)
        rows = scope.among
        if rows is None:
            rows = self._every_row if scope.exact or self.listed is None else self._listed_rows
        return rows[rows.searchsorted(start) : rows.searchsorted(min(stop, scope.stop or stop))]

    def _tables(self, rows: Rows, scope: Scope) -> list[Table]:
        """Return tables that, one after another, begin with `rows`."""
        if scope.among is not None or not len(rows):
            return [Table(self.vectors[rows])]
        tables = [self._words] if rows[0] < len(self.lookup.words) else []
        if rows[-1] >= len(self.lookup.words):
            is_whole = scope.exact or self.listed is None
            tables.append(self._all_phrases if is_whole else self._listed_phrases)
        return tables

    def _span(self, only: Only | None) -> tuple[int, int]:
        words, size = len(self.lookup.words), len(self.vectors)
        if not only:
            return 0, size
        check_choice("only", only, Only)
        spans = {"words": (0, words), "bigrams": (words, words + self.bigrams)}
        start, stop = spans.get(only, (words, size))
        if start == stop:
            raise BigloveError(f"the model has no {only}")
        return start, stop

    @cached_property
    def _every_row(self) -> Rows:
        return np.arange(len(self.vectors))

    @cached_property
    def _listed_rows(self) -> Rows:
        assert self.listed is not None
        return np.flatnonzero(np.append(np.ones(len(self.lookup.words), np.bool_), self.listed))

    @cached_property
    def _words(self) -> Table:
        return Table(self.vectors[: len(self.lookup.words)])

    @cached_property
    def _all_phrases(self) -> Table:
        return Table(self.vectors[len(self.lookup.words) :])

    @cached_property
    def _listed_phrases(self) -> Table:
        return Table(self.vectors[self._listed_rows[len(self.lookup.words) :]])


def holds(tokens: list[str], pattern: list[set[str]]) -> bool:
    """Whether some run of `tokens` has one of each set, in order."""
    for start in range(len(tokens) - len(pattern) + 1 if pattern else 0):
        if all(map(set.__contains__, pattern, tokens[start : start + len(pattern)])):
            return True
    return False
