"""Which terms do groups of documents use differently?"""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from biglove.errors import BigloveError
from biglove.reporting import log
from biglove.runtime.arrays import Doubles, Flags, Floats, Ints, best_ids
from biglove.runtime.batches import even_cuts
from biglove.runtime.threads import ThreadPool, serial_blas
from biglove.settings import checked
from biglove.studies import inference
from biglove.studies.concordance import Concordance, Uses
from biglove.studies.copies import copied_items
from biglove.studies.dependence import Allowance, EmpiricalNull, allow_for_dependence
from biglove.studies.design import Design, clusters_of
from biglove.studies.differences import USES_AT_ONCE, DifferenceTest, Tested
from biglove.studies.groups import (
    FEWEST_DOCUMENTS,
    MOST_GROUPS,
    Periods,
    classified,
    count_ordered,
    divide,
    group_named,
    listed,
    numbered,
)
from biglove.studies.inference import LEVEL, Effort
from biglove.studies.labelled_corpus import By, Texts, labelled_by
from biglove.studies.usage import WINDOW, Usage
from biglove.tables.records import Record
from biglove.tables.term_lists import Terms, read_list
from biglove.vectors.model import Vectors, check_model
from biglove.vectors.options import checked_count

Row = dict[str, Any]

_IN_A_RANKING, _IN_FULL = Effort(enough=16, least=200), Effort(enough=400, least=19_999)
_IN_A_TABLE = Effort(enough=100, least=1999, most=1999)
_MOST_PAIRED = 12
_NEIGHBOURS, _SHORTLIST, _CANDIDATES, _PASSAGES = 8, 40, 8000, 3
_FEWEST_USES_OF_NEIGHBOUR = 10
_ENOUGH_VARIETY, _HALF_ENOUGH_USES = 0.6, 20


class _Results(NamedTuple):
    """Some terms, with the uses that count, and their test."""

    keys: Sequence[str]
    uses: Uses
    tested: Tested
    q: Doubles


class Comparison:
    """A corpus in groups, to be asked many times. `compare` describes the arguments."""

    def __init__(
        self,
        model: Vectors,
        corpus: Texts,
        by: By = None,
        *,
        periods: Periods = None,
        groups: Iterable[Any] | None = None,
        cluster_by: By = None,
        within: By = None,
        per: By = None,
        min_count: int = 1,
        among: Terms | None = None,
        seed: int = 0,
        threads: int | None = None,
        **options: Any,
    ) -> None:
        check_model(model, "compare", needs_words=True)
        seed, min_count = checked("seed", seed), checked_count(min_count, "--min-count")
        threads = None if threads is None else checked("threads", threads)
        self._are_independent = isinstance(cluster_by, str) and cluster_by == "none"
        if self._are_independent:
            cluster_by = None
        self._among = None if among is None else read_list(among)
        self.model, self.corpus = model, Concordance(corpus, model, by, keep_cells=True, **options)
        records = self.corpus.records
        strata, times, clusters = (
            None if column is None else labelled_by(records, column, corpus, what)
            for what, column in (("within", within), ("per", per), ("cluster_by", cluster_by))
        )
        # Periods cut `per`, or else whichever has more numbers or dates.
        cut = times or (max(records, strata, key=count_ordered) if strata else records)
        self._group_periods = periods if cut is records else None
        self._periods = numbered(*classified(times, periods)) if times else None
        if self._periods and len(self._periods.names) > MOST_GROUPS:
            raise BigloveError(f"--per has over {MOST_GROUPS} values. --periods cuts them.")
        self._clusters = clusters_of([record.label for record in clusters]) if clusters else None
        self._strata = None
        if strata:
            is_cut = [*map(Record.label_text, strata)] == [*map(Record.label_text, cut)]
            self._strata = numbered(*classified(strata, periods if is_cut else None)).numbers
        self._cluster_name, self._strata_name = map(_column_name, (cluster_by, within))
        self._divide(groups)

        with serial_blas(), ThreadPool(threads) as pool:
            self._usage = Usage(model, self.corpus, pool)
        self._test = DifferenceTest(self._usage, self.corpus.owners, seed, threads, min_count)
        self._allow_for_dependence()

    def __repr__(self) -> str:
        return f"<Comparison: {len(self.groups)} groups ({listed(self.groups)})>"

    @property
    def design(self) -> Row:
        """What the tests are `clustered_by` and made `within`, and whether p `is_calibrated`."""
        return {
            "clustered_by": self._clustered_by,
            "within": None if self._strata is None else self._strata_name,
            "is_calibrated": self._null != EmpiricalNull(),
        }

    def only(self, groups: Iterable[Any]) -> "Comparison":
        """The comparison that `groups=` would give, without reading the corpus again."""
        other = copy.copy(self)
        vars(other).pop("_ranking", None)
        other._divide(groups)
        other._allow_for_dependence()
        return other

    def ranked(self, topn: int | None = None, details: int = 100) -> list[Row]:
        """The stored keys, most different first. The first `details` are described."""
        topn = None if topn is None else checked_count(topn, "-k")
        details = checked_count(details, "--details", 0)
        results, terms, scores = self._ranking
        if not terms:
            wider = " --periods makes wider strata." * (self._strata is not None)
            raise BigloveError(f"too few {self._units} for any term: {self._needed()}.{wider}")
        rows = [*map(partial(self._row, results), terms[:topn], scores)]
        self._add_details(results, terms[: min(details, len(rows))], rows)
        return rows

    def terms(self, words: str | Iterable[str]) -> list[Row]:
        """Any words or phrases in full, in the order given. Their q is among themselves."""
        words, uses = self._found([words] if isinstance(words, str) else words)
        results = self._results(self._design, words, uses, _IN_FULL)
        terms = [*range(len(words))]
        rows = [self._row(results, term, None) for term in terms]
        self._add_details(results, terms, rows)
        for term, row, sizes in zip(terms, rows, results.tested.sizes, strict=True):
            if not row["count"]:
                row["note"] = "too few: it does not occur"
            elif row["p"] is not None:
                places = inference.positions(self._test.cells(self._design, uses.take([term])))
                for group, place, size in zip(row["groups"].values(), places, sizes, strict=True):
                    group["position"] = place.tolist() if size else None
        if 2 < len(self.groups) <= _MOST_PAIRED:
            pairs = [*combinations(range(len(self.groups)), 2)]
            table = self._table(words, uses, (np.isin(self._design.groups, pair) for pair in pairs))
            names = [{"first": self.groups[a], "second": self.groups[b]} for a, b in pairs]
            for row, own in zip(rows, table, strict=True):
                row["pairs"] = [pair | measures for pair, measures in zip(names, own, strict=True)]
        return rows

    def q_in_ranking(self, term: str) -> tuple[float, int] | None:
        """The q that `ranked` gives a term, and among how many. `None` if it is not ranked."""
        results, terms, _ = self._ranking
        key = term if (row := self.model.index(term)) is None else self.model.keys[row]
        return next(
            ((float(results.q[n]), len(terms)) for n in terms if results.keys[n] == key), None
        )

    def passages(self, term: str, group: Any, topn: int = 10) -> list[Row]:
        """So many of the uses that count for a group, spread evenly through it."""
        topn, group = checked_count(topn, "topn"), group_named(group, self.groups)
        _, (_, starts, stops) = self._found([term])
        labels = self._design.groups[self.corpus.owners[starts]]
        own = np.flatnonzero(labels == self.groups.index(group))
        parts = np.array_split(own, min(topn, len(own))) if len(own) else []
        return [self.corpus.passage(starts[n], stops[n]) for n in (p[len(p) // 2] for p in parts)]

    def _divide(self, groups: Iterable[Any] | None) -> None:
        self.groups, numbers = divide(self.corpus, self._group_periods, groups)
        clusters = np.arange(len(numbers)) if self._clusters is None else self._clusters
        design = Design(len(self.groups), numbers, clusters)
        if self._strata is not None:
            design = replace(design.only(self._strata >= 0), strata=self._strata)
            if not (design.groups >= 0).any():
                raise BigloveError("no document of these groups has a value for --within")
        self._design = design

    def _allow_for_dependence(self) -> None:
        corpus, design = self.corpus, self._design
        self._copied, found = np.zeros(len(corpus.items), bool), Allowance(design)
        if not self._are_independent:
            self._copied = copied_items(corpus, design.groups, WINDOW)
        if self._clusters is not None:
            found = Allowance(design, clustered_by=self._cluster_name)
        elif not self._are_independent:
            stored, are_periods = self._counted(corpus.stored), self._group_periods is not None
            found = allow_for_dependence(design, corpus.records, stored, self._test, are_periods)
        self._design, self._null, self._clustered_by = found

    def _found(self, terms: Iterable[str]) -> tuple[list[str], Uses]:
        if not (terms := [*dict.fromkeys(terms)]):
            raise BigloveError("the list of words is empty")
        return terms, self._counted(Uses.join([*map(self.corpus.find, terms)]))

    def _counted(self, uses: Uses) -> Uses:
        """Without those in documents that are left out, or in copied text."""
        is_kept = (self._design.groups >= 0)[self.corpus.owners[uses.starts]]
        kept = np.flatnonzero(is_kept & ~self._copied[uses.starts])
        return Uses(kept.searchsorted(uses.edges), uses.starts[kept], uses.stops[kept])

    def _results(self, design: Design, keys: Sequence[str], uses: Uses, effort: Effort) -> _Results:
        tested = self._test(design, uses, keys, effort)
        tested = tested._replace(p=self._null.calibrated(tested.p))
        return _Results(keys, uses, tested, inference.q_values(tested.p))

    @cached_property
    def _ranking(self) -> tuple[_Results, list[int], list[float]]:
        if self._among is None:
            uses = self._counted(self.corpus.stored)
            # Memory follows the corpus's terms, however many the model has.
            rows = np.flatnonzero(np.diff(uses.edges))
            keys = [self.model.keys[row] for row in rows.tolist()]
            uses = uses._replace(edges=np.append(uses.edges[rows], uses.edges[-1]))
        else:
            keys, uses = self._found(self.model.embedding.matcher.spelled_out(self._among))
        results = self._results(self._design, keys, uses, _IN_A_RANKING)
        tested = results.tested
        terms = np.flatnonzero(tested.sizes.any(axis=1))
        if len(terms) and (rare := len(keys) - len(terms)):
            log.warning(f"compared {len(terms):,} terms; {rare:,} more are too rare")
        scores = inference.shrink(tested.distances[terms], tested.spreads[terms], results.q[terms])
        apart = np.flatnonzero(scores > 0)
        for batch in even_cuts(np.diff(uses.edges)[terms[apart]], USES_AT_ONCE):
            some = terms[apart[batch]]
            scores[apart[batch]] *= self._support(uses.take(some), tested.sizes[some] > 0)
        order = np.argsort(-scores, kind="stable")
        return results, terms[order].tolist(), scores[order].tolist()

    @property
    def _units(self) -> str:
        return "documents" if self._clustered_by is None else "clusters of documents"

    def _needed(self, is_tested: bool = False) -> str:
        least = self._test.min_count
        return (
            f"a group needs {FEWEST_DOCUMENTS} that hold the term"
            + ", and a test needs two groups and 8 in all" * (not is_tested)
            + f", with {least:,} uses in each group" * (least > 1)
            + ", in strata that the groups share" * (self._strata is not None)
        )

    def _support(self, uses: Uses, compared: Flags) -> Doubles:
        """From 0 to 1: whether two groups use each term often, and every group in varied words.

        A handful of uses, or one source's boilerplate, sets a term far apart but says little of
        what it means.
        """
        terms = np.repeat(np.arange(len(compared)), np.diff(uses.edges))
        cells = terms * len(self.groups) + self._design.groups[self.corpus.owners[uses.starts]]
        distinct = np.sort(cells << 32 | self.corpus.wordings(uses))
        distinct = distinct[np.diff(distinct, prepend=-1) != 0] >> 32
        wordings, counts = (np.bincount(x, minlength=compared.size) for x in (distinct, cells))
        shares = (wordings / counts.clip(1)).reshape(compared.shape)
        variety = (shares.min(axis=1, where=compared, initial=1) / _ENOUGH_VARIETY).clip(max=1)
        second = np.sort(counts.reshape(compared.shape) * compared)[:, -2]
        return np.asarray(variety * second / (second + _HALF_ENOUGH_USES))

    def _row(self, results: _Results, term: int, score: float | None) -> Row:
        edges, starts, _ = results.uses
        documents = self.corpus.owners[starts[edges[term] : edges[term + 1]]]
        labels, width = self._design.groups[documents], len(self.groups)
        counts = np.bincount(labels, minlength=width).tolist()
        spread = np.bincount(labels[1:][documents[1:] != documents[:-1]], minlength=width)
        spread[labels[:1]] += 1
        sizes = results.tested.sizes[term].tolist()
        groups: dict[str, Row] = {
            name: {"count": count, "documents": own, "units": size, "neighbors": [], "passages": []}
            for name, count, own, size in zip(
                self.groups, counts, spread.tolist(), sizes, strict=True
            )
        }
        few = [name for name, size in zip(self.groups, sizes, strict=True) if not size]
        where = f" in {listed(few)}" * any(sizes)
        note = f"too few {self._units}{where}: {self._needed(any(sizes))}"
        return {
            "key": results.keys[term],
            **_measures(results.tested, term, results.q[term]),
            "score": score,
            "count": sum(counts),
            "note": note if few else None,
            "groups": groups,
        }

    def _add_details(self, results: _Results, terms: list[int], rows: list[Row]) -> None:
        with serial_blas():
            for term, row in zip(terms, rows, strict=False):
                # Chance alone gives contrasts that read as findings.
                if row["q"] is None or row["q"] < LEVEL:
                    compared, groups = results.tested.sizes[term] > 0, [*row["groups"].values()]
                    self._describe(row["key"], results.uses.take([term]), compared, groups)
        if self._periods and terms:
            (names, numbers), keys = self._periods, [results.keys[term] for term in terms]
            subsets = (numbers == number for number in range(len(names)))
            table = self._table(keys, results.uses.take(terms), subsets)
            for row, own in zip(rows, table, strict=False):
                row["periods"] = dict(zip(names, own, strict=True))

    def _table(self, keys: list[str], uses: Uses, subsets: Iterable[Flags]) -> list[list[Row]]:
        """By term, its test in each subset of the documents. Their q is among themselves."""
        tests = [
            self._results(self._design.only(s), keys, uses, _IN_A_TABLE).tested for s in subsets
        ]
        every_q = map(inference.q_values, np.transpose([tested.p for tested in tests]))
        return [
            [_measures(tested, term, q) for tested, q in zip(tests, own, strict=True)]
            for term, own in enumerate(every_q)
        ]

    def _describe(self, key: str, uses: Uses, compared: Flags, groups: list[Row]) -> None:
        """Give groups the keys and the passages that fit their use better than the others'."""
        starts, stops, documents = uses.starts, uses.stops, self.corpus.owners[uses.starts]
        labels, vectors = self._design.groups[documents], self._usage.vectors(starts, stops)
        members = [np.flatnonzero(labels == number) for number in range(len(groups))]
        means = np.array([vectors[own].sum(axis=0) / max(len(own), 1) for own in members])
        for group, own, deviation in zip(
            groups, members, _deviations(means, compared), strict=True
        ):
            best = own[np.argsort(-(vectors[own] @ deviation), kind="stable")]
            firsts = np.sort(np.unique(documents[best], return_index=True)[1])[:_PASSAGES]
            group["passages"] = [self.corpus.passage(starts[n], stops[n]) for n in best[firsts]]
        if not compared.any():
            return
        (rows, table), tokens = self._candidates, {*self.model.lookup.tokenizer(key)}
        cosines = self._usage.directions(starts, stops, labels, len(groups)) @ table.T
        gains = _deviations(cosines, compared)
        for number in np.flatnonzero(compared):
            near = best_ids(cosines[number], _SHORTLIST)
            near = rows[near[np.argsort(-gains[number, near], kind="stable")]].tolist()
            others = (row for row in near if tokens.isdisjoint(self.model.lookup.tokens_of(row)))
            groups[number]["neighbors"] = [self.model.keys[row] for row in others][:_NEIGHBOURS]

    @cached_property
    def _candidates(self) -> tuple[Ints, Floats]:
        """Neighbours are the corpus's own frequent terms, whatever else the model knows."""
        counts, rows = np.diff(self.corpus.stored.edges), self.model.search.rows()
        rows = rows[np.argsort(-counts[rows], kind="stable")[:_CANDIDATES]]
        function = {*self.model.settings.get("function_words", ())}
        is_content = np.array([self.model.keys[row] not in function for row in rows])
        rows = rows[is_content & (counts[rows] >= _FEWEST_USES_OF_NEIGHBOUR)]
        return rows, self._usage.keys(rows)


def _column_name(given: By) -> str:
    return repr(given) if isinstance(given, str) else "the values given"


def _measures(tested: Tested, term: int, q: float) -> Row:
    values = tested.distances[term], tested.lows[term], tested.highs[term], tested.p[term], q
    names = "distance", "low", "high", "p", "q"
    return (
        dict.fromkeys(names) if np.isnan(q) else dict(zip(names, map(float, values), strict=True))
    )


def _deviations(values: Floats, compared: Flags) -> Floats:
    """How each group's row differs from the mean of those compared."""
    return values - values[compared].mean(axis=0) if compared.any() else values


def compare(
    model: Vectors,
    corpus: Texts,
    by: By = None,
    *,
    words: str | Iterable[str] | None = None,
    topn: int | None = None,
    details: int = 100,
    **options: Any,
) -> list[Row]:
    """Rank the terms whose use differs most between groups or, with `words`, give those in full.

    `corpus` is paths, texts or a data frame. `by` is a column, or a label for each document;
    without it, the groups are the files or folders given. `periods` cuts numbers or dates into so
    many groups, or at the values listed, and `groups` chooses some.

    `cluster_by`, `within` and `per` are given as `by` is. Documents with one value of `cluster_by`
    are permuted whole; by default the clusters are found, and "none" takes documents to be
    independent. `within` compares only documents with the same value. `per` adds each period's
    distance, and `periods` then cuts it. A group needs `min_count` uses of a term, and `among`
    lists the terms to rank. The other options are `seed`, `threads` and those for reading.
    """
    if words is not None and options.get("among") is not None:
        raise BigloveError("give --words or --among, not both")
    comparison = Comparison(model, corpus, by, **options)
    return comparison.ranked(topn, details) if words is None else comparison.terms(words)
