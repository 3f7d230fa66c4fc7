"""Which keys moved most between two models."""

import numpy as np

from biglove.errors import BigloveError
from biglove.explorer.answering import Json
from biglove.runtime.arrays import Doubles, unit
from biglove.studies.rotation import align
from biglove.vectors.alignment import shared_rows
from biglove.vectors.model import Vectors

_COMPARED, _PEERS, _NEIGHBOURS = 10_000, 200, 6
# A shorter distance is no change worth the name, however still the other keys stay.
_STILL = 0.02
_LEAST_SPREAD = 0.1
# Two models that differ only in their seed reach about 3.
_NOTABLE = 4.0


def changes(first: Vectors, second: Vectors, count: int) -> Json:
    """Rare keys move further by chance, so each is measured against keys of like frequency."""
    first, second = first.without_rarity(), second.without_rarity()
    own, other = shared_rows(first, second)
    function = {word for m in (first, second) for word in m.settings.get("function_words", ())}
    noise = 1 / (first.shares[own] + 1e-12) + 1 / (second.shares[other] + 1e-12)
    order = np.argsort(noise, kind="stable").tolist()
    order = [n for n in order if first.keys[own[n]] not in function][:_COMPARED]
    keys, dim = [first.keys[row] for row in own[order]], max(first.dim, second.dim)
    if len(keys) < dim:
        raise BigloveError(f"the two models share {len(keys):,} keys, too few to compare.")
    # Zeros change no cosine, and let models of different sizes be aligned.
    before, after = (
        Vectors(keys, np.pad(table, ((0, 0), (0, dim - table.shape[1]))))
        for table in (unit(first.vectors[own[order]]), unit(second.vectors[other[order]]))
    )
    distances = (1 - np.vecdot(before.vectors, align(after, before).vectors)).clip(0).astype(float)
    usual, scores = _among_peers(distances)
    moved = [n for n in np.argsort(-scores, kind="stable") if distances[n] > _STILL][:count]
    near = [model.neighbors([keys[n] for n in moved], _NEIGHBOURS) for model in (first, second)]
    rows = [
        {
            "key": keys[n],
            "distance": distances[n],
            "usual": usual[n],
            "score": scores[n],
            "is_notable": bool(scores[n] > _NOTABLE),
            "first": [*dict(old)],
            "second": [*dict(new)],
        }
        for n, old, new in zip(moved, *near, strict=True)
    ]
    return {"changes": rows, "compared": len(keys), "median": np.median(distances)}


def _among_peers(distances: Doubles) -> tuple[Doubles, Doubles]:
    """Each key's peers' median distance, and how many of their deviations it lies above that."""
    logs, places = np.log(distances + _STILL), np.arange(len(distances))
    bands = np.array_split(places, len(places) // _PEERS + 1)

    def running_median(values: Doubles) -> Doubles:
        medians = [np.median(values[band]) for band in bands]
        return np.interp(places, [band.mean() for band in bands], medians)

    usual = running_median(logs)
    spread = np.maximum(1.4826 * running_median(abs(logs - usual)), _LEAST_SPREAD)
    return (np.exp(usual) - _STILL).clip(0), (logs - usual) / spread
