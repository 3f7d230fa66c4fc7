import subprocess
import sys
from itertools import combinations_with_replacement

import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st

from biglove.backends.cpu import kernel
from biglove.backends.schedule import Epoch
from biglove.runtime.rough import rough_exp, rough_log

KEYS = 40


@pytest.fixture(scope="module", params=[8, 16])
def compiled(request):
    """The kernel at each register width. LLVM splits vectors that are too wide for this CPU."""
    import numba

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel, "LANES", request.param)
        patch.setattr(kernel, "_fit_batch", kernel.instruction(kernel._fit_batch.__wrapped__))
        yield request.param, numba.njit(kernel.fit_tile.py_func)


@given(seed=st.integers(0, 2**32), dim=st.integers(1, 70) | st.just(1000), tied=st.booleans())
def test_kernel_matches_numpy(compiled, seed, dim, tied):
    lanes, fit_tile = compiled
    random = np.random.default_rng(seed)
    rows = np.sort(1 + random.choice(KEYS - 1, 6, replace=False)).astype(np.uint16)
    # Negative sampling repeats columns, even within a group.
    runs = [random.integers(0, row, random.integers(1, 80)) for row in rows]
    runs = [np.append(run, [row] * (row % 2)) for run, row in zip(runs, rows, strict=True)]
    starts = np.cumsum([0, *map(len, runs)])
    columns = np.concatenate(runs).astype(np.uint16)
    targets, weights = random.random((2, len(columns) + kernel.GROUP), np.float32)
    width = -(-dim // lanes) * lanes
    vectors = np.zeros((2, KEYS, width), np.float32)
    vectors[..., :dim] = random.normal(0, dim**-0.5, (2, KEYS, dim))
    states = random.random((2, KEYS, 2), np.float32) + np.float32([0, 20])
    twin_vectors, twin_states = vectors.astype(float), states.astype(float)

    def tables(vectors, states):
        return vectors[0], states[0], vectors[1 - tied], states[1 - tied]

    tile, gradient = (starts, rows, columns, targets, weights), np.zeros(width, np.float32)
    cost = fit_tile(*tile, *tables(vectors, states), 0.5, 0.25, gradient)
    twin_tables = tables(twin_vectors, twin_states)
    assert cost == pytest.approx(
        twins.fit_tile(*tile, *twin_tables, (0.5, 0.25), kernel.BATCH, kernel.GROUP), 1e-4
    )
    np.testing.assert_allclose(vectors, twin_vectors, atol=1e-5)
    np.testing.assert_allclose(states, twin_states, rtol=1e-4, atol=1e-5)
    assert not gradient.any()
    assert not vectors[..., dim:].any()


@pytest.mark.parametrize("blocks", [1, 2, 8, 32])
def test_schedule_visits_each_pair_once(blocks):
    pairs = Epoch.draw(1, blocks, np.random.default_rng(0)).pairs()
    assert sorted(pairs) == list(combinations_with_replacement(range(blocks), 2))


def test_the_cache_notices_a_change_in_another_file(tmp_path):
    (package := tmp_path / "sample").mkdir()
    (package / "__init__.py").touch()
    (package / "kernels.py").write_text(
        "from biglove.runtime.compiled import kernel\nfrom sample.constants import VALUE\n"
        "@kernel\ndef value():\n    return VALUE\n"
    )
    script = "from sample.kernels import value; print(value(), len(value.stats.cache_hits))"
    printed = []
    for value in (1, 1, 22):
        (package / "constants.py").write_text(f"VALUE = {value}")
        printed.append(
            subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split()
        )
    assert printed == [[b"1", b"0"], [b"1", b"1"], [b"22", b"0"]]


def test_rows_that_are_padded_for_another_cpu_are_refused():
    ids, values = np.zeros(1, np.uint16), np.ones(kernel.GROUP, np.float32)
    vectors, states = np.zeros((1, kernel.LANES + 4), np.float32), np.ones((1, 2), np.float32)
    tables = vectors, states, vectors, states
    with pytest.raises(ValueError, match="not padded for this CPU"):
        kernel.fit_tile(np.arange(2), ids, ids, values, values, *tables, 1.0, 1.0, vectors[0])


def test_a_second_run_imports_no_compiler(corpus):
    script = (
        "import sys, biglove; biglove.train(sys.argv[1]); print('numba.np.linalg' in sys.modules)"
    )
    command = [sys.executable, "-c", script, corpus]
    assert [subprocess.check_output(command) for _ in range(2)][1].strip() == b"False"


@given(st.floats(-80, 80))
def test_rough_arithmetic(power):
    assert rough_exp(np.float32(power)) == pytest.approx(np.exp(power), rel=2e-4, abs=0)
    assert rough_log(np.float32(np.exp(power))) == pytest.approx(power, abs=1e-3)
