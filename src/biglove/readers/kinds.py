"""Telling what a file holds, from how it begins and from its extension."""

import re
from itertools import groupby, pairwise
from typing import Literal

from biglove.errors import BigloveError
from biglove.readers.decoding import decoder_for, marked_encoding
from biglove.readers.files import Input, open_zip
from biglove.settings import Document, ReadingOptions

Kind = Literal[
    "text", "separated", "JSON", "Parquet", "workbook", "HTML", "XML", "PDF", "Word", "RTF",
    "CoNLL-U", "mail", "subtitles", "mediawiki", "tagged", "wet", "other",
]  # fmt: skip

_LARGEST_UNZIPPED = 1 << 30
_SAMPLE = 8 << 10
_BY_FOLDER: dict[str, Kind] = {"word": "Word", "xl": "workbook"}
_PROLOG = r"(?is)\s*+(?:(?:<\?.*?\?>|<!--.*?-->|<!doctype(?:[^\[>]|\[.*?\])*+>)\s*+)*+"
# Usenet posts, which have `Lines` or `Newsgroups`, are a layout of labelled data.
_MAIL_HEADER = (
    r"(?i)(?=[\w-]+:)(?!(.+\n)*?(Lines|Newsgroups):)(([\w-]+:|[ \t]).*\n)*?"
    r"(Return-Path|Delivered-To|Message-ID|MIME-Version): "
)
_BY_START: list[tuple[Kind, re.Pattern[str]]] = [
    ("mediawiki", re.compile(_PROLOG + r"<mediawiki\b")),
    ("other", re.compile(_PROLOG + r"<svg\b")),
    ("HTML", re.compile(_PROLOG + r"<(html|head|body)[\s>]")),
    ("HTML", re.compile(r"(?i)\s*<!doctype html")),
    ("tagged", re.compile(r"(?i)\s*<doc\b[^<>]*>")),
    ("XML", re.compile(r"\s*<(\?xml|TEI|teiCorpus|alto)\b")),
    ("RTF", re.compile(r"\{\\rtf")),
    ("wet", re.compile(r"WARC/1\.")),
    ("JSON", re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')),
    ("CoNLL-U", re.compile(r"(#.*\n|\n)*+(1-.*\n)?1(\t[^\t\n]+){4}\t(_|\w+=\S+)\t(\d+|_)\t")),
    ("mail", re.compile(r"\s*From \S.* \d\d?:\d\d.*\n[\w-]+:")),
    ("mail", re.compile(_MAIL_HEADER)),
    ("subtitles", re.compile(r"\s*(WEBVTT\s|\d+ *\n[\d:.,]+ *--> *\d)")),
]
_BY_SUFFIX: dict[str, Kind] = {
    **dict.fromkeys([".csv", ".tsv"], "separated"),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "JSON"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "HTML"),
    **dict.fromkeys([".xml", ".nxml", ".tei"], "XML"),
    **dict.fromkeys([".eml", ".mbox"], "mail"),
    **dict.fromkeys([".srt", ".vtt"], "subtitles"),
    ".conllu": "CoNLL-U",
}
_STATISTICS = {".dta": "Stata", ".sav": "SPSS", ".zsav": "SPSS", ".sas7bdat": "SAS"}
# A line of WhatsApp's starts with a date and a time: in brackets, or else before a dash.
_SENT = r"(\d\d?[./-]\d\d?[./-]\d{2,4},?|\d{4}/\d\d?/\d\d?,) \d\d?([:.]\d\d)+(\s\D{2,5})?"
_CHAT = re.compile(rf"\u200e?(\[{_SENT}\] .+: |{_SENT} - )")
CONVERT_IT = 'Convert it to CSV with pandas, as "Other formats" in docs/inputs.md shows'
_CONTROLS = bytes([*range(9), *range(14, 27), *range(28, 32)])
_SENTENCE_ENDS = '.!?…"”。！？।؟'


def is_parquet(source: Input) -> bool:
    return source.head.startswith(b"PAR1\x15") or source.suffix == ".parquet"


def kind_of(source: Input, options: ReadingOptions, expected: Kind = "text") -> Kind:
    """Only a file in a folder can be "other", and is passed over; one that was named is refused.

    `expected` is the kind of a text file that shows no other.
    """
    if program := _STATISTICS.get(source.suffix):
        if not source.in_folder:
            raise BigloveError(f"{source.name}: {program} files are not read. {CONVERT_IT}.")
        source.notes.pass_over(source.name, f"of {program} data")
        return "other"
    kind = _binary_kind(source, options) or _text_kind(source, options, expected)
    if kind == "other" and not source.in_folder:
        raise BigloveError(
            f"{source.name}: is a picture or a binary file of a kind that is not read. "
            "Save its text as plain text, CSV, PDF, .docx or .xlsx."
        )
    if kind == "other":
        source.notes.pass_over(source.name, "with pictures or other binary data")
    return kind


def _binary_kind(source: Input, options: ReadingOptions) -> Kind | None:
    head = source.head
    if head.startswith(b"%PDF-"):
        return "PDF"
    if is_parquet(source):
        return "Parquet"
    if head.startswith(b"PK\3\4"):
        parts = open_zip(source).infolist()
        by_suffix: Kind = "workbook" if source.suffix == ".ods" else "other"
        folders = (part.filename.partition("/")[0] for part in parts)
        kind = next((_BY_FOLDER[name] for name in folders if name in _BY_FOLDER), by_suffix)
        if kind != "other" and sum(part.file_size for part in parts) > _LARGEST_UNZIPPED:
            raise BigloveError(f"{source.name}: unpacks to over {_LARGEST_UNZIPPED >> 30} GB")
        return kind
    is_wide = marked_encoding(head) or b"\0" in "a".encode(options.encoding or "utf-8")
    if is_wide or b"\0" not in head:
        return None
    # A tenth of packed data is control bytes. UTF-16 has them only in every other place.
    halves = head[:16384:2], head[1:16384:2]
    if all(
        len(half) - len(half.translate(None, _CONTROLS)) > 1 + len(half) / 50 for half in halves
    ):
        return "workbook" if source.suffix == ".xls" else "other"
    return None


def _text_kind(source: Input, options: ReadingOptions, expected: Kind) -> Kind:
    if options.read_as == "text" or not source.head:
        return "text"
    start = decoder_for(options).start(source)
    kind = next((kind for kind, pattern in _BY_START if pattern.match(start, 0, 4096)), None)
    if options.read_as == "table" or options.separator:
        expected = "separated"
    elif _CHAT.match(start, 0, 4096) and source.suffix not in _BY_SUFFIX:
        raise BigloveError(
            f"{source.name}: looks like a chat export, whose dates and names would count as words. "
            f"{CONVERT_IT}, or add --read-as text."
        )
    return kind or _BY_SUFFIX.get(source.suffix) or expected


def natural_document(source: Input, start: str, unwrap: bool = True) -> Document:
    """A paragraph if the text begins as hard-wrapped prose with blank lines, and else a line."""
    # The end of `start` is past most front matter. Its first and last lines may be cut.
    lines = [*map(str.rstrip, start[-_SAMPLE:].split("\n")[len(start) > _SAMPLE : -1])]
    blocks = [[*block] for has_text, block in groupby(lines, bool) if has_text]
    if not _are_wrapped(blocks):
        return "line"
    if blocks[1:] and unwrap:
        source.note("hard-wrapped, so read as with --document paragraph, not --document line")
        return "paragraph"
    if blocks[1:] or sum(". " in line for line in lines) > len(lines) / 10:
        source.note("looks hard-wrapped, but each line is read alone. See --document paragraph.")
    return "line"


def _are_wrapped(blocks: list[list[str]]) -> bool:
    """In prose, a line ends only because the next word would not fit, unless it is the last.

    Items of a list can be of like length too, but then the last looks like all the others.
    """
    lengths = sorted([len(line) for block in blocks for line in block[:-1]])
    if len(lengths) < 4 or not 20 <= (width := lengths[len(lengths) * 19 // 20]) <= 140:
        return False
    # People wrap less exactly than programs do, but without blank lines only exactness tells.
    room = width * (0.9 if blocks[1:] else 1) - 1
    # A line counts by its words, since headings, lists and code have many lines but little text.
    words = wrapped = in_paragraphs = 0
    for block in blocks:
        last = block[-1]
        is_paragraph = not blocks[1:] or last[-1] in f"{_SENTENCE_ENDS}:" or len(last) < 0.6 * width
        for line, after in pairwise(block):
            words += (size := len(line.split()))
            if line[-1] not in _SENTENCE_ENDS and len(line) + len(after.split(None, 1)[0]) > room:
                wrapped += size
                in_paragraphs += size * is_paragraph
    return wrapped >= 0.6 * words and 3 * in_paragraphs >= wrapped
