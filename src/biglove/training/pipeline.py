"""The methods, each as its steps in order. `api.py` wraps them in what a real run needs."""

from functools import partial

import numpy as np

from biglove.corpus.reading import Read
from biglove.reporting import stage
from biglove.runtime.arrays import Floats
from biglove.runtime.threads import ThreadPool, spans
from biglove.text.affixes import PAIRING_BYTES, affix_pairs
from biglove.training import unified
from biglove.training.fitting import fit_baseline, fit_vectors
from biglove.training.phrase_rows import RowFitter
from biglove.training.phrase_vectors import embed_phrases
from biglove.training.roles import add_roles, project_topics
from biglove.training.run import Run
from biglove.training.statistics import CorpusStatistics, count_keys, select_keys
from biglove.training.text_whitening import with_text_space
from biglove.training.word_families import learn_morphology
from biglove.vectors.model import Vectors


def count(read: Read, run: Run) -> CorpusStatistics:
    """Choose the words and phrases, and count the words that meet."""
    keys = select_keys(read, run.settings, run.progress)
    run.require_memory(keys.vocabulary, keys.phrases)
    return count_keys(read, keys, run.settings, run.progress)


def default_method(counted: CorpusStatistics, run: Run) -> Vectors:
    words, shards, machine = counted.vocabulary, counted.shards, run.engine.local
    vectors, pool = run.empty_vectors(counted), machine.pool
    spellings = machine.meanwhile(partial(affix_pairs, words.keys), PAIRING_BYTES * len(words.keys))

    weighting = unified.Weighting.of(counted.cells, words.counts)
    objective = unified.objective(counted.cells, weighting, run.settings.dim, run.settings.epochs)
    costs = fit_vectors(objective, counted, run, vectors)
    if phrases := counted.phrases:
        vectors = _copied(vectors, run.empty_vectors(counted, len(phrases.keys)), pool)
    word_vectors, phrase_vectors = np.split(vectors, [len(words.keys)])
    fitter = RowFitter.of(word_vectors, weighting, objective, pool) if phrases else None

    with stage(run.progress, "refining", len(words.keys), "words"):
        if shards:
            roles, projection = add_roles(word_vectors, words, shards)
        else:
            project_topics(word_vectors, words, pool)
        machine.memory.tidy()
        morphology = learn_morphology(spellings.result(), words, word_vectors, pool)

    if shards and phrases and fitter and counted.window:
        with stage(run.progress, "embedding", len(phrases.keys), "phrases"):
            stages = fitter, roles, projection
            embed_phrases(shards, phrases, counted.window, stages, word_vectors, phrase_vectors)

    model = run.model(counted, vectors, costs, morphology)
    return with_text_space(model, words, shards)


def other_method(counted: CorpusStatistics, run: Run) -> Vectors:
    """GloVe, biGloVe and the SVD baselines, whose fitted vectors are the finished ones."""
    vectors = run.empty_vectors(counted)
    model = run.model(counted, vectors, fit_baseline(counted, run, vectors))
    return with_text_space(model, counted.vocabulary, counted.shards)


def _copied(vectors: Floats, larger: Floats, pool: ThreadPool) -> Floats:
    pool.share_out(lambda rows: np.copyto(larger[rows], vectors[rows]), spans(len(vectors), 16))
    return larger
