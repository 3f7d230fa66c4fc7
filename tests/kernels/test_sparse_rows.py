import numpy as np
import pytest

from biglove.kernels.sparse_rows import Rows, add_up


def as_rows(matrix):
    rows, columns = matrix.nonzero()
    return Rows(columns.astype(np.int32), matrix[rows, columns], (matrix != 0).sum(axis=1).cumsum())


@pytest.mark.parametrize("largest", [9, 2**32 - 1, 2**32, 2**40])
@pytest.mark.parametrize("seed", range(4))
def test_narrowed_parts_add_up_as_dense_ones_do(seed, largest):
    random = np.random.default_rng(seed)
    shape = 1 + 2 * seed, 12, 30
    parts = random.integers(largest - 8, largest + 1, shape)
    parts *= random.random(shape) < random.random((*shape[:2], 1)) ** 3
    total = add_up(as_rows(part).narrowed() for part in parts)
    for found, expected in zip(total, as_rows(parts.sum(axis=0)), strict=True):
        assert found.dtype == expected.dtype
        np.testing.assert_array_equal(found, expected)
