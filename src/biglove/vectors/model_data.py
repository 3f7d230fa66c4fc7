"""All that a model stores, and how that is laid out in its folder: see docs/model-format.md."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, cast, get_args

import numpy as np
from numpy.typing import NDArray

from biglove.formats.model2vec import StaticModel
from biglove.runtime.arrays import Doubles, Flags, Floats, Ints, repeats, unit
from biglove.text.affixes import Affix
from biglove.text.phrases import PhraseRule
from biglove.text.stop_words import WordFilter
from biglove.text.subwords import CharacterNgrams
from biglove.text.tokenizer import Tokenizer
from biglove.vectors.lookup import Lookup
from biglove.vectors.morphology import Morphology
from biglove.vectors.options import ModelKind

Rows = NDArray[np.intp]


class TextSpace(NamedTuple):
    """`mapping` removes what the corpus's own passages share, and makes their spread even."""

    mapping: Floats
    # The length of an out-of-vocabulary word's signature.
    signature_length: float


@dataclass(eq=False, repr=False)
class ModelData:
    """Row i of `vectors` and `counts` belongs to `keys[i]`: the words, and then the phrases.

    A model is never changed. `dataclasses.replace` makes another.
    """

    words: list[str]
    vectors: Floats
    phrases: list[str] = field(default_factory=list)
    # Zeros where they are not known, as by default.
    counts: Ints = field(default=cast(Ints, None))
    _: KW_ONLY
    kind: ModelKind = "imported"
    settings: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    # How many of the phrases, from the first, have two content words. By default all have.
    bigram_count: int | None = None
    # How good a term each phrase is. One at 0 is not listed as a neighbour.
    termhood: Floats | None = None
    # By word: whether it is used outside listed phrases often enough. By default all are.
    stands_alone: Flags | None = None
    rule: PhraseRule | None = None
    morphology: Morphology | None = None
    text_space: TextSpace | None = None
    # Each key's share of the corpus, where fine-tuning or cutting has parted that from its count.
    given_shares: Floats | None = None
    # Whether the last coordinate tells only how rare a key is, as in some migrated models.
    has_rarity: bool = False
    # Subwords, which give vectors to out-of-vocabulary words.
    ngrams: CharacterNgrams | None = None
    static_model: StaticModel | None = None

    def __post_init__(self) -> None:
        self.words, self.phrases = list(self.words), list(self.phrases)
        self.settings, self.training = dict(self.settings), dict(self.training)
        self.vectors = np.asarray(self.vectors, np.float32).view()
        self.vectors.flags.writeable = False
        if self.counts is None:
            self.counts = np.zeros(len(self), np.int64)
        stop_words = frozenset(self.settings.get("stop_words", ()))
        word_filter = WordFilter(stop_words, self.settings.get("drop_numbers", False))
        tokenizer = Tokenizer.from_settings(self.settings)
        self.lookup = Lookup(self.words, self.phrases, tokenizer, word_filter, self.rule, self.kind)
        self._check()
        if repeats(self.words + self.phrases):
            raise ValueError("a key is listed twice")

    def altered(self, **parts: Any) -> Self:
        """`replace` for parts that have no say in finding keys, which spares checking those."""
        model = object.__new__(type(self))
        vars(model).update(self.__getstate__(), lookup=self.lookup, **parts)
        model._check()
        return model

    def __getstate__(self) -> dict[str, Any]:
        """Indexes and caches are left behind, and built again where they are needed."""
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def __len__(self) -> int:
        return len(self.words) + len(self.phrases)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys)

    @property
    def keys(self) -> list[str]:
        return self.lookup.keys

    @cached_property
    def bigrams(self) -> list[str]:
        return self.phrases[: self.bigram_count]

    @property
    def dim(self) -> int:
        return int(self.vectors.shape[1])

    @property
    def form_pairs(self) -> NDArray[np.int32]:
        """Pairs of rows that are forms of one word."""
        return self.morphology.forms if self.morphology else np.empty((0, 2), np.int32)

    @property
    def related_pairs(self) -> NDArray[np.int32]:
        """Those, and the pairs of which one is derived from the other by its ending."""
        derivations = [self.morphology.derivations] if self.morphology else []
        return np.vstack([self.form_pairs, *derivations])

    @cached_property
    def shares(self) -> Doubles:
        """Each key's share of the corpus. Files without counts list keys by Zipf's law."""
        if self.given_shares is not None:
            return self.given_shares.astype(np.float64)
        words = slice(len(self.words) or None)
        counts = self.counts if self.counts[words].any() else 1 / np.arange(3, len(self) + 3)
        return np.asarray(counts / counts[words].sum())

    def without_rarity(self) -> Self:
        """The model as studies should see it, since rarity draws any two rare keys together."""
        if not self.has_rarity:
            return self
        return replace(
            self, vectors=unit(np.pad(self.vectors[:, :-1], ((0, 0), (0, 1)))), has_rarity=False
        )

    @cached_property
    def listed(self) -> Flags:
        """Which keys can be neighbours. A word gives way only to a listed phrase that holds it."""
        size, listed = len(self.words), np.ones(len(self), np.bool_)
        if self.termhood is not None:
            listed[size:] = self.termhood > 0
        if self.stands_alone is not None and self.rule:
            tokens = self.rule.sequences[listed[size:]]
            inside = tokens[(tokens >= 0) & (tokens < size)]
            listed[inside] = self.stands_alone[inside]
        return listed

    def subset(self, rows: Rows) -> Self:
        """Return the model of some `rows`, which are in order, with all that it knows of them."""
        size = len(self.words)
        words, phrases = rows[rows < size], rows[rows >= size] - size
        morphology = self.morphology
        if morphology:
            ids = _renumbering(words, size)
            forms, derivations = (
                pairs[(pairs >= 0).all(axis=1)]
                for pairs in (ids[morphology.forms], ids[morphology.derivations])
            )
            morphology = replace(morphology, forms=forms, derivations=derivations)
        return replace(
            self,
            words=[self.words[row] for row in words.tolist()],
            phrases=[self.phrases[row] for row in phrases.tolist()],
            vectors=self.vectors[rows],
            counts=self.counts[rows],
            bigram_count=int(phrases.searchsorted(len(self.bigrams))),
            termhood=None if self.termhood is None else self.termhood[phrases],
            stands_alone=None if self.stands_alone is None else self.stands_alone[words],
            rule=self._rule_of(words, phrases),
            morphology=morphology,
            # A word weighs as much in a text as it did.
            given_shares=self.shares[rows].astype(np.float32),
        )

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the description and the data files of the model's folder."""
        description = {
            "kind": self.kind,
            "bigram_count": len(self.bigrams),
            "has_rarity": self.has_rarity,
            "settings": self.settings,
            "training": self.training,
        }
        data: dict[str, Any] = {
            "keys": {"words": self.words, "phrases": self.phrases},
            "counts": self.counts,
            "vectors": self.vectors,
            "termhood": self.termhood,
            "stands_alone": self.stands_alone,
            "shares": self.given_shares,
        }
        if rule := self.rule:
            data["phrase_tokens"], data["abbreviations"] = rule.sequences, rule.abbreviations
            data["other_tokens"] = rule.others
        if morphology := self.morphology:
            data["rules"] = _attributes(morphology, "affixes", "rule_odds", "stem_odds")
            data["rule_offsets"], data["forms"] = morphology.offsets, morphology.forms
            data["derivations"] = morphology.derivations
        if self.text_space:
            data["text_map"], data["signature_length"] = self.text_space
        if ngrams := self.ngrams:
            data["ngrams"] = _attributes(ngrams, "shortest", "longest", "buckets", "normalize")
            data["ngram_vectors"], data["ngram_hashes"] = ngrams.vectors, ngrams.hashes
        if static := self.static_model:
            data["static_model"] = _attributes(static, "tokenizer", "normalize", "embeds_unknown")
            data["token_vectors"] = static.vectors
        return description, {role: value for role, value in data.items() if value is not None}

    @classmethod
    def from_saved(cls, description: Mapping[str, Any], data: Mapping[str, Any]) -> Self:
        names = "kind", "bigram_count", "has_rarity", "settings", "training"
        parts = {name: description[name] for name in names}
        parts |= {name: data.get(name) for name in ("termhood", "stands_alone")}
        parts["given_shares"] = data.get("shares")
        if "phrase_tokens" in data:
            parts["rule"] = PhraseRule(
                data["phrase_tokens"], data["abbreviations"], data["other_tokens"]
            )
        if "rules" in data:
            rules = data["rules"] | {"affixes": [Affix(*a) for a in data["rules"]["affixes"]]}
            pairs = {role: data[role] for role in ("forms", "derivations") if role in data}
            parts["morphology"] = Morphology(**rules, offsets=data["rule_offsets"], **pairs)
        if "text_map" in data:
            parts["text_space"] = TextSpace(data["text_map"], float(data["signature_length"]))
        if "ngrams" in data:
            parts["ngrams"] = CharacterNgrams(
                **data["ngrams"], vectors=data["ngram_vectors"], hashes=data.get("ngram_hashes")
            )
        if "static_model" in data:
            parts["static_model"] = StaticModel(
                **data["static_model"], vectors=data["token_vectors"]
            )
        keys = data["keys"]
        return cls(keys["words"], data["vectors"], keys["phrases"], data["counts"], **parts)

    def _check(self) -> None:
        if self.kind not in get_args(ModelKind):
            raise ValueError(f"{self.kind!r} is not a kind of model")
        if self.vectors.ndim != 2 or not len(self) == len(self.vectors) == len(self.counts):
            raise ValueError(f"{len(self):,} keys do not fit vectors of {self.vectors.shape}")
        if not len(self):
            raise ValueError("there are no keys")
        phrases, dim = len(self.phrases), self.dim
        rule, morphology, ngrams = self.rule, self.morphology, self.ngrams
        fits = {
            "count of bigrams": 0 <= (self.bigram_count or 0) <= phrases,
            "scores": self.termhood is None or self.termhood.shape == (phrases,),
            "listing": self.stands_alone is None or self.stands_alone.shape == (len(self.words),),
            "shares": self.given_shares is None or self.given_shares.shape == (len(self),),
            "phrases' tokens": not rule or len(rule.sequences) == phrases,
            "abbreviations": not rule
            or len(rule.abbreviations) == len(self.words) + len(rule.others),
            "rules": not morphology or morphology.offsets.shape == (len(morphology.affixes), dim),
            "text space": not self.text_space or self.text_space.mapping.shape == (dim, dim),
            "n-grams": not ngrams or ngrams.vectors.shape == (ngrams.size, dim),
            "tokens": not self.static_model or self.static_model.vectors.shape[1:] == (dim,),
        }
        for part, does_fit in fits.items():
            if not does_fit:
                raise ValueError(f"its keys and vectors do not fit its {part}")

    def _rule_of(self, words: Rows, phrases: Rows) -> PhraseRule | None:
        """A word that goes, but is in a phrase that stays, joins the rule's other tokens."""
        if not (rule := self.rule) or not len(phrases):
            return None
        tokens = [*self.words, *rule.others]
        sequences = rule.sequences[phrases, : rule.lengths[phrases].max()]
        others = np.setdiff1d(sequences[sequences >= 0], words)
        kept = np.append(words, others)
        renumbered = _renumbering(kept, len(tokens))[sequences]
        return PhraseRule(renumbered, rule.abbreviations[kept], [tokens[n] for n in others])


def _attributes(part: object, *names: str) -> dict[str, Any]:
    return {name: getattr(part, name) for name in names}


def _renumbering(kept: Rows, size: int) -> NDArray[np.int32]:
    """Each old id's new one, or -1. The padding of -1 stays what it is."""
    ids = np.full(size + 1, -1, np.int32)
    ids[kept] = np.arange(len(kept))
    return ids
