"""A corpus that is read once, and then shows where any term occurs."""

import re
from bisect import bisect
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biglove.corpus.shards import MARKS
from biglove.errors import BigloveError
from biglove.runtime.arrays import Ints
from biglove.settings import resolve
from biglove.studies.labelled_corpus import By, Texts, read_documents
from biglove.studies.token_stream import TokenStream
from biglove.tables.records import WRAPPED, Record
from biglove.text.phrases import PhraseRule, padded
from biglove.text.stop_words import could_be_abbreviation
from biglove.text.subwords import MULTIPLIER
from biglove.text.tokenizer import BREAK, DOT, WHITESPACE, Tokenizer
from biglove.text.wildcards import WildcardIndex, has_wildcard
from biglove.vectors.lookup import Lookup
from biglove.vectors.model import Vectors, check_model
from biglove.vectors.options import checked_count
from biglove.vectors.wildcard_keys import scan_wildcard

Items = NDArray[np.int32]
# For each item of a term in turn, the ids that it may have.
Pattern = list[Ints]

# So many items on each side are seldom the same by chance.
_WORDING = 3
_SPACE = re.compile(rf"[{WHITESPACE}]|\Z")


class Uses(NamedTuple):
    """Term t covers the items `starts[n]:stops[n]`, for each n from `edges[t]` to the next edge."""

    edges: Ints
    starts: Ints
    stops: Ints

    @classmethod
    def join(cls, parts: Sequence["Uses"]) -> "Uses":
        _, starts, stops = map(np.concatenate, zip(*parts, strict=True))
        return cls(np.cumsum([0, *(len(part.starts) for part in parts)]), starts, stops)

    def take(self, terms: Ints | list[int]) -> "Uses":
        firsts = self.edges[terms]
        counts = self.edges[np.add(terms, 1)] - firsts
        edges = np.append(0, np.cumsum(counts))
        own = np.arange(edges[-1]) + np.repeat(firsts - edges[:-1], counts)
        return Uses(edges, self.starts[own], self.stops[own])


def _rule_for(lookup: Lookup, stream: TokenStream) -> tuple[PhraseRule, NDArray[np.intp]]:
    """The model's rule and its phrases' rows. Without one, the texts show the abbreviations."""
    rule, rows = lookup.text_rule
    if rule is not None:
        return rule, rows
    items, tokens = stream.items, stream.tokens
    counts, dotted = (
        np.bincount(some[some >= 0], minlength=len(tokens))
        for some in (items, items[:-1][items[1:] == DOT])
    )
    flags = 2 * dotted > counts
    flags[flags] = [could_be_abbreviation(tokens[n]) for n in np.flatnonzero(flags)]
    return PhraseRule(padded([]), flags), rows[:0]


class Concordance:
    """`items` are the tokens and marks of all the `records`, with a `BREAK` around each record.

    A stored word's id is its row in the model.
    """

    def __init__(
        self, corpus: Texts, model: Vectors | None = None, by: By = None, **options: Any
    ) -> None:
        if model is not None:
            check_model(model, "passages")
        self.records: list[Record] = read_documents(corpus, by, **options)
        if model is None or model.kind == "overlapping bigrams":
            lookup = Lookup([], tokenizer=Tokenizer.from_settings(vars(resolve({}))))
        else:
            lookup = model.lookup
        self._lookup = lookup
        self._stream = stream = TokenStream([record.text for record in self.records], lookup)
        self._rule, self._phrase_rows = _rule_for(lookup, stream)
        self._kept = self._rule.kept(stream.items)
        self.items: Items = stream.items[self._kept]
        self.breaks = np.flatnonzero(self.items == BREAK)
        self._line_starts: dict[int, list[int]] = {}

    def __repr__(self) -> str:
        return f"<Concordance: {len(self.records):,} documents>"

    def passages(self, query: str, topn: int | None = 10, width: int = 60) -> list[dict[str, Any]]:
        """Return `topn` uses of `query`, spread evenly through the corpus, or with `None` all."""
        _, starts, stops = self.find(query)
        size = len(starts) if topn is None else min(checked_count(topn, "-k"), len(starts))
        chosen = (2 * np.arange(size) + 1) * len(starts) // max(2 * size, 1)
        width = checked_count(width, "--width", 0)
        return [self.passage(starts[n], stops[n], width) for n in chosen]

    def count(self, query: str) -> int:
        return len(self.find(query).starts)

    def find(self, query: str) -> Uses:
        """Return the uses of any word, phrase or wildcard, stored or not."""
        row = self._lookup.find(query)
        if row is not None:
            return self.stored.take([row])
        if not (pattern := self.pattern(query)):
            raise BigloveError(f"{query!r} holds no word")
        return self.find_any([pattern])

    def pattern(self, term: str) -> Pattern:
        """What a term matches, which is empty if it holds no word."""
        lookup = self._lookup
        if is_wildcard := lookup.is_wildcard(term):
            items = scan_wildcard(lookup, term)
        else:
            items = [item for piece in term.split() for item in lookup.scan(piece)]
        ids = np.array([*map(self._stream.id_of, items)], int)
        if not len(places := np.flatnonzero(ids >= 0)):
            return []
        pattern = []
        for place in np.flatnonzero(self._rule.kept(ids)[: places[-1] + 1]).tolist():
            if is_wildcard and isinstance(item := items[place], str) and has_wildcard(item):
                present, index = self._wildcards
                pattern.append(present[index.matches(item)])
            elif place >= places[0]:
                pattern.append(ids[place : place + 1])
        return pattern

    def find_any(self, patterns: Sequence[Pattern]) -> Uses:
        """Return all the matches in order, as one term's uses. They may overlap."""
        starts = self._places_of([pattern[0] for pattern in patterns if len(pattern) == 1])
        found = [(starts, starts + 1)]
        longer = [pattern for pattern in patterns if len(pattern) > 1]
        places = self._places_of([pattern[0] for pattern in longer])
        places = places[np.argsort(self.items[places], kind="stable")]
        firsts = self.items[places].astype(np.int64)
        for first, *rest in longer:
            runs = zip(firsts.searchsorted(first), firsts.searchsorted(first, "right"), strict=True)
            starts = np.concatenate([places[:0], *(places[start:stop] for start, stop in runs)])
            for offset, allowed in enumerate(rest, 1):
                starts = starts[np.isin(self.items[starts + offset], allowed)]
            found.append((starts, starts + 1 + len(rest)))
        starts, stops = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(starts, kind="stable")
        return Uses(np.array([0, len(starts)]), starts[order], stops[order])

    def _places_of(self, tokens: list[Ints]) -> Ints:
        if not tokens:
            return np.empty(0, np.int64)
        # Marks are negative, so they count from the spare end.
        is_wanted = np.zeros(len(self._stream.tokens) + 1 + len(MARKS), np.bool_)
        is_wanted[np.concatenate(tokens)] = True
        return np.flatnonzero(is_wanted.take(self.items))

    @cached_property
    def _wildcards(self) -> tuple[Ints, WildcardIndex]:
        """The ids of the tokens that occur, and an index of those."""
        present = np.flatnonzero(np.bincount(self.items[self.items >= 0]))
        tokens = map(self._stream.tokens.__getitem__, present.tolist())
        return present, WildcardIndex(tokens, self._lookup.ignores_case)

    @cached_property
    def stored(self) -> Uses:
        """The uses of each of the model's keys, in the order of the corpus."""
        rule, rows = self._rule, self._phrase_rows
        places = np.flatnonzero(self.items.view(np.uint32) < len(self._lookup.words))
        phrases, starts = rule.find(self.items)
        # One sort of key, place and length together is several times faster than `argsort`.
        bits = len(self.items).bit_length() + 5
        words = self.items[places].astype(np.int64) << bits | places << 5 | 1
        codes = np.sort(
            np.append(words, rows[phrases] << bits | starts << 5 | rule.lengths[phrases])
        )
        starts = (codes & (1 << bits) - 1) >> 5
        edges = codes.searchsorted(np.arange(len(self._lookup.keys) + 1) << bits)
        return Uses(edges, starts, starts + (codes & 31))

    @cached_property
    def owners(self) -> Items:
        """The record that each item is in."""
        return np.cumsum(self.items == BREAK, dtype=np.int32) - 1

    @cached_property
    def _offsets(self) -> Ints:
        return self._stream.offsets()[self._kept]

    def originals(self) -> list[int]:
        """For each record, the first that has the same tokens."""
        tokens, firsts = self.items[self.items >= BREAK], dict[bytes, int]()
        spans = enumerate(pairwise(np.flatnonzero(tokens == BREAK).tolist()))
        return [firsts.setdefault(tokens[start:stop].tobytes(), n) for n, (start, stop) in spans]

    def wordings(self, uses: Uses) -> Ints:
        """A 32-bit hash of the few items on each side of each use, within its record."""
        hashes = np.zeros(len(uses.starts), np.uint64)
        for places, step in ((uses.starts - 1, -1), (uses.stops, 1)):
            for _ in range(_WORDING):
                items = self.items[places]
                hashes = (hashes + items.astype(np.uint64)) * np.uint64(MULTIPLIER)
                places = places + step * (items != BREAK)
        return (hashes >> np.uint64(32)).astype(np.int64)

    def passage(self, start: int, stop: int, width: int = 60) -> dict[str, Any]:
        """The text of some items as it was written, with about `width` characters on each side."""
        number = self.breaks.searchsorted(start) - 1
        record, base = self.records[number], self._offsets[self.breaks[number]]
        text, (first, last) = record.text, (self._offsets[[start, stop - 1]] - base).tolist()
        end = next(_SPACE.finditer(text, last)).start()
        # A piece also holds punctuation. If normalising has changed a token, its piece stands in.
        if found := self._written(start, text, first, end):
            first = found.start()
        if found := self._written(stop - 1, text, max(first, last), end):
            end = found.end()
        before, after = text[max(first - width, 0) : first], text[end : end + width]
        if first > width and not text[first - width - 1].isspace():
            before = re.sub(r"^\S*\s", "", before)
        if text[end + width : end + width + 1].strip():
            after = re.sub(r"\s\S*\Z", "", after)
        parts = {"before": before.lstrip(), "match": text[first:end], "after": after.rstrip()}
        place = {"file": record.file, "row": self._row(int(number), first)}
        return place | {name: re.sub(r"\s+", " ", part) for name, part in parts.items()}

    def _row(self, number: int, offset: int) -> int | None:
        """A document that is read whole has a line for each of its paragraphs or pages."""
        record = self.records[number]
        if record.unit == WRAPPED:
            return record.number + record.text.count("\n", 0, offset)
        if record.number or record.unit == "line":
            return record.number or None
        if number not in self._line_starts:
            self._line_starts[number] = [line.start() for line in re.finditer("(?m)^", record.text)]
        return bisect(self._line_starts[number], offset)

    def _written(self, place: int, text: str, first: int, end: int) -> re.Match[str] | None:
        """Find an item's token as a word or else, as in scripts without spaces, inside one."""
        token = re.escape(self._stream.tokens[self.items[place]]).replace("'", "['’]")
        word, inside = (re.compile(p, re.I) for p in (rf"(?<![^\W_]){token}(?![^\W_])", token))
        return word.search(text, first, end) or inside.search(text, first, end)


def passages(
    corpus: Texts,
    query: str,
    topn: int | None = 10,
    *,
    model: Vectors | None = None,
    width: int = 60,
    **options: Any,
) -> list[dict[str, Any]]:
    """Show `query` in context. To ask many times, keep a `Concordance`."""
    return Concordance(corpus, model, **options).passages(query, topn, width)
