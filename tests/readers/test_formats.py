import bz2
import csv
import gzip
import io
import json
import tarfile
import zipfile

import docx
import pandas as pd
import pyarrow as pa
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from opened import documents
from pyarrow import parquet

from biglove import BigloveError
from biglove.readers import decoding, dumps, wikipedia
from biglove.readers.files import Location

TEXTS = ['One, "two"; three', "Café\nau lait"]
WORDS = [["one", "two", "three"], ["café", "au", "lait"]]
FRAME = pd.DataFrame({"id": [7, 8], "Text": TEXTS, "label": ["x", "y"]})


def tar(members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def dump(*pages, names=""):
    body = "".join(
        f"<page><title>T</title><ns>{space}</ns>{extra}<revision><text>"
        f"{text.replace('&', '&amp;').replace('<', '&lt;')}</text></revision></page>\n"
        for space, extra, text in pages
    )
    return f"<mediawiki>\n<siteinfo><namespaces>{names}</namespaces></siteinfo>\n{body}</mediawiki>"


def wet(*pages):
    records = [("warcinfo", b"software: none"), *(("conversion", p.encode()) for p in pages)]
    shape = b"WARC/1.0\r\nWARC-Type: %b\r\nContent-Length: %d\r\n\r\n%b\r\n\r\n"
    return b"".join(shape % (kind.encode(), len(body), body) for kind, body in records)


def saved(save):
    save(data := io.BytesIO())
    return data.getvalue()


def word(file):
    document = docx.Document()
    document.add_paragraph("One t").add_run("wo three").bold = True
    document.add_table(1, 1).cell(0, 0).text = "Café au lait"
    document.save(file)


def pdf(file):
    with PdfPages(file) as pages:
        for text in ("One two\nthree", "Café au lait"):
            (page := Figure()).text(0.1, 0.5, text)
            pages.savefig(page)


TIMED = pa.table({"at": pa.array([1, 2**62], pa.timestamp("ms", "Mars/Base")), "text": TEXTS})
FILES = {
    "a.xlsx": saved(lambda file: FRAME.to_excel(file, startrow=2, startcol=1)),
    "a.docx": saved(word),
    "a.pdf": saved(pdf),
    "a.rtf": r"{\rtf1\ansi\pard\fs24 One two three\par Caf\'e9 au lait\par}",
    "page": "<!DOCTYPE html><title>T</title><style>p{}</style><p>One t<b>wo</b><br>three<script>x"
    "</script><div>Caf&eacute;&nbsp;au\nlait",
    "latin.html": '<meta charset="latin1"><p>One two three<p>Café au lait'.encode("latin-1"),
    "chinese.xml": "<?xml version='1.0' encoding='GBK'?><a><p>One two three</p><p>Café au lait</p>"
    "</a>".encode("gbk"),
    "latin.xhtml": '<?xml version="1.0" encoding="latin1"?><html><p>One two three</p>'
    "<p>Café au lait</p></html>".encode("latin-1"),
    "tei.xml": "<TEI><text><p>One <hi>two</hi>\nthree</p><p>Café au lait</p></text></TEI>",
    "excel.txt": FRAME.to_csv(sep="\t").encode("utf-16"),
    "backslash.csv": 'id,text\n1,"One, \\"two\\" three"\n2,Café au lait\n',
    "timed.parquet": saved(lambda file: parquet.write_table(TIMED, file)),
    "joined.tar": tar({"a": b"One two three"}) + tar({"b": "Café au lait".encode()}),
    "a.csv": FRAME.to_csv(),
    "semicolons.CSV": "\ufeffMy export\r\n;;\r\n" + FRAME.to_csv(sep=";", lineterminator="\r\n"),
    "unnamed.csv": FRAME.rename(columns={"Text": "abstract"}).to_csv(),
    "headless.csv": FRAME.to_csv(header=False),
    "a.tsv": FRAME.to_csv(sep="\t", index=False),
    "literal.tsv": 'id\ttext\n1\t"One two three\n2\t"Café" au lait"\n',
    "a.jsonl": FRAME.to_json(orient="records", lines=True),
    "no-extension": "\n" + FRAME.to_json(orient="records", lines=True) + '{"Text": null}',
    "array.json": FRAME.to_json(orient="records", indent=2),
    "a.parquet": FRAME.to_parquet(),
    "a.csv.gz": gzip.compress(FRAME.to_csv().encode()),
    "misnamed.txt": bz2.compress("One two three\nCafé au lait".encode()),
    "a.tgz": gzip.compress(tar({"./d/a.txt": b"One two three", "d/b": "Café au lait".encode()})),
    "a.zip": zipped({"x.parquet": FRAME.to_parquet(), "__MACOSX/._x": b"\0", "d/": ""}),
    "nested.tar": tar({"a.zip": zipped({"a.csv.gz": gzip.compress(FRAME.to_csv().encode())})}),
    "a.wet.gz": gzip.compress(wet("One two three", "Café au lait")),
    "wiki_00": '<doc id="1" title="A &amp; B">\nA &amp; B\n\nOne &amp; two three\n</doc>\n'
    '<doc id="2" title="C">\nC\n\n</doc>\n<doc id="3" title="D">\nD\nCafé au lait\n</doc>\n',
    "wiki_01": json.dumps(
        {"id": "1", "url": "u", "title": "T", "text": "T\n\nOne two three\nCafé au lait"}
    ),
    "afp_1994": '<DOC id="A" type="story" >\n<HEADLINE>\nOne two\nthree\n</HEADLINE>\n'
    "<DATELINE>PARIS</DATELINE>\n<TEXT>\n<P>\nCaf&eacute; au\nlait\n</P>\n</TEXT>\n</DOC>\n",
    "dump.xml": dump(
        (0, "", "One [[2|two]] three\n== Heading ==\n{{a|{{b}}}}''Café'' au lait"),
        (4, "", "not an article"),
        (0, '<redirect title="X"/>', "#REDIRECT [[X]]"),
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_documents(write, name):
    assert documents(write(FILES[name], name)) == WORDS


def test_one_run_mixes_formats(write, tmp_path):
    for name, content in FILES.items():
        write(content, name)
    assert twins.documents(tmp_path) == WORDS * len(FILES)


def test_a_named_column(write):
    paths = [write(FILES["a.csv"], "table"), write("plain words", "b.txt")]
    assert documents(paths, column="LABEL") == [["x"], ["y"], ["plain", "words"]]
    with pytest.raises(BigloveError, match=r"no column 'body'. Its columns are: , id, Text, label"):
        documents(write(FILES["a.csv"], "a.csv"), column="body")


@given(st.lists(st.text('ab ,;"\n', min_size=1), min_size=1), st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_writes(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    texts = [f"x{text}" for text in texts]
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    assert documents(path) == documents(texts)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text\n1,a\n2,b,c\n", "line 3: has 3 columns, not 2"),
        ("a.csv", 'id,text\n1,a\n2,"b\n3,c\n', "line 3: a quote"),
        ("a.csv", "id,text\n1,caf\xe9\n".encode("cp1252"), "line 2: .*--encoding"),
        ("a.xml", b"<p>\ncaf\xe9</p>", "line 2: .*--encoding"),
        ("a.html", b'<meta charset="UTF-8">\n<p>caf\xe9', "line 2: .*--encoding"),
        ("a.csv", "question,answer\nwho is it,it is me\n", "no evident text column"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b\n', "line 2: is not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n{"other": "b"}\n', "line 2: has no 'text'"),
        ("a.jsonl", '{"text": "a"}\n{"text": {}}\n', "line 2: 'text' is dict"),
        ("a.jsonl", '{"text": ' + "[" * 100_000, "line 1: .*nested"),
        ("a.parquet", FILES["a.parquet"][:-9], "cut short"),
        ("a.zip", FILES["a.zip"][:-9], "cut short"),
        ("a.tar", tar({"a": b"x", "b": b"y"})[:1024], "cut short.*byte 1,024"),
        ("a.tar", tar({"a": b"x " * 900})[:1024], "a.tar/a: cannot be read"),
        ("a.zip", zipped({"a": zipped({"a": zipped({"a": zipped({"a": "x"})})})}), "nested"),
        ("a.xlsx", zipped({"[Content_Types].xml": ""}), "of a kind that is not read"),
        ("a.pdf", FILES["a.pdf"][:200], "cannot be read as PDF"),
        ("a.xml", '<!DOCTYPE m [<!ENTITY e "x">]><m>&e;</m>', "never expanded"),
        ("a.txt", "x\tone two\ny\tthree four\nx\tfive six\n", "--read-as table"),
        ("a.wet", wet("some text")[:-8], "record 2: is cut short"),
        ("a.wet", wet("some text")[:-50], "record 2: the header"),
        ("a", FILES["wiki_00"][:-7], "line 10: this <doc> is never closed"),
        ("a.xml", FILES["dump.xml"][:-30], "line 7: bad XML: it ends too early"),
        ("a.xml", '<!DOCTYPE m [<!ENTITY e "x">]><mediawiki>&e;</mediawiki>', "never expanded"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_bad_files_are_named_and_placed(write, name, content, message):
    with pytest.raises(BigloveError, match=message) as caught:
        documents(write(content, name))
    assert name in str(caught.value)


@pytest.mark.parametrize(
    "content",
    [json.dumps({"text": "a " * 10**6}), wet("a " * 10**6), dump((0, "", "a " * 10**6))],
    ids=["json", "wet", "xml"],
)
def test_a_huge_record_is_refused(write, content, monkeypatch):
    for module in (decoding, dumps, wikipedia):
        monkeypatch.setattr(module, "LARGEST_RECORD", 1 << 18)
    with pytest.raises(BigloveError, match="one record is over"):
        documents(write(content))


@pytest.mark.parametrize(
    "noise",
    [
        "[[Datei:X|mini|A [[nested]] caption]]",
        "[[Bild:x.JPG|caption]][[Category:Z]][[fr:Chose]]",
        '<ref name="a">Smith {{cite}}</ref><ref name=b/>',
        "\n{| class=x\n|-\n| cell\n{|\n|inner\n|}\n|}\n",
        "{{Infobox\n| a = {{b|c}}\n| d = [[e]]\n}}",
        "<!-- note --><math>x^2</math><gallery>\nFile:a.png|b\n</gallery>",
        "[http://example.org a site] https://example.org/b __NOTOC__&nbsp;<br/>",
    ],
)
def test_only_an_article_s_prose_is_kept(write, noise):
    page = dump(
        (0, "", f"before {noise} [[after]]wards"), names='<namespace key="6">Datei</namespace>'
    )
    for content in (page, page.encode("utf-16")):
        assert [w for line in documents(write(content)) for w in line] == ["before", "afterwards"]


@pytest.mark.parametrize(
    ("markup", "words"),
    [
        ("{{nowrap|New [[York City|York]]}}", "new york"),
        ("{{Lang|fr|au lait|italic=no}} {{lang-de|1=Haus}}", "au lait haus"),
        ("{{convert|5|to|10|km|mi|abbr=on}}", "5 to 10 km"),
        ("{{nowrap|{{convert|5|km|mi|0}}{{cite|x}}}}", "5 km"),
        ("{{Infobox|size={{convert|5|km}}}}kept", "kept"),
    ],
)
def test_templates_that_hold_words_keep_them(write, markup, words):
    assert documents(write(dump((0, "", markup)))) == [words.split()]


def test_a_spark_folder(write, tmp_path):
    write(FILES["timed.parquet"], "part-0.snappy.parquet"), write("", "_SUCCESS")
    parquet.write_metadata(TIMED.schema, tmp_path / "_metadata")
    assert documents(tmp_path) == WORDS


def test_unclosed_markup_stays_in_its_page(write):
    page = dump((0, "", "one {{ <ref>"), (0, "", "two </ref> }} three"))
    assert documents(write(page)) == [["one"], ["two", "three"]]


def test_columns_from_python():
    class Dataset(dict):
        column_names = ("text",)

    with_gap = [TEXTS[0], None, TEXTS[1]]
    for corpus in (pd.Series(with_gap), pa.chunked_array([with_gap]), Dataset(text=TEXTS)):
        assert documents(corpus) == WORDS
    assert documents(FRAME, column="Text") == WORDS
    with pytest.raises(BigloveError, match="id, Text, label"):
        documents(FRAME)


def test_urls(write, served):
    write(FILES["a.csv.gz"], "a.csv.gz"), write(FILES["a.zip"], "a.zip")
    assert (
        documents([Location(f"{served}/a.csv.gz?key=1"), Location(f"{served}/a.zip")]) == WORDS * 2
    )
    with pytest.raises(BigloveError, match=r"missing: cannot be read: 404") as caught:
        documents(f"{served}/missing?token=secret")
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("folder", ["mediawiki", "commoncrawl", "wikiextractor"])
def test_real_samples_hold_no_markup(data, folder):
    words = [word for line in twins.documents(data / "formats" / folder) for word in line]
    markup = {"ref", "jpg", "nbsp", "amp", "px", "colspan", "http", "warc", "curid", "мини"}
    assert len(words) > 1000
    assert sum(word in markup for word in words) < 1e-4 * len(words)


def test_xml_may_name_a_dtd(write):
    write('<!ENTITY own "unread">', "article.dtd")
    start = '<?xml version="1.0"?><!DOCTYPE set SYSTEM "article.dtd">'
    path = write(f"{start}<set><p>a caf&eacute;&own;bar</p><p>two</p></set>", "a.xml")
    assert documents(path) == [["a", "café", "bar"], ["two"]]
