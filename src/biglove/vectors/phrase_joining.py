"""Rewriting texts as a model's keys, with each listed phrase as one."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from biglove.errors import BigloveError
from biglove.formats.key_names import without_spaces
from biglove.runtime.arrays import Ints
from biglove.runtime.batches import batched
from biglove.text.pieces import PieceCache
from biglove.text.tokenizer import BREAK, PUNCTUATION, pieces_of
from biglove.vectors.lookup import Lookup
from biglove.vectors.neighbors import Search

_CHARACTERS_AT_ONCE = 1 << 19
# Past so many, all are forgotten, so that memory does not grow with the texts.
_MOST_PIECES = 1 << 19
_NOT_SHOWN = -1


class PhraseJoiner:
    """Its keys are spelled as stored, or `as_exported` to word2vec's formats."""

    def __init__(self, lookup: Lookup, search: Search, as_exported: bool = False) -> None:
        if lookup.kind == "overlapping bigrams":
            raise BigloveError("this model's bigrams overlap, so it has no phrases to join")
        self._lookup, (self._rule, self._rows) = lookup, lookup.text_rule
        self._is_listed = np.isin(self._rows, search.rows())
        self._keys = without_spaces(lookup.keys) if as_exported else lookup.keys

    def __call__(self, texts: Iterable[str]) -> Iterator[list[str]]:
        others: list[str] = []
        pieces = PieceCache(partial(_numbers, self._lookup, others), [BREAK, _NOT_SHOWN])
        for batch in batched(texts, _CHARACTERS_AT_ONCE):
            if len(pieces) > _MOST_PIECES:
                pieces.clear()
                others.clear()
            ids, shown = pieces.numbers(map(pieces_of, batch)).reshape(-1, 2).T.copy()
            self._join(ids, shown)
            is_shown = shown != _NOT_SHOWN
            stored, size = self._keys, len(self._keys)
            keys = [stored[n] if n < size else others[n - size] for n in shown[is_shown].tolist()]
            ends = np.cumsum(is_shown)[ids == BREAK].tolist()
            yield from (keys[start:stop] for start, stop in pairwise([0, *ends]))

    def _join(self, ids: Ints, shown: Ints) -> None:
        """Show each phrase in the place of its first token, and hide its others."""
        if not (rule := self._rule):
            return
        places = np.flatnonzero(rule.kept(ids))
        found, starts = rule.find(ids[places])
        is_listed = self._is_listed[found]
        found, starts = found[is_listed], starts[is_listed]
        chosen = longest_first(starts, starts + rule.lengths[found], len(places))
        found, starts = found[chosen], starts[chosen]
        shown[places[starts]], lengths = self._rows[found], rule.lengths[found]
        for offset in range(1, lengths.max(initial=0)):
            shown[places[starts[lengths > offset] + offset]] = _NOT_SHOWN


def longest_first(starts: Ints, stops: Ints, size: int) -> list[int]:
    """Choose spans that do not overlap. Of two that are as long, the earlier wins."""
    is_taken, chosen = bytearray(size), []
    order = np.lexsort([starts, starts - stops])
    for span, start, stop in zip(
        *np.array([order, starts[order], stops[order]]).tolist(), strict=True
    ):
        # No span that was taken is shorter, so none can lie between the two ends.
        if not (is_taken[start] or is_taken[stop - 1]):
            is_taken[start:stop] = b"\1" * (stop - start)
            chosen.append(span)
    return chosen


def _numbers(lookup: Lookup, others: list[str], piece: str) -> list[int]:
    """Two numbers for each token and mark, with new tokens added to `others`.

    They are its id for the phrase rule, and the place of what shows it among the keys and `others`.
    """
    numbers: list[int] = []
    for item in lookup.scan(piece):
        if isinstance(item, int):
            numbers += item, _NOT_SHOWN
        elif (found := lookup.token_id(item)) is not None and found < len(lookup.words):
            numbers += found, found
        else:
            numbers += PUNCTUATION if found is None else found, lookup.size + len(others)
            others.append(item)
    return numbers
