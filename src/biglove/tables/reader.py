"""The one reader of tables: CSV and its relatives, workbooks, JSON and Parquet."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from operator import itemgetter
from statistics import mode
from typing import Any

from biglove.errors import BigloveError, explained
from biglove.readers.decoding import Decoder, decoder_for, too_large
from biglove.readers.files import LARGEST_RECORD, Input
from biglove.readers.kinds import CONVERT_IT, Kind
from biglove.settings import ReadingOptions
from biglove.tables.columns import LABEL_NAMES, TEXT_NAMES, filled, find_header, normal_name
from biglove.tables.separated import NumberedRow, split_cells
from biglove.tables.table import STANDARD_NAMES, Row, Table

_JsonRecord = tuple[int, dict[str, Any]]

TABLES = ("separated", "workbook", "JSON", "Parquet")

_SAMPLE_ROWS = 200
_QUOTE_IT = " Put quotes around a text that holds the separator, or see --separator."


def open_table(
    source: Input, kind: Kind, options: ReadingOptions, names: Iterable[str | None] = ()
) -> Table:
    """`names` are further columns that the caller knows, which help to find the header."""
    if kind == "Parquet":
        return _parquet_table(source, decoder_for(options))
    if kind == "JSON":
        return _json_table(source, decoder_for(options).lines(source))
    known = [*TEXT_NAMES, *LABEL_NAMES, *filter(None, [options.column, *names])]
    if kind == "workbook":
        rows = sheet_cells(source, options.sheet, known)
        return grid_table(source, "row", rows, options.header, known)
    cells = split_cells(source, decoder_for(options).lines(source), options.separator)
    table = grid_table(source, "line", cells, options.header, known)
    if source.suffix not in (".csv", ".tsv") and options.read_as == "auto":
        table.choices.insert(0, "read as a table, not --read-as text")
    return table


def grid_table(
    source: Input,
    unit: str,
    cells: Iterator[NumberedRow],
    header_row: int | None,
    names: Sequence[str],
) -> Table:
    """Make a table of rows that may begin with a title, a header, both or neither."""
    top = list(islice(cells, _SAMPLE_ROWS))
    if not (used := [row for row in top if filled(row[1])]):
        raise BigloveError(f"{source.name}: holds no rows")
    if header_row is None:
        start, has_header = find_header(used, names)
        if has_header is None:
            shown = ", ".join(dict(used)[start])[:60]
            raise BigloveError(
                f"{source.name}: cannot tell if row {start}, {shown!r}, names the columns. "
                "Give the header's row with --header N, or --header 0 if there is none."
            )
    else:
        start, has_header = header_row, header_row > 0
    if has_header:
        if not (header := [cell.strip() for cell in dict(used).get(start, [])]):
            raise BigloveError(f"{source.name}, {unit} {start}: is empty, so it is no header")
        # Some programs end only the header with a separator.
        while not header[-1] and all(len(row) < len(header) for n, row in used if n > start):
            header.pop()
    else:
        header = [str(n + 1) for n in range(mode(len(row) for n, row in used if n >= start))]
    titled = used[0][0] < start
    # Without a title, empty rows at the top are rows like any other.
    below = [row for row in top if row[0] >= (start + has_header) * (has_header or titled)]
    width = len(header)

    def with_full_width(found: Iterable[NumberedRow]) -> Iterator[Row]:
        blank: list[Row] = []
        for number, row in found:
            if len(row) != width:
                if len(row) < 2 and not filled(row):
                    # An empty line is an empty cell only in one column, and before the last row.
                    blank += [(number, [""])] * (width == 1)
                    continue
                if filled(row[width:] if len(row) > width else row):
                    raise BigloveError(
                        f"{source.name}, {unit} {number}: has {len(row)} columns, not {width}."
                        + _QUOTE_IT * (len(row) > width)
                    )
                row = [*row, *[""] * width][:width]
            if blank:
                yield from blank
                blank = []
            yield number, row

    records = with_full_width(chain(below, cells))
    first = list(islice(records, _SAMPLE_ROWS))

    def rows(columns: Sequence[int]) -> Iterator[Row]:
        pick = itemgetter(*columns if columns[1:] else [slice(columns[0], columns[0] + 1)])
        return ((number, pick(record)) for number, record in chain(first, records))

    table = Table(source, unit, header, [r for _, r in first if filled(r)], rows, has_header)
    is_standard = not titled and has_header and {*STANDARD_NAMES} & {*map(normal_name, header)}
    if header_row is None and not is_standard:
        role = "the header" if has_header else "data, with no header"
        table.choices.append(f"{unit} {start} is {role}" + ", below a title" * titled)
    return table


def sheet_cells(source: Input, name: str | None, known: Sequence[str]) -> Iterator[NumberedRow]:
    """Read the sheet called `name`, or else the only one with data or with a known column."""
    from python_calamine import CalamineError, CalamineWorkbook

    with explained(f"{source.name}: cannot be read as a workbook", CalamineError, OSError):
        book = CalamineWorkbook.from_filelike(source.with_seeking())
        names = [n for n in book.sheet_names if name is None or normal_name(n) == normal_name(name)]
        loaded = (book.get_sheet_by_name(n, load_merged_cells=False) for n in names)
        sheets = [sheet for sheet in loaded if sheet.height]
    wanted = {*map(normal_name, known)}
    tops = ((sheet, chain.from_iterable(sheet.to_python(nrows=10))) for sheet in sheets)
    fitting = [sheet for sheet, top in tops if wanted & {normal_name(str(cell)) for cell in top}]
    if len(sheets) > len(fitting) == 1:
        source.note(f"the sheet is {fitting[0].name!r}, unless --sheet names another")
        sheets = fitting
    if len(sheets) != 1:
        raise BigloveError(
            f"{source.name}: has {len(sheets)} sheets with data{f' called {name!r}' * bool(name)}. "
            f"Choose one with --sheet: {', '.join(book.sheet_names[:20])}"
        )
    for number, row in enumerate(sheets[0].to_python(), (sheets[0].start or (0,))[0] + 1):
        yield number, [str(cell).removesuffix(".0" * isinstance(cell, float)) for cell in row]


def _parquet_table(source: Input, decoder: Decoder) -> Table:
    import pyarrow as pa
    from pyarrow import parquet

    damaged = f"{source.name}: the Parquet file is cut short or damaged"
    with explained(damaged, pa.ArrowException, OSError, ValueError):
        file = parquet.ParquetFile(source.with_seeking())
    header = file.schema_arrow.names
    strings = pa.string(), pa.large_string(), pa.string_view()
    binaries = pa.binary(), pa.large_binary(), pa.binary_view()

    def values(column: Any) -> Any:
        # Hive and Impala do not mark text as such. What is not UTF-8 stays bytes.
        if getattr(column.type, "value_type", column.type) in binaries:
            with suppress(pa.ArrowException):
                column = column.cast(pa.large_string())
        if not pa.types.is_temporal(column.type):
            return column.to_pylist()
        # Python's times have no nanoseconds, no far years and not every zone.
        zone = "Z" if getattr(column.type, "tz", None) else ""
        times = (column.cast(pa.timestamp(column.type.unit)) if zone else column).cast(pa.string())
        return [time and time + zone for time in times.to_pylist()]

    def rows(columns: Sequence[int]) -> Iterator[Row]:
        names = [header[column] for column in columns]
        with explained(damaged, pa.ArrowException, OSError, ValueError, OverflowError, KeyError):
            batches = file.iter_batches(1024, columns=list(dict.fromkeys(names)))
            found = (zip(*(values(b[name]) for name in names), strict=True) for b in batches)
            yield from enumerate(chain.from_iterable(found), 1)

    types = [getattr(kind, "value_type", kind) for kind in file.schema_arrow.types]
    # Beside columns of text, those of bytes may hold pictures, which would be slow to sample.
    wanted = strings if any(kind in strings for kind in types) else binaries
    texts = [n for n, kind in enumerate(types) if kind in wanted]
    start = (dict(zip(texts, row, strict=True)) for _, row in islice(rows(texts), _SAMPLE_ROWS))
    sample: list[Sequence[Any]] = [[*map(row.get, range(len(header)))] for row in start]
    return Table(source, "row", header, sample, rows, decoder=decoder)


def json_records(name: str, lines: Iterator[str]) -> tuple[str, Iterator[_JsonRecord]]:
    """Read JSON Lines or one array. Return what the records' numbers count, and the records."""

    def parse(number: int, text: str) -> Any:
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            number += getattr(error, "lineno", 1) - 1
            cause = getattr(error, "msg", "it is nested too deeply")
            raise BigloveError(f"{name}, line {number}: is not valid JSON: {cause}") from None

    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    first = list(islice(numbered, 1))
    items: Iterator[tuple[int, Any]]
    if first and first[0][1].strip() == "{":
        raise BigloveError(f"{name}: is a JSON object, not an array or JSON Lines. {CONVERT_IT}.")
    if first and first[0][1].lstrip().startswith("["):
        parts, size = [first[0][1]], 0
        for line in lines:
            parts.append(line)
            if (size := size + len(line)) > LARGEST_RECORD:
                raise BigloveError(f"{too_large(name)}. Save the array as JSON Lines.")
        unit, items = "item", enumerate(parse(first[0][0], "\n".join(parts)), 1)
    else:
        unit, items = "line", ((n, parse(n, line)) for n, line in chain(first, numbered))

    def records() -> Iterator[_JsonRecord]:
        for number, item in items:
            if not isinstance(item, dict | str):
                raise BigloveError(f"{name}, {unit} {number}: is not a JSON object")
            yield number, item if isinstance(item, dict) else {"text": item}

    return unit, records()


def _json_table(source: Input, lines: Iterator[str]) -> Table:
    unit, records = json_records(source.name, lines)
    if not (start := list(islice(records, _SAMPLE_ROWS))):
        raise BigloveError(f"{source.name}: holds no rows")
    header = list(dict.fromkeys(key for _, record in start for key in record))

    def rows(columns: Sequence[int]) -> Iterator[Row]:
        keys = [header[column] for column in columns]
        for number, record in chain(start, records):
            # Writers may leave out what is empty, but a row without its text has another shape.
            if keys[0] not in record:
                raise BigloveError(f"{source.name}, {unit} {number}: has no {keys[0]!r}")
            yield number, [*map(record.get, keys)]

    sample: list[Sequence[Any]] = [[*map(record.get, header)] for _, record in start]
    return Table(source, unit, header, sample, rows)
