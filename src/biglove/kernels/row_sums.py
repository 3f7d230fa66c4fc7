"""Weighted sums of a table's rows, for training. Queries use SciPy's, and load no kernel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from biglove.kernels.compiling import kernel
from biglove.kernels.instructions import unsigned
from biglove.runtime.arrays import Floats, Ints
from biglove.runtime.threads import ThreadPool, spans


def add_rows(
    sums: Floats,
    owners: NDArray[np.integer],
    table: Floats,
    ids: NDArray[np.integer],
    weights: NDArray[Any],
    pool: ThreadPool | None = None,
) -> Floats:
    """Add `weights[n] * table[ids[n]]` to `sums[owners[n]]`, in order, and return `sums`."""
    # Each type would be compiled anew, and a table that may be written is another type.
    table = table.view()
    table.flags.writeable = False
    rows, sources = (np.ascontiguousarray(each, np.int64).ravel() for each in (owners, ids))
    factors = np.ascontiguousarray(weights, np.float32).ravel()

    def add(part: slice) -> None:
        _add_rows(sums[part], part.start, table, rows, sources, factors)

    if pool:
        pool.share_out(add, spans(len(sums), pool.sharers))
    else:
        add(slice(0, None))
    return sums


@kernel
def _add_rows(
    sums: Floats, first: int, table: Floats, owners: Ints, ids: Ints, weights: Floats
) -> None:
    for number in range(len(owners)):
        row = unsigned(owners[number] - first)
        if row < unsigned(len(sums)):
            source, weight = unsigned(ids[number]), weights[number]
            for at in range(table.shape[1]):
                sums[row, at] += weight * table[source, at]
