"""`train`: the pipeline, wrapped in what a real run needs: checks, a cluster, resuming, saving."""

import os
from functools import partial
from typing import Any

from biglove.corpus.reading import Read, read_corpus
from biglove.corpus.sources import Corpus, for_workers
from biglove.errors import BigloveError
from biglove.reporting import Progress, silent
from biglove.runtime.threads import serial_blas
from biglove.training import fine_tuning, pipeline
from biglove.training.counts import Counts, from_matrix
from biglove.training.run import Run, prepare
from biglove.vectors.model import Vectors


def train(
    corpus: Corpus | Counts,
    *,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Vectors:
    """Learn vectors from `corpus`, and save them if `output` names a folder.

    A lone string, or `Path` objects, name files, folders or globs. Strings in an iterable are
    texts, and lists of strings or integers are tokens, taken as they are. An iterable is read once.

    `options` are the command's, with underscores: `method`, `dim`, `window`, `min_count` and the
    other fields of `biglove.settings.Options`. `progress` is called with each `Step`.
    """
    run = prepare(options, output, overwrite, progress)
    with run.engine:
        run.reserve_for_start()
        vectors = run.engine.attempt(partial(learn, reachable(corpus, run), run))
    run.output.save(vectors)
    return vectors


def learn(corpus: Corpus | Read | Counts, run: Run) -> Vectors:
    """Enter the pipeline at the stage that `corpus` has reached."""
    if isinstance(corpus, Counts):
        counted = from_matrix(corpus, run.settings, run.engine)
    elif isinstance(corpus, Read):
        counted = pipeline.count(corpus, run)
    else:
        known = run.start.words if run.start else ()
        read = read_corpus(corpus, run.settings, run.engine, run.progress, known)
        counted = pipeline.count(read, run)
    if finished := run.output.finished(partial(run.record, counted)):
        return finished
    with serial_blas():
        is_default = run.settings.method == "unified"
        model = (pipeline.default_method if is_default else pipeline.other_method)(counted, run)
        if run.start is None:
            return model
        return fine_tuning.fine_tuned(run.start, model, counted.shards, run.engine.local.pool)


def reachable(corpus: Corpus | Counts, run: Run) -> Corpus | Counts:
    """Return the corpus in a form that a cluster's workers can read."""
    if run.settings.cluster is None:
        return corpus
    if isinstance(corpus, Counts):
        raise BigloveError("a matrix is already on one machine, so it needs no cluster")
    return for_workers(corpus, run.settings, run.engine.local.pool)
