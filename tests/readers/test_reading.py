import bz2
import gzip
import lzma
import os
import re
import textwrap
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import smart_open
import twins
from hypothesis import given
from hypothesis import strategies as st
from opened import documents

import biglove
from biglove import BigloveError
from biglove.corpus import sources
from biglove.readers import decoding, files, plain

TEXT = "Café one\ntwo\n \nthree four\n"
LINES = [["café", "one"], ["two"], ["three", "four"]]


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_compressed_and_truncated_files(tmp_path, suffix):
    path = tmp_path / f"a #1{'?' * (os.name != 'nt')}.txt{suffix}"
    with smart_open.open(path, "wb") as file:
        file.write(TEXT.encode())
    assert documents(path) == LINES
    if suffix:
        path.write_bytes(path.read_bytes()[:-5])
        with pytest.raises(BigloveError, match=r"a #1\??\.txt.*cannot be read"):
            documents(path)


@pytest.mark.parametrize(
    "text", ["\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), TEXT.replace("\n", "\r"), TEXT.strip()]
)
def test_files_as_people_save_them(write, text):
    assert documents(write(text)) == LINES


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_a_byte_order_mark_names_the_encoding(write, encoding):
    mark = "\ufeff" * encoding.endswith("be")
    assert documents(write((mark + TEXT).encode(encoding))) == LINES


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_other_encodings_need_naming(write, encoding):
    path = write(TEXT.encode(encoding))
    with pytest.raises(BigloveError, match=r"a.txt, line 1: .*--encoding"):
        documents(path)
    assert documents(path, encoding=encoding) == LINES


def test_document_kinds(write):
    paths = [write(TEXT), write("five", "b.txt")]
    assert twins.documents(paths) == [*LINES, ["five"]]
    assert twins.documents(paths, document="paragraph") == [
        ["café", "one", "two"],
        LINES[2],
        ["five"],
    ]
    assert twins.documents(paths, document="file") == [
        ["café", "one", "two", "three", "four"],
        ["five"],
    ]


@given(
    text=st.text("ab é\n\r\t"),
    size=st.integers(1, 9),
    document=st.sampled_from(["line", "paragraph", "file"]),
)
def test_block_size_does_not_matter(tmp_path_factory, text, size, document):
    path = tmp_path_factory.getbasetemp() / "blocks.txt"
    path.write_bytes(f"x{text}".encode())
    whole = documents(path, document=document, read_as="text")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "BLOCK_CHARACTERS", size)
        patch.setattr(files, "BLOCK", size)
        patch.setattr(plain, "LARGE_BLOCK", size)
        patch.setattr(sources, "CHUNK_BYTES", size)
        assert documents(path, document=document, read_as="text") == whole


def test_a_line_longer_than_a_block(write):
    text = "alpha beta gamma " * 300_000
    for corpus in (write(text), [text]):
        assert twins.documents(corpus) == [text.split()]


def test_an_endless_token_is_refused(write):
    with pytest.raises(BigloveError, match="without a space"):
        documents(write("x" * (plain.LONGEST_RUN + 10)))


@pytest.mark.parametrize(
    "bad", [b"\x80", b"\xc3", b"\xc0\xaf", b"\xe0\x9f\xbf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"]
)
def test_what_is_not_utf8_is_refused(write, bad):
    with pytest.raises(BigloveError, match="line 2: the file is not valid utf-8"):
        documents(write(b"some good words\nand " + bad))


EDGES = b"a\0\n\r\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5"


def test_utf8_is_checked_as_python_checks_it():
    for letters in product(EDGES, repeat=4):
        data = bytes(letters)
        text = data.decode(errors="replace").replace("\r\n", "")
        expected = -1 if {*"\0\r\ufffd"} & {*text} else data.count(b"\n")
        assert plain.count_valid_lines(np.frombuffer(data, np.uint8)) == expected, data


@given(st.text("a \t\n"))
def test_paragraphs_end_at_blank_lines(text):
    found = bytes(plain.as_documents(f"a{text}a".encode(), "paragraph")).decode().split("\n")
    expected = re.split(r"\n\s*\n", f"a{text}a")
    assert [part.split() for part in found if part.strip()] == [part.split() for part in expected]


def test_a_bad_byte_far_into_a_file_is_placed(write):
    with pytest.raises(BigloveError, match="line 300001: "):
        documents(write("déjà vu\r\n".encode() * 300_000 + b"caf\xe9\n"))


@pytest.mark.parametrize("suffix", [".gz", ".zst"])
def test_large_files_are_unpacked_ahead_and_read_in_order(tmp_path, suffix):
    rows = np.random.default_rng(0).integers(10**6, size=(4, 40_000)).astype(str).tolist()
    for number, row in enumerate(rows):
        with smart_open.open(path := tmp_path / f"{number}{suffix}", "w") as file:
            file.write(" ".join(row))
    assert documents(tmp_path) == rows
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(BigloveError, match=f"3{suffix}: cannot be read"):
        documents(tmp_path)


def test_bad_bytes(write, caplog):
    path = write(b"good line\nanother one\nba\xff\xfed end\n")
    with pytest.raises(BigloveError, match=r"a.txt, line 3: .*not valid utf-8"):
        documents(path)
    assert documents(path, on_error="skip")[2] == ["bad", "end"]
    assert documents(path, on_error="replace")[2] == ["ba", "d", "end"]
    assert [message.split(": ")[-1] for message in caplog.messages] == [
        "skipped 2 bad bytes",
        "replaced 2 bad bytes",
    ]


@pytest.mark.parametrize("on_error", ["stop", "replace", "skip"])
def test_binary_files_are_refused(write, on_error):
    with pytest.raises(BigloveError, match="binary"):
        documents(write(bytes(range(256)) * 10), on_error=on_error)


def test_missing_and_empty_input(write, tmp_path):
    (tmp_path / "none").mkdir()
    for corpus, message in [
        (tmp_path / "missing.txt", "missing.txt: no such file"),
        ("some text, not a name " * 50, "some text"),
        (tmp_path / "none", "holds no files"),
        (write(""), "a.txt: the file is empty"),
        (write(gzip.compress(b"... !\n"), "b.gz"), "b.gz: holds no words"),
        (iter([]), "empty"),
    ]:
        with pytest.raises(BigloveError, match=message):
            twins.documents(corpus)


def test_folders_and_globs(write, tmp_path):
    write("two", "b.txt"), write("one"), write(b"\0", ".DS_Store")
    assert documents(tmp_path) == documents(str(tmp_path / "*.txt")) == [["one"], ["two"]]


def test_texts_and_token_lists():
    assert twins.documents(text for text in ["A b\nc", "", "d"]) == [["a", "b", "c"], ["d"]]
    lists = [["New York", "A,", "x\ny"], [], ("b",)]
    assert twins.documents(iter(lists)) == [lists[0], ["b"]]


def test_token_lists_may_hold_integers():
    assert twins.documents([[7, "a", np.int64(-12)], np.array([7, 8])]) == [
        ["7", "a", "-12"],
        ["7", "8"],
    ]
    baskets = np.arange(60).reshape(20, 3) % 6
    assert sorted(biglove.train(baskets, method="glove", dim=2).words) == [*"012345"]


def test_file_names_in_a_list_are_refused(write):
    with pytest.raises(BigloveError, match=r"pathlib\.Path"):
        documents([str(write(TEXT))])


@pytest.mark.parametrize(
    "corpus",
    [["a", 3.5], ["a", ["b"]], [["a"], "b"], [["a"], [1.5]], [["a"], ["b\0"]], ["a", "\udc80"]],
)
def test_bad_items_are_placed(corpus):
    with pytest.raises(BigloveError, match="item 2 "):
        documents(corpus)


@pytest.mark.parametrize("corpus", [None, b"text", [Path("a"), 3]])
def test_other_things_are_not_corpora(corpus):
    with pytest.raises(BigloveError):
        documents(corpus)


def test_every_compressed_stream_is_read_or_refused(write):
    padded = lzma.compress(b"one\n") + bytes(8) + lzma.compress(b"two " * 10**6) + bytes(4)
    assert documents(write(padded)) == [["one"], ["two"] * 10**6]
    first, second = bz2.compress(b"one\n"), bz2.compress(b"two\n")
    assert documents(write(first + second)) == [["one"], ["two"]]
    with pytest.raises(BigloveError, match=r"a\.txt: cannot be read"):
        documents(write(first + b"XX" + second[2:]))


@pytest.mark.parametrize("first", [0x50, 0x5F])
def test_zstd_may_begin_with_a_skippable_frame(write, tmp_path, first):
    with smart_open.open(path := tmp_path / "plain.zst", "wb") as file:
        file.write(TEXT.encode())
    content = (bytes([first]) + b"\x2a\x4d\x18\4\0\0\0skip" + path.read_bytes()) * 2
    assert documents(write(content)) == LINES * 2
    with pytest.raises(BigloveError, match="cut short"):
        documents(write(content + content[:10]))


def test_content_tells_packing(write):
    assert documents(write(TEXT, "x.txt.gz")) == LINES
    assert documents(write("a " * 128 + "mustard")) == [["a"] * 128 + ["mustard"]]


def test_binary_files_in_a_folder_are_counted(write, tmp_path, caplog):
    picture = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
    write(TEXT), write(picture, "b.png"), write(picture, "c"), write("<svg>x</svg>", "d.svg")
    assert documents(tmp_path) == LINES
    (message,) = caplog.messages
    assert "passed over 3 files with pictures or other binary data" in message


def test_a_model_inside_its_corpus_is_passed_over(corpus, tmp_path, caplog):
    options = {"output": tmp_path / "model", "method": "glove", "dim": 4, "overwrite": True}
    first, second = (biglove.train(tmp_path, **options) for _ in range(2))
    assert first.words == second.words
    assert "of a saved model" in caplog.text


PARAGRAPHS = [
    f"Chapter {n} began on a {'very ' * n}cold morning. The king rode out, and nobody followed him "
    "along the river, which had frozen in the night. He came back much later with a wet horse, "
    "a bad temper and no explanation for either of them."
    for n in range(8)
]


@pytest.mark.parametrize("width", [40, 72])
def test_hard_wrapped_prose(write, caplog, width):
    wrapped = [textwrap.fill(paragraph, width) for paragraph in PARAGRAPHS]
    path = write("\n\n".join(wrapped))
    assert documents(path) == documents(PARAGRAPHS)
    assert len(documents(path, document="line")) > 3 * len(PARAGRAPHS)
    caplog.clear()
    assert len(documents(write("\n".join(wrapped)))) > 3 * len(PARAGRAPHS)
    assert "--document paragraph" in caplog.text


def test_hard_wrapped_prose_among_headings_and_code(write):
    code = "Example\n-------\n\n    if cold:\n        ride()\n    else:\n        stay()\n    done()"
    path = write("\n\n".join(f"{textwrap.fill(text, 72)}\n\n{code}" for text in PARAGRAPHS))
    assert documents(path) == documents(path, document="paragraph")


@pytest.mark.parametrize(
    "line",
    [
        "Sentence number {} is about as long as the others.",
        "Title Number {} Is About as Long as the Others",
        "वाक्य संख्या {} लगभग दूसरों जितना ही लंबा है।",
    ],
)
def test_a_sentence_or_title_on_each_line_is_not_wrapped(write, caplog, line):
    lines = [*map(line.format, range(5))]
    assert documents(write("\n\n".join(["\n".join(lines)] * 3))) == documents(lines * 3)
    assert not caplog.messages
