"""Scoring vectors on analogy and similarity sets."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from biglove.readers.files import Name, find_files
from biglove.runtime.arrays import Flags, Floats, unit
from biglove.tables.evaluation_sets import AnalogySet, SimilaritySet, read_sets
from biglove.vectors.model import Vectors, check_model

Measure = Literal["accuracy", "spearman", "pearson"]

# Tiles of scores this size stay in the cache between the product and the search for the best.
_QUESTIONS_AT_ONCE, _KEYS_AT_ONCE = 512, 4096


@dataclass(frozen=True)
class Score:
    """A result over the `covered` of `total` rows."""

    file: str
    section: str
    measure: Measure
    score: float | None
    covered: int
    total: int


def evaluate(vectors: Vectors, files: Name | Iterable[Name]) -> list[Score]:
    """Score each set in `total`, and each section of an analogy set, on stored keys alone.

    Case is ignored as gensim ignores it: a term is the first key that has its letters.
    Rows that need a spelled word are scored apart, as the section `spelled`, so that the other
    scores compare with those of tools that have no spelling. A set of phrases also gets composed
    vectors and bigrams as answers, and a section `all` in which a row with no vector is a miss.
    """
    check_model(vectors, "evaluate")
    sets = [found for path in find_files(files) for found in read_sets(path)]
    scores = []
    for name, found in sets:
        if isinstance(found, AnalogySet):
            scores += score_analogies(vectors, found, name)
        else:
            scores += score_similarities(vectors, found, name)
    return scores


class _Terms(NamedTuple):
    """Unit vectors: first the candidates for an answer, then the set's other terms."""

    units: Floats
    of_phrases: bool
    # By row and column of the set: the term's place in `units` or -1, and its source.
    ids: NDArray[np.intp]
    sources: NDArray[np.str_]
    # For each candidate, the first one that differs from it in case alone.
    firsts: NDArray[np.intp]


def _read_terms(vectors: Vectors, rows: Sequence[Sequence[str]]) -> _Terms:
    of_phrases = sum(bool(re.search("[ _]", "".join(row))) for row in rows) > len(rows) / 4
    candidates = vectors.search.rows("words" if vectors.words and not of_phrases else None)
    keys, by_letters = vectors.keys, dict[str, int]()
    firsts = np.array(
        [by_letters.setdefault(keys[row].upper(), n) for n, row in enumerate(candidates.tolist())],
        np.intp,
    )
    places = np.full(len(vectors), -1)
    places[candidates] = firsts
    ids: dict[str, int] = {}
    sources: dict[str, str] = {}
    others: list[Floats] = []
    for term in dict.fromkeys(term for row in rows for term in row):
        if (place := by_letters.get(term.upper())) is None:
            place = -1 if (stored := vectors.index(term)) is None else places[stored]
        if place >= 0 and vectors.vectors[candidates[place]].any():
            ids[term], sources[term] = place, "trained"
        elif (source := vectors.source(term)) == "spelled" or (source and of_phrases):
            ids[term], sources[term] = len(candidates) + len(others), source
            others.append(vectors.embedding.query(term, notes=False)[0])
        else:
            ids[term], sources[term] = -1, ""
    return _Terms(
        unit(np.vstack([vectors.vectors[candidates], *others])),
        of_phrases,
        np.array([[ids[term] for term in row] for row in rows], np.intp),
        np.array([[sources[term] for term in row] for row in rows]),
        firsts,
    )


def score_analogies(vectors: Vectors, analogies: AnalogySet, name: str) -> list[Score]:
    sections = np.array([title for title, rows in analogies.sections.items() for _ in rows])
    units, of_phrases, ids, sources, firsts = _read_terms(
        vectors, [*chain.from_iterable(analogies.sections.values())]
    )
    # Only a stored key can be an answer.
    asked = (ids >= 0).all(axis=1) & (sources[:, 3] == "trained")
    spelled = asked & (sources == "spelled").any(axis=1)
    correct = np.zeros(len(ids), np.bool_)
    correct[asked] = answer_analogies(units, len(firsts), ids[asked, :3], firsts) == ids[asked, 3]

    def score(title: str, members: Flags, covered: Flags) -> Score:
        answers = correct[members & covered]
        accuracy = float(answers.mean()) if len(answers) else None
        return Score(name, title, "accuracy", accuracy, len(answers), int(members.sum()))

    groups = [(title, sections == title) for title in analogies.sections]
    # Google's set names its syntactic sections gram1 to gram9.
    syntactic = np.char.startswith(np.char.lower(sections), "gram")
    if syntactic.any() and not syntactic.all():
        groups += [("semantic", ~syntactic), ("syntactic", syntactic)]
    everything = np.ones(len(ids), np.bool_)
    scores = [score(*group, asked & ~spelled) for group in [*groups, ("total", everything)]]
    if spelled.any():
        scores.append(score("spelled", everything, spelled))
    if of_phrases:
        scores.append(score("all", everything, everything))
    return scores


def answer_analogies(
    units: Floats, keys: int, questions: NDArray[np.intp], firsts: NDArray[np.intp] | None = None
) -> NDArray[np.intp]:
    """For each row (a, b, c), find the nearest to b - a + c among the first `keys` others.

    A key counts as the one that `firsts` gives for it.
    """
    firsts = np.arange(keys) if firsts is None else firsts
    repeats = np.flatnonzero((firsts != np.arange(keys)) & np.isin(firsts, questions))
    answers = np.full(len(questions), -1, np.intp)
    for first in range(0, len(questions), _QUESTIONS_AT_ONCE):
        part = slice(first, first + _QUESTIONS_AT_ONCE)
        asked = questions[part]
        queries = units[asked[:, 1]] - units[asked[:, 0]] + units[asked[:, 2]]
        best = np.full(len(asked), -np.inf, np.float32)
        for start in range(0, keys, _KEYS_AT_ONCE):
            stop = min(start + _KEYS_AT_ONCE, keys)
            scores = queries @ units[start:stop].T
            own = (asked >= start) & (asked < stop)
            scores[np.nonzero(own)[0], asked[own] - start] = -np.inf
            again = repeats[(repeats >= start) & (repeats < stop)]
            rows, columns = np.nonzero((asked[:, :, None] == firsts[again]).any(axis=1))
            scores[rows, again[columns] - start] = -np.inf
            winners = scores.argmax(axis=1)
            top = scores[np.arange(len(asked)), winners]
            answers[part] = np.where(top > best, firsts[winners + start], answers[part])
            best = np.maximum(best, top)
    return answers


def score_similarities(vectors: Vectors, similarities: SimilaritySet, name: str) -> list[Score]:
    """Sets of words are published with Spearman's ρ, and BiRD's phrases with Pearson's r."""
    terms = _read_terms(vectors, similarities.pairs)
    measure: Measure = "pearson" if terms.of_phrases else "spearman"
    known = np.asarray(terms.ids.min(axis=1) >= 0)
    spelled = known & (terms.sources == "spelled").any(axis=1)
    ratings, cosines = np.array(similarities.ratings), np.vecdot(*terms.units[terms.ids.T]) * known
    sections = {"total": known & ~spelled}
    if spelled.any():
        sections["spelled"] = spelled
    if terms.of_phrases:
        sections["all"] = np.ones_like(known)
    scores = []
    for title, rows in sections.items():
        value = correlation(ratings[rows], cosines[rows], measure)
        scores.append(Score(name, title, measure, value, int(rows.sum()), len(rows)))
    return scores


def correlation(first: ArrayLike, second: ArrayLike, measure: Measure = "pearson") -> float | None:
    """Return `None` where there are too few values, or too little variety, to define it."""
    sides = np.array([first, second], np.float64)
    if sides.shape[1] < 3 or not np.ptp(sides, axis=1).all():
        return None
    if measure == "spearman":
        from scipy.stats import rankdata  # Slow to import, and `sts` needs no ranks.

        sides = rankdata(sides, axis=1)
    return float(np.asarray(np.corrcoef(sides))[0, 1])
