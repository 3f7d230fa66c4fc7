"""A text classifier that can be saved and loaded."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from biglove.classifiers import learners
from biglove.classifiers.choices import Feature, Learner
from biglove.classifiers.features import OF_VECTORS, Features, reading_state
from biglove.errors import BigloveError, explained
from biglove.readers.values import checked_labels, checked_texts
from biglove.runtime.atomic import sole_writer
from biglove.runtime.batches import batched
from biglove.settings import check_choice
from biglove.text.stop_words import paper_filtered
from biglove.vectors.migrations import read_migrated
from biglove.vectors.model import Vectors, check_model
from biglove.vectors.storage import MANIFEST, check_destination, roles_of, write_folder

_MODELS = ("first", "second")
# Longer texts have enough whole words in common, and their n-grams would only cost time.
_SHORT_TEXT = 400
# Features take about 100 bytes for each character.
_CHARACTERS_AT_ONCE = 2 << 20


@dataclass
class Classifier:
    """Make one with `Classifier.fit`, `Classifier.load` or `classify`."""

    labels: list[str]
    learner: Learner
    features: list[Feature]
    paper_filter: bool
    _models: Sequence[Vectors]
    _state: dict[str, Any]
    _arrays: learners.Arrays

    def __repr__(self) -> str:
        return f"<Classifier: {len(self.labels)} labels, {self.learner} on {self.features}>"

    @classmethod
    def fit(
        cls,
        vectors: Vectors,
        texts: Sequence[str],
        labels: Sequence[Any],
        *,
        learner: Learner = "blend",
        features: Sequence[Feature] = (),
        also: Vectors | None = None,
        paper_filter: bool = False,
        seed: int = 0,
    ) -> "Classifier":
        check_choice("learner", learner, Learner)
        for feature in features:
            check_choice("features", feature, Feature)
        texts = [*checked_texts(texts)]
        names, classes = np.unique([*checked_labels(labels)], return_inverse=True)
        if len(texts) != len(classes) or len(names) < 2:
            raise BigloveError("a classifier needs a label for each text, and two different labels")
        chosen = [*dict.fromkeys(features)] or usual_features(learner, texts)
        for model in (given := [vectors, *filter(None, [also])]):
            check_model(model, "a classifier")
        models, state = given if set(chosen) & set(OF_VECTORS) else [], reading_state(given)
        found = Features(paper_filtered(texts) if paper_filter else texts, models, state)
        terms = sum(counts.shape[1] for counts in found.term_counts(chosen))
        arrays = learners.learn(learner, found.matrix(chosen), classes, terms, seed % 2**32)
        return cls(names.tolist(), learner, chosen, paper_filter, models, state, arrays)

    def predict(self, texts: Iterable[str]) -> list[str]:
        labels = []
        for batch in batched(checked_texts(texts), _CHARACTERS_AT_ONCE):
            batch = paper_filtered(batch) if self.paper_filter else batch
            with explained("the classifier is damaged", LookupError, ValueError):
                rows = Features(batch, self._models, self._state).matrix(self.features)
                labels += [self.labels[n] for n in learners.predict(self._arrays, rows)]
        return labels

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        """The folder holds the vectors too, so it is all that `load` needs."""
        own = ("labels", "learner", "features", "paper_filter")
        description = {"classifier": {name: getattr(self, name) for name in own}}
        groups = {"features": self._state, "learner": self._arrays}
        for name, model in zip(_MODELS, self._models, strict=False):
            description[name], groups[name] = model.to_saved()
        data = {f"{name}_{role}": v for name, group in groups.items() for role, v in group.items()}
        with sole_writer(check_destination(folder, overwrite)):
            check_folder(folder, overwrite)
            write_folder(folder, overwrite, description, data)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Classifier":
        description, data = read_migrated(folder)
        if "classifier" not in description:
            raise BigloveError(f"{folder}: is a model. Make a classifier with classify --save.")

        group = partial(roles_of, data=data)
        with explained(f"{folder}: the classifier is damaged", ValueError, TypeError, KeyError):
            for feature in description["classifier"]["features"]:
                check_choice("features", feature, Feature)
            models = [
                Vectors.from_saved(description[n], group(n)) for n in _MODELS if n in description
            ]
            parts: Any = {"_state": group("features"), "_arrays": group("learner")}
            return cls(**description["classifier"], _models=models, **parts)


def check_folder(folder: str | os.PathLike[str], overwrite: bool) -> None:
    manifest = Path(check_destination(folder, overwrite), MANIFEST)
    if manifest.is_file() and b'"classifier"' not in manifest.read_bytes():
        raise BigloveError(f"{folder}: holds a model, which a classifier never replaces")


def usual_features(learner: Learner, texts: Sequence[str]) -> list[Feature]:
    if learner not in ("blend", "logistic"):
        return ["bow" if learner == "naive-bayes" else "mean"]
    if sum(map(len, texts)) < _SHORT_TEXT * len(texts):
        return ["words", "bigrams", "spelling", "vectors"]
    return ["words", "bigrams", "vectors"]
