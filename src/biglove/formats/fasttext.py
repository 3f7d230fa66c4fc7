"""fastText's `.bin` models. A word's vector is the mean of its own row and its n-grams' rows."""

import mmap
import re
import struct
from itertools import islice

import numpy as np

from biglove.errors import BigloveError, explained
from biglove.formats.selection import Selection, VectorFile, decode_key
from biglove.runtime.arrays import Floats, Ints
from biglove.runtime.threads import ThreadPool
from biglove.text.subwords import CharacterNgrams, take_rows

MAGIC = (793712314).to_bytes(4, "little")

_HEADER, _MATRIX = struct.Struct("<14id3i2q"), struct.Struct("<?2q")
# A word, its count, and whether it is a label.
_ENTRY = re.compile(rb"([^\0]*+)\0(.{8}).", re.DOTALL)
_SUPERVISED, _LONGEST_NGRAM = 3, 100
# Few enough that their rows stay in the cache.
_WORDS_AT_ONCE = 512

# The words, their counts, their own rows and the n-grams.
_Model = tuple[list[bytes], Ints, Floats, CharacterNgrams | None]


def read_fasttext(name: str, data: mmap.mmap, selection: Selection) -> VectorFile:
    words, counts, own_rows, ngrams = _open_model(name, data, selection.limit)
    keys = [*map(decode_key, words)]
    rows = selection.places(keys)
    vectors = take_rows(own_rows, np.array(rows, np.intp))
    if ngrams:

        def average(start: int) -> None:
            some = slice(start, start + _WORDS_AT_ONCE)
            sums, sizes = ngrams.sums([words[row] for row in rows[some]])
            vectors[some] = (vectors[some] + sums) / (sizes[:, None] + 1)

        with ThreadPool() as pool:
            list(pool.map(average, range(0, len(rows), _WORDS_AT_ONCE)))
    return VectorFile([keys[row] for row in rows], vectors, counts[rows], ngrams=ngrams)


def _open_model(name: str, data: mmap.mmap, limit: int | None) -> _Model:
    """List the first `limit` words. The matrix stays on disk, so only the rows used are read."""
    with explained(f"{name}: the fastText model is cut short or damaged", ValueError):
        if len(data) < _HEADER.size:
            raise ValueError("it ends in its header")
        _, version, dim, *settings, _, _, entries, words, _, _, pruned = _HEADER.unpack_from(data)
        kind, size, shortest, longest = settings[-4:]
        if version not in (11, 12):
            raise BigloveError(f"{name}: has fastText's version {version}, not 11 or 12")
        if not (0 < words <= entries and size >= 0 < dim and 0 <= longest <= _LONGEST_NGRAM):
            raise ValueError("its header makes no sense")
        vocabulary = re.compile(rb"(?s)(?:[^\0]*+\0.{9}){%d}+" % entries).match(data, _HEADER.size)
        start = vocabulary.end() + 8 * max(pruned, 0) if vocabulary else len(data)
        if start + _MATRIX.size > len(data):
            raise ValueError("it ends among its words")
        is_quantized, *shape = _MATRIX.unpack_from(data, start)
        if is_quantized:
            raise BigloveError(f"{name}: is a quantized fastText model. Use the .bin it came from.")
        if shape != [words + size, dim] or len(data) < start + 4 * shape[0] * dim + _MATRIX.size:
            raise ValueError(f"it lacks its {words + size:,} rows of {dim} numbers")
        matrix = np.ndarray(shape, "<f4", data, start + _MATRIX.size)
    matches = _ENTRY.finditer(data, _HEADER.size, start)
    listed = [match.groups() for match in islice(matches, min(words, limit or words))]
    counts = np.frombuffer(b"".join(count for _, count in listed), "<i8")
    has_ngrams = size and longest and not (version == 11 and kind == _SUPERVISED)
    ngrams = CharacterNgrams(shortest, longest, size, matrix[words:]) if has_ngrams else None
    return [word for word, _ in listed], counts, matrix[:words], ngrams
