import errno
import gc
import io
import json
import os
import subprocess
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import biglove
from biglove import BigloveError, Vectors
from biglove.runtime.atomic import LOCK, PROBE
from biglove.training.destination import Output
from biglove.vectors import storage

OTHER = Vectors(["a", "b"], np.eye(2))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_round_trip(vectors, model):
    loaded = biglove.load(model)
    assert np.array_equal(loaded.vectors, vectors.vectors)
    assert np.array_equal(loaded.counts, vectors.counts)
    for name in ("words", "bigrams", "settings", "training"):
        assert getattr(loaded, name) == getattr(vectors, name)


def test_arrays_are_npy_files_named_after_their_checksums(tmp_path):
    OTHER.save(tmp_path)
    np.save(expected := io.BytesIO(), OTHER.vectors)
    name = f"vectors-{zlib.crc32(expected.getvalue()):08x}.npy"
    assert contents(tmp_path)[name] == expected.getvalue()


@pytest.mark.parametrize("header", [(b"<f4", b"<i4"), (b"<f4", b">f4"), (b"(2, 2)", b"(4, 1)")])
def test_the_checksum_covers_an_arrays_type_and_shape(tmp_path, header):
    OTHER.save(tmp_path)
    (path,) = tmp_path.glob("vectors*")
    path.write_bytes(path.read_bytes().replace(*header))
    with pytest.raises(BigloveError, match=f"{path.name}.*checksum"):
        biglove.load(tmp_path)


def test_a_key_that_is_not_unicode_is_named(model):
    before = contents(model)
    with pytest.raises(BigloveError, match=r"'caf\\udce9s' is not valid Unicode"):
        Vectors(["a", "caf\udce9s", "b"], np.eye(3)).save(model, overwrite=True)
    assert contents(model) == before


@pytest.mark.skipif(os.name == "nt", reason="Windows syncs no folders")
def test_names_are_synced_before_anything_rests_on_them(tmp_path, monkeypatch):
    folder, synced = tmp_path / "new" / "model", []

    def sync(descriptor):
        for path in (folder, folder.parent, tmp_path):
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                synced.append((path, len([*path.glob("[!.]*")])))

    monkeypatch.setattr(os, "fsync", sync)
    OTHER.save(folder)
    assert synced == [(folder, 3), (folder, 4), (folder.parent, 1), (tmp_path, 1)]
    # New keys and vectors come, and the old ones go only after the last sync.
    numbered(1).save(folder, overwrite=True)
    assert synced[4:] == [(folder, 6), (folder, 6)] and len(contents(folder)) == 4


def test_the_tokenizer_is_saved(tmp_path):
    biglove.train(["US us, US us,"] * 5, method="glove", tokenizer="whitespace", output=tmp_path)
    loaded = biglove.load(tmp_path)
    assert [loaded.index(query) for query in (" US ", "us,", "US,")] == [0, 1, None]


def test_the_destination_is_checked_before_reading(model, corpus):
    for output, message in [(model, "holds a model"), (corpus, "a file"), (corpus / "x", "a file")]:
        with pytest.raises(BigloveError, match=message):
            biglove.train("never-read.txt", output=output)
    with pytest.raises(BigloveError, match="other files"):
        OTHER.save(corpus.parent)


def test_a_disk_without_locks_is_refused_before_reading(tmp_path, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with pytest.raises(BigloveError, match="No locks available"):
        biglove.train("never-read.txt", output=tmp_path / "model")
    with pytest.raises(BigloveError, match="No locks available"):
        OTHER.save(tmp_path / "model")
    assert not contents(tmp_path)


def test_overwrite_removes_only_the_old_model(model):
    mine = {"notes.txt": b"mine", "vectors-0123abcd.npy": b"also mine"}
    old = contents(model)
    for name, content in mine.items():
        (model / name).write_bytes(content)
    OTHER.save(model, overwrite=True)
    assert biglove.load(model).words == ["a", "b"]
    assert mine.items() <= contents(model).items()
    assert set(old) & set(contents(model)) == {"biglove.json"}


def test_a_model_can_be_saved_over_itself(model):
    before = contents(model)
    biglove.load(model).save(model, overwrite=True)
    assert contents(model) == before


@pytest.mark.parametrize("failing_write", range(4 if os.name == "nt" else 5))
def test_a_full_disk_leaves_the_old_model(model, tmp_path, monkeypatch, failing_write):
    before = contents(model)
    for folder in (model, tmp_path / "new"):
        writes = iter(range(5))

        def sync(descriptor, writes=writes):
            if next(writes) == failing_write:
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(os, "fsync", sync)
        with pytest.raises(BigloveError, match="No space"):
            OTHER.save(folder, overwrite=True)
    assert contents(model) == before
    assert list(tmp_path.iterdir()) == [model]


@pytest.mark.parametrize("name", ["biglove", "keys", "counts", "vectors"])
@pytest.mark.parametrize("damage", ["delete", "empty", "halve", "flip"])
def test_damage_names_the_file(model, name, damage):
    (path,) = model.glob(f"{name}*")
    content = path.read_bytes()
    path.unlink()
    flipped = content[:-2] + bytes([content[-2] ^ 1]) + content[-1:]
    if damage != "delete":
        path.write_bytes(
            {"empty": b"", "halve": content[: len(content) // 2], "flip": flipped}[damage]
        )
    with pytest.raises(BigloveError, match=path.name):
        biglove.load(model)


def test_pickles_are_not_opened(model):
    np.save(next(model.glob("vectors*")), np.array([{}]), allow_pickle=True)
    with pytest.raises(BigloveError, match="Python objects"):
        biglove.load(model)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "Upgrade"),
        ({"files": {"keys": "../secret.json"}}, "not the name of a data file"),
        ({"files": {}}, "damaged"),
        ({"settings": 3}, "damaged"),
    ],
)
def test_strange_manifests(model, change, message):
    manifest = model / "biglove.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(BigloveError, match=message):
        biglove.load(model)


def numbered(number):
    return Vectors([f"a{number}", "b"], np.full((2, 2), number + 1.0))


def test_processes_that_overwrite_take_turns_under_a_reader(tmp_path):
    script = (
        "import sys, numpy, biglove\n"
        "for n in range(int(sys.argv[2]), 120, 2):\n"
        "    vectors = biglove.Vectors([f'a{n}', 'b'], numpy.full((2, 2), n + 1.0))\n"
        "    vectors.save(sys.argv[1], overwrite=True)"
    )
    numbered(0).save(tmp_path)
    files = len(contents(tmp_path))
    writers = [subprocess.Popen([sys.executable, "-c", script, tmp_path, n]) for n in "01"]
    while None in [writer.poll() for writer in writers]:
        loaded = biglove.load(tmp_path)
        assert loaded.words[0] == f"a{loaded.vectors[0, 0] - 1:.0f}"
    assert [writer.returncode for writer in writers] == [0, 0]
    assert biglove.load(tmp_path).words[0] in ("a118", "a119")
    assert len(contents(tmp_path)) == files


def test_only_one_of_several_writers_gets_a_new_folder(tmp_path):
    for name in "abcde":
        with ThreadPoolExecutor(4) as pool:
            saves = [pool.submit(numbered(n).save, tmp_path / name) for n in range(4)]
        (winner,) = (n for n, save in enumerate(saves) if not save.exception())
        assert sum("already holds" in str(save.exception()) for save in saves) == 3
        assert biglove.load(tmp_path / name).words[0] == f"a{winner}"


def test_a_reader_that_loses_its_files_reads_the_new_model(model, monkeypatch):
    def overtaken(*arguments):
        monkeypatch.undo()
        OTHER.save(model, overwrite=True)
        return storage.array_in(*arguments)

    monkeypatch.setattr(storage, "array_in", overtaken)
    assert biglove.load(model).words == ["a", "b"]


def test_another_writers_check_keeps_nobody_out(tmp_path):
    (tmp_path / f"{PROBE}abc").touch()
    OTHER.save(tmp_path)
    assert biglove.load(tmp_path).words == ["a", "b"]


def test_a_killed_writer_keeps_nobody_out(tmp_path):
    (tmp_path / LOCK).touch()
    OTHER.save(tmp_path)
    assert LOCK not in contents(tmp_path)


@pytest.mark.usefixtures("stop_at")  # For a checkpoint after every epoch.
@pytest.mark.parametrize(("overwrite", "saves"), [(True, 3), (False, 1)])
def test_runs_that_end_together_take_turns(texts, tmp_path, monkeypatch, overwrite, saves):
    together, finish = threading.Barrier(3), Output.save

    def save(*arguments):
        together.wait(120)
        finish(*arguments)

    def train(seed):
        def progress(step):
            if step.stage == "reading" and step.total is None and not step.done:
                together.wait(120)

        options = {"seed": seed, "dim": 4, "overwrite": overwrite, "progress": progress}
        return biglove.train(texts, output=tmp_path, **options)

    monkeypatch.setattr(Output, "save", save)
    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(train, seed) for seed in range(3)]
    saved = [run.result().settings["seed"] for run in runs if not run.exception()]
    assert len(saved) == saves and biglove.load(tmp_path).settings["seed"] in saved
    assert all(path.suffix in (".json", ".npy") for path in tmp_path.iterdir())


@pytest.mark.parametrize("is_mapped", [False, True])
def test_a_model_in_use_is_replaced_and_then_cleared(model, monkeypatch, is_mapped):
    """Windows cannot delete a mapped file, and maps only those that are too large to check."""
    if is_mapped:
        monkeypatch.setattr("biglove.vectors.storage.LARGEST_CHECKED", 0)
    old, loaded = set(contents(model)), biglove.load(model)
    total = loaded.vectors.sum()
    loaded.save(model, overwrite=True)
    OTHER.save(model, overwrite=True)
    assert loaded.vectors.sum() == total and biglove.load(model).words == ["a", "b"]
    if is_mapped:
        del loaded
        gc.collect()
        OTHER.save(model, overwrite=True)
    assert old & set(contents(model)) == {"biglove.json"}
    assert not list(model.glob(".*"))


def test_a_file_that_cannot_be_deleted_goes_with_the_next_save(model, tmp_path, monkeypatch):
    def unlink(path, real=Path.unlink, **options):
        if path.suffix == ".npy":
            raise OSError(errno.EBUSY, "in use")
        real(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", unlink)
        OTHER.save(model, overwrite=True)
    assert len(list(model.glob("vectors*"))) == 2
    for folder in (model, tmp_path / "new"):
        OTHER.save(folder, overwrite=True)
    assert contents(model) == contents(tmp_path / "new")


def test_saving_again_mends_a_damaged_file(vectors, model):
    before, path = contents(model), next(model.glob("vectors*"))
    path.write_bytes(before[path.name][:-4] + b"oops")
    vectors.save(model, overwrite=True)
    assert contents(model) == before
