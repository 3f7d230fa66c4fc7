"""Cells from a matrix that was counted elsewhere."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biglove.counting.cells import BLOCKS, Cells, Strip, as_slice, as_strip, strip_keys
from biglove.errors import BigloveError
from biglove.kernels.sparse_rows import Rows
from biglove.runtime.arrays import Ints
from biglove.runtime.map_reduce import Engine, Held
from biglove.runtime.spilling import Kept

# About what a word's row sums to for each occurrence, at the usual windows.
_MASS_OF_A_TOKEN = 6


class Entries(NamedTuple):
    rows: NDArray[np.integer]
    columns: NDArray[np.integer]
    values: NDArray[np.floating]


_NO_ENTRIES = Entries(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))


def cells_from_entries(
    name: str, chunks: Iterable[Entries], size: int, engine: Engine
) -> tuple[Cells, Ints]:
    """Return the cells, and an estimate of each key's count.

    Repeated entries add up. Those with a negative id, or a value with no logarithm, are skipped.
    """
    # Mirrored entries cancel in Σ √value sin(angle of row - angle of column), and no others do.
    turns = np.exp(2j * np.pi * np.random.default_rng(0).random(size))
    pool, keep = engine.local.pool, engine.local.store.keep

    def sift(chunk: Entries) -> tuple[Kept[Entries], float]:
        values = np.where(chunk.values < 1e38, chunk.values, 0).astype(np.float32)
        usable = (values > 0) & ((chunk.rows | chunk.columns) >= 0)
        rows, columns = (keys[usable].astype(np.int32, copy=False) for keys in chunk[:2])
        skew = ((turns[rows] * turns[columns].conj()).imag * np.sqrt(values[usable])).sum()
        return keep(Entries(rows, columns, values[usable]), "entries"), skew

    sifted, skew = [], 0.0
    for entries, own_skew in pool.stream(sift, chunks):
        sifted.append(entries)
        skew += own_skew
    mirrored = None
    if abs(skew) >= 1e-5:
        mirrored = Cells(size, _strips([*sifted], True, size, engine), engine)
    cells = Cells(size, _strips(sifted, False, size, engine), engine, mirrored)
    if not len(cells):
        raise BigloveError(f"{name}: holds no co-occurrence counts")
    sides = [cells, mirrored] if mirrored else [cells]
    masses = np.mean([side.times(np.ones(size, np.float32)) for side in sides], axis=0)
    return cells, np.ceil(np.clip(masses / _MASS_OF_A_TOKEN, 1, 1e18)).astype(np.int64)


def _strips(chunks: list[Kept[Entries]], mirrored: bool, size: int, engine: Engine) -> list[Held]:
    """Empties `chunks`, so that each is let go once it is partitioned."""
    from scipy import sparse  # Slow to import, and a corpus does without it.

    pool, keep = engine.local.pool, engine.local.store.keep

    def load(chunk: Kept[Entries]) -> Entries:
        rows, columns, values = chunk.load()
        return Entries(columns, rows, values) if mirrored else Entries(rows, columns, values)

    tallies = pool.stream(lambda chunk: np.bincount(load(chunk).rows, minlength=size), chunks)
    strips = strip_keys(sum(tallies, np.zeros(size, np.int64)))
    numbers = np.empty(size, np.min_scalar_type(len(strips)))
    for number, keys in enumerate(strips):
        numbers[as_slice(keys)] = number

    def partition(chunk: Kept[Entries]) -> list[Kept[Entries]]:
        entries = load(chunk)
        own = numbers[entries.rows]
        order, edges = own.argsort(kind="stable"), np.bincount(own, minlength=len(strips)).cumsum()
        parts = (np.split(values[order], edges[:-1]) for values in entries)
        return [keep(part, "parts") for part in map(Entries, *parts)]

    partitioned = list(pool.stream(partition, (chunks.pop() for _ in range(len(chunks)))))

    def build(number: int) -> Kept[Strip]:
        keys, parts = (
            strips[number],
            [_NO_ENTRIES, *(parts[number].load() for parts in partitioned)],
        )
        rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
        places = (rows - keys.start) // BLOCKS, columns
        matrix = sparse.csr_array((values, places), shape=(len(keys), size))
        ends = matrix.indptr[1:].astype(np.int64)
        return keep(
            as_strip(keys, Rows(matrix.indices.astype(np.int32), matrix.data, ends)), "cells"
        )

    return list(pool.stream(build, range(len(strips))))
