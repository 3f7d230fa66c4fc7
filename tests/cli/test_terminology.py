"""`tokenize` and `phrases`."""

import gzip
import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import biglove
from biglove.text.phrases import PhraseRule
from biglove.vectors.morphology import Morphology

WORDS = ["new", "york", "times", "square", "city", "cities", "the", "blood", "orange", "big"]
TERMHOOD = {"new york": 5, "york times": 1, "times square": 2, "big city": 4, "big cities": 3}
TERMHOOD |= {"the times": 0, "blood-orange": 1.5, "york times square": 0.5, "square of york": 0.2}


@pytest.fixture(scope="module")
def city():
    keys = [*WORDS, *TERMHOOD]
    forms = np.array([[WORDS.index("city"), WORDS.index("cities")]], np.int32)
    return biglove.Vectors(
        WORDS,
        np.random.default_rng(0).normal(size=(len(keys), 4)),
        [*TERMHOOD],
        np.arange(len(keys), 0, -1),
        kind="words and phrases",
        settings={"tokenizer": "terms"},
        termhood=np.array([*TERMHOOD.values()], np.float32),
        rule=PhraseRule.of([key.replace("-", " ").split() for key in TERMHOOD], WORDS, []),
        morphology=Morphology([], [], [], np.zeros((0, 4), np.float16), forms),
    )


@pytest.fixture
def folder(city, tmp_path):
    city.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("The New York Times", "the|new york|times"),
        ("new york times square", "new|york times square"),
        ("new, york. The times", "new|york|the|times"),
        ("a Blood orange of 3.5kg", "a|blood-orange|of|3.5|kg"),
        ("new-york square of York", "new york|square of york"),
        ("new qqq york", "new|qqq|york"),
    ],
)
def test_listed_phrases_are_joined_longest_first(city, text, keys):
    assert city.tokenize([text]) == [keys.split("|")]


@given(st.lists(st.lists(st.sampled_from(["new", "york", "times", "square", "of", ","]))))
def test_tokenize_agrees_with_a_plain_search(city, texts):
    expected = []
    for keys in map(list, texts):
        for size in (3, 2):
            for at in range(len(keys)):
                run = keys[at : at + size]
                if TERMHOOD.get(phrase := " ".join(run)) and len(phrase.split()) == size == len(
                    run
                ):
                    keys[at : at + size] = [phrase]
        expected.append([key for key in keys if key != ","])
    assert city.tokenize(map(" ".join, texts)) == expected


def test_stop_words_and_other_tools_keys_are_kept(city):
    filtered = replace(city, settings={"stop_words": ["a"]})
    assert filtered.tokenize(["a big city"]) == [["a", "big city"]]
    imported = biglove.Vectors(["in", "New_York"], np.eye(2))
    assert imported.tokenize(["in New York, York"]) == [["in", "New_York", "York"]]


def test_what_cannot_be_tokenized(city):
    with pytest.raises(biglove.BigloveError, match="text 2 is missing"):
        city.tokenize(["new", None])
    with pytest.raises(biglove.BigloveError, match="bigrams overlap"):
        replace(city, kind="overlapping bigrams").tokenize(["new"])


def test_a_line_comes_out_for_each_that_goes_in(cli, folder, write, tmp_path):
    texts, out = write("Big city!\r\n\r\n...\r\nnew\r\nyork café"), tmp_path / "out.txt.gz"
    assert json.loads(cli("tokenize", folder, texts, "-o", out, "--json").out)["texts"] == 5
    assert gzip.decompress(out.read_bytes()).decode() == "big_city\n\n\nnew\nyork café\n"
    cli("tokenize", folder, texts, "-o", tmp_path / "out.jsonl")
    table = pd.read_json(tmp_path / "out.jsonl", lines=True)
    assert table.to_numpy().tolist()[:3] == [["Big city!", "big_city"], ["", ""], ["...", ""]]
    cli("tokenize", folder, texts, "-o", tmp_path / "whole.txt", "--document", "file")
    assert (tmp_path / "whole.txt").read_text("utf-8") == "big_city new_york café\n"


def test_phrases_are_spelled_as_in_exported_vectors(cli, write, tmp_path):
    keys, counts = ["lazy", "imports", "lazy_imports"], np.array([9, 8, 1, 7])
    rule = PhraseRule.of([["lazy", "imports"]], keys, [])
    options = {"kind": "words and phrases", "settings": {"tokenizer": "terms"}, "rule": rule}
    model = biglove.Vectors(keys, np.eye(4), ["lazy imports"], counts, **options)
    model.save(folder := tmp_path / "model")
    cli("tokenize", folder, write("Lazy imports, lazy_imports"), "-o", out := tmp_path / "out.txt")
    assert out.read_text() == "lazy_imports_ lazy_imports\n"
    for top in (None, 3):
        model.export(path := tmp_path / f"{top}.vec", top=top)
        assert path.read_text().endswith("\nlazy_imports_ 0 0 0 1\n")


def test_a_table_keeps_its_other_columns(cli, folder, write, tmp_path):
    texts = write('id,text\n007,"New York,\nbig city"\n008,\n', "a.csv")
    cli("tokenize", folder, texts, "-o", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv", dtype=str, na_filter=False).to_dict("list") == {
        "id": ["007", "008"],
        "text": ["New York,\nbig city", ""],
        "tokens": ["new_york big_city", ""],
    }
    cli("tokenize", folder, texts, "-o", tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_text() == "new_york big_city\n\n"


def test_a_late_bad_byte_leaves_no_output(cli, folder, write, tmp_path):
    texts = write(b"new york\n" * 100_000 + b"\xff\n")
    assert "line 100001" in cli("tokenize", folder, texts, "-o", tmp_path / "b.txt", status=1).err
    assert {path.name for path in tmp_path.iterdir()} == {"a.txt", "model"}


def test_memory_does_not_grow_with_a_plain_file(cli, folder, write, tmp_path):
    peaks = []
    for lines in (1, 2000, 8000):
        texts = write(f"big city {'q' * 1000}\n" * lines)
        tracemalloc.start()
        cli("tokenize", folder, texts, "-o", tmp_path / f"{lines}.txt")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_phrases_lists_each_term_once(cli, city, folder, tmp_path):
    assert [*dict(city.terminology(3))] == ["new york", "big city", "times square"]
    least, table = city.count("times square"), tmp_path / "terms.csv"
    cli("phrases", folder, "--min-count", least, "-o", table)
    assert pd.read_csv(table).to_dict("list") == {
        "key": ["new york", "times square", "york times"],
        "score": [5, 2, 1],
        "count": [least + 2, least, least + 1],
    }
