"""Which header, column and rows a table is read with, and the tables that are written."""

import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import biglove
from biglove import BigloveError
from biglove.readers.values import checked_labels, checked_texts
from biglove.tables import separated
from biglove.tables.datasets import read_labelled, read_records, read_texts
from biglove.tables.evaluation_sets import read_set
from biglove.tables.folders import read_files
from biglove.tables.pairs import read_pairs
from biglove.tables.records import Reading
from biglove.tables.writer import write_table

TEXTS = [f"the {a} was {b} and it was very {b}" for a in ("cat", "iron") for b in ("bad", "good")]


def lines(header, shape, extras="abcd"):
    rows = (shape.format(n=n, text=t, extra=extras[n]) for n, t in enumerate(TEXTS))
    return header + "".join(f"{row}\n" for row in rows)


@pytest.mark.parametrize(
    ("name", "content", "note"),
    [
        (
            "a.csv",
            lines("id,feedback,source\n", "{n},{text},{extra}", ["web", "Tweet", "web", "x"]),
            "line 1 is the header; the text is column 'feedback'",
        ),
        (
            "a.csv",
            lines("feedback,shop\n", "{text},{extra}", ["Target", "Aldi", "Aldi", "Aldi"]),
            "line 1 is the header",
        ),
        ("a.csv", lines("", "{n},{text},{extra}", ["Tweet", "a", "b", "c"]), "no header"),
        (
            "a.csv",
            lines("Timestamp,What did you think of the film?\n", "2024-01-0{n},{text}"),
            "line 1 is the header",
        ),
        ("a.csv", lines("id,comment,2024\n", "{n},{text},5"), "column 'comment'"),
        ("a.csv", lines("", "{text}"), "no header"),
        ("a.csv", lines("Document,Abstract\n", "report{n}.pdf,{text}"), "column 'Abstract'"),
        ("a.csv", lines("Review\n\nid;remark\n", "{n};{text}"), "line 3 is the header, below"),
        ("a.csv", lines("Survey, May\ntext,label\n", "{text},{extra}"), "line 2 is the header"),
        ("a.csv", lines("sep=|\nid|review\n", "{n}|{text}"), "column 'review'"),
        ("a.txt", lines("id\ttext\n", "{n}\t{text}"), "read as a table"),
        ("a.txt", lines("id,remark\n", '{n},"{text}"'), "read as a table"),
    ],
    ids=range(12),
)
def test_each_choice_is_right_and_told(write, caplog, name, content, note):
    assert read_texts(write(content, name), Reading()) == TEXTS
    (message,) = caplog.messages
    assert note in message


@pytest.mark.parametrize(
    ("name", "content", "flag", "option", "texts"),
    [
        ("a.csv", "red\ngreen\n", "--header", {"header": 0}, ["red", "green"]),
        ("a.csv", "Why?\nno\nyes\n", "--header", {"header": 1}, ["no", "yes"]),
        ("a.csv", "Your own view\nit was good\n", "--header", {"header": 1}, ["it was good"]),
        ("a.csv", "review,body\na b,c d\n", "--column", {"column": "Body"}, ["c d"]),
        ("a.txt", "text\na b\n", "--read-as", {"read_as": "text"}, ["text", "a b"]),
        ("a.txt", "text\na b\n", "--read-as", {"read_as": "table"}, ["a b"]),
    ],
)
def test_two_readings_need_an_option(write, name, content, flag, option, texts):
    with pytest.raises(BigloveError, match=flag):
        read_texts(write(content, name), Reading())
    assert read_texts(write(content, name), Reading(**option)) == texts


@pytest.mark.parametrize(
    "prose",
    [
        ["Well, it was good", "Sadly, it was bad", "Review, then decide"],
        ["It was played in Orlando, Florida, at night", "It ended on May 5, 2008, in rain"],
    ],
)
def test_prose_with_commas_is_no_table(write, prose):
    assert read_texts(write("\n".join(prose)), Reading()) == prose


@pytest.mark.parametrize("title", ["", "Speeches, 1970\n\n"])
@pytest.mark.parametrize("separator", ",;|")
def test_long_quoted_texts_with_tabs(write, monkeypatch, title, separator):
    monkeypatch.setattr(separated, "_SAMPLE_LINES", 500)
    texts = ["\n".join(f"{n}.\tThank you, {who}" for n in range(200)) for who in "abcd"]
    table = pd.DataFrame({"text": texts, "year": 1970}).to_csv(sep=separator)
    assert read_texts(write(title + table, "a.csv"), Reading()) == texts


@pytest.mark.parametrize("columns", [["year", "text"], ["text", "year"]])
def test_a_table_of_long_texts_needs_no_extension(write, columns):
    texts = ["Thank you, all. " * 2000] * 2
    table = pd.DataFrame({"text": texts, "year": 1970})[columns].to_csv(index=False)
    assert read_texts(write(table), Reading()) == texts
    assert read_texts(write(f"Review, 1970\n{texts[0]}"), Reading())[0] == "Review, 1970"


def test_punctuation_is_no_separator_but_a_bad_row_hides_none(write):
    texts = [f"it was {'so; ' * n}good" for n in range(1, 9)]
    table = pd.DataFrame({"text": texts}).to_csv(index=False)
    assert read_texts(write(table, "a.csv"), Reading()) == texts
    with pytest.raises(BigloveError, match="line 6: has 3 columns, not 2"):
        read_texts(write("Title\nid,text\n1,a\n2,b\n3,c\n4,d, e\n", "a.csv"), Reading())


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize("mark", "\t;|")
def test_separators_inside_quoted_texts(write, name, mark):
    texts = ["\n".join(f"{n}.{mark}Thank you, {who}" for n in range(80)) for who in "abc"]
    frame = pd.DataFrame({"country": [*"abc"], "year": 1970, "text": texts})
    assert read_texts(write(frame.to_csv(index=False), name), Reading()) == texts


def test_a_literal_quote_that_is_never_closed(write):
    assert read_texts(write('text\tn\n"a b\t1\nc\t2\n', "a.tsv"), Reading()) == ['"a b', "c"]


def test_one_column_needs_no_quotes(write):
    texts = ["good, and long", "bad", "slow, dull, and long", "fine"]
    assert read_texts(write("\n".join(["text", *texts]), "a.csv"), Reading()) == texts


@pytest.mark.filterwarnings("error::DeprecationWarning:biglove")
def test_sheets(write, caplog):
    def book(**sheets):
        with pd.ExcelWriter(data := io.BytesIO()) as writer:
            for name, column in sheets.items():
                pd.DataFrame({column: [name, 7]}).to_excel(writer, sheet_name=name, index=False)
        return write(data.getvalue(), "a.xlsx")

    assert read_texts(book(About="note", May="text"), Reading()) == ["May", "7"]
    assert "the sheet is 'May'" in caplog.text
    with pytest.raises(BigloveError, match="--sheet: May, June"):
        read_texts(path := book(May="text", June="text"), Reading())
    assert read_texts(path, Reading(sheet="june")) == ["June", "7"]


@pytest.mark.parametrize(
    "content", ['text\na\n""\nb\n""\n', 'text\na\n\nb\n""\n\n', "text,n\na,1\n,\n\n \nb,2\n,\n"]
)
def test_an_empty_text_keeps_its_row(write, content):
    assert read_texts(write(content, "a.csv"), Reading()) == ["a", "", "b", ""]


def test_rows_keep_their_cells_and_places(write):
    path = write('year,text\n1990,"a\nb"\n\n1991,c\n', "a.csv")
    found = read_records(path, Reading(), keep_cells=True)
    assert [(r.file, r.number, r.cells[0]) for r in found] == [
        (path.as_posix(), 2, "1990"),
        (path.as_posix(), 5, "1991"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            lines("Title\ntext,label\n", "{text},{extra}") + "a b,c\nEnd",
            "line 8: has 1 col",
        ),
        ("a.csv", 'text\n"a" b\n', "line 2: a quote .*the line's end"),
        ("a.csv", "text,label\n,a\n,b\n", "holds no labelled texts"),
        ("a.json", json.dumps({"messages": [{"text": "a"}]}, indent=1), "JSON object.*pandas"),
    ],
    ids=range(4),
)
def test_a_refusal_names_the_cause(write, name, content, message):
    with pytest.raises(BigloveError, match=message):
        read_texts(path := write(content, name), Reading())
        read_labelled(read_files(path), "train", Reading())


def test_a_score_may_come_first(write):
    found = read_set(write("score,word1,word2\n1.5,cat,dog\n3,iron,zinc\n", "a.csv"))
    assert found == ([("cat", "dog"), ("iron", "zinc")], [1.5, 3])


def test_a_document_s_paragraphs_keep_their_places(write):
    found = read_records(write("<html><p>a b<p>c", "a.html"), Reading(document="paragraph"))
    assert [(r.text, r.unit, r.number) for r in found] == [
        ("a b", "paragraph", 1),
        ("c", "paragraph", 2),
    ]


def test_pairs_need_no_score_and_lose_no_row(vectors, write):
    unscored = biglove.sts(vectors, write("id,text1,text2\n1,cat,cat\n,,\n2,dog,dog\n", "a.csv"))
    assert unscored.sets[0].scores == pytest.approx([1, 0, 1])
    path = write("text1,text2,score\ncat,cat,5\n,,\ncat,dog,3\ncat,iron,0\n", "b.csv")
    assert np.isnan(read_pairs(read_files(path), "test", Reading())[0].scores[1])
    scored = biglove.sts(vectors, path, path)
    assert (len(scored.sets[0].scores), scored.pearson > 0.5) == (4, True)


def test_the_columns_of_pairs_can_be_named(write):
    files = read_files(write("id,left,right,remark\n1,a,b,c\n", "a.csv"))
    with pytest.raises(BigloveError, match="--column FIRST,SECOND"):
        read_pairs(files, "test", Reading())
    (pairs,) = read_pairs(files, "test", Reading(column="left,remark"))
    assert (pairs.firsts, pairs.seconds) == (["a"], ["c"])


@pytest.mark.parametrize("labels", [["1", "1", "1.0", "0"], ["é", "é", "e\u0301", "0"]])
def test_one_label_however_it_is_written(vectors, write, labels):
    path = write(lines("text,label\n", "{text},{extra}", labels), "a.csv")
    assert biglove.classify(vectors, path, path).labels == ["0", labels[0]]


def test_fasttext_lines_with_a_byte_order_mark(write):
    files = read_files(write("\ufeff__label__a one\n__label__b two\n"))
    assert read_labelled(files, "train", Reading()).labels == ["a", "b"]


def test_a_table_on_standard_input(model, tmp_path):
    command = [sys.executable, "-m", "biglove", "embed", model, "-", "-o", tmp_path / "o.npy"]
    subprocess.run(command, input=lines("id,text\n", "{n},{text}").encode(), check=True)
    assert np.array_equal(np.load(tmp_path / "o.npy"), biglove.load(model).embed(TEXTS))


def test_a_missing_number_is_null_in_json(tmp_path):
    write_table(path := tmp_path / "a.jsonl", "abc", [[np.nan, np.float32("nan"), np.ones(1)]])
    assert path.read_text() == '{"a": null, "b": null, "c": [1.0]}\n'


def test_results_keep_the_other_columns(cli, model, vectors, write, tmp_path):
    table = write("id,text,label\n-7,=cat(),a\n8,,a\n9,iron \x1b[2J,b\n10,zinc,b\n", "in.csv")
    expected = vectors.embed(["=cat()", "", "iron \x1b[2J", "zinc"])
    for name in ("o.csv", "o.parquet", "o.jsonl.gz"):
        cli("embed", model, table, "-o", tmp_path / name)
    written = pd.read_csv(tmp_path / "o.csv", keep_default_na=False)
    assert written.id.tolist() == [-7, 8, 9, 10]
    assert written.text.tolist() == ["'=cat()", "", "iron \\x1b[2J", "zinc"]
    assert np.array_equal(written.loc[:, "v1":].to_numpy(np.float32), expected)
    for frame in (
        pd.read_parquet(tmp_path / "o.parquet"),
        pd.read_json(tmp_path / "o.jsonl.gz", lines=True),
    ):
        assert frame.text[0] == "=cat()"
        np.testing.assert_allclose(np.stack(frame.vector), expected, rtol=1e-6)
    assert "must end in" in cli("embed", model, table, "-o", tmp_path / "o.xls", status=1).err

    cli("classify", model, "--train", table, "--save", tmp_path / "c")
    labels = json.loads(
        cli("predict", tmp_path / "c", table, "-o", tmp_path / "p.tsv", "--json").out
    )
    assert [label is None for label in labels] == [False, True, False, False]
    written = pd.read_csv(tmp_path / "p.tsv", sep="\t", keep_default_na=False)
    assert written.prediction.tolist() == [label or "" for label in labels]
    cli(
        "sts",
        model,
        "--test",
        write("id,text1,text2\nx,cat,cat\n", "s.csv"),
        "-o",
        tmp_path / "r.csv",
    )
    assert pd.read_csv(tmp_path / "r.csv").to_dict("records") == [
        {"id": "x", "text1": "cat", "text2": "cat", "similarity": pytest.approx(1)}
    ]


def test_texts_from_python():
    frame = pd.DataFrame({"text": TEXTS, "label": [*"abab"], "other": TEXTS})
    for given in (
        frame,
        frame[["other"]],
        frame.text,
        pa.table({"x": TEXTS}),
        iter(TEXTS),
        np.array(TEXTS),
    ):
        assert [*checked_texts(given)] == TEXTS
    for given, message in [
        ("one text", "not one str"),
        (["a", float("nan")], "text 2 is missing"),
        (["a", 3], "text 2 is int"),
        (frame[["label", "other"]], "columns label, other"),
    ]:
        with pytest.raises(BigloveError, match=message):
            [*checked_texts(given)]
    assert [*checked_labels(frame)] == [*"abab"]
    for missing in (None, pd.NA, np.float32("nan")):
        with pytest.raises(BigloveError, match="label 2 is missing"):
            [*checked_labels([1, missing])]
