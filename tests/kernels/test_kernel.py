import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st

from biglove.backends.schedule import rounds_of
from biglove.kernels import cpu_descent as kernel
from biglove.kernels.fast_math import rough_exp, rough_log
from biglove.kernels.half_floats import pack_rows, unpack


@pytest.fixture(scope="module", params=[8, 16])
def compiled(request):
    """The kernel at each register width. LLVM splits vectors that are too wide for this CPU."""
    import numba

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel, "LANES", request.param)
        patch.setattr(kernel, "fit_batch", kernel.instruction(kernel.fit_batch.__wrapped__))
        yield numba.njit(kernel.fit_rows.py_func)


@given(seed=st.integers(0, 2**32), dim=st.integers(1, 70) | st.just(1000), parts=st.integers(1, 3))
def test_kernel_matches_numpy(compiled, seed, dim, parts):
    (starts, columns, *targets), others, vectors, by_row, forces, *common = twins.random_rows(
        seed, dim
    )
    packed, snapshot = np.empty((len(columns), 1), "f4"), others[:, ::2].copy()
    pack_rows(np.column_stack(targets), -1, 0, 1, packed)
    pack_rows(others, -1, 0, 1, snapshot)
    cells, others = (starts, columns, *unpack(packed.ravel())), np.hstack(unpack(snapshot))
    common += dim - 1, seed % parts, parts
    expected, errors = twins.fit_rows(cells, others, vectors, by_row, forces, *common)

    given = starts, columns, packed.ravel(), snapshot, vectors, *by_row.T.copy(), forces
    assert compiled(*given, *common) == pytest.approx(errors.sum(), 1e-4)
    np.testing.assert_allclose(vectors, expected, atol=2e-5)


@given(seed=st.integers(0, 2**32), bias=st.integers(-1, 30))
def test_a_snapshot_is_near_its_rows_with_the_bias_swapped(seed, bias):
    random, snapshot = np.random.default_rng(seed), np.ones((6, 16), np.float32)
    rows = np.float32(random.integers(-2, 3, (3, 32)) * random.lognormal(0, 5, (3, 32)))
    pack_rows(rows, bias, 1, 2, snapshot)
    if bias >= 0:
        rows[:, [bias, bias + 1]] = rows[:, [bias + 1, bias]]
    np.testing.assert_allclose(np.hstack(unpack(snapshot[1::2])), rows, rtol=0.004, atol=2e-10)
    assert (snapshot[::2] == 1).all()


@pytest.mark.parametrize("epochs", [1, 2, 9])
def test_an_epoch_takes_each_part_once_as_the_rate_falls(epochs):
    schedule = [rounds_of(epoch, epochs, 0) for epoch in range(epochs)]
    for rounds in schedule:
        assert sorted(round_.part for round_ in rounds) == [*range(rounds[0].parts)]
        assert rounds[0].rotates
    rates = [round_.rate for rounds in schedule for round_ in rounds]
    assert rates[0] == 1 and (np.diff(rates) < 0).all() and 0 < rates[-1] < 0.3


@given(st.floats(-80, 80))
def test_rough_arithmetic(power):
    assert rough_exp(np.float32(power)) == pytest.approx(np.exp(power), rel=2e-4, abs=0)
    assert rough_log(np.float32(np.exp(power))) == pytest.approx(power, abs=1e-3)
