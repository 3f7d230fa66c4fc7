"""Finding the pairs of keys that are spelled as if they were one term."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biglove.runtime.arrays import Ints, repeats, sorted_set
from biglove.text.subwords import MULTIPLIER, sorted_by_hash, spread

# Two places in a list of keys.
Pair = tuple[int, int]
# A key's words, in lower case.
Parts = tuple[str, ...]
Letters = NDArray[np.uint64]

_ACCENTS = re.compile("[\u0300-\u036f]")
_SPACED_LETTERS = re.compile(r"\w( \w)+")
_NUMBERS = re.compile(r"(?:\.|(?<!\w)-)?\d+(?:e-?\d+)?")
_ROMAN_NUMERAL = re.compile("[ivxlc]+", re.IGNORECASE)
_CONSONANTS = re.compile("[b-df-hj-np-tv-xz]+")
# Most shorter words are one letter from many others.
_SHORTEST_RESPELLED, _LONGEST_RESPELLED = 4, 40
_MOST_INITIALS, _LONGEST_CONNECTOR = 8, 3
# Of many keys that are alike, only those of like frequency are paired.
_LARGEST_GROUP = 10


class Edit(NamedTuple):
    """One word is `head + old + tail`, and the other `head + new + tail`."""

    head: str
    old: str
    new: str
    tail: str

    @property
    def is_swap(self) -> bool:
        return len(self.old) == 2 and self.old == self.new[::-1]

    @property
    def is_of_accents(self) -> bool:
        return _without_accents(self.old) == _without_accents(self.new)


def _without_accents(text: str) -> str:
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", text))


def spaced(key: str) -> str:
    """The key in lower case, with spaces between its parts.

    Spaced letters have no parts, since they are mostly a person's initials.
    """
    if key[1:2] == " " and _SPACED_LETTERS.fullmatch(key):
        return ""
    return key.lower().replace("_", " ").replace(".", " ").replace("-", " ")


def _sharing(texts: Sequence[str]) -> Iterator[Pair]:
    groups: dict[str, list[int]] = defaultdict(list)
    repeated = {texts[place] for place in repeats(texts)}
    for place in compress(range(len(texts)), map(repeated.__contains__, texts)):
        groups[texts[place]].append(place)
    for text, places in groups.items():
        if any(map(str.isalpha, text)):
            yield from combinations(places[:_LARGEST_GROUP], 2)


def joined_pairs(keys: Sequence[str], texts: Sequence[str]) -> list[Pair]:
    """Keys that differ only in spaces, hyphens and dots. Each difference is given once.

    Here and below, `texts` are the keys as `spaced` gives them.
    """
    shortest: dict[frozenset[Parts], Pair] = {}
    pairs = [*_sharing([*map("".join, map(str.split, texts))])]
    parts = {place: tuple(texts[place].split()) for pair in pairs for place in pair}
    for a, b in sorted(pairs, key=lambda pair: len(parts[pair[0]]) + len(parts[pair[1]])):
        # 7.5 is not 75, 1e-9 is not 1e9, nor is .5 or -5 the same as 5.
        has_same_numbers = _NUMBERS.findall(keys[a]) == _NUMBERS.findall(keys[b])
        if has_same_numbers and keys[a].lower() != keys[b].lower():
            shortest.setdefault(_difference(parts[a], parts[b]), (a, b))
    return [*shortest.values()]


def _difference(first: Parts, second: Parts) -> frozenset[Parts]:
    """That of "health care costs" and "healthcare costs" is "health care" and "healthcare"."""
    while first != second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    while first != second and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    return frozenset([first, second])


def initials_pairs(texts: Sequence[str]) -> Ints:
    """A word, and a phrase with those initials. A short word inside, like "of", may give none."""
    words, phrases, initials = {}, [], []
    for place, own in enumerate(map(str.split, texts)):
        if 1 < len(own) <= _MOST_INITIALS and len(own[0]) > 1 and len(own[-1]) > 1:
            starts = [own[0][0]]
            for part in own[1:-1]:
                given = (part[0], "") if len(part) <= _LONGEST_CONNECTOR else part[0]
                starts = [*{start + letter: None for start in starts for letter in given}]
            for start in starts:
                if (letters := start + own[-1][0]) not in own:
                    phrases.append(place)
                    initials.append(letters)
        elif len(own) in (1, len(letters := "".join(own))):
            words[place] = letters
    places, wanted = defaultdict(list), {*filter(str.isalpha, initials)}
    for place, letters in words.items():
        if letters in wanted:
            places[letters].append(place)
    found = [places.get(letters, ()) for letters in initials]
    sizes = np.fromiter(map(len, found), np.intp, len(found))
    firsts = np.fromiter(chain.from_iterable(found), np.int64)
    return np.column_stack([firsts, np.array(phrases, np.int64).repeat(sizes)])


def respelled_pairs(words: Sequence[str]) -> tuple[Ints, list[Edit]]:
    """Words that differ in accents, in one letter inside, or in the order of two past the first."""
    usable = [word if _could_be_respelled(word) else "" for word in words]
    letters, places, owners = spread(usable)
    accented = np.array([*_sharing([*map(_without_accents, usable)])], np.int64).reshape(-1, 2)
    alike = _alike_but_for_a_letter(letters, places, owners)
    is_new = ~np.isin(alike @ [len(words), 1], accented @ [len(words), 1])
    pairs = np.vstack([accented, alike[is_new]])

    # A column for each pair, of places among the letters.
    starts, stops = np.flatnonzero(places == 0)[pairs.T], np.flatnonzero(letters == 0)[pairs.T]
    shorter, longer = np.sort(stops - starts, axis=0)
    heads = _shared_run(letters, starts, 1, shorter)
    tails = _shared_run(letters, stops - 1, -1, shorter - heads)
    changed, partings = longer - heads - tails, starts + heads
    cross = (letters[partings] == letters.take(partings[::-1] + 1, mode="clip")).all(axis=0)
    is_kept = (changed == 1) & (tails > 0) | (changed == 2) & (shorter == longer) & cross
    is_kept[: len(accented)] = True

    pairs, edits = pairs[is_kept], []
    columns = *pairs.T.tolist(), heads[is_kept].tolist(), tails[is_kept].tolist()
    for a, b, head, tail in zip(*columns, strict=True):
        word = usable[a]
        old, new = sorted((word[head : -tail or None], usable[b][head : -tail or None]))
        edits.append(Edit(word[:head], old, new, word[len(word) - tail :]))
    differs = [edit.old.lower() != edit.new.lower() for edit in edits]
    return pairs[np.array(differs, np.bool_)], [*compress(edits, differs)]


def _shared_run(letters: Letters, places: Ints, step: int, most: Ints) -> Ints:
    """For each column of two places, how many letters agree from there on, or back."""
    sizes, live = np.zeros_like(most), np.arange(len(most))
    while len(live := live[sizes[live] < most[live]]):
        first, second = letters[places.take(live, 1) + step * sizes[live]]
        live = live[first == second]
        sizes[live] += 1
    return sizes


def _could_be_respelled(word: str) -> bool:
    fits = _SHORTEST_RESPELLED <= len(word) < _LONGEST_RESPELLED
    return fits and word.isalpha() and not _ROMAN_NUMERAL.fullmatch(word)


def _alike_but_for_a_letter(letters: Letters, places: Ints, owners: Ints) -> Ints:
    """Words that are the same once each has lost at most one letter, other than its first."""
    # A word's hash is a polynomial in its letters, so those of its parts follow by arithmetic.
    powers = np.cumprod(np.full(_LONGEST_RESPELLED + 1, MULTIPLIER, np.uint64))
    staying, moved = (np.cumsum(letters * powers[places + shift]) for shift in (1, 0))
    # Losing the 0 that follows it leaves a word whole.
    cuts = np.flatnonzero(places > 0)
    owners = owners[cuts]
    heads = staying[cuts - 1] - np.append(np.uint64(0), staying)[cuts - places[cuts]]
    hashes, order = sorted_by_hash(heads + moved[letters == 0][owners] - moved[cuts])
    owners = owners[order]
    found = []
    for step in range(1, _LARGEST_GROUP):
        same = np.flatnonzero((hashes[step:] == hashes[:-step]) & (owners[step:] != owners[:-step]))
        found.append(owners[same] << 32 | owners[same + step])
    return np.column_stack(np.divmod(sorted_set(np.concatenate(found)), 1 << 32))


def drops_vowels(short: str, word: str) -> bool:
    """As tbsp does. That sh has none says no more of shlex than any other start would."""
    return _CONSONANTS.fullmatch(short) is not None and not word.startswith(short)


def is_short_for(short: str, word: str) -> bool:
    """As lab, dept and tbsp are: a word's start, that and its last letter, or its consonants."""
    if word.startswith(short.removesuffix(word[-1])):
        return True
    rest = iter(word)
    return bool(_CONSONANTS.fullmatch(short, 1)) and all(letter in rest for letter in short)
