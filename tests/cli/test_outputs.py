"""No command loses a user's file: to a full disk, a signal, or an output that is an input."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import saved

import biglove

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX limits, links or signals")


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vectors = biglove.Vectors([f"w{n}" for n in range(50)], np.full((50, 10), 0.125, np.float32))
    vectors.save("model")
    vectors.export("vectors.npy")
    Path("data").mkdir()
    for name in ("a.csv", "b.csv", "data/a.csv", "a.svg", "old.npy", "vocab.txt"):
        Path(name).write_text("w1 1\n" * 50)
    return saved(tmp_path)


@posix_only
@pytest.mark.parametrize(
    "command",
    [
        "embed model vocab.txt -o old.npy",
        "export model old.npy",
        "export model model --format biglove",
        "export model data --format projector",
    ],
)
def test_a_disk_that_fills_in_the_last_bytes(cli, files, tmp_path, command):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Python ignores SIGXFSZ, so that writing past this size fails. The arrays take 2,128 bytes.
    resource.setrlimit(resource.RLIMIT_FSIZE, (2048, limits[1]))
    try:
        error = cli(*command.split(), "--overwrite", status=1).err
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "File too large" in error
    assert saved(tmp_path) == files


@pytest.mark.parametrize(
    "command",
    [
        "compare model a.csv --by group -o a.csv",
        "compare model a.svg b.csv --words w1 --plot a.svg",
        "passages b.csv a.csv --query w1 -o ./a.csv",
        "passages data --query w1 -o data/a.csv",
        "passages *.csv --query w1 -o a.csv",
        "coverage b.csv --text a.svg --plot a.svg",
        "embed model a.csv -o a.csv",
        "embed model data -o data/a.csv",
        "embed vectors.npy a.csv -o vectors.npy",
        "predict model a.csv -o a.csv",
        "sts model --test a.csv -o a.csv",
        "sts model --test b.csv --train a.csv -o a.csv",
        "sts a.csv --test b.csv -o a.csv",
        "weat model --targets b.csv b.csv --attributes b.csv a.csv -o a.csv",
        "neighbors model --queries a.csv -o a.csv",
        "neighbors model w1 --among a.csv -o a.csv",
        "expand a.csv w1 -o a.csv",
        "expand model --seeds a.csv --synonyms a.csv",
        "variants model --reviewed a.csv --synonyms a.csv",
        "variants a.csv -o a.csv",
        "phrases a.csv -o a.csv",
        "tokenize model a.csv -o a.csv",
        "export vectors.npy vectors.npy --top 3",
        "align vectors.npy model -o model",
    ],
)
def test_an_output_never_replaces_an_input(cli, files, tmp_path, command):
    assert "belongs to the input" in cli(*command.split(), "--overwrite", status=1).err
    assert saved(tmp_path) == files


def test_glove_keeps_its_vocabulary(cli, files, tmp_path):
    Path("words.txt").write_text("a 1\n")
    flags = "-vocab-file", "words.txt", "-save-file", "words"
    assert "belongs to the input" in cli("stanford", "glove", *flags, status=1).err


@posix_only
@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize(("name", "corpus"), [("link.csv", "link.csv"), ("data/link.csv", "data")])
def test_links_hide_no_input(cli, files, tmp_path, link, name, corpus):
    link(tmp_path / "a.csv", name)
    for given, output in [(corpus, "a.csv"), ("a.csv", name)]:
        arguments = "passages", given, "--query", "w1", "-o", output, "--overwrite"
        assert "belongs to the input" in cli(*arguments, status=1).err


def test_standard_input_is_an_input(cli, files, monkeypatch):
    with Path("a.csv").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        error = cli("embed", "model", "-", "-o", "a.csv", "--overwrite", status=1).err
    assert "belongs to the input" in error


def test_python_calls_keep_their_inputs_too(files):
    with pytest.raises(biglove.BigloveError, match="belongs to the input"):
        biglove.sts(biglove.load("model"), Path().glob("*.csv"), output="a.csv", overwrite=True)


def test_a_model_folder_is_saved_in_place(cli, files):
    cli("export", "model", "model", "--format", "biglove", "--top", 5, "--overwrite")
    assert len(biglove.load("model")) == 5


SIGNALLED_EXPORT = """
import os, signal, sys, time, weakref
import biglove.cli

number, fate = signal.Signals[sys.argv.pop()], sys.argv.pop()
signal.signal(number, signal.SIG_DFL)

def raised():
    signal.raise_signal(number)

def replaced():
    try:
        raised()
    except KeyboardInterrupt:
        # As an extension module does when its import of NumPy fails.
        sys.excepthook(*sys.exc_info())
    raise ImportError("numpy failed to import")

def dropped():
    weakref.finalize(set(), raised)
    for _ in range(3000):
        time.sleep(0.01)

def cleaned_slowly():
    try:
        raised()
    finally:
        for _ in range(60):
            time.sleep(0.01)
        print("cleaned", flush=True)

os.fsync = lambda descriptor: globals()[fate]()
biglove.cli.main()
"""


@pytest.mark.parametrize("fate", ["raised", "replaced", "dropped", "cleaned_slowly"])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", pytest.param("SIGHUP", marks=posix_only)])
def test_a_signal_leaves_no_unfinished_file_or_traceback(files, tmp_path, name, fate):
    command = [sys.executable, "-c", SIGNALLED_EXPORT, "export", "model", "a.csv", "--overwrite"]
    ended = subprocess.run([*command, fate, name], capture_output=True, text=True)
    assert ended.returncode == 128 + getattr(signal, name)
    assert ended.stderr.strip() == ("biglove: interrupted" if name == "SIGINT" else "")
    assert ended.stdout.strip() == ("cleaned" if fate == "cleaned_slowly" else "")
    assert saved(tmp_path) == files
