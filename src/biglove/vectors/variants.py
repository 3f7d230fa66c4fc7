"""Pairs of keys that write one term in two ways. Spelling proposes them, and contexts confirm.

A pair's rank is the number of frequent words that are nearer to its rarer key than the other key
is. Unlike a cosine, that means the same for any method, dimension and corpus.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from biglove.runtime.arrays import Flags, Floats, Ints, lengths, unit
from biglove.text import variant_spellings as spellings
from biglove.text.variant_spellings import Edit, Pair
from biglove.vectors.model_data import ModelData
from biglove.vectors.neighbors import Search

VariantKind = Literal["initials", "joined", "spelling", "shortened"]

_FREQUENT_WORDS = 20_000
_PAIRS_AT_ONCE, _FIRST_WORDS, _WORDS_AT_ONCE = 256, 16, 1024
# Ranks. The more a spelling says, the less the contexts need to.
_NEAREST, _NEAR, _RELATED, _DISTANT = 3, 10, 100, 1000
# So many pairs that share a change show it to be a rule of the language.
_SEVERAL = 3
_LONGEST_SHORT_FORM = 6


class Variant(NamedTuple):
    """`key` is the more frequent. `score` is half their cosine, plus a half if the pair is sure."""

    key: str
    variant: str
    kind: VariantKind
    score: float

    @property
    def is_sure(self) -> bool:
        return self.score > 0.5


# Each pair that is worth a review, and whether it is sure.
_Judged = dict[Pair, bool]


def find_variants(model: ModelData, search: Search) -> list[Variant]:
    """Return the pairs, best first."""
    contexts, texts = _Contexts(model), [*map(spellings.spaced, model.keys)]
    listed = np.isin(np.arange(len(model)), search.rows())
    initials = _initials(texts, listed, contexts)
    spelled_out = {word for word, phrase in initials if listed[phrase]}
    kinds: dict[VariantKind, _Judged] = {
        "joined": _joined(model.keys, texts, contexts),
        "initials": initials,
        "spelling": _respelled(model.words, contexts),
        "shortened": _shortened(texts, contexts, spelled_out),
    }
    forms, found = (
        {*zip(*np.sort(model.related_pairs).T.tolist(), strict=True)},
        dict[Pair, Variant](),
    )
    for kind, judged in kinds.items():
        rows = contexts.by_frequency([*judged])
        cosines = np.vecdot(*unit(model.vectors[rows])).clip(max=1).tolist()
        for key, variant, cosine, is_sure in zip(
            *rows.tolist(), cosines, judged.values(), strict=True
        ):
            # Inflections and derivations are no variants, but -ise and -ize pass for endings too.
            is_form = kind != "joined" and (min(key, variant), max(key, variant)) in forms
            if cosine > 0 and (is_sure or not is_form):
                pair = Variant(model.keys[key], model.keys[variant], kind, (is_sure + cosine) / 2)
                found.setdefault((key, variant), pair)
    return sorted(found.values(), key=lambda pair: -pair.score)


class _Contexts:
    def __init__(self, model: ModelData) -> None:
        self._vectors, self._shares = model.vectors, model.shares
        self.frequent = min(len(model.words) or len(model), _FREQUENT_WORDS)

    def units(self, rows: Iterable[int]) -> Floats:
        return unit(self._vectors[[*rows]])

    def by_frequency(self, pairs: ArrayLike) -> Ints:
        """Return the commoner key of each pair, and below it the rarer."""
        rows = np.sort(np.reshape(np.asarray(pairs, np.int64), (-1, 2))).T
        return np.where(self._shares[rows[0]] >= self._shares[rows[1]], rows, rows[::-1])

    def ranks(self, pairs: ArrayLike, limit: int) -> dict[int, int]:
        """By number, the ranks that are under `limit`. Most pairs fail after a few words."""
        # In a small vocabulary, many words are among the nearest few by chance.
        limit = min(limit, max(self.frequent // 50, 5))
        commoner, rarer = self.by_frequency(pairs)
        live, floors = np.arange(len(rarer)), np.empty((len(rarer), 1), np.float32)
        for some in _batches(live):
            own = self._vectors.take(rarer[some], 0)
            products = np.vecdot(unit(self._vectors.take(commoner[some], 0)), own)
            # The margin keeps rounding from putting the commoner key before itself.
            floors[some, 0] = products + np.float32(1e-5) * lengths(own)
        # A key is nearest to itself.
        ranks = -(rarer < self.frequent).astype(np.intp)
        start, size = 0, _FIRST_WORDS
        while start < self.frequent:
            words = unit(self._vectors[start : min(start + size, self.frequent)])
            for some in _batches(live):
                is_nearer = self._vectors.take(rarer[some], 0) @ words.T > floors[some]
                ranks[some] += np.bitwise_count(np.packbits(is_nearer, 1)).sum(1, np.intp)
            live = live[ranks[live] < limit]
            start, size = start + size, min(2 * size, _WORDS_AT_ONCE)
        return dict(zip(live.tolist(), ranks[live].clip(0).tolist(), strict=True))


def _batches(numbers: Ints) -> Iterator[Ints]:
    return (numbers[at : at + _PAIRS_AT_ONCE] for at in range(0, len(numbers), _PAIRS_AT_ONCE))


def _joined(keys: list[str], texts: list[str], contexts: _Contexts) -> _Judged:
    pairs = spellings.joined_pairs(keys, texts)
    return {pairs[n]: rank < _RELATED for n, rank in contexts.ranks(pairs, _DISTANT).items()}


def _initials(texts: list[str], listed: Flags, contexts: _Contexts) -> _Judged:
    """Of many phrases with a word's initials, one may be near it by chance."""
    words, phrases = (pairs := spellings.initials_pairs(texts)).T
    # Few runs of words that are no terms have an abbreviation.
    rivals = np.bincount(words)[words] * np.where(listed[phrases], 1, 10)
    pairs, rivals = pairs[rivals < _DISTANT], rivals[rivals < _DISTANT].tolist()
    doubts = {n: (rank + 1) * rivals[n] for n, rank in contexts.ranks(pairs, 3 * _NEAR).items()}
    return {
        tuple(pairs[n].tolist()): doubt < _RELATED
        for n, doubt in doubts.items()
        if doubt < _DISTANT
    }


def _respelled(words: list[str], contexts: _Contexts) -> _Judged:
    pairs, edits = spellings.respelled_pairs(words)
    ranks = contexts.ranks(pairs, _NEAR)
    regular = _regular_changes(edits, [edits[n] for n, rank in ranks.items() if rank == 0])
    near = [edits[n] for n in ranks]
    prefixes, endings = Counter(edit[:3] for edit in near), Counter(edit[1:] for edit in near)
    judged = {}
    for number, rank in ranks.items():
        pair, edit = tuple(pairs[number].tolist()), edits[number]
        # Macro- and micro-, or -man and -men.
        is_affix = max(prefixes[edit[:3]], endings[edit[1:]]) >= _SEVERAL
        if not regular.isdisjoint(_changes(edit)) or (edit.is_of_accents and len(edit.tail) > 1):
            judged[pair] = True
        elif rank < _NEAREST and not is_affix:
            judged[pair] = False
    return judged


def _changes(edit: Edit) -> list[tuple[str, ...]]:
    """An edit with the letter before it, and with the letter after it."""
    return [(edit.head[-1:], edit.old, edit.new, ""), ("", edit.old, edit.new, edit.tail[:1])]


def _regular_changes(edits: Sequence[Edit], confirmed: Sequence[Edit]) -> set[tuple[str, ...]]:
    """The changes, such as "ou" to "o", that leave the meaning alone wherever they are made."""

    def telling(edits: Sequence[Edit]) -> list[Edit]:
        """A change in the last two letters is as likely an inflection, unless it swaps them."""
        return [edit for edit in edits if len(edit.tail) > 1 or edit.is_swap]

    proposed, kept = Counter(chain.from_iterable(map(_changes, telling(edits)))), defaultdict(list)
    for edit in telling(confirmed):
        for change in _changes(edit):
            kept[change].append(edit)
    return {
        change
        for change, own in kept.items()
        if len(own) >= max(_SEVERAL, proposed[change] / 4)
        and _is_varied([edit.head for edit in own])
        and _is_varied([edit.tail for edit in own])
    }


def _is_varied(texts: list[str]) -> bool:
    return max(Counter(texts).values()) <= len(texts) * 2 / 3


def _shortened(texts: list[str], contexts: _Contexts, initials: set[int]) -> _Judged:
    stripped = [*map(str.strip, texts)]
    words = {row: word for row, word in enumerate(stripped[: contexts.frequent]) if word.isalpha()}
    pairs = [
        (short, long)
        for short, long in _nearest_longer(words, contexts)
        if short not in initials and spellings.is_short_for(words[short], words[long])
    ]
    # What follows a word in "mixing" or "crankshaft" also follows others, or is a word itself.
    rests = {(short, long): words[long].removeprefix(words[short]) for short, long in pairs}
    endings, stored = Counter(rests.values()), {*filter(str.isalpha, stripped)}

    def is_built(pair: Pair) -> bool:
        rest = rests[pair]
        return rest != words[pair[1]] and (endings[rest] >= _SEVERAL or rest in stored)

    pairs = [pair for pair in pairs if not is_built(pair)]
    # A code that is like a rare word is as often only related to it.
    common = contexts.frequent // 4
    return {
        (short, long): spellings.drops_vowels(words[short], words[long]) and long < common
        for short, long in map(pairs.__getitem__, contexts.ranks(pairs, _NEAR))
    }


def _nearest_longer(words: Mapping[int, str], contexts: _Contexts) -> Iterator[Pair]:
    """Pair short words with the nearest frequent ones that start alike and are twice as long."""
    groups: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, word in words.items():
        groups[word[0]][len(word)].append(row)
    for by_length in groups.values():
        for length in range(2, _LONGEST_SHORT_FORM + 1):
            shorts = by_length.get(length, [])
            longs = [*chain.from_iterable(r for n, r in by_length.items() if n >= 2 * length)]
            cosines = contexts.units(shorts) @ contexts.units(longs).T
            for short, best in zip(shorts, np.argsort(-cosines)[:, :_NEAREST], strict=True):
                yield from ((short, longs[place]) for place in best)
