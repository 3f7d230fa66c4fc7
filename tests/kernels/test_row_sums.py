import numpy as np
import pytest

from biglove.kernels.row_sums import add_rows
from biglove.runtime.threads import ThreadPool


@pytest.mark.parametrize("terms", [0, 200])
def test_sums_match_numpys_and_each_other_at_any_threads(terms):
    random = np.random.default_rng(0)
    table, start = (random.normal(size=(rows, 19)).astype(np.float32) for rows in (30, 5))
    owners, ids = random.integers(5, size=terms), random.integers(30, size=terms, dtype=np.int32)
    weights, expected = random.random(terms), start.copy()
    np.add.at(expected, owners, weights[:, None] * table[ids])
    alone = add_rows(start.copy(), owners, table, ids, weights)
    np.testing.assert_allclose(alone, expected, atol=1e-4)
    for threads in (2, 7):
        with ThreadPool(threads) as pool:
            assert np.array_equal(add_rows(start.copy(), owners, table, ids, weights, pool), alone)
