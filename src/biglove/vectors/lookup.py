"""Finding the keys that texts hold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, count, dropwhile, filterfalse, islice, pairwise, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biglove.errors import BigloveError, UnknownKeyError
from biglove.text.phrases import LONGEST_PHRASE, PhraseRule
from biglove.text.pieces import read_pieces
from biglove.text.stop_words import WordFilter, could_be_abbreviation
from biglove.text.tokenizer import PUNCTUATION, Item, Tokenizer, pieces_of
from biglove.vectors.foreign import as_written, split_key
from biglove.vectors.memo import remember

Ids = NDArray[np.intp]
_Marks = tuple[list[int], list[int]]

# A query this short does not wait for the keys to be measured.
_FEW_PIECES = 4
_FEW_SEARCHES = 4
# Our tokenizers read these, and a hyphen between letters, the same beside any plain word.
_OPENING, _CLOSING = '("[', '.,;:!?)"]'


class Parts(NamedTuple):
    """Text `owners[n]` holds key `ids[n]`. The ids past the stored keys number `unknown`."""

    owners: Ids
    ids: Ids
    unknown: list[str]


@dataclass(frozen=True)
class Lookup:
    """Reads texts as the corpus was read. A key's id is its place in `words + phrases`."""

    words: list[str]
    phrases: list[str] = field(default_factory=list)
    tokenizer: Tokenizer = field(default_factory=Tokenizer)
    word_filter: WordFilter = field(default_factory=WordFilter)
    rule: PhraseRule | None = None
    # Another tool made the keys, so they alone show how its texts were read.
    is_foreign: bool = False
    # By piece of text: its tokens and marks, its items if no word of it is unknown, and its reach.
    _scans: dict[str, Sequence[Item]] = field(default_factory=dict, init=False, repr=False)
    _readings: dict[str, Sequence[int]] = field(default_factory=dict, init=False, repr=False)
    _reaches: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    # An entry for each search that is left. Threads can share a list without a lock.
    _searches: list[None] = field(
        default_factory=lambda: [None] * _FEW_SEARCHES, init=False, repr=False
    )
    # By frame, such as "(word),": the marks before the word and after it.
    _frames: dict[str, _Marks] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def size(self) -> int:
        return len(self.words) + len(self.phrases)

    @cached_property
    def keys(self) -> list[str]:
        """Queries do without this, since the garbage collector reads every list of keys."""
        return self.words + self.phrases

    @cached_property
    def ids(self) -> dict[str, int]:
        return dict(zip(chain(self.words, self.phrases), count()))

    def has_repeats(self) -> bool:
        """Hashes nearly always settle this, so a model that is only saved never builds `ids`."""
        hashes = np.fromiter(map(hash, chain(self.words, self.phrases)), np.intp, self.size)
        hashes.sort()
        return bool((hashes[1:] == hashes[:-1]).any()) and len(self.ids) < self.size

    def keys_at(self, rows: Iterable[int]) -> list[str]:
        words, phrases, cut = self.words, self.phrases, len(self.words)
        return [words[row] if row < cut else phrases[row - cut] for row in rows]

    def find(self, text: str) -> int | None:
        """Return the id of the one stored key that the whole of `text` names."""
        if not isinstance(text, str):
            raise BigloveError(f"a text must be a string, not {type(text).__name__}")
        if self._searches and (found := self._searched(text)) is not None:
            return found
        if (found := self.ids.get(text)) is not None:
            return found
        if len(typed := self._typed(text)) > LONGEST_PHRASE:
            return None
        items = [item for piece in typed for item in self._scans.get(piece) or self._scan(piece)]
        tokens = kept = [item for item in items if isinstance(item, str)]
        if self._is_filtered:
            kept = [token for token in tokens if not self.word_filter.drops(token)]
        found, rule = self._joined([typed, tokens, kept]), self._own_rule
        if found is not None or not rule:
            return found
        found = self._whole_phrase(rule, items, tokens)
        if found is None and rule.skipped and kept != tokens:
            return self._whole_phrase(rule, kept, kept)  # Format 1 looked past stop words too.
        return found

    def _searched(self, word: str) -> int | None:
        """Going through the words is far quicker than building `ids`, for the first few queries."""
        with suppress(IndexError, ValueError):
            self._searches.pop()
            if "ids" not in vars(self):
                return self.words.index(word)
        return None

    def _typed(self, text: str) -> list[str]:
        """An underscore may belong to a token, as in a hashtag, or stand for a space."""
        typed = text.replace("_", " ").split(None, LONGEST_PHRASE)
        may_belong = "_" in text and (self.tokenizer.name == "terms" or self.tokenizer.pattern)
        if may_belong and len(typed) <= LONGEST_PHRASE:
            items = (item for piece in text.split() for item in self._scan(piece))
            if any(isinstance(item, str) and "_" in item for item in items):
                return text.split()
        return typed

    def _joined(self, cuts: list[list[str]]) -> int | None:
        """Token lists can bring a phrase ready-made, and other tools join one with underscores."""
        stop = len(self.words) if self._own_rule else self.size
        forms = {joint.join(parts): None for parts in cuts for joint in " _"}
        for form in [*forms, *map(str.lower if self.is_foreign else self._cased, forms)]:
            if (found := self.ids.get(form, stop)) < stop:
                return found
        return None

    def _whole_phrase(
        self, rule: PhraseRule, items: Sequence[Item], tokens: list[str]
    ) -> int | None:
        if not 1 < len(tokens) <= rule.widest:
            return None
        ids = []
        for item in items:
            if (found := self._token_id(item) if isinstance(item, str) else item) is None:
                return None
            ids.append(found)
        ids = [*dropwhile(lambda item: item < 0, rule.kept_of(ids))]
        while ids and ids[-1] < 0:
            ids.pop()
        if not ids or len(ids) > rule.widest_from(ids[0]):
            return None
        for phrase in rule.phrases_in(ids):
            # In format 1 a bigram is named by its key or by its two words, whatever a text may do.
            is_named = len(tokens) == len(ids) or " ".join(tokens) == self.phrases[phrase]
            if rule.lengths[phrase] == len(ids) and is_named:
                return len(self.words) + phrase
        return None

    def read(self, texts: Sequence[str], whole_keys: bool = False, phrases: bool = True) -> Parts:
        """Return each text's words and then its phrases or, with `whole_keys`, the key it names."""
        unknown: dict[str, int] = {}
        pieces = map(self._pieces, texts, repeat(whole_keys))
        owners, items = read_pieces(pieces, partial(self._items, unknown))
        is_token = items < self._tokens
        is_key = ~is_token | (items.view(np.uintp) < len(self.words))
        ids = np.where(is_token, items, items - self._tokens)[is_key]
        rule, rows = self.text_rule
        if not (rule and phrases):
            return Parts(owners[is_key], ids, list(unknown))
        kept = rule.kept(items)
        found, starts = rule.find(items[kept])
        holders = owners[kept]
        inside = holders[starts] == holders[starts + rule.lengths[found] - 1]
        owners = np.append(owners[is_key], holders[starts[inside]])
        order = np.argsort(owners, kind="stable")
        return Parts(owners[order], np.append(ids, rows[found[inside]])[order], list(unknown))

    def read_one(self, text: str, whole_keys: bool = False) -> tuple[list[int], list[str]]:
        """`read` for one text, without arrays: each use of a stored key, and of an unknown word."""
        items: list[int] = []
        unknown: dict[str, int] = {}
        others: list[int] = []
        remembered = self._readings.get
        for piece in self._pieces(text, whole_keys):
            if (own := remembered(piece)) is None:
                own = self._items(unknown, piece)
                # An unknown word's number holds for this text alone.
                if own and max(own) >= (tokens := self._tokens):
                    others += [item - tokens for item in own if item >= tokens]
                else:
                    remember(self._readings, piece, tuple(own))
            items += own
        words, (rule, rows) = len(self.words), self.text_rule
        ids = [item for item in items if 0 <= item < words]
        if rule and (phrases := rule.phrases_in(rule.kept_of(items))):
            ids += map(rows.item, phrases)
        if not others:
            return ids, []
        size, names = self.size, [*unknown]
        return ids + [n for n in others if n < size], [names[n - size] for n in others if n >= size]

    def _pieces(self, text: str, whole_keys: bool) -> Sequence[str]:
        """No piece of a text begins with a space, so that can stand before a whole key's id."""
        pieces = pieces_of(text)
        if whole_keys or not self.words:
            may_be_key = text in self.ids or not self._is_prose(pieces)
            if may_be_key and (found := self.find(text)) is not None:
                return [f" {found}"]
        if self.words:
            return pieces
        words = [self._cased(w) for w in self.tokenizer(text) if not self.word_filter.drops(w)]
        return [*map(" ".join, pairwise(words))] if len(words) > 1 else words

    def _is_prose(self, pieces: list[str]) -> bool:
        """A quick test, which spares most sentences `find`: have they more words than any key?"""
        if len(pieces) <= _FEW_PIECES or self.tokenizer.pattern:
            return False
        plain: Iterator[str] = filter(str.isalpha, pieces)
        if self._is_filtered:
            plain = filterfalse(self.word_filter.drops, plain)
        most = self._reaches.get(first := pieces[0])
        return any(islice(plain, most or remember(self._reaches, first, self._reach(first)), None))

    def _reach(self, first: str) -> int:
        """The most words in a key that a text can name, if it begins with this piece."""
        if not (rule := self._own_rule):
            return self._longest_joined
        token = next(iter(self._items({}, first)), PUNCTUATION)
        if token < 0 or self._is_filtered or "_" in first:
            return max(self._longest_joined, rule.widest)
        return max(self._longest_joined, rule.widest_from(token) if token < self._tokens else 0)

    def _items(self, unknown: dict[str, int], piece: str) -> Sequence[int]:
        """Items are marks, token ids and, past all of those, the ids that `Parts` has."""
        if (found := self._whole_word(piece)) is not None:
            return (found,)
        if piece[:1] == " ":
            return (self._tokens + int(piece),)
        if not self.words:
            return (self._item(unknown, piece),)
        if piece.isascii() and self._cuts_at_signs:
            if piece.isalpha():
                return (self._item(unknown, self._fold(piece)),)
            # Most other pieces are words in a frame, which the tokenizer need see only once.
            if (inside := piece.lstrip(_OPENING).rstrip(_CLOSING)).isalpha():
                item, frame = self._item(unknown, self._fold(inside)), piece.replace(inside, "word")
                before, after = self._frames.get(frame) or self._marks_around(frame)
                return (*before, item, *after)
            if all(map(str.isalpha, words := self._fold(inside).split("-"))):
                items = iter([self._item(unknown, word) for word in words])
                frame = piece.replace(inside, "-".join(["word"] * len(words)))
                return [next(items) if isinstance(p, str) else p for p in self._scan(frame)]
        return [self._item(unknown, p) if isinstance(p, str) else p for p in self._scan(piece)]

    def _marks_around(self, frame: str) -> _Marks:
        items = self._scan(frame)
        at, marks = items.index("word"), [item for item in items if isinstance(item, int)]
        return remember(self._frames, frame, (marks[:at], marks[at:]))

    def _item(self, unknown: dict[str, int], token: str) -> int:
        if (found := self.ids.get(token)) is not None and found < len(self.words):
            return found
        if (other := self.other_tokens.get(token)) is not None:
            return other
        if self._is_filtered and self.word_filter.drops(token):
            return PUNCTUATION
        if found is None:
            found = unknown.setdefault(token, self.size + len(unknown))
        return self._tokens + found

    def scan(self, piece: str) -> Sequence[Item]:
        """Return the tokens of a text that holds no space, and marks for what else it holds."""
        return self._scan(piece) if self._whole_word(piece) is None else [piece]

    def tokens_of(self, row: int) -> list[str]:
        """Return the tokens of a stored key, connectors included."""
        if row < (cut := len(self.words)):
            return split_key(self.words[row]) if self.is_foreign else [self.words[row]]
        if not self.rule or self.rule.skipped:
            key = self.phrases[row - cut]
            return split_key(key) if self.is_foreign else key.split(" ")
        sequence = self.rule.sequences[row - cut].tolist()
        return [self.words[n] if n < cut else self.rule.others[n - cut] for n in sequence if n >= 0]

    def suggestions(self, part: str) -> list[str]:
        """Stored keys with a close spelling, by fewest edits and then most frequent first."""
        from rapidfuzz import distance, process  # Only a query that misses pays for this import.

        scorer, typed = distance.OSA.normalized_similarity, part.lower()
        keys = self.words or self.phrases
        close = process.extract(
            typed, keys, scorer=scorer, processor=str.lower, score_cutoff=0.6, limit=None
        )
        # The score is a share of the longer word, so it would put longer words first.
        ranks = sorted((distance.OSA.distance(typed, key.lower()), row) for key, _, row in close)
        return [keys[row] for _, row in ranks[:5]]

    def failure(self, text: str, missing: Sequence[str], lacks: str = "vector") -> UnknownKeyError:
        if not missing:
            return UnknownKeyError(f"no {lacks} for {text!r}: it holds no word that is kept.")
        reason = "" if self.words else ": this model holds only its corpus's frequent bigrams"
        return UnknownKeyError(
            f"no {lacks} for {missing[0]!r}{reason}.", self.suggestions(missing[0])
        )

    def _whole_word(self, piece: str) -> int | None:
        # Some terms are tokens only beside others, as "all'" is in "all'alba".
        if not piece.isalnum() and self.tokenizer.name == "terms":
            return None
        found = self.ids.get(piece)
        return None if found is None or found >= len(self.words) else found

    def _scan(self, piece: str) -> Sequence[Item]:
        if (items := self._scans.get(piece)) is not None:
            return items
        if self.is_foreign:
            items = as_written(piece, self.ids)
        elif piece.isalpha() and piece.isascii() and self._cuts_at_signs:
            return (self._fold(piece),)  # Quicker than remembering it.
        else:
            items = [
                self._cased(i) if isinstance(i, str) else i for i in self.tokenizer.scan(piece)
            ]
        return remember(self._scans, piece, tuple(items))

    def _token_id(self, token: str) -> int | None:
        found = self.ids.get(token, len(self.words))
        return found if found < len(self.words) else self.other_tokens.get(token)

    @cached_property
    def _is_filtered(self) -> bool:
        return bool(self.word_filter)

    @cached_property
    def _cuts_at_signs(self) -> bool:
        return not (
            self.is_foreign or self.tokenizer.pattern or self.tokenizer.name == "whitespace"
        )

    @cached_property
    def _fold(self) -> Callable[[str], str]:
        """How a word of ASCII letters is written as a token."""
        return str if self._cased(self.tokenizer.cased("A")) == "A" else str.lower

    @cached_property
    def _own_rule(self) -> PhraseRule | None:
        """Where there is one, it alone says which texts name phrases."""
        return None if self.is_foreign else self.rule

    @cached_property
    def _longest_joined(self) -> int:
        """The most parts in a key that `_joined` can find."""
        keys = self.words if self._own_rule else self.keys
        return max((len(split_key(key)) for key in keys if "_" in key or " " in key), default=1)

    @cached_property
    def other_tokens(self) -> dict[str, int]:
        """The ids of the tokens that phrases hold but that are not stored words."""
        rule = self.text_rule[0]
        return dict(zip(rule.others if rule else (), count(len(self.words))))

    @cached_property
    def _tokens(self) -> int:
        return len(self.words) + len(self.other_tokens)

    @cached_property
    def text_rule(self) -> tuple[PhraseRule | None, Ids]:
        """The rule for texts, and the id of each of its phrases."""
        if not (self.is_foreign and self.words):
            return self.rule, np.arange(len(self.words), self.size)
        joined = {}
        for row, key in enumerate(self.keys):
            if ("_" in key or " " in key) and 1 < len(parts := split_key(key)) <= LONGEST_PHRASE:
                parts = [part if part in self.ids else part.lower() for part in parts]
                if all(part in self.ids for part in parts):
                    joined[row] = parts
        if not joined:
            return None, np.empty(0, np.intp)
        abbreviations = filter(could_be_abbreviation, self.words)
        return PhraseRule.of(joined.values(), self.words, abbreviations), np.array([*joined])

    def _cased(self, key: str) -> str:
        return key.lower() if key != key.lower() and self._is_lower_case else key

    @cached_property
    def _is_lower_case(self) -> bool:
        """A corpus that came lower-cased tells no cases apart, whatever the tokenizer does."""
        letters = "".join(self.words or self.phrases)
        return letters == letters.lower()
