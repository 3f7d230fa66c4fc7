"""What the page asks of a model. Each view takes strings from the address and returns JSON."""

import os
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING, Any

import numpy as np

from biglove.errors import BigloveError
from biglove.explorer.answering import Json, view, views_of
from biglove.explorer.changes import changes
from biglove.explorer.comparing import GroupViews
from biglove.explorer.completions import Completions
from biglove.explorer.directions import along_axis, idioms, summed_words
from biglove.explorer.examples import examples
from biglove.explorer.passage_rows import PassageRows
from biglove.explorer.remarks import describe, remarks, scored, split
from biglove.explorer.reviewing import Reviews
from biglove.runtime.arrays import unit
from biglove.tasks.matching import Alignment, align_pairs
from biglove.vectors.model import Matches, Vectors

if TYPE_CHECKING:
    from biglove.studies.comparison import Comparison
    from biglove.studies.concordance import Concordance

_LISTED, _COMPLETIONS, _RANKED, _PARTS = 15, 8, 100, 200
_ANALOGIES, _MORE_ANALOGIES = 10, 50
_PASSAGES, _MORE_PASSAGES, _WIDTH = 8, 200, 90


def model_names(paths: Sequence[str]) -> list[str]:
    """Name each model by as many of its path's last parts as tell it from the other."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]  # noqa: PTH100 (keeps links)
    depth = len(os.path.commonprefix([own[::-1] for own in parts])) + 1  # noqa: RUF071
    return [str(Path(*own[-depth if len({*parts}) > 1 else -1 :])) for own in parts]


def _kind(vectors: Vectors, only: Any) -> Any:
    """The filter outlasts a change of model, and the new one may have one kind of key."""
    return only if only and vectors.words and vectors.phrases else None


class Views:
    def __init__(
        self,
        vectors: Vectors,
        name: str,
        other: Vectors | None = None,
        other_name: str = "",
        corpus: "Concordance | None" = None,
        comparison: "Comparison | None" = None,
        reviews: Reviews | None = None,
    ) -> None:
        self._vectors, self._name, self._other, self._other_name = vectors, name, other, other_name
        self._corpus = comparison.corpus if comparison else corpus
        self._with_cells = PassageRows(self._corpus.records if self._corpus else [])
        self._groups = comparison and comparison.groups
        self._reviews = reviews or Reviews(vectors, name)
        self._completions = cache(lambda is_other: Completions((is_other and other) or vectors))
        self.by_name = views_of(self, self._reviews, comparison and GroupViews(comparison))
        # A page that outlives this server tells by this that what it holds is stale.
        self._run = token_hex(8)

    def warm_up(self) -> None:
        """Fill the caches that the first queries would otherwise wait for."""
        first = self._vectors.keys[0]
        self.neighbors(first, "", "")
        self.complete(first, "")
        self._vectors.embedding.bags([f"{first} {first}qq"])
        self.map(first, "", "")

    @view
    def model(self) -> Json:
        vectors = self._vectors
        return vectors.summary() | {
            "run": self._run,
            "name": self._name,
            "other": self._other_name if self._other else None,
            "has_phrases": bool(vectors.rule) and vectors.termhood is not None,
            "has_list": self._reviews.named is not None,
            "has_corpus": self._corpus is not None,
            "groups": self._groups,
            "examples": self._examples,
        }

    @view
    def complete(self, q: str, model: str) -> Json:
        vectors = self._chosen(model)
        keys = self._completions(vectors is self._other)(q, _COMPLETIONS)
        return {"keys": [describe(vectors, key) for key in keys]}

    @view
    def term(self, q: str, model: str) -> Json:
        vectors = self._chosen(model)
        return {"query": describe(vectors, q), "remarks": remarks(vectors, q=[q])}

    @view
    def neighbors(self, q: str, only: Any, model: str) -> Json:
        vectors, answer = self._chosen(model), self.term(q, model)
        if q not in vectors:
            return answer
        only, answer["has_kinds"] = _kind(vectors, only), bool(vectors.words and vectors.phrases)
        answer["neighbors"] = scored(vectors, vectors.most_similar(q, (), _LISTED, only))
        if summed := summed_words(vectors, q):
            words, total = summed
            near = vectors.most_similar(words, (), _LISTED + 1, only)
            near = [pair for pair in near if pair[0] != answer["query"]["key"]][:_LISTED]
            cosine = float(unit(total) @ unit(vectors[q]))
            answer["summed"] = {
                "words": words,
                "cosine": cosine,
                "neighbors": scored(vectors, near),
            }
        return answer

    @view
    def analogy(self, a: str, b: str, c: str, only: Any, more: str) -> Json:
        vectors, count = self._vectors, _MORE_ANALOGIES if more else _ANALOGIES
        is_known = all(term in vectors for term in (a, b, c))
        found = vectors.analogy(a, b, c, count, _kind(vectors, only)) if is_known else []
        return {"keys": scored(vectors, found), "remarks": remarks(vectors, a=[a], b=[b], c=[c])}

    @view
    def texts(self, a: str, b: str) -> Json:
        (found,) = align_pairs(self._vectors, [a], [b])
        bags, parts = found.bags, [[*dict.fromkeys(own.tolist())] for own in found.bags.by_text()]
        if not all(parts):
            raise BigloveError("each text needs a word.")
        unstored = ([bags.keys[part] for part in own if bags.rows[part] < 0] for own in parts)
        rows = unit(self._vectors.embed([a, b], "frequency"))
        return {
            "score": float(found.scores[0]),
            "cosine": float(rows[0] @ rows[1]) if rows.any(axis=1).all() else None,
            "is_partial": not bags.has_vector.all(),
            "sides": [self._side(found, text, own) for text, own in enumerate(parts)],
            "remarks": remarks(self._vectors, **dict(zip("ab", unstored, strict=True))),
        }

    @view
    def axis(self, low: str, high: str, words: str) -> Json:
        vectors = self._vectors
        asked = [split(vectors, text) for text in (low, high, words)]
        if not (asked[0] and asked[1]):
            raise BigloveError("each end of the axis needs a word.")
        answer = {"remarks": remarks(vectors, low=asked[0], high=asked[1], words=asked[2])}
        lows, highs, keys = ([term for term in terms if term in vectors] for terms in asked)
        if not (lows and highs):
            return answer | {"lack": "Each end of the axis needs a word that has a vector."}
        if asked[2] and not keys:
            return answer | {"lack": "None of the words to place has a vector."}
        placed = scored(vectors, along_axis(vectors, lows, highs, keys))
        return answer | {"keys": placed, "ends": [lows, highs]}

    @view
    def phrases(self, length: str) -> Json:
        """`length` is 2, 3 or 4 tokens, where 4 stands for any more too."""
        vectors = self._vectors

        def best(found: Matches) -> list[Json]:
            tokens_of, ids = vectors.lookup.tokens_of, vectors.lookup.ids
            kept = (m for m in found if length in ("", str(min(len(tokens_of(ids[m[0]])), 4))))
            return scored(vectors, islice(kept, _RANKED))

        return dict(zip(("terms", "idioms"), map(best, self._phrases), strict=True))

    @view
    def map(self, q: str, only: Any, model: str) -> Json:
        from biglove.tasks import maps  # Brings in Numba, which the first page need not wait for.

        vectors = self._chosen(model)
        found = (
            maps.neighbourhood_map(vectors, q, _kind(vectors, only)) if q else self._frequent_map
        )
        places = found.places.astype(float).round(5).tolist()
        return {"keys": found.keys, "places": places, "phrases": found.is_phrase}

    @view
    def passages(self, q: str, more: str) -> Json:
        if self._corpus is None:
            raise BigloveError("passages need a corpus: biglove explore MODEL --corpus CORPUS")
        found = self._corpus.passages(q, _MORE_PASSAGES if more else _PASSAGES, _WIDTH)
        return {"passages": self._with_cells(found), "count": self._corpus.count(q)}

    @view
    def changes(self) -> Json:
        return self._changes

    def _chosen(self, model: str) -> Vectors:
        return self._other if model == "other" and self._other else self._vectors

    @cached_property
    def _examples(self) -> Json:
        return examples(self._vectors)

    @cached_property
    def _phrases(self) -> tuple[Matches, Matches]:
        return self._vectors.terminology(len(self._vectors)), idioms(self._vectors)

    @cached_property
    def _frequent_map(self) -> Any:
        from biglove.tasks import maps

        return maps.frequent_map(self._vectors)

    @cached_property
    def _changes(self) -> Json:
        if self._other is None:
            raise BigloveError("name a second model to compare with: biglove explore MODEL OTHER")
        return changes(self._vectors, self._other, _RANKED)

    def _side(self, found: Alignment, text: int, parts: list[int]) -> Json:
        """A text's heaviest parts in its own order, each with its share of the weight."""
        own, keys = np.flatnonzero(found.texts == text), found.bags.keys
        places = own[found.parts[own].searchsorted(parts)]
        shares = found.weights / found.weights[places].sum()
        rows = [
            describe(self._vectors, keys[found.parts[n]])
            | {
                "partner": describe(self._vectors, keys[found.partners[n]]),
                "score": float(found.likeness[n]),
                "weight": float(shares[n]),
            }
            for n in places[np.sort(np.argsort(-shares[places], kind="stable")[:_PARTS])]
        ]
        return {"parts": rows, "size": len(places)}
