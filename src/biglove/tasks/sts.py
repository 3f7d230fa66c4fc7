"""Scoring pairs of sentences, and comparing the scores with people's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress
from typing import Any

import numpy as np

from biglove.errors import BigloveError
from biglove.readers.files import Name
from biglove.reporting import log
from biglove.runtime.arrays import Doubles, unit
from biglove.settings import check_choice
from biglove.tables.folders import Data, read_files
from biglove.tables.pairs import TextPairs, read_pairs
from biglove.tables.records import Reading
from biglove.tables.writer import check_output, write_results
from biglove.tasks.evaluation import correlation
from biglove.tasks.matching import align_pairs
from biglove.tasks.sts_methods import StsMethod
from biglove.text.stop_words import paper_filtered
from biglove.vectors.model import Vectors, check_model
from biglove.vectors.options import Weighting


@dataclass(frozen=True)
class Scored:
    """One file's pairs. The measures are `None` if it has no scores to compare with."""

    name: str
    scores: list[float] = field(repr=False)
    pearson: float | None
    # The share of differently rated couples of pairs that are put in the right order.
    ranking: float | None
    # The share that round to the right label, if the scores were trained to people's scale.
    rounded: float | None


@dataclass(frozen=True)
class StsResult:
    """`pearson` is the mean over the files, as the STS tasks report it."""

    pearson: float | None
    sets: list[Scored]


def sts(
    vectors: Vectors,
    test: Data,
    train: Data | None = None,
    *,
    method: StsMethod = "alignment",
    also: Vectors | None = None,
    output: Name | None = None,
    overwrite: bool = False,
    **options: Any,
) -> StsResult:
    """Score the pairs of `test`: from 0 to 1 or, with `train`, on the scale of its scores.

    `output` names a table to write, with each row and its `similarity`. `options` say how to read
    the data: `label`, `encoding` and the other fields of `Reading`.
    """
    check_choice("method", method, StsMethod)
    reading, models = Reading(**options), [vectors, *filter(None, [also])]
    for model in models:
        check_model(model, "sts")
    if train is None and (method == "paper" or also):
        raise BigloveError(f"{'--also' if also else '--method paper'} needs --train")
    # The names are needed twice, and may come from a generator such as `Path.glob`.
    test = [*test] if isinstance(test, Iterator) else test
    train = [*train] if isinstance(train, Iterator) else train
    path = None if output is None else check_output(output, overwrite, inputs=[test, train])
    tests = read_pairs(read_files(test), "test", reading, keep_cells=path is not None)
    trains = (
        [] if train is None else [*map(_rated, read_pairs(read_files(train), "train", reading))]
    )
    for group in trains:
        if len(set(group.scores)) < 2:
            raise BigloveError(f"{group.name}: training needs pairs with different scores")
    for group in tests:
        _note_empty_texts(group)
    # Files share many of their words, so they are read together.
    groups, sets = [*trains, *tests], []
    firsts = [*chain.from_iterable(group.firsts for group in groups)]
    seconds = [*chain.from_iterable(group.seconds for group in groups)]
    ends = np.cumsum([len(group.firsts) for group in groups])
    examples = np.split(_features(models, firsts, seconds, method, bool(trains)), ends[:-1])
    for group, features in zip(tests, examples[len(trains) :], strict=False):
        scores = features[:, 0]
        if trains:
            # A set that has training pairs of its own learns from those alone.
            own = [n for n, other in enumerate(trains) if other.name == group.name]
            chosen = own or range(len(trains))
            ratings = np.concatenate([trains[n].scores for n in chosen])
            scores = predict_ratings(
                np.vstack([examples[n] for n in chosen]), ratings, features, method
            )
        sets.append(_measure(group, scores, bool(trains)))
    if path is not None:
        records = [record for group in tests for record in group.records]
        write_results(path, records, ["similarity"], ([x] for s in sets for x in s.scores))
    found = [scored.pearson for scored in sets if scored.pearson is not None]
    return StsResult(float(np.mean(found)) if found else None, sets)


def _note_empty_texts(pairs: TextPairs) -> None:
    sides = enumerate(zip(pairs.firsts, pairs.seconds, strict=True), 1)
    if empty := [n for n, (first, second) in sides if not (first.strip() and second.strip())]:
        log.warning(f"{pairs.name}: {len(empty):,} pairs have an empty text, first pair {empty[0]}")


def _rated(pairs: TextPairs) -> TextPairs:
    """An empty row has nothing to learn from."""
    rated = ~np.isnan(pairs.scores)
    return TextPairs(
        pairs.name,
        [*compress(pairs.firsts, rated)],
        [*compress(pairs.seconds, rated)],
        [*compress(pairs.scores, rated)],
    )


def _features(
    models: Sequence[Vectors],
    firsts: list[str],
    seconds: list[str],
    method: StsMethod,
    learning: bool,
) -> Doubles:
    """A column for each feature. The first is the score, if there is no training."""
    if method == "alignment" and not learning:
        return np.concatenate([f.scores for f in align_pairs(models[0], firsts, seconds)])[:, None]
    sides = [*map(paper_filtered, (firsts, seconds))] if method == "paper" else [firsts, seconds]
    lengths = np.array([[len(text.split()) for text in side] for side in sides])

    def cosines(weighting: Weighting) -> list[Any]:
        return [np.vecdot(*(unit(m.embed(side, weighting)) for side in sides)) for m in models]

    if method != "alignment":
        extra: Any = lengths if method == "paper" else []
        return np.column_stack([*cosines("frequency" if method == "cosine" else "mean"), *extra])
    aligned = []
    for found in align_pairs(models[0], firsts, seconds):
        same, total = (found.by_text(found.weights * v) for v in (found.likeness == 1, 1))
        aligned.append(np.column_stack([found.scores, np.sort(same / (total + 1e-9))]))
    return np.column_stack(
        [np.vstack(aligned), *cosines("frequency"), *np.log1p(np.sort(lengths, axis=0))]
    )


def predict_ratings(
    examples: Doubles, ratings: Doubles, features: Doubles, method: StsMethod
) -> Doubles:
    from sklearn.linear_model import LogisticRegression, RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PolynomialFeatures, StandardScaler

    if method == "paper":
        if np.ptp(labels := np.rint(ratings)) == 0:
            raise BigloveError("--method paper needs training scores that round to several labels")
        learner = LogisticRegression(solver="newton-cg", max_iter=1000)
        # scikit-learn 1.10 replaces C with its inverse.
        learner.set_params(**{"alpha": 1e-4} if "alpha" in learner.get_params() else {"C": 1e4})
        return np.asarray(learner.fit(examples, labels).predict(features))
    learner = make_pipeline(StandardScaler(), PolynomialFeatures(2), RidgeCV(np.logspace(0, 4, 9)))
    features = features.clip(examples.min(axis=0), examples.max(axis=0))
    predicted = learner.fit(examples, ratings).predict(features)
    return np.asarray(predicted.clip(ratings.min(), ratings.max()))


def _measure(pairs: TextPairs, scores: Doubles, trained: bool) -> Scored:
    rated = np.flatnonzero(~np.isnan(pairs.scores))
    if not len(rated):
        return Scored(pairs.name, scores.tolist(), None, None, None)
    ratings, own = np.array(pairs.scores)[rated], scores[rated]
    rounded = float(np.mean(np.rint(own) == np.rint(ratings))) if trained else None
    measures = correlation(ratings, own), ranking_accuracy(ratings, own), rounded
    return Scored(pairs.name, scores.tolist(), *measures)


def ranking_accuracy(ratings: Doubles, scores: Doubles) -> float | None:
    """A tie in the scores is half right. Kendall's τ-b gives the count in n log n."""
    from scipy.stats import kendalltau

    tallies = (np.unique(values, return_counts=True)[1] for values in (ratings, scores))
    rated, scored = (float(len(ratings) ** 2 - (counts**2).sum()) for counts in tallies)
    if not (rated and scored):
        return 0.5 if rated else None
    return float(1 + kendalltau(ratings, scores).statistic * (scored / rated) ** 0.5) / 2
