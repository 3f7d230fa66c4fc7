"""Models of resampled corpora, which show how much of a result is chance."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from biglove.corpus.sources import CHUNK_BYTES, DOCUMENT_END, Corpus, RawCorpus, open_corpus
from biglove.errors import BigloveError
from biglove.reporting import Progress, Step, log, silent
from biglove.runtime.batches import batched
from biglove.studies.rotation import align
from biglove.training.api import learn
from biglove.training.run import prepare
from biglove.vectors.model import Vectors
from biglove.vectors.options import Only, checked_count

_FEWEST_DOCUMENTS, _MOST_RUNS = 10, 1000
# Fewer models give no useful spread.
_FEWEST_MODELS = 3


class Resampled(list[Vectors]):
    """Models of resamples of a corpus, all in the space of `whole`, the corpus's own model."""

    def __init__(self, whole: Vectors) -> None:
        super().__init__()
        self.whole = whole

    def similarity(self, first: str, second: str) -> dict[str, Any]:
        """The cosine of two texts, and a 95% interval."""
        found = self.interval(lambda model: model.similarity(first, second), first, second)
        return {"first": first, "second": second, "similarity": found.pop("value"), **found}

    def interval(self, measure: Callable[[Vectors], float], *texts: str) -> dict[str, Any]:
        """Any measure of `whole`, with a 95% interval from the models that know `texts`."""
        values = np.array([*map(measure, self._knowing(*texts))], np.float64)
        value, sd = float(measure(self.whole)), float(values.std(ddof=1))
        # Not percentiles: 20 runs are too few, and a resample lacks a third of the documents,
        # which draws its cosines towards 0.
        margin = sd * float(special.stdtrit(len(values) - 1, 0.975))
        ends = {"low": value - margin, "high": value + margin}
        return {"value": value, **ends, "mean": float(values.mean()), "sd": sd, "runs": len(values)}

    def neighbors(
        self, query: str, topn: int = 10, only: Only | None = None
    ) -> list[dict[str, Any]]:
        """Every key that is among some model's `topn` nearest, by the share of such models."""
        models, scores = self._knowing(query), defaultdict(list)
        for model in models:
            for key, score in model.most_similar(query, topn=topn, only=only):
                scores[key].append(score)
        ranked = sorted(scores.items(), key=lambda item: (-len(item[1]), -sum(item[1])))
        return [
            {"key": key, "share": len(own) / len(models), "score": sum(own) / len(own)}
            for key, own in ranked
        ]

    def _knowing(self, *texts: str) -> list[Vectors]:
        """A resample can lose a word. A guess from its spelling would then be another measure."""
        models = [m for m in self if all(m.source(t) in ("trained", "composed") for t in texts)]
        known = f"{len(models)} of the {len(self)} models know {' and '.join(map(repr, texts))}"
        if len(models) < _FEWEST_MODELS:
            raise BigloveError(f"too few: {known}, and a spread needs {_FEWEST_MODELS}")
        if len(models) < len(self):
            log.warning(f"only {known}")
        return models


def bootstrap(
    corpus: Corpus, runs: int = 20, *, progress: Progress = silent, **options: Any
) -> Resampled:
    """Train on `runs` samples of the corpus's documents, drawn with replacement.

    The corpus and `options` are as for `train`. Each run has its own seed and, unless `epochs`
    is given, half the usual passes. The corpus is read once, and held in memory.
    """
    runs = checked_count(runs, "runs", 2, _MOST_RUNS)
    if options.get("cluster") is not None:
        raise BigloveError("bootstrap runs on one machine, so it takes no cluster")
    run = prepare(options, None, False, silent)
    random = np.random.default_rng(run.settings.seed)
    with run.engine:
        source = open_corpus(corpus, run.settings, run.engine.local.pool)
        end = DOCUMENT_END.encode() if source.tokenized else b"\n"
        documents = [text + end for text in b"".join(source.chunks).split(end) if text.strip()]
        if len(documents) < _FEWEST_DOCUMENTS:
            raise BigloveError(
                f"{source.name}: has too few documents to resample: {len(documents)}, not "
                f"{_FEWEST_DOCUMENTS} or more"
            )

        def train(name: str, some: Iterable[bytes], **changes: Any) -> Vectors:
            text = RawCorpus(name, [*map(b"".join, batched(some, CHUNK_BYTES))], source.tokenized)
            own = run._replace(settings=replace(run.settings, **changes))
            return learn(text, own)

        progress(Step("resampling", 0, runs, "models"))
        models = Resampled(train(source.name, documents))
        epochs = run.settings.epochs or -(-len(models.whole.training["costs"]) // 2)
        for done in range(1, runs + 1):
            drawn = np.sort(random.integers(len(documents), size=len(documents))).tolist()
            sample, seed = (documents[n] for n in drawn), int(random.integers(2**63))
            model = train(f"a resample of {source.name}", sample, seed=seed, epochs=epochs or None)
            models.append(align(model, models.whole))
            progress(Step("resampling", done, runs, "models"))
    return models
