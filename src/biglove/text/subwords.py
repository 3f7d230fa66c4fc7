"""The character n-grams of words, as hashes and vectors. Saved models depend on these hashes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biglove.runtime.arrays import Floats, Ints, find_sorted, unit, weighted_sums

MULTIPLIER = 0x9E3779B97F4A7C15
# No longer run of characters is a word, and each of its n-grams would take memory.
_LONGEST_WORD = 1000
_END_OF_LINE = b"</s>"


@dataclass(frozen=True)
class CharacterNgrams:
    """Vectors for n-grams of `shortest` to `longest` characters, whose mean stands for a word.

    With `buckets`, n-grams are hashed into so many as fastText does it, and else by `ngram_hashes`.
    `vectors` has a row for each of the sorted `hashes` or, without those, for each bucket.
    """

    shortest: int
    longest: int
    buckets: int | None
    vectors: NDArray[np.floating]
    hashes: NDArray[Any] | None = None
    # Whether a word's vector is scaled to unit length.
    normalize: bool = False

    @property
    def size(self) -> int | None:
        return self.buckets if self.hashes is None else len(self.hashes)

    def __call__(self, words: Sequence[str]) -> Floats:
        """A word with no known n-gram gets zeros."""
        sums, counts = self.sums([_encoded(word[:_LONGEST_WORD]) for word in words])
        sums /= counts.clip(1)[:, None]
        return unit(sums) if self.normalize else sums

    def sums(self, words: Sequence[bytes]) -> tuple[Floats, Ints]:
        """Return the sum of each word's n-gram vectors, and their number."""
        owners, rows = self._rows(words)
        found, ids = take_rows(self.vectors, rows), np.arange(len(rows))
        sums = weighted_sums(found, owners, ids, np.ones(len(ids)), len(words))
        return sums, np.bincount(owners, minlength=len(words))

    def most_used(self, words: Sequence[str], count: int) -> "CharacterNgrams":
        """Keep the `count` rows that `words` use most."""
        used, uses = np.unique(self._rows([*map(_encoded, words)])[1], return_counts=True)
        rows = np.sort(used[np.argsort(-uses, kind="stable")[:count]])
        hashes = rows if self.hashes is None else self.hashes[rows]
        return replace(self, vectors=take_rows(self.vectors, rows), hashes=hashes)

    def _rows(self, words: Sequence[bytes]) -> tuple[Ints, NDArray[Any]]:
        """Return the word and the row of each known n-gram, word by word."""
        hashes: NDArray[Any]
        if self.buckets is None:
            texts = [word.decode(errors="surrogatepass") for word in words]
            owners, hashes = ngram_hashes(texts, range(self.shortest, self.longest + 1))
        else:
            owners, hashes = _fasttext_hashes(words, self.shortest, self.longest)
            hashes = hashes % np.int64(self.buckets)
        if self.hashes is None:
            return owners, hashes
        found, rows = find_sorted(self.hashes, hashes)
        return owners[found], rows


def take_rows(table: NDArray[np.floating], rows: Ints) -> Floats:
    """A fastText file's floats are not aligned, and NumPy moves such rows far faster as bytes."""
    found = table.view(np.uint8).take(rows, axis=0).view(table.dtype)
    return np.asarray(found, np.float32)


def _encoded(word: str) -> bytes:
    return word.encode(errors="surrogatepass")


def ngram_hashes(
    words: Sequence[str], widths: Sequence[int]
) -> tuple[NDArray[np.intp], NDArray[np.uint64]]:
    """Return the word number and the hash of every n-gram of `<word>`, word by word."""
    text = "".join(f"<{word}>" for word in words).encode("utf-32-le", "surrogatepass")
    letters = np.frombuffer(text + bytes(4 * max(widths)), "<u4").astype(np.uint64)
    sizes = np.array([len(word) + 2 for word in words], np.intp)
    owners = np.repeat(np.arange(len(words)), sizes)
    room = np.cumsum(sizes)[owners] - np.arange(len(owners))
    prefixes = [letters[: len(owners)]]
    for offset in range(1, max(widths)):
        prefixes.append(
            prefixes[-1] * np.uint64(MULTIPLIER) + letters[offset : offset + len(owners)]
        )
    fits = room[:, None] >= np.array(widths)
    hashes = np.stack([prefixes[width - 1] for width in widths], axis=1)
    return np.repeat(owners, fits.sum(axis=1)), hashes[fits]


def _fasttext_hashes(
    words: Sequence[bytes], shortest: int, longest: int
) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """As `ngram_hashes`, but with fastText's hash of the bytes."""
    marked = [b"" if word == _END_OF_LINE else b"<%b>" % word for word in words]
    # fastText's FNV-1a takes bytes as signed.
    text = np.frombuffer(b"".join(marked), np.int8).astype(np.uint32)
    starts = np.flatnonzero(text & 0xC0 != 0x80)
    widths = np.diff(starts, append=len(text))
    ends = starts.searchsorted(np.cumsum([*map(len, marked)]))
    sizes = np.diff(ends, prepend=0)
    owners = np.repeat(np.arange(len(words)), sizes)
    room = ends[owners] - np.arange(len(starts))
    hashes = np.zeros((longest, len(starts)), np.uint32)
    running, prime = np.full(len(starts), 2166136261, np.uint32), np.uint32(16777619)
    for last in range(longest):
        running = (running[: len(starts[last:])] ^ text[starts[last:]]) * prime
        for byte in range(1, widths.max(initial=0)):
            wide = np.flatnonzero(widths[last:] > byte)
            running[wide] = (running[wide] ^ text[starts[wide + last] + byte]) * prime
        hashes[last, : len(running)] = running
    lengths = np.arange(1, longest + 1)
    fits = (room[:, None] >= lengths) & (lengths >= shortest)
    # `<` and `>` are no n-grams by themselves.
    fits[(room == 1) | (room == sizes[owners]), :1] = False
    return np.repeat(owners, fits.sum(axis=1)), hashes.T[fits]


def spread(words: Sequence[str]) -> tuple[NDArray[np.uint64], NDArray[np.intp], NDArray[np.intp]]:
    """Return the letters, with a 0 after each word, and each one's place and word."""
    text = "\0".join([*words, ""]).encode("utf-32-le", "surrogatepass")
    sizes = np.fromiter(map(len, words), np.intp, len(words)) + 1
    owners = np.repeat(np.arange(len(words)), sizes)
    places = np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
    return np.frombuffer(text, "<u4").astype(np.uint64), places, owners


def sorted_by_hash(hashes: NDArray[np.uint64]) -> tuple[NDArray[np.uint64], NDArray[np.intp]]:
    """Return the hashes in order, and their places. Equal ones keep their order.

    The low bits of a hash give way to its place, since sorting values is faster than `argsort`.
    """
    low = np.uint64((1 << len(hashes).bit_length()) - 1)
    ordered = np.sort(hashes & ~low | np.arange(len(hashes), dtype=np.uint64))
    return ordered & ~low, (ordered & low).view(np.intp)
