"""The folders and answers in tests/saved were written by the code of formats 1, 2 and 3."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import TOPICS

import biglove
from biglove.vectors.storage import MANIFEST, read_folder, write_folder

SAVED = Path(__file__).parents[1] / "saved"
# Format 1 matched a bigram's two words with or without connectors, and corrected typos.
QUIRKS = ["horses", "hrose", "guinea of pig", "bird prey", "bird of the prey"]
QUIRKS += ["It is the guinea pig, and the sheet of metal."]
QUIRKS += ["gold, iron; stainless steel sheet metal and blood oranges"]


def answers(version):
    return map(json.loads, (SAVED / f"answers-{version}.jsonl").read_bytes().splitlines())


def saved_as_format_2(folder, words, settings, **more):
    keys = {"words": words, "phrases": ["new york"]}
    rows = np.eye(len(words) + 1, 20, dtype=np.float32)
    data = {"keys": keys, "counts": np.ones(len(rows), np.int64), "vectors": rows}
    write_folder(
        folder, True, {"format_version": 2, "settings": settings, "training": {}}, data | more
    )
    return biglove.load(folder)


@pytest.mark.parametrize("version", [1, 2])
def test_keys_and_vectors_stay_exact_also_when_saved_again(tmp_path, version):
    _, data = read_folder(folder := SAVED / f"model-{version}")
    model = biglove.load(folder)
    model.save(tmp_path)
    for each in (model, biglove.load(tmp_path)):
        assert each.keys == [key for keys in data["keys"].values() for key in keys]
        assert np.array_equal(each.vectors, data["vectors"])
        assert np.array_equal(each.counts, data["counts"])
        assert np.array_equal(
            each.embed("horses, a bird of prey"), model.embed("horses, a bird of prey")
        )
        assert (each.kind, each.summary()["migrated_from"]) == ("words and phrases", version)


def test_format_1_answers_as_it_did():
    model = biglove.load(SAVED / "model-1")
    for old in answers(1):
        text = old["text"]
        if text in QUIRKS:
            assert model.similarity(text, "dog") == pytest.approx(old["similarity"], abs=0.05), text
            continue
        assert model.source(text) == old["source"], text
        assert model.embed(text) == pytest.approx(old["frequency"], abs=2e-5), text
        assert model.embed(text, "mean") == pytest.approx(old["mean"], abs=2e-5), text
        if old["similarity"] is not None:
            assert model.similarity(text, "dog") == pytest.approx(old["similarity"], abs=2e-5), text
    assert model.most_similar("cat", only="words")[0][0] in TOPICS["animals"]
    assert model.source("horses") == "spelled" and model.similarity("horses", "horse") > 0.9


@pytest.mark.parametrize("version", [2, 3])
def test_later_formats_answer_as_they_did(version):
    model = biglove.load(SAVED / f"model-{version}")
    for old in answers(version):
        assert model.source(old["text"]) == old["source"]
        for weighting in ("whitened", "frequency"):
            assert model.embed(old["text"], weighting) == pytest.approx(old[weighting], abs=1e-4)


def test_format_3_joins_phrases_and_classifies_as_it_did():
    texts, tokens, labels = ([old[n] for old in answers(3)] for n in ("text", "tokens", "label"))
    assert biglove.load(SAVED / "model-3").tokenize(texts) == tokens
    assert biglove.Classifier.load(SAVED / "classifier-3").predict(texts) == labels


@pytest.mark.parametrize(
    ("name", "load"), [("model-3", biglove.load), ("classifier-3", biglove.Classifier.load)]
)
def test_format_3_loses_nothing_when_saved_again(tmp_path, name, load):
    load(SAVED / name).save(tmp_path)
    (description, data), (new_description, new_data) = map(read_folder, (SAVED / name, tmp_path))
    np.testing.assert_equal({role: new_data[role] for role in data}, data)
    assert {part: new_description[part] for part in description} == description


@pytest.mark.parametrize("version", [1, 2, 3])
def test_classifiers_predict_also_when_saved_again(tmp_path, version):
    old = biglove.Classifier.load(SAVED / f"classifier-{version}")
    old.save(tmp_path)
    for each in (old, biglove.Classifier.load(tmp_path)):
        assert each.predict(["a cat and a dog", "gold or zinc 😂"]) == ["animals", "metals"]


@pytest.mark.parametrize(
    ("words", "settings", "kind"),
    [
        (["new"], {}, "imported"),
        (["new"], {"tokenizer": "terms", "foreign_keys": True}, "imported"),
        (["new"], {"tokenizer": "terms", "method": "glove"}, "words and phrases"),
        ([], {"tokenizer": "terms", "method": "unified"}, "words and phrases"),
        ([], {"tokenizer": "words", "method": "biglove"}, "overlapping bigrams"),
    ],
)
def test_an_old_models_kind(tmp_path, words, settings, kind):
    assert saved_as_format_2(tmp_path, words, settings).kind == kind


def test_fasttexts_buckets_in_format_2(tmp_path):
    sizes, table = {"shortest": 3, "longest": 4, "size": 7}, np.ones((7, 20), np.float32)
    whole = saved_as_format_2(tmp_path, ["new"], {}, buckets=sizes, bucket_vectors=table)
    assert whole["news"].tolist() == [1] * 20
    cut = {"bucket_vectors": 2 * table[:5], "kept_buckets": np.arange(5)}
    assert (
        saved_as_format_2(tmp_path, ["new"], {}, buckets=sizes, **cut)["news"].tolist() == [2] * 20
    )


def test_a_damaged_old_folder_is_named(tmp_path):
    # Wine lacks the function that the default way to copy calls.
    folder = shutil.copytree(SAVED / "model-1", tmp_path / "old", copy_function=shutil.copy)
    manifest = json.loads((folder / MANIFEST).read_bytes())
    del manifest["files"]["listed"]
    (folder / MANIFEST).write_text(json.dumps(manifest))
    with pytest.raises(biglove.BigloveError, match="old: the model is damaged"):
        biglove.load(folder)
