"""Pairs of texts with their scores: users' own tables, STS 2012 and the STS Benchmark."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from biglove.errors import BigloveError
from biglove.readers.decoding import Decoder, decoder_for
from biglove.tables.columns import is_numeric
from biglove.tables.evaluation_sets import read_score
from biglove.tables.folders import File, Files, Split, read_files
from biglove.tables.layouts import file_layouts, layouts_with_rows
from biglove.tables.reader import TABLES, open_table
from biglove.tables.records import Reading, Record, table_records
from biglove.tables.table import Table

_FIRST_NAMES = ("text1", "sentence1", "s1", "sent1", "text_a", "sentence_a", "question1")
_SECOND_NAMES = ("text2", "sentence2", "s2", "sent2", "text_b", "sentence_b", "question2")
_SCORE_NAMES = ("score", "similarity", "similarity_score", "relatedness_score", "label", "gold")
_PAIR_HEADER = "text1", "text2", "score"
_NAME_TWO = "--column FIRST,SECOND"


@dataclass
class TextPairs:
    """Pairs of texts, with people's scores if the data has them. An empty row's score is NaN."""

    name: str
    firsts: list[str] = field(default_factory=list)
    seconds: list[str] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)


def read_pairs(
    data: Files, split: Split, reading: Reading, keep_cells: bool = False
) -> list[TextPairs]:
    """Return the pairs of each file. STS 2012 keeps its scores in a second one."""
    root, files = data.part(split)
    layouts = file_layouts(files, reading, "separated" if len(files) == 1 else "text")
    groups = []
    for file, layout in layouts_with_rows(root, layouts, reading).items():
        if layout == "STS gs":
            continue
        found = TextPairs(file.base.removeprefix("STS.input.").removesuffix(".txt"))
        for record, second in _pair_records(file, layout, data, reading, keep_cells):
            if not second.strip() and record.text.strip().lower() == "total":
                raise BigloveError(f"{record.place}: is a row of totals, not a pair. Remove it.")
            found.firsts.append(record.text)
            found.seconds.append(second)
            found.records.append(record)
            if record.label is not None:
                found.scores.append(_score_of(record, second))
        if not found.firsts:
            raise BigloveError(f"{file.name}: holds no pairs")
        groups.append(found)
    data.notes.sum_up()
    if not groups:
        raise BigloveError(f"{data.name}: holds scores but no STS.input file")
    return groups


def _score_of(record: Record, second: str) -> float:
    is_empty = not f"{record.text}{second}{record.label}".strip()
    return float("nan") if is_empty else read_score(record.place, record.label)


def _pair_records(
    file: File, layout: Any, data: Files, reading: Reading, keep_cells: bool
) -> Iterator[tuple[Record, str]]:
    if layout in TABLES:
        names = [*_FIRST_NAMES, *_SECOND_NAMES, *_SCORE_NAMES, reading.label]
        names += (reading.column or "").split(",")
        table = open_table(file.open(), layout, reading, names)
        columns = _pair_columns(table, reading.column, reading.label)
        yield from table_records(table, *columns, keep_cells)
        return
    decoder = decoder_for(reading)
    lines = _lines(file, decoder)
    if layout == "STS Benchmark":
        rows = [_tab_cells(file, *line, 7)[4:] for line in lines]
    elif layout == "STS input":
        name = file.name.removesuffix(file.base) + file.base.replace("input", "gs", 1)
        beside = [other for other in data.files if other.name == name] or read_files(name).files
        if len(scores := _lines(beside[0], decoder)) != len(lines):
            raise BigloveError(f"{name}: has {len(scores):,} scores for {len(lines):,} pairs")
        rows = [
            [str(read_score(f"{name}, line {score_line}", score)), *_tab_cells(file, *line, 2)]
            for (score_line, score), line in zip(scores, lines, strict=True)
        ]
    else:
        raise BigloveError(f"{file.name}: holds single texts ({layout}), not pairs")
    for (number, _), (score, first, second) in zip(lines, rows, strict=True):
        cells = first, second, score
        yield Record(first, score, file.name, number, "line", _PAIR_HEADER, cells), second


def _pair_columns(table: Table, pair: str | None, label: str | None) -> tuple[int, int, int | None]:
    score = table.column(label) if label else table.find(_SCORE_NAMES, "--label")
    if pair is None:
        first, second = (table.find(names, _NAME_TWO) for names in (_FIRST_NAMES, _SECOND_NAMES))
    elif pair.count(",") == 1:
        first, second = map(table.column, pair.split(","))
    else:
        raise BigloveError(f"pairs have two texts, so name two columns: {_NAME_TWO}")
    if first is None or second is None:
        # Without their names, the texts are the two columns that are not numbers.
        columns = range(len(table.header))
        numeric = [n for n in columns if all(is_numeric(str(row[n])) for row in table.sample[:5])]
        if len(texts := [n for n in columns if n not in numeric and n != score]) != 2:
            raise table.lacks("columns 'text1' and 'text2'", _NAME_TWO)
        first, second = texts
        if not table.has_header and numeric and score is None:
            if len(numeric) > 1:
                raise table.lacks("one column of scores", "--label")
            score = numeric[0]
    if score is None and len(table.header) > 2:
        table.choices.append("no column is taken for scores unless --label names it")
    table.announce(text1=first, text2=second, score=score)
    return first, second, score


def _tab_cells(file: File, number: int, line: str, count: int) -> list[str]:
    if len(cells := line.split("\t")) < count:
        cause = f"has {len(cells)} tab-separated columns, not {count}"
        raise BigloveError(f"{file.name}, line {number}: {cause}")
    return cells[:count]


def _lines(file: File, decoder: Decoder) -> list[tuple[int, str]]:
    return [(n, line) for n, line in enumerate(decoder.lines(file.open()), 1) if line.strip()]
