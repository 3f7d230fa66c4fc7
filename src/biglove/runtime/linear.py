"""Linear algebra on many rows, in parallel, with the same bits at any number of threads."""

from collections.abc import Callable

import numpy as np

from biglove.runtime.arrays import Floats
from biglove.runtime.threads import ThreadPool, spans

_ROWS_AT_ONCE = 4096


def row_parts(rows: int) -> list[slice]:
    return spans(rows, rows // _ROWS_AT_ONCE + 1)


def rewrite(rows: Floats, compute: Callable[[slice], Floats], pool: ThreadPool) -> None:
    """Set each part of `rows` to what `compute` gives for it."""

    def write(part: slice) -> None:
        rows[part] = compute(part)

    pool.share_out(write, row_parts(len(rows)))


def scatter(
    rows_in: Callable[[slice], Floats], count: int, pool: ThreadPool, weights: Floats | None = None
) -> Floats:
    """The sum of each row's outer product with itself. The `count` rows are taken in parts."""

    def of_part(part: slice) -> Floats:
        own = rows_in(part) if weights is None else rows_in(part) * np.sqrt(weights[part, None])
        return own.T @ own

    return np.asarray(sum(pool.stream(of_part, row_parts(count)), np.float32(0)))


def principal_axes(
    rows: Floats, count: int, whitening: float, pool: ThreadPool, floor: float = 1e-3
) -> Floats:
    return strongest_axes(scatter(rows.__getitem__, len(rows), pool), count, whitening, floor)


def strongest_axes(scattered: Floats, count: int, whitening: float, floor: float) -> Floats:
    """Return the map onto `count` axes of a `scatter`, each scaled by variance ** -whitening.

    Variances are taken as shares of the greatest, plus `floor`.
    """
    variances, axes = np.linalg.eigh(scattered)
    scales = (variances / (variances[-1] + 1e-20) + floor) ** -whitening
    return np.ascontiguousarray((axes * scales)[:, ::-1][:, :count], np.float32)
