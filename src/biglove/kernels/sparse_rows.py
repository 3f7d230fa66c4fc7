"""Rows of sparse counts, and adding them up: the reduce step of counting."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biglove.kernels.compiling import kernel
from biglove.kernels.instructions import unsigned
from biglove.runtime.arrays import Ints


class Rows(NamedTuple):
    """Cells row after row, each row in order of column. Row r stops at `ends[r]`."""

    keys: NDArray[Any]
    values: NDArray[Any]
    ends: Ints

    def narrowed(self) -> "Rows":
        """The same rows in less room, if their values allow. `add_up` widens them again."""
        fits = self.values.max(initial=0) < 1 << 32
        return self._replace(values=self.values.astype(np.uint32)) if fits else self


def add_up(parts: Iterator[Rows]) -> Rows:
    """Add rows of whole numbers, holding little more than the result at any time."""
    stack: list[Rows] = []
    for part in parts:
        stack.append(part._replace(values=part.values.astype(np.int64, copy=False)))
        # Adding only sums of like size keeps the work at n log n.
        while len(stack) > 1 and len(stack[-2].keys) <= 2 * len(stack[-1].keys):
            stack.append(_add(stack.pop(), stack.pop()))
    while len(stack) > 1:
        stack.append(_add(stack.pop(), stack.pop()))
    return stack[0]


def _add(first: Rows, second: Rows) -> Rows:
    room, ends = len(first.keys) + len(second.keys), np.empty_like(first.ends)
    keys, values = np.empty(room, first.keys.dtype), np.empty(room, np.int64)
    size = _merge(*first, *second, keys, values, ends)
    return Rows(keys[:size], values[:size], ends)


@kernel
def _merge(
    left_keys: NDArray[Any],
    left_values: Ints,
    left_ends: Ints,
    right_keys: NDArray[Any],
    right_values: Ints,
    right_ends: Ints,
    keys: NDArray[Any],
    values: Ints,
    ends: Ints,
) -> int:
    """SciPy's sum takes two thirds longer, since it branches on which key comes first."""
    left = right = size = 0
    for row in range(len(ends)):
        left_end, right_end = left_ends[row], right_ends[row]
        while left < left_end and right < right_end:
            key = left_keys[unsigned(left)]
            gap = np.int64(right_keys[unsigned(right)]) - key
            # Each is -1 if that side's key must wait, and otherwise 0.
            left_waits, right_waits = gap >> 63, -gap >> 63
            keys[unsigned(size)] = key + (gap & left_waits)
            values[unsigned(size)] = (left_values[unsigned(left)] & ~left_waits) + (
                right_values[unsigned(right)] & ~right_waits
            )
            left, right, size = left + 1 + left_waits, right + 1 + right_waits, size + 1
        for at in range(left, left_end):
            keys[size], values[size], size = left_keys[at], left_values[at], size + 1
        for at in range(right, right_end):
            keys[size], values[size], size = right_keys[at], right_values[at], size + 1
        left, right, ends[row] = left_end, right_end, size
    return size
