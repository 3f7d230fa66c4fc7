"""Texts that programs saved as lists, HTML, bytes or nested fields."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import biglove
from biglove import BigloveError
from biglove.readers.values import checked_labels, checked_texts
from biglove.tables.cell_text import joined_tokens, without_html
from biglove.tables.datasets import read_labelled, read_texts
from biglove.tables.folders import read_files
from biglove.tables.records import Reading

TEXTS = ["the café was good", "it's far too loud"]
NESTED = [{"id": n, "post": {"body": t, "by": {"party": "ab"[n]}}} for n, t in enumerate(TEXTS)]


@given(st.lists(st.text("a é'\"\\,[]\n\xa0中😀")))
def test_token_lists_as_programs_write_them(tokens):
    for cell in (str(tokens), json.dumps(tokens), str(np.array(tokens)), str([tokens, []])):
        assert joined_tokens(cell) == " ".join(tokens)


@pytest.mark.parametrize(
    "text",
    ["[deleted]", "[1] and [2]", "['tis so]", "a<b, R&D; <unk> <e1>c</e1> x?a=1&copy=2 &notes; <3"],
)
def test_other_cells_stay(text):
    assert without_html(joined_tokens(text)) == text


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("one.<br /><BR>Two", "one. Two"),
        ("it&#x27;s caf&eacute; &amp; more&#8230;", "it's café & more…"),
        ("a &amp;amp; b&lt;br&gt;c", "a & b c"),
        ('<p>H<sub>2</sub>O</p><p><a rel href="x?y">if</a> a<b then &lt;c', "H2O if a<b then <c"),
        ("<!DOCTYPE html><style>p{}</style><!-- no --><p>a", "a"),
    ],
)
def test_html(cell, words):
    assert without_html(cell).split() == words.split()


def test_a_table_s_cells_are_read_so(write, caplog):
    frame = pd.DataFrame({"id": ["a", "b"], "tokens": [json.dumps(t.split()) for t in TEXTS]})
    compact = frame.to_csv(index=False).replace(", ", ",")
    assert read_texts(write(compact, "a.csv"), Reading()) == TEXTS
    caplog.clear()
    assert read_texts(write("text\n&lt;3\na<br>b\n", "a.csv"), Reading()) == ["<3", "a\nb"]
    assert ["HTML" in message for message in caplog.messages] == [True]


def test_parquet_s_bytes(tmp_path):
    def saved(encoding):
        columns = {"remark": [text.encode(encoding) for text in TEXTS], "label": [b"a", b"b"]}
        parquet.write_table(pa.table(columns), tmp_path / "a.parquet")
        return tmp_path / "a.parquet"

    found = read_labelled(read_files(saved("utf-8")), "train", Reading())
    assert (found.texts, found.labels) == (TEXTS, ["a", "b"])
    with pytest.raises(BigloveError, match=r"row 1.*--encoding"):
        read_texts(saved("cp1252"), Reading(column="remark"))
    assert read_texts(saved("cp1252"), Reading(column="remark", encoding="cp1252")) == TEXTS


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_nested_fields(write, name):
    frame = pd.DataFrame(NESTED)
    saved = frame.to_json(orient="records", lines=True) if "json" in name else frame.to_parquet()
    path = write(saved, name)
    found = read_labelled(
        read_files(path), "train", Reading(column="post.body", label="post.by.party")
    )
    assert (found.texts, found.labels) == (TEXTS, ["a", "b"])
    for column, message in [
        ("post", "1: 'post' is dict.*'post.body'"),
        ("post.text", "1: 'post' has no field 'text', only 'body', 'by'"),
        ("id.text", "1: 'id' has int"),
        ("other.text", "no column 'other.text'"),
    ]:
        with pytest.raises(BigloveError, match=message):
            read_texts(path, Reading(column=column))


def test_a_path_goes_through_lists(write):
    rows = '{"turns": [{"say": "a b"}, {"say": null}, {"say": "c"}], "x.y": "d"}\n{"turns": null}'
    assert read_texts(write(rows, "a.jsonl"), Reading(column="turns.say")) == ["a b  c", ""]
    assert read_texts(write(rows.split("\n")[0], "a.jsonl"), Reading(column="x.y")) == ["d"]


def test_rows_that_are_dicts():
    rows = [{"text": text, "label": n} for n, text in enumerate(TEXTS)]
    assert ([*checked_texts(rows)], [*checked_labels(rows)]) == (TEXTS, ["0", "1"])
    expected = biglove.count(TEXTS, min_count=1).keys
    assert biglove.count(iter(rows), min_count=1).keys == expected
    for corpus in (NESTED, pd.DataFrame(NESTED), pa.Table.from_pylist(NESTED)):
        assert biglove.count(corpus, column="post.body", min_count=1).keys == expected
    for corpus, message in [
        (NESTED, "item 1 of the corpus has no field 'text', only 'id', 'post'. .* column="),
        (pd.DataFrame(NESTED), "the columns id, post. Pass one of them, or name one with column="),
        ({"train": TEXTS, "test": TEXTS}, "keys 'train', 'test'. Pass one split"),
        ([b"one two"], "item 1 of the corpus is bytes"),
    ]:
        with pytest.raises(BigloveError, match=message):
            biglove.count(corpus)
