"""The counts as a SciPy matrix, out and in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from biglove.corpus.reading import local_engine
from biglove.corpus.sources import Corpus
from biglove.counting.matrices import Entries, cells_from_entries
from biglove.errors import BigloveError
from biglove.reporting import Progress, silent
from biglove.runtime.map_reduce import Engine
from biglove.settings import Settings, resolve
from biglove.text.stop_words import WordFilter
from biglove.text.tokenizer import Tokenizer
from biglove.training.statistics import CorpusStatistics, count_corpus

if TYPE_CHECKING:
    from scipy import sparse

_ENTRIES_AT_ONCE = 1 << 20
# What a pair adds by meeting once at the edge of a window, and a mean row's sum in a small corpus.
_RAREST_CELL, _LEAST_ROW = 1 / 15, 400


@dataclass(frozen=True)
class Counts:
    """`matrix[i, j]` is how much `keys[j]` occurs around `keys[i]`. `train` takes it as a corpus.

    Without `counts`, the keys' own counts are estimated from the matrix.
    """

    keys: Sequence[str] = field(repr=False)
    matrix: Any
    counts: NDArray[np.integer] | None = None
    tokenizer: Tokenizer = field(default=Tokenizer(), repr=False)
    word_filter: WordFilter = field(default=WordFilter(), repr=False)


def count(corpus: Corpus, *, progress: Progress = silent, **options: Any) -> Counts:
    """Count `corpus` as `train` does with the same options, and fit nothing."""
    settings = resolve(options | {"no_bigrams": options.get("method") != "biglove"}, fits=False)
    with local_engine(settings) as engine:
        found = count_corpus(corpus, settings, engine, progress)
        matrix = found.cells.matrix()
    return Counts(found.keys, matrix, found.counts, found.tokenizer, found.word_filter)


def from_matrix(given: Counts, settings: Settings, engine: Engine) -> CorpusStatistics:
    from scipy import sparse  # Slow to import, and training on text does without it.

    keys, matrix = list(given.keys), sparse.coo_array(given.matrix, dtype=np.float32)
    if matrix.shape != (len(keys), len(keys)):
        raise BigloveError(f"{len(keys):,} keys need a square matrix, not one of {matrix.shape}")
    if len(set(keys)) < len(keys) or not all(isinstance(key, str) for key in keys):
        raise BigloveError("the keys of a matrix must be distinct strings")
    if len(bad := np.flatnonzero(~(np.isfinite(matrix.data) & (matrix.data >= 0)))):
        place = f"{keys[matrix.row[bad[0]]]!r} and {keys[matrix.col[bad[0]]]!r}"
        raise BigloveError(f"the matrix has {matrix.data[bad[0]]} for {place}, which is no count")
    counts = None if given.counts is None else np.asarray(given.counts, np.int64)
    if counts is not None and (counts.shape != (len(keys),) or counts.min(initial=1) < 1):
        raise BigloveError("counts must hold a positive number for each key")
    matrix = _as_counts(matrix)
    if settings.method == "unified":
        matrix = ((matrix + matrix.T) / 2).tocoo()

    order = np.argsort(-(matrix.sum(axis=1) if counts is None else counts), kind="stable")
    ranks = np.argsort(order).astype(np.int32)
    parts = (slice(at, at + _ENTRIES_AT_ONCE) for at in range(0, matrix.nnz, _ENTRIES_AT_ONCE))
    chunks = (Entries(ranks[matrix.row[p]], ranks[matrix.col[p]], matrix.data[p]) for p in parts)
    cells, estimates = cells_from_entries("the matrix", chunks, len(keys), engine)
    counts = estimates if counts is None else counts[order]
    reading = given.tokenizer, given.word_filter
    return CorpusStatistics(
        [keys[key] for key in order], counts, cells, int(counts.sum()), None, *reading
    )


def _as_counts(matrix: "sparse.coo_array") -> "sparse.coo_array":
    """Scale up a matrix of shares, whose rows sum to 1 or less. Weights depend on counts' sizes."""
    mean_row = matrix.data.sum(dtype=np.float64) / max(matrix.shape[0], 1)
    if not mean_row or round(mean_row, 3) > 1:
        return matrix
    rarest = np.quantile(matrix.data[matrix.data > 0], 0.01)
    return matrix * np.float32(max(_RAREST_CELL / rarest, _LEAST_ROW / mean_row))
