"""Splitting pieces into tokens and marks, while asking the tokenizer as seldom as possible.

Most pieces split alike whatever their letters and digits are: "(Well-known)," has the shape
"(x-x),", and "l'eau" the shape "l'y". The tokenizer sees each shape once, and compiled code puts
the letters back. Where any letter could matter, as in "node.js", the piece is its own shape.
"""

import threading
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from itertools import filterfalse
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from biglove.corpus.lexicon import SPACE, Lexicon, byte_rules, read_only, starts_of
from biglove.corpus.numbering import Binned, Ids, Pieces, by_bin
from biglove.kernels.bytewise import SLACK, Bytes, word_at
from biglove.kernels.compiling import kernel
from biglove.kernels.instructions import unsigned
from biglove.runtime.arrays import Ints
from biglove.text.terms import NAMED
from biglove.text.tokenizer import APOSTROPHE, BREAK, DOT, HYPHEN, PUNCTUATION, Tokenizer, marks_in

# The kinds of character. The tokenizer itself must see any piece with an `_OTHER`. A vowel is what
# may follow an elision. An accent, unlike the other marks, may change places with one before it.
_OTHER, _SIGN, _DIGIT, _CONSONANT, _VOWEL, _MARK, _ACCENT = range(7)
_STABLE = regex.compile(r"[[\p{L}\p{M}]&&\p{NFC_Quick_Check=Yes}]+", regex.V1)
_PERIOD, _COLON, _SLASH, _QUOTE = b'.:/"'
_ALEF, _TAV = ord("א"), ord("ת")
_APOSTROPHES = ord("'"), ord("’")
# What stands for a run: y if it could follow an elision. No named word has these letters.
_ZERO, _X, _Y = _STAND_INS = b"0xy"
# Setting this bit in each byte hides the case of ASCII.
_CASES = np.uint64(0x2020202020202020)
_NAMED = np.array([int.from_bytes(word.encode(), "little") for word in NAMED], np.uint64) | _CASES
_NAMED_LETTER = regex.compile(f"(?i)[{''.join(NAMED)}]")
# No UTF-8 holds this byte. It begins a shape, and stands for a run in that shape's reading.
_RUN = 0xFF

# No token holds white space, so that can stand for the marks.
_WRITTEN = {PUNCTUATION: "\t", DOT: "\v", HYPHEN: "\f", APOSTROPHE: "\r"}
_RULES = byte_rules({" ": SPACE, "\n": BREAK} | {sign: mark for mark, sign in _WRITTEN.items()})
_RUNS = bytes.maketrans(_STAND_INS, bytes([_RUN] * 3))


class Split(NamedTuple):
    """Each piece's ids among `tokens` and its marks, and then `BREAK`."""

    items: Ids
    tokens: Binned


class Splitter:
    """Many threads may call it at once."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self._readings = tokenizer, dict[bytes, bytes]()
        # By code point: its kind in the low byte, and above that how a token spells it.
        self._characters, self._known = np.zeros(0x110000, np.int64), set[str]()
        self._has_shapes = tokenizer.pattern is None and tokenizer.name != "whitespace"
        # Python's part holds the GIL anyway, and threads that took turns at it would repeat work.
        self._lock = threading.Lock()
        self._learn({*map(chr, range(1, 128))} - {"\n"})

    def __call__(self, table: Pieces, bins: int = 1) -> Split:
        stored = table.stored
        characters = {*stored[stored > 127].tobytes().decode()}
        with self._lock:
            self._learn(characters)
        shapes, runs = (np.empty(2 * len(stored) + SLACK, np.uint8) for _ in range(2))
        distinct = Lexicon()
        ids = distinct.add(shapes[: _outline(read_only(stored), self._characters, shapes, runs)])
        with self._lock:
            readings = self._read(distinct.stored.tobytes().split(b"\0")[:-1])
        starts = starts_of(read_only(readings))
        text = np.empty(np.diff(starts)[ids].sum() + len(stored), np.uint8)
        tokens = Lexicon(len(ids))
        items = tokens.add(text[: _fill(read_only(readings), starts, ids, runs, text)], _RULES)
        counts = np.zeros(tokens.size, np.int64)
        _count(items, table.counts, counts)
        return Split(items.copy(), by_bin(tokens, counts, bins))

    def _read(self, shapes: list[bytes]) -> bytes:
        """Return the readings, each with a line feed and a NUL after it."""
        new = {own[1:]: own for own in shapes if own[0] == _RUN and own not in self._readings}
        self._readings |= {new[text]: own.translate(_RUNS) for text, own in self._scan(new).items()}
        readings = self._readings | self._scan([own for own in shapes if own[0] != _RUN])
        return b"\n\0".join([*map(readings.__getitem__, shapes), b""])

    def _scan(self, pieces: Collection[bytes]) -> dict[bytes, bytes]:
        """Write each piece as its tokens and marks. The tokenizer gets many pieces as one text."""
        readings: dict[bytes, bytes] = {}
        # It is several times faster on a text that is all ASCII.
        for group in [*filter(bytes.isascii, pieces)], [*filterfalse(bytes.isascii, pieces)]:
            parts = self._tokenizer.split(b"\n".join([b"", *group]).decode())
            parts[::2] = map(_written, parts[::2])
            readings.update(zip(group, " ".join(parts).encode().split(b"\n")[1:], strict=True))
        return readings

    def _learn(self, characters: set[str]) -> None:
        new = characters - self._known if self._has_shapes else set()
        probes = {own: (f"b{own}".encode(), f"l'{own}b".encode()) for own in new}
        readings = self._scan([probe for pair in probes.values() for probe in pair])
        for character, pair in probes.items():
            kind, spelling = self._describe(character, *map(readings.__getitem__, pair))
            self._characters[ord(character)] = kind | int.from_bytes(spelling, "little") << 8
        self._known |= new

    def _describe(self, character: str, after_letter: bytes, elided: bytes) -> tuple[int, bytes]:
        """From how the tokenizer reads it after "b", and between "l'" and "b"."""
        category, written = unicodedata.category(character)[0], character.encode()
        if character in "0123456789":
            return _DIGIT, written
        # Those in between, such as the full-width forms, may turn into ASCII.
        if category in "PSZ" and not "\u3040" <= character < "\U0001f000":
            return _OTHER if character in "&#@" else _SIGN, written
        # Σ has two lower cases, some marks are removed, and ſ matches s.
        spelled = self._tokenizer.cased(character)
        may_hide_a_name = self._tokenizer.keep_case or spelled.casefold().isascii()
        if (
            not _STABLE.fullmatch(character + spelled)
            or len(spelled.encode()) > len(written)
            or after_letter.strip(b" ") != f"b{spelled}".encode()
            or (len(written) > 1 and _NAMED_LETTER.match(character) and may_hide_a_name)
        ):
            return _OTHER, written
        if category == "M":
            return _ACCENT if unicodedata.combining(character) else _MARK, spelled.encode()
        return _VOWEL if elided.split()[1:] else _CONSONANT, spelled.encode()


@lru_cache(1 << 12)
def _written(gap: str) -> str:
    """The marks for what lies between two tokens. A line feed divides pieces, and stays."""
    marks = (marks_in(part, not number) for number, part in enumerate(gap.split("\n")))
    return "\n".join("".join(map(_WRITTEN.__getitem__, own)) for own in marks)


@kernel
def _outline(text: Bytes, characters: Ints, shapes: Bytes, runs: Bytes) -> int:
    """Write each piece's shape and a NUL, and each run that it leaves out after a NUL."""
    at = drawn = kept = 0
    while at < len(text):
        start, first_drawn, first_kept = at, drawn, kept
        before, run, code, after_digit, is_telling = _SIGN, kept, 0, False, False
        shapes[drawn] = _RUN
        drawn += 1
        while True:
            previous, code, size = code, int(text[unsigned(at)]), 1
            if code >= 0x80:
                size = 2 + (code >= 0xE0) + (code >= 0xF0)
                code &= 0x7F >> size
                for offset in range(1, size):
                    code = code << 6 | text[at + offset] & 0x3F
            kind, spelling = characters[unsigned(code)] & 0xFF, characters[unsigned(code)] >> 8

            # Beside an apostrophe or after a digit, a word that the rules name stays in the shape.
            if before > _DIGIT >= kind and kept - run <= 8 and (is_telling or code in _APOSTROPHES):
                word, is_named = word_at(runs, run + 1, kept - run - 1) | _CASES, False
                for number in range(len(_NAMED)):
                    is_named |= _NAMED[number] == word
                if is_named:
                    for place in range(run + 1, kept):
                        shapes[drawn - 1] = runs[place]
                        drawn += 1
                    drawn, kept = drawn - 1, run

            is_joined = code == _SLASH or kind > _DIGIT or (kind == _DIGIT and not after_digit)
            if is_joined and previous in (_PERIOD, _COLON):
                break
            if previous == _QUOTE and _ALEF <= code <= _TAV:
                break
            after_digit = before == _DIGIT
            if kind == _OTHER or (
                kind >= _MARK and (before <= _DIGIT or kind == before == _ACCENT)
            ):
                break
            if kind == _SIGN:
                for place in range(at, at + size):
                    shapes[drawn] = text[place]
                    drawn += 1
            else:
                if before == _SIGN or (kind == _DIGIT) != (before == _DIGIT):
                    is_telling = before == _DIGIT or previous in _APOSTROPHES
                    letter = _Y if kind == _VOWEL and previous in _APOSTROPHES else _X
                    shapes[unsigned(drawn)] = _ZERO if kind == _DIGIT else letter
                    runs[unsigned(kept)], run = 0, kept
                    drawn, kept = drawn + 1, kept + 1
                while spelling:
                    runs[unsigned(kept)] = spelling & 0xFF
                    kept, spelling = kept + 1, spelling >> 8
            at, before = at + size, kind
        if text[at]:
            at, drawn, kept = start, first_drawn, first_kept
            while text[at]:
                shapes[drawn] = text[at]
                at, drawn = at + 1, drawn + 1
        shapes[drawn] = runs[kept] = 0
        at, drawn = at + 1, drawn + 1
    return drawn


@kernel
def _fill(readings: Bytes, starts: Ints, shapes: Ids, runs: Bytes, text: Bytes) -> int:
    """Write each shape's reading, with the runs back in their places."""
    written = taken = 0
    for shape in shapes:
        for at in range(starts[shape], starts[shape + 1] - 1):
            if readings[unsigned(at)] != _RUN:
                text[unsigned(written)] = readings[unsigned(at)]
                written += 1
                continue
            taken += 1
            while runs[unsigned(taken)]:
                text[unsigned(written)] = runs[unsigned(taken)]
                written, taken = written + 1, taken + 1
    return written


@kernel
def _count(items: Ids, uses: Ints, counts: NDArray[np.int64]) -> None:
    piece = 0
    for item in items:
        if item >= 0:
            counts[item] += uses[piece]
        piece += item == BREAK
