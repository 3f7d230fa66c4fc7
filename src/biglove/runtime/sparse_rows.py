"""Rows of sparse counts, and adding them up: the reduce step of counting."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biglove.runtime.arrays import Ints


class Rows(NamedTuple):
    """Cells row after row, each row in order of column. Row r stops at `ends[r]`."""

    keys: NDArray[Any]
    values: NDArray[Any]
    ends: Ints


def add_up(parts: Iterator[Rows], width: int) -> Rows:
    """Add rows with keys below `width`, holding little more than the result at any time."""
    stack: list[Rows] = []
    for part in parts:
        stack.append(part)
        # Adding only sums of like size keeps the work at n log n.
        while len(stack) > 1 and len(stack[-2].keys) <= 2 * len(stack[-1].keys):
            stack.append(_add(stack.pop(), stack.pop(), width))
    while len(stack) > 1:
        stack.append(_add(stack.pop(), stack.pop(), width))
    return stack[0]


def _add(first: Rows, second: Rows, width: int) -> Rows:
    from scipy import sparse

    def matrix(rows: Rows) -> Any:
        starts = np.append(0, rows.ends).astype(rows.keys.dtype)
        return sparse.csr_array((rows.values, rows.keys, starts), (len(rows.ends), width))

    total = matrix(first) + matrix(second)
    keys = total.indices.astype(first.keys.dtype, copy=False)
    return Rows(keys, total.data, total.indptr[1:].astype(np.int64))
