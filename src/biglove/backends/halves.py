"""Two numbers in 32 bits, which halves what fitting must fetch from memory.

The low half is a bfloat16. The high half is read without masking the low one, so it is chosen to
bring the whole word nearest to its number. Each is within 0.4%.
"""

from typing import Any

import numpy as np

from biglove.runtime.arrays import Floats
from biglove.runtime.compiled import kernel
from biglove.runtime.rough import bits_of, float_of

# Keeps a word from being subnormal, which some CPUs are slow to multiply.
_LEAST = np.float32(1e-10)


@kernel
def pack(low: np.float32, high: np.float32) -> np.float32:
    rounded = np.int32((bits_of(low) + 0x8000) >> 16 & 0xFFFF)
    bits = bits_of(high + (_LEAST if high >= 0 else -_LEAST))
    return np.float32(float_of((bits - rounded + 0x8000) & -0x10000 | rounded))


def unpack(words: Floats) -> tuple[Any, Floats]:
    return (words.view(np.uint32) << 16).view(np.float32), words
