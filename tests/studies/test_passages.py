import json
from collections import Counter

import docx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

import biglove
from biglove.studies.token_stream import TokenStream
from biglove.text.tokenizer import BREAK, Tokenizer

TEXT = """id,text
1,"We, the United States. United
States again; united. States no."
2,
3,"In St. Louis (the ﬁnest ÉTÉ!) a well-known, well known St. Paul"
4,united
5,states
"""


def matches(concordance, query):
    return [(found["row"], found["match"]) for found in concordance.passages(query, None)]


@given(st.lists(st.text("cat_dog*É.-' \t\n\0\ud800ß9", max_size=30), min_size=1, max_size=4))
def test_the_compiled_reading_is_the_models_own(phrased, texts):
    texts = [*texts, "Cat_dog, (cat's) St. Bernard"]
    stream, expected = TokenStream(texts, phrased.lookup), [BREAK]
    for text in texts:
        expected += [item for piece in text.split() for item in phrased.lookup.scan(piece)]
        expected.append(BREAK)
    assert [n if n < 0 else stream.tokens[n] for n in stream.items] == expected
    assert len(stream.offsets()) == len(expected)


def test_passages_follow_the_phrase_rule_and_keep_the_text(write):
    concordance = biglove.Concordance(path := write(TEXT, "a.csv"))
    assert matches(concordance, "united states") == [(2, "United States")] * 2
    assert matches(concordance, "well known") == [(5, "well-known"), (5, "well known")]
    assert matches(concordance, "st louis") == matches(concordance, "St. Louis")
    assert matches(concordance, "été") == [(5, "ÉTÉ")]
    assert matches(concordance, "finest") == [(5, "ﬁnest")]
    assert matches(concordance, "states never seen") == matches(concordance, "unite") == []
    assert concordance.passages("st louis", width=8) == [
        {"file": path.as_posix(), "row": 5, "before": "In ", "match": "St. Louis", "after": " (the"}
    ]
    with pytest.raises(biglove.BigloveError, match="holds no word"):
        concordance.passages(" ... ")


@pytest.mark.parametrize("imported", [False, True])
def test_a_concordance_finds_what_the_model_reads(phrased, prose, imported):
    model = phrased
    if imported:
        model = biglove.Vectors([key.replace(" ", "_") for key in model.keys], model.vectors)
    ids = model.lookup.read(prose).ids
    counts = np.diff(biglove.Concordance(prose, model).stored.edges)
    assert counts.tolist() == np.bincount(ids[ids < len(model)], minlength=len(model)).tolist()
    assert counts[model.index("guinea pig")] > 100


@given(st.lists(st.text("ab É,\n\t", max_size=30), min_size=1, max_size=5))
def test_every_use_is_shown_in_its_own_row(texts):
    concordance, tokenizer = biglove.Concordance(texts), Tokenizer("terms")
    for token in {token for text in texts for token in tokenizer(text)}:
        found = concordance.passages(token, None)
        expected = {n: tokenizer(text).count(token) for n, text in enumerate(texts, 1)}
        assert Counter(passage["row"] for passage in found) == +Counter(expected)
        assert {passage["match"].lower() for passage in found} == {token}


def test_the_command_spreads_its_passages_and_keeps_text_inert(cli, write, tmp_path):
    corpus = write("".join(f"=SUM({n}) \x1b[2J cat\n" for n in range(100)))
    shown = cli("passages", corpus, "--query", "Cat", "-k", 2)
    assert f"{corpus.as_posix()}:26  =SUM(25) \\x1b[2J [cat]" in shown.out
    assert "2 of 100 uses" in shown.err
    found = cli("passages", corpus, "--query", "cat", "--json", "-o", tmp_path / "out.csv")
    assert len(json.loads(found.out)) == 10
    assert "'=SUM(5)" in (tmp_path / "out.csv").read_text()
    assert "does not occur" in cli("passages", corpus, "--query", "dog").err


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_phrase_is_found_across_wrapped_lines(write, phrased, end):
    paragraph = ["and then we went to see the guinea", "pig and then we went to see the cat"] * 3
    paragraph[-1] += "."
    path = write(end.join(["", *paragraph, "", " ", *paragraph, ""]).encode())
    concordance = biglove.Concordance(path)
    assert [row for row, _ in matches(concordance, "guinea pig")] == [2, 4, 6, 10, 12, 14]
    assert [row for row, _ in matches(concordance, "cat")] == [3, 5, 7, 11, 13, 15]
    assert biglove.Concordance(path, document="line").count("guinea pig") == 0
    assert len(biglove.score(phrased, path, ["cat"])) == 15


def test_a_passage_cites_its_page_paragraph_or_message(write, tmp_path):
    with PdfPages(tmp_path / "a.pdf") as pages:
        for text in ("one\ndog", "", "the cat"):
            (page := Figure()).text(0.1, 0.5, text)
            pages.savefig(page)
    document = docx.Document()
    for text in ("cat", "", "dog", "cat"):
        document.add_paragraph(text)
    document.save(tmp_path / "b.docx")
    write("<h1>dog</h1><p>a\ncat", "c.html")
    write("".join(f"From a 10:00\nTo: b\n\n{text}\n" for text in ("dog", "", "", "cat")), "d.mbox")
    for document, count in (("auto", 7), ("paragraph", 12), ("file", 4)):
        concordance = biglove.Concordance(tmp_path, document=document)
        assert [row for row, _ in matches(concordance, "cat")] == [3, 1, 3, 2, 4]
        assert len(concordance.records) == count
