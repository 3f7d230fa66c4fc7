import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pyarrow import parquet

import biglove
from biglove import BigloveError, Vectors
from biglove.runtime.arrays import unit
from biglove.tables.writer import escape_cell

TEXT = "the 0.125 -1.500\n. . . 2.000 3.000\na\xa0b\x85 4.000 5e-1\n1990 6.000 7.000\n"
KEYS = ["the", ". . .", "a\xa0b\x85", "1990"]
ROWS = [[0.125, -1.5], [2, 3], [4, 0.5], [6, 7]]
FORMATS = ["glove", "word2vec", "word2vec-binary", "parquet", "csv"]


def binary(between, size=2):
    rows = zip([b"caf\xc3\xa9", b"b"], np.array(ROWS[:2], "<f4"), strict=True)
    return b"%d 2\n" % size + b"".join(key + b" " + row.tobytes() + between for key, row in rows)


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.strip(),
        "4 2\n" + TEXT,
        "3 2\n" + TEXT,
        "\ufeff4 2\r\n" + TEXT.replace("\n", " \r\n\r\n"),
        "\ufeff" + TEXT + "the 9.000 9.000\n",
        gzip.compress(TEXT.encode()),
    ],
)
def test_text_as_published(write, content):
    loaded = biglove.load(write(content))
    assert (loaded.words, loaded.vectors.tolist()) == (KEYS, ROWS)


@pytest.mark.parametrize("between", [b"", b"\n"])
def test_binary_with_and_without_newlines(write, between):
    loaded = biglove.load(write(binary(between)))
    assert (loaded.words, loaded.vectors.tolist()) == (["café", "b"], ROWS[:2])


def test_keys_that_are_not_utf8_stay_apart(write):
    assert biglove.load(write(b"a\xe9 1 2\na\xe8 3 4\n")).words == ["a\\xe9", "a\\xe8"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("5 2\n" + TEXT, "4 of 5 vectors, so it is cut short"),
        ("2 2\n" + TEXT, "header is wrong"),
        (TEXT[:-7], "line 4: has 1 numbers, not 2, so the file is cut short"),
        ("2 5\ncat 1:0.25 4:0.5\ndog 2:0.1", "line 2: '1:0.25' is not a number"),
        (TEXT + "x 0.125 2.0 3.0\n", "line 5: has 3 numbers"),
        (TEXT + "x 1.0 two\n", "line 5: 'two' is not a number"),
        (TEXT + "x 1.0 nan\n", "vector 5, 'x', is not finite"),
        (binary(b"\n")[:-3], "cut short in vector 2"),
        (binary(b"", size=3), "2 of 3 vectors"),
        (gzip.compress(TEXT.encode())[:-5], "cannot be read"),
        ("Some prose, and no vectors.\n", "and not vectors"),
        ((793712314).to_bytes(4, "little") + bytes(40), "fastText model is cut short"),
        ("", "empty"),
    ],
)
def test_damaged_files_are_refused(write, content, message):
    with pytest.raises(BigloveError, match=f"a.txt.*{message}"):
        biglove.load(write(content))


def test_a_zip_of_several_files_needs_one_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        archive.writestr("2d.txt", TEXT), archive.writestr("README", "Hello")
        archive.writestr(".gitattributes", "* text"), archive.writestr("__MACOSX/._2d.txt", "x")
    assert biglove.load(tmp_path / "glove.zip").words == KEYS
    with zipfile.ZipFile(tmp_path / "glove.zip", "a") as archive:
        archive.writestr("1d.txt", "a 1.5\n")
    with pytest.raises(BigloveError, match=r"name one of its files: .*glove.zip/2d.txt"):
        biglove.load(tmp_path / "glove.zip")
    assert biglove.load(tmp_path / "glove.zip/2d.txt").words == KEYS


def test_stanford_binary_needs_its_vocabulary(write):
    values = np.arange(12.0).reshape(2, 2, 3)
    path = write(values.tobytes(), "vectors.bin")
    with pytest.raises(BigloveError, match=r"vocab\.txt"):
        biglove.load(path)
    named = biglove.load(path, vocab=write("a 9\nb 4", "words"))
    write("a 9\nb 4\n", "vocab.txt")
    for loaded in (named, biglove.load(path)):
        assert (loaded.words, loaded.counts.tolist()) == (["a", "b"], [9, 4])
        assert np.array_equal(loaded.vectors, values.sum(axis=0)[:, :2])
    with pytest.raises(BigloveError, match="cut short"):
        biglove.load(write(values.tobytes()[:-8], "vectors.bin"))


@given(
    keys=st.lists(st.text("aé1.\xa0\x85", min_size=1), min_size=3, max_size=3, unique=True),
    rows=st.integers(2, 12).flatmap(
        lambda dim: arrays(np.float32, (3, dim), elements=st.floats(-1e9, 1e9, width=32))
    ),
    format=st.sampled_from(FORMATS),
)
def test_exports_come_back_exactly(tmp_path_factory, keys, rows, format):
    path = tmp_path_factory.getbasetemp() / "round-trip"
    Vectors(keys, rows).export(path, format, overwrite=True)
    loaded = biglove.load(path)
    assert loaded.keys == ([*map(escape_cell, keys)] if format == "csv" else keys)
    assert np.array_equal(loaded.vectors, rows)


@pytest.mark.parametrize("name", ["a.txt", "a.vec", "a.bin"])
def test_a_file_of_several_blocks(tmp_path, name):
    rows = np.random.default_rng(0).normal(size=(12_000, 100)).astype(np.float32)
    keys = [f"é{n}" for n in range(len(rows))]
    Vectors(keys, rows).export(path := tmp_path / name)
    assert path.stat().st_size > 4 << 20
    loaded = biglove.load(path)
    assert loaded.keys == keys and np.array_equal(loaded.vectors, rows)
    assert np.array_equal(biglove.load(path, keys=keys[::999]).vectors, rows[::999])
    assert np.array_equal(biglove.load(path, limit=7000).vectors, rows[:7000])


def test_parquet_tells_bigrams_from_longer_phrases(phrased, tmp_path):
    phrased.export(path := tmp_path / "a.parquet")
    kinds = dict(
        zip(*parquet.read_table(path, columns=["key", "kind"]).to_pydict().values(), strict=True)
    )
    assert [kinds[key] for key in ("cat", "guinea pig", phrased.phrases[-1])] == [
        "word",
        "bigram",
        "phrase",
    ]
    loaded = biglove.load(path)
    assert (loaded.bigrams, loaded.phrases) == (phrased.bigrams, phrased.phrases)


@pytest.mark.parametrize(
    ("first", "kind"), [("word", "imported"), ("bigram", "overlapping bigrams")]
)
def test_parquet_as_version_0_2_wrote_it(tmp_path, first, kind):
    columns = {"key": ["a", "a b c"], "kind": [first, "bigram"], "vector": [[1.0], [2.0]]}
    parquet.write_table(pa.table(columns), path := tmp_path / "a.parquet")
    for loaded in (biglove.load(path), biglove.load(path, keys=["a b c"])):
        assert (loaded.kind, loaded.phrases[-1]) == (kind, "a b c")


def test_phrases_survive_export(gensim, tmp_path):
    model = Vectors(["new", "york"], np.eye(3), ["new york"], np.array([5, 4, 3]))
    for name in ("a.vec.gz", "a.bin", "a.parquet"):
        model.export(tmp_path / name)
        assert biglove.load(tmp_path / name).index("New York") == 2
    assert biglove.load(tmp_path / "a.parquet").bigrams == ["new york"]
    for peer in (
        model.to_gensim(),
        gensim.KeyedVectors.load_word2vec_format(tmp_path / "a.vec.gz"),
        gensim.KeyedVectors.load_word2vec_format(tmp_path / "a.bin", binary=True),
    ):
        assert peer.index_to_key == ["new", "york", "new_york"]
        assert np.array_equal(peer.vectors, model.vectors)


def test_projector_has_a_label_for_each_row(tmp_path):
    Vectors(["a\tb", "\xa0", "c d"], np.eye(3)).export(tmp_path / "out", "projector")
    assert (tmp_path / "out/metadata.tsv").read_text("utf-8") == "a_b\n'\\xa0'\nc d\n"
    assert np.array_equal(np.loadtxt(tmp_path / "out/vectors.tsv", delimiter="\t"), np.eye(3))


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_real_files_read_as_gensim_reads_them(gensim, data):
    for path in (data / "formats/vectors").iterdir():
        if path.name != "crime-and-punishment.bin":
            peer = gensim.KeyedVectors.load_word2vec_format(
                path,
                binary=path.suffix == ".bin",
                no_header="glove" in path.name,
                unicode_errors="backslashreplace",
            )
            loaded = biglove.load(path)
            assert loaded.keys == peer.index_to_key
            np.testing.assert_allclose(loaded.vectors, peer.vectors, rtol=1e-6)


def test_lines_that_end_in_a_carriage_return(write):
    assert biglove.load(write("cat 0.5 0.25\rdog 1.5 0.75\r")).keys == ["cat", "dog"]


@pytest.mark.parametrize("end", ["", "\n"])
def test_a_whole_file_is_not_cut_short(write, end):
    loaded = biglove.load(write("a 0.125 0.375\nweb 2.0 0.625 0.875\nb 0.125 1" + end))
    assert (loaded.keys, loaded.vectors[-1].tolist()) == (["a", "web 2.0", "b"], [0.125, 1])


@pytest.mark.parametrize("is_binary", [False, True])
def test_keys_with_spaces_as_gensim_writes_them(gensim, tmp_path, is_binary):
    keys, peer = ["a", " ", "web 2.0", "new york city", "b"], gensim.KeyedVectors(8)
    peer.add_vectors(keys, np.random.default_rng(0).normal(size=(5, 8)))
    peer.save_word2vec_format(tmp_path / "a", binary=is_binary)
    loaded = biglove.load(tmp_path / "a")
    assert loaded.keys == keys
    assert np.array_equal(loaded.vectors, peer.vectors)


def test_vectors_in_utf16(write):
    assert biglove.load(write(("4 2\n" + TEXT).encode("utf-16"))).words == KEYS


@pytest.mark.parametrize("name", ["a.tsv", "a.npz"])
def test_an_export_is_never_misnamed(tmp_path, name):
    with pytest.raises(BigloveError, match="--format"):
        Vectors(["a"], np.eye(1)).export(tmp_path / name)
    assert not [*tmp_path.iterdir()]


def test_projector_labels_stay_text(tmp_path):
    Vectors(["=cmd()", "\x1b[2J", "-", "-1.5"], np.eye(4)).export(tmp_path, "projector")
    assert (tmp_path / "metadata.tsv").read_text().split() == ["'=cmd()", "\\x1b[2J", "-", "-1.5"]


NAMES = ["a.txt", "a.vec.gz", "a.bin", "a.parquet", "a.csv", "a.csv.zst", "a.npy", "a.npy.gz"]


@pytest.mark.parametrize("name", [*NAMES, "folder"])
def test_loading_part_of_a_file(phrased, tmp_path, caplog, name):
    phrased.export(path := tmp_path / name, None if "." in name else "biglove")
    first = biglove.load(path, limit=30)
    assert first.keys == phrased.keys[:30] and np.array_equal(first.vectors, phrased.vectors[:30])
    some = biglove.load(path, keys=iter(["guinea pig", "absent", "w90", "cat"]))
    assert len(some) == 3 and "'absent'" in caplog.text
    assert all(np.array_equal(some[key], phrased[key]) for key in ("cat", "w90", "guinea pig"))
    assert biglove.load(path, keys=["the", "w90"], limit=30).keys == ["the"]
    assert biglove.load(path, keys=["guinea pig"]).embed("guinea pig", "mean").any()
    assert len(biglove.load(path, limit=10**9)) == len(phrased)
    for options, message in [
        ({"keys": ["absent"]}, "no such key"),
        ({"keys": []}, "is empty"),
        ({"keys": "cat"}, "must be a list"),
        ({"limit": 0}, "at least 1"),
    ]:
        with pytest.raises(BigloveError, match=message):
            biglove.load(path, **options)


@pytest.mark.parametrize("options", [{"limit": 2}, {"keys": ["the", ". . ."]}])
def test_what_lies_past_the_last_wanted_key_is_not_read(write, options):
    assert biglove.load(write("9 2\n" + TEXT + "x 1.0 two"), **options).keys == KEYS[:2]


def test_a_search_for_keys_still_sees_that_a_file_is_cut_short(write):
    with pytest.raises(BigloveError, match="4 of 9 vectors"):
        biglove.load(write("9 2\n" + TEXT), keys=["the", "."])


@pytest.mark.parametrize("name", [*NAMES, "folder"])
def test_top_and_half(cli, phrased, tmp_path, name):
    phrased.save(tmp_path / "model")
    format = [] if "." in name else ["--format", "biglove"]
    shown = cli("export", tmp_path / "model", tmp_path / name, "--top", 40, "--half", *format)
    small = biglove.load(tmp_path / name)
    assert "40 vectors" in shown.out and small.source("Guinea Pig") == "trained"
    expected = np.array([phrased[key] for key in small.keys], np.float16)
    assert np.array_equal(small.vectors.astype(np.float16), expected)
    assert min(map(phrased.count, small.words)) > phrased.count("w90")


def test_half_refuses_what_it_cannot_hold(tmp_path):
    with pytest.raises(BigloveError, match="65,504"):
        Vectors(["a"], np.array([[1e6]])).export(tmp_path / "a.txt", half=True)
    assert not [*tmp_path.iterdir()]


def test_a_small_model_keeps_phrases_forms_and_text_vectors(documentation, tmp_path):
    documentation.export(tmp_path, "biglove", top=len(documentation) // 2, half=True)
    small = biglove.load(tmp_path)
    gone = [word for word in documentation.words if small.source(word) == "spelled"]
    assert np.mean([unit(small[word]) @ unit(documentation[word]) for word in gone[:50]]) > 0.4
    assert small.forms("function")[:2] == documentation.forms("function")[:2]
    assert all(small.index(phrase.upper()) is not None for phrase in small.phrases[:50])
    text = ", ".join([small.phrases[0], *small.words[50:60]])
    assert small.embed(text) @ documentation.embed(text) > 0.99


def test_a_model_of_format_1_is_cut_down(tmp_path):
    old = biglove.load(Path(__file__).parents[1] / "saved" / "model-1")
    old.export(tmp_path, "biglove", top=len(old) - 1)
    small = biglove.load(tmp_path)
    assert small.source("Bird of Prey") == "trained" and small.source("horses") == "spelled"


def test_tables_are_what_numpy_and_pandas_expect(tmp_path):
    model = Vectors(["=a", 'b,"c"', "null", "d e"], np.eye(4))
    model.export(tmp_path / "a.csv"), model.export(tmp_path / "a.npy")
    frame = pd.read_csv(tmp_path / "a.csv", index_col="key", keep_default_na=False)
    assert [*frame.index] == ["'=a", *model.keys[1:]] and np.array_equal(frame, np.eye(4))
    assert np.array_equal(np.load(tmp_path / "a.npy"), np.eye(4))
    assert (tmp_path / "a.keys.txt").read_text().splitlines() == model.keys
    assert biglove.load(tmp_path / "a.csv").keys == model.keys
    (tmp_path / "a.keys.txt").write_text("a\n")
    with pytest.raises(BigloveError, match="1 keys for 4 vectors"):
        biglove.load(tmp_path / "a.npy")


@pytest.mark.parametrize(
    "content",
    [
        "cat,0.5,-1\n1990,2,3e0",
        "key, v1, v2\ncat, 0.5, -1\n \n1990, 2, 3\n",
        ",0,1\ncat,0.5,-1\n1990,2,3\n",
        "\ufeffVectors;;\r\n\r\nword;x;y\r\ncat;0,5;-1\r\n;;\r\n1990;2;3\r\n",
        "cat 0.5 -1\n1990 2 3\n",
        "word,x,y\n-,m,m\ncat ,0.5,-1\n1990,2,3\n",
        "word,1,2\ncat,0.5,-1\n1990,2,3\n",
        "cat;0,5;-1,0\n1990;2,0;3,0\n",
    ],
)
def test_csv_as_people_save_it(write, content):
    loaded = biglove.load(write(content, "a.csv"))
    assert (loaded.keys, loaded.vectors.tolist()) == (["cat", "1990"], [[0.5, -1], [2, 3]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("key,v1,v2\ncat,n/a,1\ndog,2,3\n", "line 2: .*to float: 'n/a'"),
        ("key,v1,v2\ncat,0.5,1\ndog,2\nox,1,2\n", "line 3: has 1 numbers, not 2"),
        ("0.5,1.5\n2.5,3.5\n", "first column must hold the keys"),
        ('key,v1\n"a,1\nc,2\n', "line 2: a quote is out of place"),
        ("key,v1\n", "no row of a key and then numbers"),
    ],
)
def test_bad_csv(write, content, message):
    with pytest.raises(BigloveError, match=f"a.csv.*{message}"):
        biglove.load(write(content, "a.csv"))


def test_decimal_commas_leave_keys_alone(write):
    loaded = biglove.load(write('key;x;y\na;0,5;1\n1,000;2,5;1\n"b;c,d";3,5;1\n', "a.csv"))
    assert (loaded.keys, loaded.vectors[:, 0].tolist()) == (
        ["a", "1,000", "b;c,d"],
        [0.5, 2.5, 3.5],
    )


def test_a_fault_far_into_a_csv_is_placed(write):
    rows = "".join(f'"w,{n}",{n}.5,1\n' for n in range(9000))
    assert biglove.load(write(rows + ",,\nend,1,2,\n", "a.csv")).vectors[-2, 0] == 8999.5
    with pytest.raises(BigloveError, match="line 9001: has 1 numbers"):
        biglove.load(write(rows + "end,1\n", "a.csv"))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize(("kind", "order"), [("<f2", "C"), (">f8", "F")])
def test_arrays_in_any_layout(write, version, kind, order):
    write("\n".join(KEYS).encode(), "a.keys.txt")
    np.lib.format.write_array(file := io.BytesIO(), np.array(ROWS, kind, order=order), version)
    assert biglove.load(write(file.getvalue(), "a.npy")).vectors.tolist() == ROWS


@pytest.mark.parametrize(
    ("old", "new"),
    [(b"{", b" "), (b"<", b","), (b" 'f", b"b'f"), (b"2)", b"1)"), (b"2)", b"3)"), (b"f4", b"S4")],
)
def test_a_damaged_array_header(tmp_path, old, new):
    Vectors(KEYS, np.array(ROWS)).export(path := tmp_path / "a.npy")
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    with pytest.raises(BigloveError, match=r"a\.npy: is not a whole array of numbers: .*$"):
        biglove.load(path)


def test_an_array_is_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[{}]]))
    with pytest.raises(BigloveError, match="not a whole array of numbers"):
        biglove.load(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("header", "marks"), [("", " ."), ("40 10\n", " ."), ("", ",."), ("", ";,")]
)
@pytest.mark.parametrize(("style", "lost"), [(".6f", 1), (".6f", 7), (".3e", 1), (".5g", 4)])
def test_a_file_cut_inside_its_last_number(write, header, marks, style, lost, caplog):
    rows = np.random.default_rng(0).uniform(0.1, 1, (40, 10))
    lines = (" ".join([f"w{n}", *(format(x, style) for x in row)]) for n, row in enumerate(rows))
    whole = header + "\n".join(lines).translate(str.maketrans(" .", marks))
    name = "a.txt" if " " in marks else "a.csv"
    for content in (whole, whole[:-lost] + "\n"):
        assert len(biglove.load(write(content, name))) == 40
    assert len(biglove.load(write(whole[:-lost], name), limit=39)) == 39
    assert not caplog.text
    with pytest.raises(BigloveError, match=r"line 4[01]: .*no line end, so the file is cut short"):
        biglove.load(write(whole[:-lost], name))


def test_a_last_number_that_may_be_whole_is_noted(write, caplog):
    assert len(biglove.load(write("a 0.25 0.5 1 2 0.125\nb 0.5 1 2 0.125 0.5"))) == 2
    assert "line 2: stops at 0.5 with no line end, so the file may be cut short" in caplog.text


@pytest.mark.parametrize("separator", " \t")
@pytest.mark.parametrize("header", ["", '"V1" "V2"\n', "V1 V2\n", "word 0 1\n", "4 2\n"])
def test_a_matrix_as_r_writes_it(write, header, separator):
    text = header + '"cat" 0.5 -1\n"new~york" 2.5 3\n"5\\"" 1e-04 0.25\n"\\" 1.5 0\n'
    path = write(text.replace(" ", separator).replace("~", " "))
    assert biglove.load(path).keys == ["cat", "new york", '5"', "\\"]
    assert biglove.load(path, keys=["new york"]).vectors.tolist() == [[2.5, 3]]


@pytest.mark.parametrize("separator", " \t")
def test_a_matrix_as_pandas_writes_it(write, separator):
    keys = ["cat", '"', "new york", '"so"']
    text = pd.DataFrame(ROWS, keys).to_csv(sep=separator, index_label="word")
    assert biglove.load(write(text.encode())).keys == keys


def test_a_matrix_without_keys_is_refused(write, tmp_path):
    np.savetxt(tmp_path / "bare.txt", ROWS)
    with pytest.raises(BigloveError, match="first column must hold the keys"):
        biglove.load(tmp_path / "bare.txt")
    assert biglove.load(write("250.00 0.5 1\n401.9 1.5 2\n")).keys == ["250.00", "401.9"]


def test_quotes_that_belong_to_a_key_stay(write):
    assert biglove.load(write('"a" 1.5 2\n" 0.5 1\na 2.5 3\n')).keys == ['"a"', '"', "a"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('"word" "V1" "V2"\n"1" "cat" 0.5 1\n"2" "dog" 1.5 2\n', "row.names = FALSE"),
        ("word V1 V2\n1 cat 0.5 1\n2 dog 1.5 2\n7 1990 2.5 3\n", "row.names = FALSE"),
        ("cat NA NA\ndog 0.5 1\nox 1.5 2\n", "line 1: 'NA' is not a number"),
        ('"V1" "V2"\n"cat" 0.5 1\n"dog" 1.5 2\n"ox" NA 2\n', "line 4: 'NA' is not a number"),
    ],
)
def test_bad_tables_from_r(write, content, message):
    with pytest.raises(BigloveError, match=message):
        biglove.load(write(content))
