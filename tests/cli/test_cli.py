import hashlib
import json
import os
import re
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import biglove
from biglove.cli import demo

COMMAND = [sys.executable, "-m", "biglove"]


def test_from_text_to_answers(cli, corpus, tmp_path):
    model = tmp_path / "new" / "model"
    out, err = cli("train", corpus, "-o", model, "--method", "glove", "--dim", 8, "--x-max", "inf")
    assert out.startswith("Saved 19 words in 8 dimensions")
    # A stage that takes long, as when it compiles, reports more than once.
    stages = dict.fromkeys(line.split(":")[0] for line in err.splitlines())
    assert [*stages] == ["reading", "counting", "fitting"]
    assert "cost" in err
    assert "cells/s" in err

    vectors = biglove.load(model)
    assert json.loads(cli("info", model, "--json").out)["words"] == 19
    assert "glove" in cli("info", model).out
    for arguments, expected in [
        (["neighbors", model, "Cat"], vectors.most_similar("cat", topn=3)),
        (["analogy", model, "cat", "dog", "iron"], vectors.most_similar(["dog", "iron"], "cat", 3)),
    ]:
        assert json.loads(cli(*arguments, "-k", 3, "--json").out) == [
            {"key": key, "score": score, "count": vectors.counts[vectors.index(key)]}
            for key, score in expected
        ]
        assert cli(*arguments).out.split()[0] == expected[0][0]
    assert cli("similarity", model, "cat", "dog").out == f"{vectors.similarity('cat', 'dog'):.3f}\n"

    (tmp_path / "set.txt").write_text(": farm\ncat dog horse sheep\ncat dog horse unicorn\n")
    assert "50%" in cli("evaluate", model, tmp_path / "set.txt").out
    assert json.loads(cli("evaluate", model, tmp_path / "set.txt", "--json").out)[0]["total"] == 2
    cli("export", model, tmp_path / "out.vec", "--format", "word2vec")
    assert (tmp_path / "out.vec").read_text().startswith("19 8\n")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("train missing.txt -o out", 1, "missing.txt: no such file"),
        ("train corpus.txt -o model", 1, "--overwrite"),
        ("train corpus.txt -o out --dim -3", 1, "--dim must be at least 1"),
        ("train corpus.txt -o out --dim many", 2, "--dim"),
        ("train corpus.txt", 2, "--output"),
        ("neighbors model catt", 1, "--min-count, which was 5. Did you mean: cat"),
        ("neighbors model cat -k 0", 1, "at least 1"),
        ("info nothing", 1, "no such model"),
        ("info corpus.txt", 1, "not a model folder"),
        ("export model none/out.txt", 1, "none/out.txt: cannot write"),
    ],
)
@pytest.mark.usefixtures("corpus", "model")
def test_errors_are_one_line(cli, tmp_path, monkeypatch, arguments, status, message):
    monkeypatch.chdir(tmp_path)
    out, err = cli(*arguments.split(), status=status)
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("query", ["stainles", "stainles steel", "cat iron"])
def test_a_query_that_is_not_stored_gets_one_note(cli, phrased, tmp_path, query):
    assert phrased.source(query) in ("spelled", "composed")
    phrased.save(tmp_path)
    (note,) = cli("neighbors", tmp_path, query).err.splitlines()
    assert f"its vector is {phrased.source(query)}" in note


def test_keys_are_printed_as_text(cli, tmp_path):
    biglove.Vectors(["a", "[bold]\x1b[2J"], np.eye(2)).save(tmp_path)
    assert cli("neighbors", tmp_path, "a").out == "[bold]\\x1b[2J  0.000\n"


def test_standard_input(corpus, tmp_path, vectors):
    arguments = ["train", "-", "-o", tmp_path / "out", "--dim", "12"]
    subprocess.run([*COMMAND, *arguments], input=corpus.read_bytes(), check=True)
    assert np.array_equal(biglove.load(tmp_path / "out").vectors, vectors.vectors)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_interrupt_keeps_the_old_model(zipf_texts, corpus, model, vectors):
    corpus.write_text("\n".join(zipf_texts))
    arguments = ["train", corpus, "-o", model, "--overwrite", "--epochs", "100000"]
    with subprocess.Popen(
        [*COMMAND, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if line.startswith("counting"))
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip().endswith("biglove: interrupted")
    assert process.returncode == 130
    assert biglove.load(model).words == vectors.words


def test_queries_and_help_import_little(model):
    def imported(*arguments):
        script = f"import sys, biglove.cli; biglove.cli.run({list(arguments)}); print(*sys.modules)"
        return set(subprocess.check_output([sys.executable, "-c", script]).decode().split())

    assert "numpy" not in imported("--help")
    heavy = {"numba", "scipy", "biglove.counting", "biglove.training"}
    assert not heavy & imported("neighbors", str(model), "cat")


def test_demo(cli):
    lists = {line.split("  ")[0]: line for line in cli("demo").out.splitlines()}
    assert "directories" in lists["directory"]
    assert "standard deviation" in lists


def test_text8_is_checked_and_cached(served, tmp_path, texts, monkeypatch, cli):
    with zipfile.ZipFile(tmp_path / "text8.zip", "w") as archive:
        archive.writestr("text8", " ".join(texts).replace("cat", "king"))
    monkeypatch.setattr(demo, "TEXT8_URL", f"{served}/text8.zip")
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    assert "cannot be fetched" in cli("demo", "--text8", status=1).err
    checksum = hashlib.sha256((tmp_path / "text8.zip").read_bytes()).hexdigest()
    monkeypatch.setattr(demo, "TEXT8_CHECKSUM", f"sha256:{checksum}")
    assert "horse" in (first := cli("demo", "--text8").out)
    (tmp_path / "text8.zip").unlink()
    assert cli("demo", "--text8").out == first


def test_train_passes_on_just_what_was_typed(cli, monkeypatch, vectors):
    calls = []
    monkeypatch.setattr(biglove, "train", lambda _, **options: calls.append(options) or vectors)
    cli("train", "a.txt", "-o", "out", "--tokenizer", "words", "--seed", 0)
    (options,) = calls
    assert options.keys() == {"output", "overwrite", "progress", "tokenizer", "seed"}
    assert (options["tokenizer"], options["seed"]) == ("words", 0)


def test_help_begins_with_the_common_commands(cli):
    first, *_, last = re.split("[╭┌]", cli("--help").out)[1:]
    assert "Start here" in first and " train " in first and " neighbors " in first
    assert " stanford " in last and " --version " in last and " weat " not in first + last


def test_piped_output_is_utf8_whatever_the_locale(tmp_path):
    biglove.Vectors(["a", "żółw_猫"], np.eye(2)).save(tmp_path)
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": ""}
    out = subprocess.check_output(
        [*COMMAND, "neighbors", tmp_path, "a"], env=os.environ | ascii_only
    )
    assert out.decode().split() == ["żółw_猫", "0.000"]


def test_a_closed_pipe_is_no_error(tmp_path):
    biglove.Vectors([f"w{n}" for n in range(20_000)], np.ones((20_000, 2))).save(tmp_path)
    command = [*COMMAND, "neighbors", tmp_path, "w0", "-k", "19999"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141
