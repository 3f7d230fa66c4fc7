"""Arrays that SIMD kernels can load whole registers from."""

import math

import numpy as np

from biglove.runtime.arrays import Floats


def aligned_zeros(shape: tuple[int, ...]) -> Floats:
    """Zeros that start on a cache line, so that no SIMD load straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + 16, np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + size].reshape(shape)
