"""What one run of training works with, and the memory that it needs."""

import os
import zlib
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from biglove.backends.base import Backend
from biglove.backends.threaded import Threads
from biglove.corpus.reading import local_engine
from biglove.corpus.vocabulary import Vocabulary
from biglove.counting.cells import BLOCKS
from biglove.kernels.half_floats import padded
from biglove.phrases.finding import Phrases
from biglove.reporting import Progress
from biglove.runtime.arrays import Floats
from biglove.runtime.map_reduce import Engine
from biglove.runtime.memory import FEWER_NUMBERS
from biglove.settings import Settings, resolve
from biglove.training import fine_tuning
from biglove.training.destination import Output
from biglove.training.statistics import CorpusStatistics
from biglove.vectors.model import Vectors, load
from biglove.vectors.morphology import Morphology

# The temporary copies of vectors that a thread holds at most.
_ROWS_A_THREAD = 20_000
# In bytes, the contexts of the phrases that are being embedded.
_A_PHRASE_IN_HAND, _PHRASES_IN_HAND = 2000, 50_000_000


class Run(NamedTuple):
    settings: Settings
    engine: Engine
    backend: Callable[..., Backend]
    output: Output
    progress: Progress
    # The vectors to fine-tune.
    start: Vectors | None

    def fingerprint(self, counted: CorpusStatistics) -> int:
        """A checksum of all that fitting is given, besides the settings."""
        if self.start is None:
            return counted.fingerprint
        keys = zlib.crc32("\n".join(self.start.keys).encode(errors="replace"), counted.fingerprint)
        return zlib.crc32(np.ascontiguousarray(self.start.vectors).data, keys)

    def record(self, counted: CorpusStatistics) -> dict[str, Any]:
        """The `settings` and `training` that a model of this run is saved with."""
        record = counted.record(self.settings)
        fingerprint = self.fingerprint(counted)
        if phrases := counted.phrases:
            fingerprint = Vocabulary(phrases.keys, phrases.counts).checksum(fingerprint)
        record["training"]["fingerprint"] = fingerprint
        return record

    def model(
        self,
        counted: CorpusStatistics,
        vectors: Floats,
        costs: list[float],
        morphology: Morphology | None = None,
    ) -> Vectors:
        """Put the vectors together with their keys, and the record of how they were made."""
        parts = self.record(counted)
        parts["training"]["costs"], parts["settings"]["epochs"] = costs, len(costs) or None
        parts.update(counts=counted.counts, morphology=morphology)
        if self.settings.method == "biglove":
            return Vectors([], vectors, counted.keys, kind="overlapping bigrams", **parts)
        if phrases := counted.phrases:
            parts |= {
                "phrases": phrases.keys,
                "counts": np.append(counted.counts, phrases.counts),
                "bigram_count": phrases.bigrams,
                "termhood": phrases.termhood,
                "stands_alone": phrases.stands_alone,
                "rule": phrases.rule,
            }
        return Vectors(counted.keys, vectors, kind="words and phrases", **parts)

    def empty_vectors(self, counted: CorpusStatistics, phrases: int = 0) -> Floats:
        """Make room for a vector for each key that is fitted, and for so many `phrases`."""
        strips = len(counted.cells.strips)
        needed = self.require_memory(counted.vocabulary, counted.choosing, strips)
        self.engine.local.reserve(needed, _ROWS_A_THREAD * 4 * self.settings.dim)
        return np.empty((len(counted.keys) + phrases, self.settings.dim), np.float32)

    def reserve_for_start(self) -> None:
        """Make room for the vectors to fine-tune, or refuse before the corpus is read."""
        if (start := self.start) is not None:
            size = fine_tuning.memory_for(start)
            needs = f"fine-tuning {len(start):,} vectors of {start.dim} dimensions needs"
            self.engine.local.memory.require(size, needs)
            self.engine.local.reserve(size)

    def require_memory(
        self, words: Vocabulary, choosing: Future[Phrases | None] | None, strips: int = 0
    ) -> int:
        """Return the bytes that cannot be spilled, or refuse to go on if they will not fit.

        Phrases count once they are chosen. Where memory is short, that is before counting.
        """
        found = choosing.result() if choosing and choosing.done() else None
        keys, phrases = len(words.keys), len(found.keys) if found else 0
        vector, row = 4 * self.settings.dim, 4 * padded(self.settings.dim + 2)
        # Each table has a snapshot of half its size, and a step moves a quarter of one.
        fitted = 2 * row + 600 if self.settings.method == "unified" else 13 * row // 4 + 300
        size = keys * fitted + min(keys, _ROWS_A_THREAD) * 2 * row
        # Each strip of a step gives a square matrix of second moments.
        size += strips // BLOCKS * self.settings.dim * vector
        size += phrases * (vector + 400) + min(phrases * _A_PHRASE_IN_HAND, _PHRASES_IN_HAND)
        needs = f"{keys + phrases:,} vectors of {self.settings.dim} dimensions need"
        if self.start is not None:
            size += fine_tuning.memory_for(self.start, keys + phrases)
            needs = f"with the {len(self.start):,} of --init, {needs}"
        self.engine.local.memory.require(size, needs, FEWER_NUMBERS)
        return size


def prepare(
    options: dict[str, Any],
    output: str | os.PathLike[str] | None,
    overwrite: bool,
    progress: Progress,
) -> Run:
    """Check all that can be checked before the corpus is read."""
    settings, start = resolve(options), None
    if settings.init is not None:
        start = settings.init if isinstance(settings.init, Vectors) else load(settings.init)
        settings = resolve(fine_tuning.inherited(start, options))
    checked = Output(output, overwrite, settings)
    return Run(settings, *_hardware(settings), checked, progress, start)


def _hardware(settings: Settings) -> tuple[Engine, Callable[..., Backend]]:
    if settings.cluster is not None:
        from biglove.backends.dask.cluster import Cluster
        from biglove.backends.dask.distributed import Distributed

        return Cluster(
            settings.cluster, settings.threads, settings.memory, settings.temp_dir
        ), Distributed
    if settings.device == "cuda":
        from biglove.backends.cuda import Gpu, find_device

        device = find_device()
        return local_engine(settings), partial(Gpu, device=device)
    return local_engine(settings), Threads
