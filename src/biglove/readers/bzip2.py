"""Unpacking bzip2 on all threads, whether it has one stream or many.

A stream is a header, blocks that each unpack alone, and an end. A block or an end begins at any
bit, with a 48-bit magic number and a 32-bit checksum. So we cut the data at those numbers.

indexed_bzip2 is given one block at a time. Given the whole file, it would need to seek in it, and
would pass over some damaged or cut streams without an error.
"""

import bz2
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import indexed_bzip2  # type: ignore[import-not-found, unused-ignore]
import numpy as np

from biglove.runtime.threads import ThreadPool

_BLOCK, _END = 0x314159265359, 0x177245385090
_MAGIC_BITS, _CHECKSUM_BITS = 48, 32
_HEADER = b"BZh9"
# A block has at most 900,000 symbols of 20 bits.
_LARGEST_PART = 4 << 20
# indexed_bzip2 is five times as fast as `bz2`, but takes most of a millisecond to start.
_SMALL_PART = 8 << 10
# About one file of 20 GB in a thousand holds a magic number by chance, inside a block.
_MOST_FALSE_CUTS = 3

# However a magic number is shifted, it holds one of these 16-bit words at an even byte.
_SHIFT_BY_WORD = {
    magic >> (32 - shift) & 0xFFFF: shift for magic in (_BLOCK, _END) for shift in range(16)
}
_IS_IN_MAGIC = np.isin(np.arange(1 << 16), [*_SHIFT_BY_WORD])


class _Part(NamedTuple):
    """The file's bits from `start` to `end`. `data` has the bytes that they lie in."""

    data: bytes
    start: int
    end: int
    is_last: bool = False

    @property
    def magic(self) -> int:
        return _bits_at(self.data, self.start % 8, _MAGIC_BITS)

    @property
    def checksum(self) -> int:
        return _bits_at(self.data, self.start % 8 + _MAGIC_BITS, _CHECKSUM_BITS)

    def joined(self, after: "_Part") -> "_Part":
        before = self.data[: after.start // 8 - self.start // 8]
        return after._replace(data=before + after.data, start=self.start)


def bunzipped(chunks: Iterable[bytes], pool: ThreadPool | None) -> Iterator[bytes]:
    def attempt(part: _Part) -> tuple[_Part, bytes | None]:
        is_small = len(part.data) < _SMALL_PART
        return part, _unpack(part, bz2.decompress if is_small else _decompress_without_gil)

    checksum, parts = 0, _parts(chunks)
    attempts = pool.stream(attempt, parts) if pool else map(attempt, parts)
    for part, text in attempts:
        for _ in range(_MOST_FALSE_CUTS):
            if text is None and not part.is_last:
                part = part.joined(next(attempts)[0])
                # indexed_bzip2 would make the same false cut.
                text = _unpack(part, bz2.decompress)
        if text is None or (part.magic == _END and part.checksum != checksum):
            raise _damaged(part.start)
        rotated = (checksum << 1 | checksum >> 31) & 0xFFFFFFFF
        checksum = 0 if part.magic == _END else rotated ^ part.checksum
        yield text


def _damaged(bit: int) -> OSError:
    return OSError(f"the compressed data is cut short or damaged, after its byte {bit // 8:,}")


def _parts(chunks: Iterable[bytes]) -> Iterator[_Part]:
    """Cut before each magic number. The first part begins after the file's header."""
    held, start, size = b"", 8 * len(_HEADER), 0
    for chunk in chunks:
        # A magic number may have begun in the last six bytes.
        overlap = held[-6:]
        cuts = [8 * (size - len(overlap)) + bit for bit in _magic_places(overlap + chunk)]
        offset, held, size = size - len(held), held + chunk, size + len(chunk)
        for end in cuts:
            if end > start:
                yield _Part(held[start // 8 - offset : (end + 7) // 8 - offset], start, end)
                start = end
        if len(held := held[start // 8 - offset :]) > _LARGEST_PART:
            raise _damaged(start)
    yield _Part(held, start, 8 * size, is_last=True)


def _magic_places(data: bytes) -> list[int]:
    words = np.frombuffer(data, ">u2", len(data) // 2)
    found = np.flatnonzero(_IS_IN_MAGIC.take(words)).tolist()
    bits = (16 * place - _SHIFT_BY_WORD[words.item(place)] for place in found)
    return [bit for bit in bits if bit >= 0 and _bits_at(data, bit, _MAGIC_BITS) in (_BLOCK, _END)]


def _bits_at(data: bytes, start: int, count: int) -> int:
    """Give -1 if `data` is too short."""
    end = start + count
    if end > 8 * len(data):
        return -1
    return int.from_bytes(data[start // 8 : (end + 7) // 8]) >> (-end % 8) & ((1 << count) - 1)


def _unpack(part: _Part, decompress: Callable[[bytes], bytes]) -> bytes | None:
    """Give `None` unless the part is a whole block, or an end with what must follow it."""
    if part.checksum < 0:
        return None
    if part.magic == _END:
        rest = part.data[(part.start % 8 + _MAGIC_BITS + _CHECKSUM_BITS + 7) // 8 :]
        return b"" if re.fullmatch(rb"\0*" if part.is_last else rb"\0*BZh[1-9]", rest) else None
    if part.is_last or part.magic != _BLOCK:
        return None
    # A stream of one block has that block's checksum.
    ending = _END.to_bytes(_MAGIC_BITS // 8) + part.checksum.to_bytes(_CHECKSUM_BITS // 8)
    block, end = (np.unpackbits(np.frombuffer(data, np.uint8)) for data in (part.data, ending))
    bits = np.concatenate([block[part.start % 8 :][: part.end - part.start], end])
    with suppress(OSError, RuntimeError, ValueError):
        return decompress(_HEADER + np.packbits(bits).tobytes())
    return None


def _decompress_without_gil(stream: bytes) -> bytes:
    """Only the parallel reader lets go of the GIL. One block keeps just one of its threads busy."""
    with indexed_bzip2.open(io.BytesIO(stream), parallelization=2) as file:
        return b"".join(iter(partial(file.read, 1 << 20), b""))
