"""Rows to search, and a way to rule most of them out without reading them in full."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from biglove.errors import BigloveError
from biglove.runtime.arrays import Doubles, Floats, Ints, lengths

# A smaller table stays in the processor's cache, and is read in full.
_FEWEST_VALUES = 1 << 21
# Packing costs about as much as this many queries, so a command that makes a few never does it.
_QUERIES_FIRST = 32
_ROWS_AT_ONCE = 512


class Table:
    def __init__(self, rows: Floats) -> None:
        self._rows, self._lengths = rows, lengths(rows)
        if not np.isfinite(self._lengths).all():
            raise BigloveError("the model is damaged: it holds vectors that are not finite")
        # Threads may lose a count, which changes no result.
        self._queries = 0

    def __len__(self) -> int:
        return len(self._rows)

    def bound(self, queries: Floats, out: Floats) -> None:
        """Fill `out` with the cosines of unit queries and the first rows, or with a little more."""
        size = out.shape[1]
        if len(queries) == 1 and 2 * size > len(self) and self._rows.size >= _FEWEST_VALUES:
            self._queries += 1
            if self._queries > _QUERIES_FIRST:
                self._packed.bound(queries[0], out[0])
                return
        np.matmul(queries, self._rows[:size].T, out=out)
        out /= self._lengths[:size]

    @cached_property
    def _packed(self) -> "_Packed":
        return _Packed.of(self._rows, self._lengths)


class _Packed(NamedTuple):
    """Unit rows times `scale`, rounded to integers, as the digits of numbers in a large `base`.

    One query's time goes on fetching rows from memory, and BLAS has no product of small integers.
    But a double holds several such digits exactly, so one product of doubles serves several rows.
    """

    # Digit d of the numbers in row n belongs to row d * len(numbers) + n.
    numbers: Doubles
    base: int
    # For each digit, the factor that moves it to the top of 64 bits, and the higher ones out.
    lifts: Ints
    scale: float
    # The greatest length of a rounded row, and of what rounding took from one.
    longest: float
    error: float

    @classmethod
    def of(cls, rows: Floats, norms: Floats) -> "_Packed":
        # The error of rounding grows with the dimension, so wide rows need a larger base.
        digits = 5 if rows.shape[1] <= 128 else 4 if rows.shape[1] <= 512 else 3
        # A double has 53 bits and a sign.
        base, size = int(2 ** (54 / digits)), -(-len(rows) // digits)
        numbers, scale = np.zeros((size, rows.shape[1])), (base / 2) ** 0.5
        longest, error = 1.0, 0.0
        for start in range(0, size, _ROWS_AT_ONCE):
            own = numbers[start : start + _ROWS_AT_ONCE]
            for digit in reversed(range(digits)):
                some = slice(first := digit * size + start, first + len(own))
                scaled = rows[some] * (np.float32(scale) / norms[some, None])
                rounded = np.rint(scaled)
                longest = float(lengths(rounded).max(initial=longest))
                error = float(lengths(scaled - rounded).max(initial=error))
                own *= base
                own[: len(rounded)] += rounded
        lifts = np.array([[round(2**64 / base ** (digit + 1))] for digit in range(digits)])
        return cls(numbers, base, lifts, scale, longest, error)

    def bound(self, query: Floats, out: Floats) -> None:
        """Both uses of the Cauchy-Schwarz inequality here hold for any rows, so none is missed."""
        # A lifted digit is off by what the lower ones add, and by the rounding of its lift.
        blur = 0.5 + self.base / 2**12
        # No digit of the product may reach half of the base, or it would carry into the next.
        room = scale = (self.base / 2 - blur - 1) / self.longest
        exact = query.astype(np.float64)
        while (rounded := np.rint(scale * exact)).dot(rounded) > room**2:
            scale *= 0.98
        exact -= rounded / scale
        slack = math.sqrt(exact.dot(exact)) * self.longest + self.error + blur / scale
        numbers = self.numbers.dot(rounded).astype(np.int64)
        for lift, start in zip(self.lifts, range(0, len(out), len(numbers)), strict=False):
            own = out[start : start + len(numbers)]
            own[:] = numbers[: len(own)] * lift
        out *= self.base / 2**64 / (scale * self.scale)
        out += slack / self.scale
