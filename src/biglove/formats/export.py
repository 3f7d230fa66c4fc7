"""Writing vectors for other tools."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute

from biglove.errors import require
from biglove.formats.key_names import on_one_line, without_spaces
from biglove.formats.selection import KEY_KINDS, VectorFile
from biglove.formats.tables import OVERLAPPING_BIGRAMS, keys_file
from biglove.readers.files import Name
from biglove.reporting import log
from biglove.runtime.arrays import Ints
from biglove.runtime.atomic import check_file
from biglove.runtime.threads import ThreadPool
from biglove.tables.writer import escape_cell, writing

Numbers = NDArray[np.floating]

_NUMBERS_AT_ONCE = 1 << 18
_PROJECTOR_CONFIG = b"""embeddings {
  tensor_name: "biglove"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""


def write_file(
    contents: VectorFile, file: Name, format: str, overwrite: bool, reserved: Iterable[str]
) -> None:
    """Write one of the formats that are files, compressed if the name ends in `.gz` or the like.

    No phrase is joined into one of the `reserved` names.
    """
    path, keys, vectors = check_file(file, overwrite), contents.keys, contents.vectors
    with ExitStack() as files:
        if format == "npy":
            names = files.enter_context(writing(check_file(keys_file(path), overwrite)))
            names.write("".join(f"{name}\n" for name in on_one_line(keys)).encode())
            # A full disk must show before either file takes an old one's place.
            names.flush()
        output = files.enter_context(writing(path))
        if format == "npy":
            np.save(output, vectors)
        elif format == "parquet":
            _write_parquet(contents, output)
        elif format == "csv":
            _write_csv(keys, vectors, output)
        else:
            _write_word2vec(without_spaces(keys, reserved), vectors, format, output)


def projector_files(keys: list[str], vectors: Numbers) -> dict[str, Iterable[bytes | memoryview]]:
    names = map(escape_cell, on_one_line(keys))
    # The projector passes over a blank line, which would shift every label after it.
    metadata = "".join(f"{name if name.strip() else ascii(name)}\n" for name in names)
    return {
        "projector_config.pbtxt": [_PROJECTOR_CONFIG],
        "metadata.tsv": [metadata.encode()],
        "vectors.tsv": _text_lines(vectors, "\t"),
    }


def to_gensim(keys: list[str], vectors: Numbers, counts: Ints) -> Any:
    gensim = require("gensim.models", "gensim")
    converted = gensim.KeyedVectors(vectors.shape[1])
    converted.add_vectors(without_spaces(keys), vectors)
    if counts.any():
        for row, count in enumerate(counts.tolist()):
            converted.set_vecattr(row, "count", count)
    return converted


def _text_lines(
    vectors: Numbers, separator: str, names: Sequence[str] | None = None
) -> Iterator[memoryview]:
    """Yield lines with the fewest digits that give back the same floats."""
    dim = vectors.shape[1]
    step = max(_NUMBERS_AT_ONCE // dim, 1)
    halves = _half_spellings() if vectors.dtype == np.float16 else None

    def spell(start: int) -> memoryview:
        values = vectors[start : start + step].ravel()
        numbers = (
            halves.take(values.view(np.uint16)) if halves else pa.array(values).cast(pa.string())
        )
        rows = pa.ListArray.from_arrays(
            np.arange(0, len(numbers) + 1, dim, dtype=np.int32), numbers
        )
        keys = [] if names is None else [pa.array(names[start : start + step]), separator]
        lines = compute.binary_join_element_wise(
            *keys, compute.binary_join(rows, separator), "\n", ""
        )
        return memoryview(lines.buffers()[2])[: compute.sum(compute.binary_length(lines)).as_py()]

    with ThreadPool() as pool:
        yield from pool.stream(spell, range(0, len(vectors), step))


@cache
def _half_spellings() -> pa.Array:
    """Arrow would give a 16-bit float all the digits of a 32-bit one."""
    return pa.array(np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(str))


def _write_word2vec(names: list[str], vectors: Numbers, format: str, output: IO[bytes]) -> None:
    if format != "glove":
        output.write(b"%d %d\n" % vectors.shape)
    if format != "word2vec-binary":
        output.writelines(_text_lines(vectors, " ", names))
        return
    if vectors.dtype == np.float16:
        log.warning("this format has only 32-bit floats, so --half saves space only if compressed")
    step = max(_NUMBERS_AT_ONCE // vectors.shape[1], 1)
    for start in range(0, len(names), step):
        rows = np.ascontiguousarray(vectors[start : start + step], "<f4")
        numbers = rows.view(f"V{rows[0].nbytes}").ravel().tolist()
        lines = zip(map(str.encode, names[start : start + step]), numbers, strict=True)
        output.write(b"\n".join([*map(b" ".join, lines), b""]))


def _write_csv(keys: list[str], vectors: Numbers, output: IO[bytes]) -> None:
    output.write(b"key%b\n" % b"".join(b",v%d" % (n + 1) for n in range(vectors.shape[1])))
    quoted = ['"' + escape_cell(key).replace('"', '""') + '"' for key in on_one_line(keys)]
    output.writelines(_text_lines(vectors, ",", quoted))


def _write_parquet(contents: VectorFile, output: IO[bytes]) -> None:
    from pyarrow import parquet

    vectors = contents.vectors
    columns = {
        "key": contents.keys,
        "kind": pa.array(KEY_KINDS).take(contents.key_kinds),
        "count": contents.counts,
        "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]),
    }
    metadata = {OVERLAPPING_BIGRAMS: b"true" if contents.has_overlapping_bigrams else b"false"}
    table = pa.table(columns, metadata=metadata)
    parquet.write_table(table, output, use_dictionary=["kind"], row_group_size=1 << 16)
