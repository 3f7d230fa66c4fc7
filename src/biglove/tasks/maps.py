"""Maps: vectors laid out in a plane, with neighbours near each other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biglove.kernels.compiling import kernel
from biglove.kernels.random_draws import STEP, draw_below
from biglove.runtime.arrays import Floats, nearest_rows, unit
from biglove.vectors.model import Vectors
from biglove.vectors.options import Only

MAP_KEYS, NEIGHBOURHOOD_KEYS = 20_000, 70
_EPOCHS, _NEGATIVE_SAMPLES = 200, 4


class Map(NamedTuple):
    """Keys, in the order in which they deserve a label, and their places from 0 to 1."""

    keys: list[str]
    places: Floats
    is_phrase: list[bool]


def frequent_map(vectors: Vectors) -> Map:
    rows = vectors.search.rows()
    rows = rows[np.argsort(-vectors.counts[rows], kind="stable")[:MAP_KEYS]]
    places = project(vectors.vectors[rows], neighbours=10)
    return Map([vectors.keys[row] for row in rows], places, (rows >= len(vectors.words)).tolist())


def neighbourhood_map(vectors: Vectors, query: str, only: Only | None = None) -> Map:
    """The query comes first."""
    keys = [query, *dict(vectors.most_similar(query, (), NEIGHBOURHOOD_KEYS, only))]
    places = project(np.array([vectors[key] for key in keys]), neighbours=5, spacing=1.0)
    is_phrase = [(vectors.index(key) or 0) >= len(vectors.words) for key in keys]
    return Map(keys, places, is_phrase)


def project(rows: Floats, neighbours: int, spacing: float = 0.0) -> Floats:
    """From two principal axes, let neighbours attract and random points repel, as in UMAP."""
    units = unit(rows)
    centred = np.pad(units - units.mean(axis=0), ((0, 0), (0, 1)))
    places = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:]
    places *= 4 / (places.std() + 1e-9)
    places += np.random.default_rng(0).normal(0, 0.01, places.shape)
    if len(rows) > 2:
        _settle(places, nearest_rows(units, min(neighbours, len(rows) // 4 + 1)), spacing)
    places -= places.min(axis=0)
    return np.asarray(places / (places.max(axis=0) + 1e-9), np.float32)


@kernel
def _settle(places: Floats, nearest: NDArray[np.intp], spacing: float) -> None:
    size, state = len(places), np.uint64(1)
    for epoch in range(_EPOCHS):
        rate = 1 - epoch / _EPOCHS
        for point in range(size):
            for rank in range(nearest.shape[1]):
                # Nearer neighbours attract more often.
                if (epoch + point) % (1 + rank // 2):
                    continue
                for draw in range(_NEGATIVE_SAMPLES + 1):
                    state += STEP
                    drawn = np.int64(draw_below(state, size))
                    other = drawn if draw else nearest[point, rank]
                    x, y = places[point, 0] - places[other, 0], places[point, 1] - places[other, 1]
                    square = x * x + y * y
                    force = 2 / (0.05 + square) if draw else -2 * square / (square + spacing + 1e-9)
                    force *= rate / (1 + square)
                    places[point, 0] += force * x
                    places[point, 1] += force * y
                    if not draw:
                        places[other, 0] -= force * x
                        places[other, 1] -= force * y
