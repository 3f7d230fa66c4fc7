"""Growing a list of terms from a few seeds.

The plain mean of the seeds finds their topic: pizza and pasta give savoury and deep fried. A list
wants more things of their kind, so the nearest keys are ranked again by how much they are like one.
The weights are tuned on half of benchmarks/word_lists.py.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from biglove.errors import BigloveError
from biglove.runtime.arrays import Doubles, Floats, unit
from biglove.vectors.embedding import Embedding
from biglove.vectors.model_data import ModelData, Rows
from biglove.vectors.neighbors import Scope, Search, Target, holds

# So many nearest keys are the seeds' topic, and the best few of them stand in for more seeds.
_TOPIC, _TRUSTED = 500, 10
_TOWARD_TRUSTED, _FROM_TOPIC = 0.4, 0.3
_FROM_REJECTED, _NEARER_REJECTED = 0.3, 0.5
# For each factor of e by which a key is rarer than the seeds.
_RARER = 0.03
_OTHER_KIND, _HOLDS_A_SEED, _TERMHOOD, _SAME_ENDING = 0.12, 0.1, 0.15, 0.15
_ENDING = 3
_JOINT = re.compile("([ _-])")


def expand(
    model: ModelData,
    embedding: Embedding,
    search: Search,
    seeds: Sequence[str],
    rejected: Sequence[str],
    count: int,
    scope: Scope,
) -> Iterator[tuple[str, float]]:
    """Yield the best form of each term, best first, leaving out all forms of the given ones."""
    _check(model, seeds, rejected)
    seeds = embedding.answerable(seeds)
    rejected = embedding.answerable([*seeds, *rejected])[len(seeds) :]
    wanted = np.array([*map(embedding.term_vector, seeds)])
    direction = unit(wanted.mean(axis=0))
    if rejected:
        unwanted = np.array([*map(embedding.term_vector, rejected)])
        direction -= _FROM_REJECTED * unit(unwanted.mean(axis=0))
    given = embedding.matcher.spelled_out([*seeds, *rejected])
    # From here on, a wildcard's most frequent key stands for it.
    seeds = [embedding.matcher.spelled_out([seed])[0] for seed in seeds]
    tokens = [search.tokens(_rows_in(model, text)) for text in seeds]
    # A phrase's own words are seldom of its kind.
    named = [*given, *(token for own in tokens for token in own)]
    taken = {form for text in named for form in forms(model, search, text)}
    reach = max(_TOPIC, 10 * count)
    (nearest,) = search.nearest([Target(unit(direction), [])], reach + len(taken), scope)
    rows = np.array([row for row, _ in nearest if model.keys[row] not in taken][:reach], np.intp)
    if not len(rows):
        return
    units = unit(model.vectors[rows])
    scores = units @ direction + _likeness(model, search, rows, seeds, tokens)
    if rejected:
        margins = (units @ unwanted.T).max(axis=1) - (units @ wanted.T).max(axis=1)
        scores -= _NEARER_REJECTED * margins.clip(0)
    trusted = units[np.argsort(-scores)[:_TRUSTED]].mean(axis=0)
    scores += units @ (
        _TOWARD_TRUSTED * unit(trusted) - _FROM_TOPIC * unit(units[:_TOPIC].mean(axis=0))
    )
    order = np.argsort(-scores, kind="stable")
    yield from _once_each(model, search, rows[order], scores[order], taken)


def terminology(model: ModelData, search: Search, min_count: int) -> Iterator[tuple[str, float]]:
    """Yield the best form of each listed phrase, by falling termhood."""
    if (termhood := model.termhood) is None:
        raise BigloveError(_why_no_terminology(model))
    order = np.argsort(-termhood, kind="stable")
    order = order[(termhood[order] > 0) & (model.counts[len(model.words) + order] >= min_count)]
    return _once_each(model, search, len(model.words) + order, termhood[order], set())


def _why_no_terminology(model: ModelData) -> str:
    settings = model.settings
    if settings.get("method") != "unified":
        return "only the default method judges phrases, and this model was not made by it"
    if settings.get("no_bigrams"):
        return "this model has no phrases, since it was trained with --no-bigrams"
    return (
        "no phrase was found in this model's corpus: no run of words recurs as a term, without "
        "punctuation between them"
    )


def _once_each(
    model: ModelData, search: Search, rows: Rows, scores: Doubles | Floats, taken: set[str]
) -> Iterator[tuple[str, float]]:
    """Yield keys with their scores, but no form of an earlier one, and none that is `taken`."""
    for key, score in zip(model.lookup.keys_at(rows.tolist()), scores.tolist(), strict=True):
        if key not in taken:
            taken.update(forms(model, search, key))
            yield key, score


def forms(model: ModelData, search: Search, text: str) -> list[str]:
    """The stored keys that are `text`, but for one word's ending, its joints or its case."""
    key = text if (row := model.lookup.find(text)) is None else model.keys[row]
    parts = _JOINT.split(key)
    found = {key, "".join(parts[::2])}
    for place in range(0, len(parts), 2):
        for form in search.forms_of(parts[place]):
            found.add("".join([*parts[:place], form, *parts[place + 1 :]]))
    if model.kind == "imported":
        found |= {case(form) for form in found for case in (str.lower, str.title, str.upper)}
    return sorted(filter(model.lookup.ids.__contains__, found), key=model.lookup.ids.__getitem__)


def _check(model: ModelData, seeds: Sequence[str], rejected: Sequence[str]) -> None:
    if not seeds:
        raise BigloveError("expand needs at least one seed")
    refused = {*rejected, *map(model.lookup.find, rejected)} - {None}
    for seed in seeds:
        if seed in refused or model.lookup.find(seed) in refused:
            raise BigloveError(f"{seed!r} is both a seed and rejected")


def _rows_in(model: ModelData, text: str) -> list[int]:
    if (row := model.lookup.find(text)) is not None:
        return [row]
    return [row for row in model.lookup.read([text]).ids.tolist() if row < len(model.words)]


def _likeness(
    model: ModelData, search: Search, rows: Rows, seeds: Sequence[str], seed_tokens: list[list[str]]
) -> Doubles:
    """What all but its vector says of a key: terms of one kind are alike in shape and frequency."""
    tokens = [search.tokens([row]) for row in rows.tolist()]
    is_phrase = np.array([len(own) > 1 for own in tokens])
    scores = -_OTHER_KIND * abs(is_phrase - np.mean([len(own) > 1 for own in seed_tokens]))
    if stored := [row for row in map(model.lookup.find, seeds) if row is not None]:
        shares = np.log(model.shares[[*stored, *rows]] + 1e-12)
        scores += _RARER * np.minimum(shares[len(stored) :] - shares[: len(stored)].mean(), 0)
    if (termhood := model.termhood) is not None:
        judged = rows >= len(model.words)
        scores[judged] += _TERMHOOD * (np.log1p(termhood[rows[judged] - len(model.words)]) - 1)
    # Names of a kind often end alike: in -itis, or in syndrome.
    endings = Counter(seed[-_ENDING:].lower() for seed in seeds)
    shared = np.array([endings[own[-1][-_ENDING:]] for own in tokens])
    patterns: dict[str, list[list[set[str]]]] = {}
    for own in filter(None, seed_tokens):
        patterns.setdefault(own[0], []).append([{token} for token in own])
    holding = [any(holds(own, p) for t in own for p in patterns.get(t, ())) for own in tokens]
    return np.asarray(
        scores + _SAME_ENDING * shared / len(seeds) - _HOLDS_A_SEED * np.array(holding)
    )
