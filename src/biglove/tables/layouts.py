"""Telling how each file of a data set is laid out, and reading the published layouts."""

import os
import re
from collections.abc import Iterator
from typing import Any

from biglove.errors import BigloveError
from biglove.readers.decoding import Decoder, decoder_for
from biglove.readers.documents import PARAGRAPHS
from biglove.readers.files import Input, name_of
from biglove.readers.kinds import Kind, kind_of
from biglove.reporting import log
from biglove.tables.folders import File
from biglove.tables.records import Reading, Record
from biglove.tables.sniffing import sniff_kind

_FASTTEXT_LABEL = "__label__"
_PUBLISHED = {
    "trees": re.compile(r"\s*\(\d \("),
    "fastText": re.compile(rf"\s*{_FASTTEXT_LABEL}"),
    "STS Benchmark": re.compile(r"\s*main-\w+\t[^\t]*\t[^\t]*\t\d+\t"),
}
_LEAF = re.compile(r"\(\d ([^()]+)\)")
_TREE_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "\\/": "/", "\\*": "*", " n't": "n't"}
_STS_FILE = re.compile(r"STS\.(input|gs)\..+")
_USENET_HEADER = re.compile(rb"(?:[^\r\n]+\r?\n)*?(?:Lines: \d+\r?$|Newsgroups: )", re.MULTILINE)


def file_layouts(
    files: list[File], reading: Reading, expected: Kind | None = None
) -> dict[File, Any]:
    """Each file's `Kind`, or the published layout that it has. Binary files are left out."""
    every = {file: layout_of(file.open(), reading, expected) for file in files}
    layouts = {file: layout for file, layout in every.items() if layout != "other"}
    if not layouts:
        raise BigloveError(f"{name_of([file.name for file in files])}: holds no text")
    return layouts


def layout_of(source: Input, reading: Reading, expected: Kind | None = None) -> str:
    if reading.read_as == "auto":
        if source.suffix in (".pos", ".neg"):
            return "polarity"
        if sts := _STS_FILE.fullmatch(os.path.basename(source.name)):  # noqa: PTH119 (faster)
            return f"STS {sts[1]}"
        start = decoder_for(reading).start(source)
        for name, shape in _PUBLISHED.items():
            if shape.match(start):
                return name
    return kind_of(source, reading, expected) if expected else sniff_kind(source, reading)


def layouts_with_rows(root: str, layouts: dict[File, Any], reading: Reading) -> dict[File, Any]:
    """Leave out what lies beside the data, such as a README."""
    prose = [file for file, layout in layouts.items() if layout == "text"]
    layouts = layouts | {file: sniff_kind(file.open(), reading) for file in prose}
    kept = {file: layout for file, layout in layouts.items() if layout not in ("text", *PARAGRAPHS)}
    if not kept:
        raise BigloveError(
            f"{root}: holds no table and no class folders. If the files are tables, add "
            "--read-as table."
        )
    for file in (file for file in layouts if file not in kept):
        file.notes.pass_over(file.name, "with no rows of data")
    return kept


def legacy_decoder(file: File, reading: Reading, encoding: str) -> Decoder:
    """MR and 20 Newsgroups are older than UTF-8, though copies of them may have been converted."""
    is_utf8 = file.content.decode(errors="ignore").encode() == file.content
    if reading.encoding or is_utf8:
        return decoder_for(reading)
    file.notes.say(file.name, f"read as {encoding}, as this layout was published")
    return Decoder(encoding, reading.on_error)


def are_usenet_posts(name: str, files: list[File], reading: Reading) -> bool:
    posts = sum(bool(_USENET_HEADER.match(file.content[:4096])) for file in files)
    if found := reading.read_as == "auto" and posts > max(len(files) / 2, 1):
        log.warning(f"{name}: dropped the headers of Usenet posts; --read-as text keeps them")
    return found


def published_records(file: File, layout: str, reading: Reading) -> Iterator[Record]:
    if layout not in ("polarity", "trees", "fastText"):
        raise BigloveError(f"{file.name}: holds a corpus or pairs ({layout}), not a list of texts")
    is_mr = layout == "polarity"
    decoder = legacy_decoder(file, reading, "cp1252") if is_mr else decoder_for(reading)
    for number, line in enumerate(decoder.lines(file.open()), 1):
        record = Record(line, None, file.name, number)
        if not line.strip():
            yield record
        elif is_mr:
            yield record._replace(label=file.suffix[1:])
        else:
            yield _tree(record) if layout == "trees" else _fasttext_line(record)


def _tree(record: Record) -> Record:
    line = record.text.strip()
    if not re.match(r"\(\d ", line) or line.count("(") != line.count(")"):
        raise BigloveError(f"{record.place}: is not a whole sentiment tree")
    text = " ".join(_LEAF.findall(line))
    for escape, meant in _TREE_ESCAPES.items():
        text = text.replace(escape, meant)
    return record._replace(text=text, label=line[1])


def _fasttext_line(record: Record) -> Record:
    label, *text = record.text.split(None, 1)
    if not label.startswith(_FASTTEXT_LABEL) or record.text.count(_FASTTEXT_LABEL) > 1:
        raise BigloveError(f"{record.place}: must start with one {_FASTTEXT_LABEL}")
    return record._replace(text="".join(text), label=label.removeprefix(_FASTTEXT_LABEL))
