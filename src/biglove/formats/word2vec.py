"""Reading word2vec's text and binary formats, and GloVe's, which is the text with no header."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from statistics import mode
from typing import IO

import numpy as np
import pyarrow as pa
from pyarrow import compute

from biglove.errors import BigloveError
from biglove.formats.selection import Selection, VectorFile, decode_key
from biglove.readers.decoding import too_large
from biglove.readers.files import LARGEST_RECORD, Input
from biglove.reporting import log
from biglove.runtime.arrays import Floats
from biglove.runtime.threads import ThreadPool

_BLOCK = 2 << 20
_LARGEST_DIM = 100_000
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\d{1,12})[ \t]+(\d{1,12})[ \t]*(?:\r?\n|\r)")
_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
# A key may end in a version, as "web 2.0" does, but not in what only a vector would hold.
_VALUE_AT_END = re.compile(
    rb" (-\d*\.\d+|0?\.\d+|\d*\.\d{3,}|[-\d.]+e[-+]?\d+|\d+\.\d+ \d+\.\d+)$", re.I
)
# As R's `write.table` quotes, with either of its ways to write a quote inside.
_QUOTED_KEY = re.compile(rb'^"((?:\\"|""|[^"\n])*)"(?=[ \t][^"\n]*$)', re.MULTILINE)
_KEY_WORD = re.compile(rb"[!-~\x80-\xff]{1,40}+ ")
_LONGEST_KEY = 1000
# A few numbers show a fixed number of decimals, and many how few a whole number may have.
_FEW_NUMBERS, _MANY_NUMBERS, LAST_NUMBERS = 8, 200, 1000
# The sign and exponent of a float32 that is zero, or from about 1e-12 to 1e6.
_USUAL_TOP_BYTES = bytes(sign + top for sign in (0, 0x80) for top in (0, *range(0x2B, 0x4A)))
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a]")


def has_header(head: bytes) -> bool:
    return _HEADER.match(head) is not None


def is_binary(head: bytes) -> bool:
    return _CONTROL.search(head[:4096]) is not None


def read_glove(source: Input, selection: Selection) -> VectorFile:
    return _read_text(source.name, source.buffered(), None, 0, selection)


def read_word2vec(source: Input, selection: Selection) -> VectorFile:
    """Read a file that `has_header`, as text or binary."""
    header = _HEADER.match(head := source.head)
    assert header
    size, dim = int(header[1]), int(header[2])
    if not 0 < dim <= _LARGEST_DIM:
        raise BigloveError(f"{source.name}, line 1: {dim:,} is not a usable dimension")
    file = source.buffered()
    file.read(header.end())
    if _is_text(head[header.end() :].lstrip(), dim):
        found = _read_text(source.name, file, dim, header[0].count(b"\n"), selection)
    else:
        found = _read_binary(source.name, file, dim, selection)
    held = len(found.keys) if selection.is_all else selection.seen
    # Stanford's header leaves out its <unk> row.
    if held not in (size, size + 1) and not selection.is_done:
        cause = "it is cut short or " * (held < size) + "the header is wrong"
        raise BigloveError(f"{source.name}: holds {held:,} of {size:,} vectors, so {cause}")
    return found


def _is_text(rows: bytes, dim: int) -> bool:
    """Tell word2vec's two formats apart, even if the text's numbers are not what they should be."""
    first = rows.partition(b"\n")[0].rstrip()
    if _CONTROL.search(first):
        return False
    if len(first) > 8 and rows.isascii() and not _CONTROL.search(rows):
        return True
    # The row may go on past `rows`, so its last number is completed.
    return _numbers_at_end(first + b"0") >= min(dim, 9)


def _numbers_at_end(line: bytes) -> int:
    fields = line.split()[1:]
    return next(
        (n for n, field in enumerate(reversed(fields)) if not _NUMBER.fullmatch(field)), len(fields)
    )


def _line_blocks(name: str, file: IO[bytes], line: int) -> Iterator[tuple[int, bytes]]:
    """Yield whole lines, and the number of the first."""
    while block := file.read(_BLOCK):
        rest = file.readline(LARGEST_RECORD)
        if len(rest) == LARGEST_RECORD:
            raise too_large(f"{name}, line {line + block.count(10)}")
        block += rest
        # Some spreadsheets end lines with a carriage return alone.
        yield line, block if b"\n" in block else block.replace(b"\r", b"\n")
        line += block.count(b"\n")


def _read_text(
    name: str, file: IO[bytes], stated_dim: int | None, skipped: int, selection: Selection
) -> VectorFile:
    blocks = _line_blocks(name, file, skipped + 1)
    line, first = next(blocks, (1, b""))
    first = first.removeprefix(codecs.BOM_UTF8)
    sample = [row for row in first.split(b"\n", 50)[:50] if row.strip()]
    if is_table := _names_columns(sample):
        first = first.replace(sample.pop(0), b"", 1)
        if mode(map(_is_numbered, sample)):
            raise BigloveError(
                f"{name}: has row numbers before its keys. Write it with R's row.names = FALSE "
                "or pandas's index=False."
            )
    dim = mode(map(_numbers_at_end, sample)) if sample else 0
    if not (dim or stated_dim):
        raise BigloveError(
            f"{name}, line {line}: is not a model folder, and not vectors, which have a key and "
            "then numbers on each line, separated by spaces"
        )
    if not stated_dim and len(sample) > 1 and mode(map(_starts_with_value, sample)):
        raise BigloveError(f"{name}: has only numbers. Its first column must hold the keys.")
    # Stanford's -model 0 has both vectors and both biases under a header for one vector.
    both_sides = stated_dim is not None and dim == 2 * stated_dim + 2
    dim = dim if both_sides else stated_dim or dim
    tabs = any(row.count(b"\t") in (1, dim) and row.index(b"\t") < 200 for row in sample[-1:])
    quotes_all = all(map(_QUOTED_KEY.match, sample))

    def unquoted(key: re.Match[bytes]) -> bytes:
        """R quotes every key, and pandas those that need it. Any other quotes are the key's own."""
        is_quoted = quotes_all or re.search(rb'""|\s', key[1])
        return re.sub(rb'[\\"]"', b'"', key[1]) if is_quoted else key[0]

    def chosen() -> Iterator[list[tuple[int, bytes]]]:
        for start, block in chain([(line, first)], blocks):
            if is_table or quotes_all:
                block = _QUOTED_KEY.sub(unquoted, block)
            lines = enumerate(io.BytesIO(block.replace(b"\t", b" ") if tabs else block), start)
            yield [*(lines if selection.is_all else _selected(lines, dim, selection))]
            if selection.is_done:
                return

    keys: list[str] = []
    # Growing one buffer needs half the memory of joining many.
    numbers = bytearray()
    with ThreadPool() as pool:
        for more, vectors in pool.stream(partial(_parse_lines, name, dim), chosen()):
            keys += more
            numbers += vectors.tobytes()
    vectors = np.frombuffer(numbers, np.float32).reshape(-1, dim)
    if both_sides:
        vectors = vectors[:, : dim // 2 - 1] + vectors[:, dim // 2 : -1]
    return VectorFile(keys, vectors)


def _names_columns(rows: list[bytes]) -> bool:
    """Whether the first row is a header, as R and pandas write one."""
    if len(rows) < 2 or (dim := mode(map(_numbers_at_end, rows[1:]))) < 2:
        return False
    names, places = rows[0].split()[-dim:], [b"%d" % n for n in range(dim + 1)]
    if names in (places[:-1], places[1:]):
        # They could be a vector too, among others of whole numbers.
        return all(b"." in row for row in rows[1:])
    return len({*names}) == dim and not any(map(_NUMBER.fullmatch, names))


def _starts_with_value(row: bytes) -> bool:
    return _VALUE_AT_END.match(b" " + row.split()[0]) is not None


def _is_numbered(row: bytes) -> bool:
    number, *rest = row.split()
    return number.strip(b'"').isdigit() and len(rest) > _numbers_at_end(row)


def _selected(
    lines: Iterable[tuple[int, bytes]], dim: int, selection: Selection
) -> Iterator[tuple[int, bytes]]:
    """Most lines are turned away by their first word, with their numbers unread."""
    for number, line in lines:
        if selection.is_done:
            return
        if not line.isspace():
            key = decode_key(line[: line.find(b" ")])
            if key in selection.first_words:
                key = decode_key(line.rsplit(None, dim)[0])
            if selection.takes(key):
                yield number, line


def _parse_lines(name: str, dim: int, lines: list[tuple[int, bytes]]) -> tuple[list[str], Floats]:
    keys, rows, places = [], [], []
    for number, whole in lines:
        if not (line := whole.rstrip()):
            continue
        key, _, numbers = line.partition(b" ")
        if numbers.count(b" ") != dim - 1:
            key, *fields = line.rsplit(None, dim) if line[:1] != b" " else line.rsplit(b" ", dim)
            numbers = b" ".join(fields)
            if len(fields) < dim or _VALUE_AT_END.search(key):
                if len(fields) < dim:
                    _require_numbers(f"{name}, line {number}", fields[:-1] or fields)
                is_cut = len(fields) < dim and line == whole
                raise BigloveError(
                    f"{name}, line {number}: has {_numbers_at_end(line)} numbers, not {dim}"
                    + ", so the file is cut short" * is_cut
                )
        keys.append(decode_key(key))
        rows.append(numbers)
        places.append(number)
    try:
        fields = compute.split_pattern(pa.array(rows, pa.binary()), b" ").flatten()
        vectors = fields.cast(pa.float32()).to_numpy().reshape(-1, dim)
    except pa.ArrowInvalid as error:
        for number, row in zip(places, rows, strict=True):
            _require_numbers(f"{name}, line {number}", row.split(b" "))
        raise BigloveError(f"{name}, from line {places[0]}: {error}") from None
    if lines and not lines[-1][1][-1:].isspace():
        check_last_number(f"{name}, line {places[-1]}", fields[-LAST_NUMBERS:].to_pylist())
    return keys, vectors


def check_last_number(place: str, numbers: list[bytes]) -> None:
    """With no line end after it, only the lengths of the others show if a number is whole."""
    *others, last = (len(number.lstrip(b"-").split(b".")[-1]) for number in numbers)
    if len(others) < _FEW_NUMBERS or last >= max(others):
        return
    doubt = f"{place}: stops at {decode_key(numbers[-1][:30])} with no line end, so the file"
    if last < min(others) and (len(others) >= _MANY_NUMBERS or len({*others}) == 1):
        raise BigloveError(f"{doubt} is cut short. If it is whole, add the line end.")
    log.warning(f"{doubt} may be cut short")


def _require_numbers(place: str, fields: list[bytes]) -> None:
    for field in fields:
        if not _NUMBER.fullmatch(field):
            raise BigloveError(f"{place}: {decode_key(field[:30])!r} is not a number") from None


def _read_binary(name: str, file: IO[bytes], dim: int, selection: Selection) -> VectorFile:
    keys: list[str] = []
    numbers, data, size, is_last = bytearray(), b"", 4 * dim, False
    while not is_last:
        block = file.read(_BLOCK)
        data, at, is_last = data + block, 0, not block
        stop = len(data) - size - (0 if is_last else _LONGEST_KEY)
        # A key has at least one byte, which may itself be a space.
        while at < stop and 0 < (start := data.find(b" ", at + 1 + (data[at] == 10)) + 1) <= stop:
            if _KEY_WORD.match(data, start):
                start = _start_of_vector(data, start, size)
            key, at = decode_key(data[at : start - 1].removeprefix(b"\n")), start + size
            if selection.takes(key):
                keys.append(key)
                numbers += data[start:at]
            if not selection.is_all and selection.is_done:
                data, is_last = b"", True
                break
        if len(data := data[at:]) > LARGEST_RECORD:
            raise too_large(f"{name}, vector {selection.seen + 1:,}")
    if data.strip():
        raise BigloveError(f"{name}: is cut short in vector {selection.seen + 1:,}")
    return VectorFile(keys, np.frombuffer(numbers, "<f4").reshape(-1, dim))


def _start_of_vector(data: bytes, first: int, size: int) -> int:
    """The format cannot mark a space in a key, but letters make absurdly large or small floats."""
    start = first
    while start + size <= len(data):
        if not data[start + 3 : start + size : 4].translate(None, _USUAL_TOP_BYTES):
            return start
        if not (word := _KEY_WORD.match(data, start, first + _LONGEST_KEY)):
            break
        start = word.end()
    return first
