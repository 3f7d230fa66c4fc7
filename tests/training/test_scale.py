import errno
import os
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest
from conftest import METHODS, SMALL, Record, saved

import biglove
from biglove import BigloveError
from biglove.runtime import memory
from biglove.runtime.spilling import SpillStore
from biglove.training import checkpoint


@pytest.mark.parametrize("method", METHODS)
def test_spilling_gives_the_same_bytes(prose, tmp_path, cramped, method):
    biglove.train(prose, output=tmp_path / "a", method=method, **SMALL)
    cramped()
    (spill := tmp_path / "spill").mkdir()
    biglove.train(prose, output=tmp_path / "b", method=method, temp_dir=spill, **SMALL)
    assert saved(tmp_path / "a") == saved(tmp_path / "b")
    assert not saved(spill)


def test_the_store_keeps_the_newest_in_memory(tmp_path):
    store, arrays = SpillStore(250, tmp_path), [np.full((5, 2), n, np.int64) for n in range(5)]
    kept = [store.keep(Record(n, array), "group") for n, array in enumerate(arrays)]
    assert [k.load().array is a for k, a in zip(kept, arrays, strict=True)] == [0, 0, 1, 1, 1]
    del kept[-2:]
    kept.append(store.keep(Record(3, arrays[3]), "group"))
    assert kept[2].load().array is arrays[2]
    store.resize(0)
    assert [(k.load().number, k.load().array.sum()) for k in kept] == [
        (n, 10 * n) for n in range(4)
    ]


def test_what_cannot_fit_is_refused_with_sizes(zipf_texts, cramped, monkeypatch, tmp_path):
    with pytest.raises(BigloveError, match=r"needs \d+ MB .* the limit is 10 MB"):
        biglove.train("never-read.txt", memory="10MB")
    with pytest.raises(BigloveError, match=r"vectors of 1000 dimensions need \d+ MB"):
        biglove.train(zipf_texts, memory="270MB", dim=1000)
    with monkeypatch.context() as patch:
        patch.setattr("biglove.phrases.ngrams.BYTES_A_RUN", 10**9)
        with pytest.raises(BigloveError, match=r"candidates for phrases need .* --no-bigrams"):
            biglove.train(zipf_texts, memory="1GB")
    with pytest.raises(BigloveError, match="--temp-dir"):
        biglove.train("never-read.txt", temp_dir=tmp_path / "none")
    cramped()
    monkeypatch.setattr("shutil.disk_usage", lambda _: namedtuple("Usage", "free")(1000))
    with pytest.raises(BigloveError, match=r"has 0 MB free, but the counts need about \d+ MB"):
        biglove.train(zipf_texts)


def test_sizes_and_container_limits(monkeypatch):
    assert [*map(memory.parse_size, ["500MB", "1.5 g", "2GiB", "7"])] == [5e8, 15e8, 2**31, None]
    for allowed, limit in [(8e8, 6e8), (4e8, 4e8)]:
        monkeypatch.setattr("biglove.runtime.cgroups.memory_limit", lambda _, size=allowed: size)
        assert memory.safe_limit() == limit


@pytest.mark.parametrize(("method", "epoch"), [("unified", 4), ("glove", 9), ("glove", 10)])
def test_resuming_gives_the_same_bytes(prose, tmp_path, stop_at, caplog, method, epoch):
    options = SMALL | {"method": method}
    biglove.train(prose, output=tmp_path / "a", **options)
    stop_at(epoch, prose, output=tmp_path / "b", **options)
    biglove.train(prose, output=tmp_path / "b", resume=True, threads=1, **options)
    assert f"going on after epoch {epoch - 1}" in caplog.text
    assert saved(tmp_path / "a") == saved(tmp_path / "b")


def test_a_checkpoint_is_left_alone_unless_it_fits(prose, tmp_path, stop_at):
    stop_at(3, prose, output=tmp_path, **SMALL)
    before = saved(tmp_path)
    for corpus, options, message in [
        (prose, {}, "Use --resume"),
        ("never-read.txt", {"resume": True, "seed": 1}, "has --seed at 0, not 1"),
        ([" ".join(sorted(prose[0].split())), *prose[1:]], {"resume": True}, "corpus has changed"),
        (prose, {"resume": True, "stop_words": ["cat"]}, "corpus has changed"),
    ]:
        with pytest.raises(BigloveError, match=message):
            biglove.train(corpus, output=tmp_path, **SMALL | options)
        assert saved(tmp_path) == before
    biglove.train(prose[1:], output=tmp_path, overwrite=True, **SMALL)
    assert not (tmp_path / checkpoint.FOLDER).exists()


def test_resuming_before_the_first_checkpoint_or_after_the_end(texts, tmp_path):
    (tmp_path / ".biglove-0123.part").write_text("left by a killed run")
    biglove.train(texts, output=tmp_path, resume=True, **SMALL)
    whole = saved(tmp_path)
    assert not any(name.endswith(".part") for name in whole)
    biglove.train(texts, output=tmp_path, resume=True, **SMALL)
    for corpus, options in [
        (texts[1:], {}),
        ([text.replace("cat", "lynx") for text in texts], {}),
        ([" ".join(sorted(texts[0].split())), *texts[1:]], {}),
        (texts, {"seed": 3}),
        (texts, {"phrases": [" ".join(texts[0].split()[:6])]}),
        (texts, {"init": biglove.load(tmp_path)}),
    ]:
        with pytest.raises(BigloveError, match="another corpus or other settings"):
            biglove.train(corpus, output=tmp_path, resume=True, **SMALL | options)
    assert saved(tmp_path) == whole


def test_a_full_disk_keeps_the_last_checkpoint(texts, tmp_path, stop_at, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    biglove.train(texts, output=tmp_path / "a", **SMALL)
    stop_at(3, texts, output=tmp_path / "b", **SMALL)
    with monkeypatch.context() as patch, pytest.raises(BigloveError, match="No space left"):
        patch.setattr(os, "fsync", full)
        biglove.train(texts, output=tmp_path / "b", resume=True, **SMALL)
    biglove.train(texts, output=tmp_path / "b", resume=True, **SMALL)
    assert saved(tmp_path / "a") == saved(tmp_path / "b")


def test_resuming_after_a_kill(zipf_texts, write, tmp_path):
    corpus, options = write("\n".join(zipf_texts)), {"dim": 10, "epochs": 60}
    script = (
        f"import sys; sys.path.append({str(Path(__file__).parents[1])!r});"
        "import biglove, conftest; progress = conftest.slow_epochs();"
        f"biglove.train(sys.argv[1], output=sys.argv[2], progress=progress, **{options})"
    )
    with subprocess.Popen([sys.executable, "-c", script, corpus, tmp_path / "b"]) as process:
        while not (tmp_path / "b" / checkpoint.FOLDER / "biglove.json").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    biglove.train(corpus, output=tmp_path / "a", **options)
    biglove.train(corpus, output=tmp_path / "b", resume=True, **options)
    assert saved(tmp_path / "a") == saved(tmp_path / "b")
