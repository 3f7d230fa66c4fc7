"""The character n-grams of words, as hashes. Saved models depend on these exact values."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

MULTIPLIER = 0x9E3779B97F4A7C15


def ngram_hashes(
    words: Sequence[str], widths: Sequence[int] = (3, 4, 5, 6)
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


def spread(words: Sequence[str]) -> tuple[NDArray[np.uint64], NDArray[np.intp], NDArray[np.intp]]:
    """Return the letters, with a 0 after each word, and each one's place and word."""
    text = ("\0".join(words) + "\0").encode("utf-32-le", "surrogatepass")
    sizes = np.fromiter(map(len, words), np.intp, len(words)) + 1
    owners = np.repeat(np.arange(len(words)), sizes)
    places = np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
    return np.frombuffer(text, "<u4").astype(np.uint64), places, owners
