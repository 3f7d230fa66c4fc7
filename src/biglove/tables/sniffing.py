"""Telling a table from plain text, where no extension does."""

import re
from itertools import islice

from biglove.errors import BigloveError
from biglove.readers.decoding import decoder_for
from biglove.readers.files import Input
from biglove.readers.kinds import Kind, kind_of
from biglove.settings import ReadingOptions
from biglove.tables.columns import LABEL_NAMES, TEXT_NAMES, filled, is_evident_header, normal_name
from biglove.tables.separated import MOST_TITLES, SEPARATORS, even_rows

_SAMPLE = 16 << 10
_CELL_EDGE = re.compile(r'[,;|\t"]')
_NAMES = frozenset([*TEXT_NAMES, *LABEL_NAMES])


def sniff_kind(source: Input, options: ReadingOptions) -> Kind:
    """As `kind_of`, but a table on stdin or in a `.txt` file is found by its header and rows."""
    kind = kind_of(source, options)
    if kind == "text" and options.read_as != "text" and source.head:
        return _text_or_table(source, decoder_for(options).start(source), options)
    return kind


def _may_have_header(start: str) -> bool:
    """Spares the many small files of a folder being parsed. Prose has a space after a comma."""
    for line in islice(filter(None, start[:_SAMPLE].split("\n")), MOST_TITLES + 1):
        for mark in SEPARATORS:
            if mark in line:
                cells = line.lower().split(mark)
                if cells[1][:1] != " " or not _NAMES.isdisjoint(map(str.strip, cells)):
                    return True
    return False


def _text_or_table(source: Input, start: str, options: ReadingOptions) -> Kind:
    if source.in_folder and options.column is None and not _may_have_header(start):
        return "text"
    first = start.lstrip()[:2000].partition("\n")[0]
    separator, rows = even_rows(start[:_SAMPLE], source.is_all_in_head and len(start) <= _SAMPLE)
    if options.column is not None:
        names = [*_CELL_EDGE.split(first), *(rows[0] if rows else ())]
        if normal_name(options.column) in map(normal_name, names):
            return "separated"
    if rows and is_evident_header(rows[0], rows[1:]):
        return "separated"
    if source.in_folder:
        return "text"
    if options.header is not None:
        return "separated"
    has_columns = separator == "\t" and len(rows) > 2 and filled(rows[-1]) > 1
    if has_columns or normal_name(first) == "text":
        raise BigloveError(
            f"{source.name}: could be a table or plain text. Say which with --read-as table or "
            "--read-as text."
        )
    return "text"
