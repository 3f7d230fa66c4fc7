"""Texts to embed and labelled texts: users' own, and published sets as they are."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice

from biglove.errors import BigloveError
from biglove.readers.decoding import decoder_for
from biglove.readers.documents import PARAGRAPHS, numbered_texts
from biglove.readers.files import Input, Name, find_files, open_inputs
from biglove.readers.kinds import Kind, natural_document
from biglove.reporting import log
from biglove.tables.columns import LABEL_NAMES
from biglove.tables.folders import Data, File, Files, Split, class_folders, held_files, read_files
from biglove.tables.layouts import (
    are_usenet_posts,
    file_layouts,
    layout_of,
    layouts_with_rows,
    legacy_decoder,
    published_records,
)
from biglove.tables.reader import TABLES, open_table
from biglove.tables.records import WRAPPED, Reading, Record, table_records


@dataclass
class Labelled:
    name: str
    texts: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)


def read_texts(data: Data, reading: Reading) -> list[str]:
    return [record.text for record in read_records(data, reading)]


def read_records(data: Data, reading: Reading, keep_cells: bool = False) -> list[Record]:
    """Read every row of a table, line of a plain file, and document or file in a subfolder.

    A table's rows have labels if `reading` names their column.
    """
    return _records(read_files(data), reading, keep_cells)


def stream_records(name: Name, reading: Reading, keep_cells: bool) -> Iterable[Record]:
    """As `read_records`, but the lines of a lone plain file come one at a time."""
    paths = find_files(name)
    sources = open_inputs(*paths)
    first = [*islice(sources, 1)]
    is_alone = len(paths) == 1 and first and not first[0].in_folder
    if is_alone and reading.document in ("auto", "line") and layout_of(first[0], reading) == "text":
        return _streamed_lines(first[0], reading, sources)
    return _records(held_files(paths, chain(first, sources)), reading, keep_cells)


def _streamed_lines(source: Input, reading: Reading, sources: Iterator[Input]) -> Iterator[Record]:
    decoder = decoder_for(reading)
    if reading.document == "auto":
        natural_document(source, decoder.start(source), unwrap=False)
    for number, line in enumerate(decoder.lines(source), 1):
        yield Record(line, None, source.name, number)
    # Asking for the next file closes this one.
    next(sources, None)


def _records(found: Files, reading: Reading, keep_cells: bool) -> list[Record]:
    layouts = file_layouts(found.files, reading)
    if reading.document == "auto" and len({file.folder for file in layouts}) > 1:
        reading = replace(reading, document="file")
    plain = [file for file, layout in layouts.items() if layout == "text"]
    if len(plain) > 1 and reading.document in ("auto", "file"):
        taken = "line" if reading.document == "auto" else "file"
        log.warning(f"{found.name}: each {taken} is a text, unless --document says otherwise")
    are_posts = are_usenet_posts(found.name, plain, reading)
    records: list[Record] = []
    for file, layout in layouts.items():
        if layout in TABLES:
            records += _text_rows(file, layout, reading, bool(reading.label), keep_cells)
        elif layout == "text" or layout in PARAGRAPHS:
            records += _plain_records(file, layout, reading, are_posts)
        else:
            records += published_records(file, layout, reading)
    found.notes.sum_up()
    return records


def read_labelled(data: Files, split: Split, reading: Reading) -> Labelled:
    found = Labelled(data.name)
    for record in _labelled_records(*data.part(split), reading):
        if label := record.label_text():
            found.texts.append(record.text)
            found.labels.append(label)
        elif record.text.strip():
            raise BigloveError(f"{record.place}: needs one label, but has ''")
    data.notes.sum_up()
    if not any(found.texts):
        raise BigloveError(f"{data.name}: holds no labelled texts")
    return found


def _labelled_records(root: str, files: list[File], reading: Reading) -> Iterator[Record]:
    layouts = file_layouts(files, reading, "separated" if len(files) == 1 else "text")
    documents = sum(layout == "text" or layout in PARAGRAPHS for layout in layouts.values())
    if 2 * documents > len(layouts) and (classes := class_folders(root, [*layouts], reading.label)):
        are_posts = are_usenet_posts(root, [*classes], reading)
        whole = replace(reading, document="file")
        for file, label in classes.items():
            (record,) = _plain_records(file, layouts[file], whole, are_posts)
            yield record._replace(label=label)
        return
    for file, layout in layouts_with_rows(root, layouts, reading).items():
        if layout in TABLES:
            yield from _text_rows(file, layout, reading, labelled=True, keep_cells=False)
        else:
            yield from published_records(file, layout, reading)


def _plain_records(file: File, layout: str, reading: Reading, is_post: bool) -> Iterator[Record]:
    source, document = file.open(), reading.document
    if layout in PARAGRAPHS:
        for number, text in numbered_texts(source, layout, reading, document):
            yield Record(text, None, file.name, number, PARAGRAPHS[layout].unit)
        return
    if is_post:
        text = legacy_decoder(file, reading, "latin-1").text(source).partition("\n\n")[2]
    else:
        text = decoder_for(reading).text(source)
    if document == "file" or not text:
        yield Record(text, None, file.name, 0)
    elif document == "paragraph":
        for number, part in enumerate(re.split(r"\n\s*\n", text.strip()), 1):
            yield Record(part, None, file.name, number, "paragraph")
    else:
        if document == "auto":
            document = natural_document(source, text[: 1 << 16], reading.unwrap)
        lines = enumerate(text.removesuffix("\n").split("\n"), 1)
        if document == "line":
            yield from (Record(line, None, file.name, number) for number, line in lines)
            return
        for is_blank, run in groupby(lines, lambda numbered: not numbered[1].strip()):
            if not is_blank:
                numbers, own = zip(*run, strict=True)
                yield Record("\n".join(own), None, file.name, numbers[0], WRAPPED)


def _text_rows(
    file: File, kind: Kind, reading: Reading, labelled: bool, keep_cells: bool
) -> Iterator[Record]:
    table, label = open_table(file.open(), kind, reading, [reading.label]), None
    if labelled:
        label = table.column(reading.label) if reading.label else table.find(LABEL_NAMES, "--label")
    text = table.text_column(reading.column, label)
    if labelled and label is None:
        if table.has_header or len(table.header) != 2:
            raise table.lacks("column 'label'", "--label")
        label = 1 - text
    table.announce(text=text, label=label)
    return (record for record, _ in table_records(table, text, text, label, keep_cells))
