"""Examples for the page's forms, from the model at hand."""

from collections import Counter

from biglove.explorer.answering import Json
from biglove.vectors.model import Vectors

_TERMS, _SHOWN, _NEAREST = 100, 6, 12


def examples(vectors: Vectors) -> Json:
    """Some `keys` and, by view, a text for each field. A tiny model gives only the keys."""
    words, phrases = _subjects(vectors)
    found: Json = {"keys": words[:_SHOWN] + phrases[:_SHOWN]}
    near = _two_nearest(vectors, phrases or words)
    if len(near) < 2:
        return found
    first, second = _unlike(vectors, [*near])
    low, high = _unlike(vectors, words + phrases)
    inflected = [(w, form) for w in words for form in vectors.forms(w)[:2] if len(form) > len(w)]
    (a, b), (c, _) = inflected[:2] if inflected[1:] else ((first, near[first][0]), (second, ""))
    return found | {
        "list": {"terms": ", ".join([first, *near[first]])},
        "analogy": {"a": a, "b": b, "c": c},
        "texts": {"a": f"{first}, {second}", "b": f"{near[second][0]}, {near[first][0]}"},
        "axis": {"low": low, "high": high},
    }


def _subjects(vectors: Vectors) -> tuple[list[str], list[str]]:
    """The words that most of the best terms end in, and those terms. Or else any frequent keys."""
    terms = [] if vectors.termhood is None else [*dict(vectors.terminology(_TERMS))]
    ends = Counter(term.split()[-1] for term in terms if " " in term)
    words = [word for word, _ in ends.most_common() if word in vectors.lookup.ids]
    if len(words) >= _SHOWN:
        return words, sorted(terms, key=vectors.count, reverse=True)
    usual = vectors.examples(_SHOWN)
    return [key for key in usual if " " not in key], [key for key in usual if " " in key]


def _two_nearest(vectors: Vectors, keys: list[str]) -> dict[str, list[str]]:
    """Each key's two nearest of its own kind that share no word with it, the closest first."""
    found = {}
    for key, near in zip(keys, vectors.neighbors(keys, _NEAREST, distinct=True), strict=True):
        apart = (pair for pair in near if {*pair[0].split()}.isdisjoint(key.split()))
        if len(two := [pair for pair in apart if (" " in pair[0]) == (" " in key)][:2]) == 2:
            found[key] = two
    return {key: [*dict(found[key])] for key in sorted(found, key=lambda key: -found[key][1][1])}


def _unlike(vectors: Vectors, keys: list[str]) -> tuple[str, str]:
    """The first key, and the one of the next few that is least like it."""
    first, *others = keys[:_SHOWN]
    return first, min(others, key=lambda key: vectors.similarity(first, key))
