"""A compiled hash table that cuts bytes into pieces and numbers the distinct ones."""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from biglove.kernels.bytewise import SLACK, Bytes, are_equal, blanks_at, copy_bytes, word_at
from biglove.kernels.compiling import kernel
from biglove.kernels.instructions import lowest_bit, prefetch, unsigned
from biglove.runtime.arrays import Ints

SPACE = 0

# A slot is two numbers. They hold a piece of up to this many bytes, or else its hash, and its id.
_LONGEST_IN_A_SLOT = 11
_IS_LONG, _KEY_BITS = np.uint64(0xFF000000), np.uint64(0xFFFFFFFF)
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
# So many slots are fetched before the first is needed. One scan may add 64 more.
_AHEAD = 64
_FULLEST = 0.6

ByteRules = NDArray[np.int16]


def byte_rules(special: Mapping[str, int]) -> ByteRules:
    """Say which spaces and control characters end a piece: as `SPACE`, like NUL, or as a mark."""
    rules = np.arange(ord(" ") + 1, dtype=np.int16)
    rules[[ord(character) for character in special]] = list(special.values())
    return rules


_STORED = byte_rules({})


class Lexicon:
    """Distinct pieces, numbered in order of first appearance and stored NUL-terminated."""

    def __init__(self, capacity: int = 0) -> None:
        slots = 1 << int((capacity + 4 * _AHEAD) / _FULLEST).bit_length()
        self.size = 0
        self._slots = np.zeros(2 * slots, np.uint64)
        self._hashes = np.empty(int(_FULLEST * slots), np.uint16)
        self._starts = np.zeros(len(self._hashes) + 1, np.int64)
        self._bytes = np.empty(0, np.uint8)

    @property
    def stored(self) -> Bytes:
        return self._bytes[: self._starts[self.size]]

    @property
    def starts(self) -> Ints:
        return self._starts[: self.size + 1]

    @property
    def hashes(self) -> NDArray[np.uint16]:
        """A short hash of each piece, which is the same in any lexicon."""
        return self._hashes[: self.size]

    def add(self, text: bytes | Bytes, rules: ByteRules = _STORED) -> NDArray[np.int32]:
        """Return the ids of the pieces and marks in `text`."""
        stored = self.stored
        if len(stored) + len(text) + SLACK >= len(self._bytes):
            self._bytes = np.empty(2 * len(stored) + len(text) + SLACK + 1, np.uint8)
            self._bytes[: len(stored)] = stored
        return self._number(text, rules, True)

    def find(self, stored: Bytes) -> NDArray[np.int32]:
        """Return each piece's id, or `size` if it has none. Many threads may ask at once."""
        return self._number(stored, _STORED, False)

    def _number(self, text: bytes | Bytes, rules: ByteRules, adds: bool) -> NDArray[np.int32]:
        data, ids = read_only(text), np.empty(len(text), np.int32)
        read = written = 0
        while True:
            table = self._slots, self._hashes, self._starts, self._bytes
            self.size, read, written = _intern(
                data, rules, *table, self.size, read, ids, written, adds
            )
            if read > len(data):
                return ids[:written]
            larger = Lexicon(len(self._hashes))
            larger._bytes = np.empty_like(self._bytes)
            larger.add(self.stored)
            vars(self).update(vars(larger))


def read_only(text: bytes | Bytes) -> Bytes:
    """Numba would compile a kernel again for an array that can be written."""
    return np.frombuffer(text if isinstance(text, bytes) else text.data.toreadonly(), np.uint8)


def as_stored(pieces: Collection[str]) -> Bytes:
    return read_only("\0".join(pieces).encode() + b"\0" if pieces else b"")


def starts_of(stored: Bytes) -> Ints:
    """Where each NUL-terminated piece starts, and where the last one ends."""
    return np.append(0, np.flatnonzero(stored == 0) + 1)


def pick(stored: Bytes, ids: NDArray[np.integer], starts: Ints | None = None) -> Bytes:
    """Return the pieces with these distinct ids, from pieces that each end in a NUL."""
    starts = starts_of(stored) if starts is None else starts
    picked = np.empty(len(stored) + SLACK, np.uint8)
    return picked[: _pick(read_only(stored), starts, np.asarray(ids, np.int64), picked)]


def strings(stored: Bytes, ids: NDArray[np.integer]) -> list[str]:
    return pick(stored, ids).tobytes().decode().split("\0")[:-1]


@kernel
def _pick(stored: Bytes, starts: Ints, ids: Ints, picked: Bytes) -> int:
    written = 0
    for piece in ids:
        length = starts[piece + 1] - starts[piece]
        copy_bytes(picked, written, stored, starts[piece], length)
        written += length
    return written


@kernel
def _mixed(code: np.uint64, word: np.uint64) -> np.uint64:
    code = (code ^ word) * _SCRAMBLE
    return code ^ code >> np.uint64(32)


@kernel
def _intern(
    text: Bytes,
    rules: ByteRules,
    slots: NDArray[np.uint64],
    hashes: NDArray[np.uint16],
    starts: Ints,
    stored: Bytes,
    size: int,
    read: int,
    ids: NDArray[np.int32],
    written: int,
    adds: bool,
) -> tuple[int, int, int]:
    """Work through `text` from `read` until past its end, or until the table is full."""
    mask, scanned = np.uint64(len(slots) - 2), read
    spans, keys = np.empty((_AHEAD + 64, 3), np.int64), np.empty((_AHEAD + 64, 3), np.uint64)
    while scanned <= len(text) and (size + len(spans) <= len(hashes) or not adds):
        found = 0
        while found < _AHEAD and scanned <= len(text):
            blanks = blanks_at(text, scanned)
            while blanks:
                end = scanned + lowest_bit(blanks)
                blanks &= blanks - 1
                rule = rules[text[unsigned(end)]] if end < len(text) else SPACE
                if rule > SPACE:
                    continue
                if end > read:
                    length = end - read
                    low, high = word_at(text, read, length), word_at(text, read + 8, length - 8)
                    if length > _LONGEST_IN_A_SLOT:
                        for at in range(read + 8, end, 8):
                            low = _mixed(low * _SCRAMBLE, word_at(text, at, end - at))
                        low, high = low | np.uint64(1), _IS_LONG
                    code = _mixed(_mixed(low, np.uint64(0)), high)
                    prefetch(slots, np.int64(code & mask))
                    row = unsigned(found)
                    spans[row, 0], spans[row, 1], spans[row, 2] = read, length, written
                    keys[row, 0], keys[row, 1], keys[row, 2] = low, high, code
                    found += 1
                    written += 1
                if rule < SPACE:
                    ids[unsigned(written)] = rule
                    written += 1
                read = end + 1
            scanned += 64

        for number in range(found):
            row = unsigned(number)
            start, length = spans[row, 0], spans[row, 1]
            low, high, code = keys[row, 0], keys[row, 1], keys[row, 2]
            slot = code & mask
            while True:
                rest = slots[slot + np.uint64(1)]
                piece = np.int64(rest >> np.uint64(32))
                if slots[slot] == low and rest & _KEY_BITS == high:
                    if length <= _LONGEST_IN_A_SLOT or (
                        starts[piece + 1] - starts[piece] == length + 1
                        and are_equal(stored, starts[piece], text, start, length)
                    ):
                        break
                elif not slots[slot]:
                    piece = np.int64(size)
                    if adds:
                        slots[slot] = low
                        slots[slot + np.uint64(1)] = high | np.uint64(size) << np.uint64(32)
                        hashes[size] = code >> np.uint64(48)
                        copy_bytes(stored, starts[size], text, start, length)
                        stored[starts[size] + length] = 0
                        starts[size + 1] = starts[size] + length + 1
                        size += 1
                    break
                slot = (slot + np.uint64(2)) & mask
            ids[unsigned(spans[row, 2])] = piece
    return size, read, written
