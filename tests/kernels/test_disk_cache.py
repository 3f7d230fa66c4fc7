"""Each run is a new process, since a process looks for a kernel only once."""

import os
import subprocess
import sys

import pytest

KERNELS = """
from biglove.kernels.compiling import kernel
from sample.constants import VALUE

@kernel
def value():
    return VALUE
"""
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX limits")
NO_ROOM = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"


@pytest.fixture
def package(tmp_path):
    (package := tmp_path / "sample").mkdir()
    (package / "__init__.py").touch()
    (package / "kernels.py").write_text(KERNELS)
    (package / "constants.py").write_text("VALUE = 1")
    return package


@pytest.fixture
def run(package, tmp_path):
    def run(first="", **variables):
        """Return the kernel's value, and whether it came from the cache."""
        script = f"""{first}
import pathlib, platformdirs
platformdirs.user_cache_path = lambda name: pathlib.Path("user-cache")
from sample.kernels import value
print(value(), len(value.stats.cache_hits))"""
        environment = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
        command = [sys.executable, "-B", "-c", script]
        value, hits = subprocess.check_output(command, cwd=tmp_path, env=environment).split()
        return int(value), "hit" if int(hits) else "miss"

    return run


def test_a_change_in_another_file_is_noticed(run, package):
    assert run() == (1, "miss")
    (package / "constants.py").write_text("VALUE = 22")
    assert run() == (22, "miss")


def test_a_damaged_file_is_a_miss_and_is_replaced(run, package):
    run()
    (path,) = package.glob("__pycache__/*")
    whole = path.read_bytes()
    for damaged in (b"", whole.replace(b"sample", b"simple")):
        path.write_bytes(damaged)
        assert run() == (1, "miss")
    assert run() == (1, "hit")


@posix_only
def test_a_full_disk_is_a_miss(run, package):
    assert run(NO_ROOM) == (1, "miss")
    assert not [*package.glob("__pycache__/*")]


def test_a_warm_cache_needs_no_writing(run):
    run()
    # Permissions would not stop root.
    read_only = """
import os, sys
def refuse(event, arguments):
    if event == "os.mkdir" or event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        raise PermissionError
sys.addaudithook(refuse)"""
    assert run(read_only) == (1, "hit")


def test_the_user_cache_stands_in_for_a_folder_that_cannot_be_written(run, package, tmp_path):
    (package / "__pycache__").touch()
    assert [run(), run()] == [(1, "miss"), (1, "hit")]
    assert [*tmp_path.glob("user-cache/kernels/value-*")]


def test_processors_share_a_folder_but_no_file(run, tmp_path):
    assert run(NUMBA_CACHE_DIR="shared") == (1, "miss")
    (own,) = tmp_path.glob("shared/*")
    content = own.read_bytes()
    assert run(NUMBA_CACHE_DIR="shared", NUMBA_CPU_NAME="generic") == (1, "miss")
    assert len([*tmp_path.glob("shared/*")]) == 2 and own.read_bytes() == content


@pytest.mark.parametrize(
    "first",
    [
        # Numba still needs the name itself, so it is gone only while our modules load.
        "from numba.core import caching as c; kept = c.NullCache; del c.NullCache\n"
        "import sample.kernels; c.NullCache = kept",
        "from numba.core.compiler import CompileResult as C; del C._rebuild, C._reduce",
    ],
    ids=["imported", "called"],
)
def test_kernels_work_when_numba_drops_its_private_names(run, package, first):
    assert run(first) == (1, "miss")
    assert not [*package.glob("__pycache__/*")]


def test_a_hit_needs_no_module_of_a_callee(run, package):
    source = KERNELS.replace("return VALUE", "return len(numpy.empty(VALUE))")
    (package / "kernels.py").write_text(f"import numpy{source}")
    run()
    assert run("import sys; sys.modules['numba.np.arrayobj'] = None") == (1, "hit")


def test_a_second_run_imports_no_compiler_or_sparse_matrices(corpus):
    script = (
        "import sys, biglove; biglove.train(sys.argv[1]); "
        "print(any(name in sys.modules for name in ('numba.np.linalg', 'scipy.sparse')))"
    )
    command = [sys.executable, "-c", script, corpus]
    assert any(subprocess.check_output(command).strip() == b"False" for _ in range(2))
