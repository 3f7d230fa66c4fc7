"""Training a classifier on labelled files, and testing it."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from biglove.classifiers.classifier import Classifier, check_folder
from biglove.errors import BigloveError
from biglove.reporting import log
from biglove.tables.datasets import Labelled, read_labelled
from biglove.tables.folders import Data, read_files
from biglove.tables.labels import label_meaning, plain_form, usual_spellings
from biglove.tables.records import Reading
from biglove.vectors.model import Vectors

_HELD_OUT = 0.2
_MOST_LABELS = 1000
_POLES = {"0": "negative", "1": "negative", "2": None, "3": "positive", "4": "positive"}


@dataclass(frozen=True)
class Report:
    """`confusion[i][j]` counts the test texts of `labels[i]` that were taken for `labels[j]`."""

    accuracy: float
    labels: list[str]
    confusion: list[list[int]]
    trained_on: int
    tested_on: int
    held_out: bool
    classifier: Classifier


def classify(
    vectors: Vectors,
    train: Data,
    test: Data | None = None,
    *,
    save: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    binary: bool = False,
    seed: int = 0,
    **options: Any,
) -> Report:
    """Without `test`, use the data's own test split or else hold a fifth out.

    A classifier that is saved then learns from the held-out texts too. `options` are those of
    `Classifier.fit`, and `column`, `label`, `encoding` and the other fields of `Reading`.
    """
    if save is not None:
        check_folder(save, overwrite)
    reading = Reading(**{name: options.pop(name) for name in vars(Reading()) if name in options})
    files = read_files(train)
    parts = [read_labelled(files, "train", reading)]
    if test is not None or files.has_splits:
        parts.append(read_labelled(files if test is None else read_files(test), "test", reading))
    parts = [*map(_polar, parts)] if binary else _one_spelling(parts)
    _check(parts)
    training, tested = parts if len(parts) == 2 else _hold_out(parts[0], seed)
    options["seed"] = seed
    classifier = Classifier.fit(vectors, training.texts, training.labels, **options)
    outcomes = Counter(zip(tested.labels, classifier.predict(tested.texts), strict=True))
    labels = sorted({*classifier.labels, *tested.labels})
    confusion = [[outcomes[true, taken] for taken in labels] for true in labels]
    if save is not None:
        if len(parts) == 1:
            classifier = Classifier.fit(vectors, parts[0].texts, parts[0].labels, **options)
        classifier.save(save, overwrite)
    sizes = len(training.texts), len(tested.texts)
    accuracy = int(np.trace(confusion)) / sizes[1]
    return Report(accuracy, labels, confusion, *sizes, len(parts) == 1, classifier)


def _polar(data: Labelled) -> Labelled:
    data = Labelled(data.name, data.texts, [*map(label_meaning, data.labels)])
    if others := set(data.labels) - set(_POLES):
        raise BigloveError(f"{data.name}: --binary needs the labels 0 to 4, not {min(others)!r}")
    kept = _chosen(data, (n for n, label in enumerate(data.labels) if _POLES[label]))
    if not kept.texts:
        raise BigloveError(f"{data.name}: --binary leaves out the label 2, and so every text")
    if neutral := len(data.texts) - len(kept.texts):
        log.warning(f"{data.name}: left out {neutral:,} neutral texts")
    return Labelled(data.name, kept.texts, [str(_POLES[label]) for label in kept.labels])


def _one_spelling(parts: list[Labelled]) -> list[Labelled]:
    spelling = usual_spellings(label for part in parts for label in part.labels)
    return [Labelled(p.name, p.texts, [spelling[label] for label in p.labels]) for p in parts]


def _check(parts: list[Labelled]) -> None:
    name, known = parts[0].name, set(parts[0].labels)
    if len(known) < 2:
        raise BigloveError(
            f"{name}: has only one class, {min(known, default='')!r}. Two are needed."
        )
    for part in parts:
        if len(set(part.labels)) > _MOST_LABELS:
            raise BigloveError(
                f"{part.name}: has {len(set(part.labels)):,} different labels, and the limit is "
                f"{_MOST_LABELS:,}. Is --label the right column?"
            )
        if empty := [n for n, text in enumerate(part.texts, 1) if not text.strip()]:
            log.warning(f"{part.name}: kept {len(empty):,} empty texts, first in row {empty[0]:,}")
        if unseen := sorted(set(part.labels) - known):
            log.warning(
                f"{part.name}: {unseen[0]!r} is not a training label, so it is always missed"
            )


def _hold_out(data: Labelled, seed: int) -> tuple[Labelled, Labelled]:
    """Take the same share of every class, and leave each class something to learn from.

    Copies of a text go where the first one goes, or the test would reward remembering them.
    """
    classes = np.unique(data.labels, return_inverse=True)[1]
    seen: dict[str, int] = {}
    firsts = np.array([seen.setdefault(plain_form(text), n) for n, text in enumerate(data.texts)])
    distinct = np.unique(firsts)
    # A class may have nothing but copies of other classes' texts.
    needed = firsts[~np.isin(classes, classes[distinct])]
    free = np.setdiff1d(distinct, needed)
    sizes = np.bincount(classes[free])
    shared, kinds = free[sizes[classes[free]] > 1], np.count_nonzero(sizes > 1)
    if not kinds:
        raise BigloveError(
            f"{data.name}: no label has two different texts, so none can be held out"
        )
    size = max(int(_HELD_OUT * len(shared)), kinds)
    _, held = train_test_split(
        shared, test_size=size, random_state=seed % 2**32, stratify=classes[shared]
    )
    is_held = np.isin(firsts, held)
    return _chosen(data, np.flatnonzero(~is_held)), _chosen(data, np.flatnonzero(is_held))


def _chosen(data: Labelled, numbers: Iterable[Any]) -> Labelled:
    numbers = list(numbers)
    return Labelled(data.name, [data.texts[n] for n in numbers], [data.labels[n] for n in numbers])
