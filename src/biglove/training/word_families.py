"""Word families that the contexts confirm, after Soricut and Och (2015).

"walk" and "walked" differ as "win" and "wined" do, but only the first two have like contexts. Each
word gains what its confirmed relatives predict for it. docs/methods.md gives the steps.
"""

import math
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from biglove.corpus.vocabulary import Vocabulary
from biglove.kernels.compiling import kernel
from biglove.kernels.instructions import unsigned
from biglove.kernels.row_sums import add_rows
from biglove.runtime.arrays import Doubles, Floats, Ints, unit
from biglove.runtime.linear import rewrite, row_parts
from biglove.runtime.threads import ThreadPool, spans
from biglove.text.affixes import Affix, AffixPairs, Spelled
from biglove.training.inflection import inflected_pairs
from biglove.vectors.morphology import LONGEST_JUDGED, Morphology, evidence

_STEPS, _PAIRS_AT_ONCE = 10, 1 << 16
# A rule is kept if this share of its pairs are related, and a pair if it has this chance.
_LEAST_PRIOR, _LEAST_CHANCE = 0.34, 0.02
# A rule with this many related pairs counts half, as do relatives with this much evidence.
_HALF_RULE, _HALF_EVIDENCE = 85, 5
# A rarer word's own vector is noisier, so its relatives count for more.
_RARITY_POWER = 0.15
# Scaling up the offsets keeps a word's forms from filling its list, and sharpens analogies.
_OFFSET_GAIN = 2.35

# The mean and the deviation of strangers' cosines, and then of relatives'.
Curves = tuple[float, float, float, float]


class Families(NamedTuple):
    """Pairs of words, and the chance that each pair is related."""

    affixes: list[Affix]
    pairs: AffixPairs
    chances: Doubles
    # The log odds of being related: by rule, and what a stem's length adds.
    rule_odds: Doubles
    stem_odds: Doubles


def _find_families(spelled: Spelled, units: Floats, pool: ThreadPool) -> Families:
    affixes, pairs = spelled

    def cosines(firsts: Ints, seconds: Ints) -> Floats:
        def of_part(part: slice) -> Floats:
            return np.asarray(np.vecdot(units.take(firsts[part], 0), units.take(seconds[part], 0)))

        return np.concatenate(pool.share_out(of_part, row_parts(len(firsts))))

    strangers = np.random.default_rng(0).choice(
        np.append(pairs.firsts, [0, len(units) - 1]), (2, 20_000)
    )
    strangers = strangers[:, strangers[0] != strangers[1]]
    found = cosines(pairs.firsts, pairs.seconds), cosines(*strangers)
    chances, rule_odds, stem_odds = _fit_mixture(*found, pairs, len(affixes), pool)
    sound = rule_odds > _log_odds(_LEAST_PRIOR)
    kept = np.flatnonzero(sound[pairs.rules] & (chances > _LEAST_CHANCE))
    pairs = AffixPairs(*(column[kept] for column in pairs))
    pairs = pairs._replace(rules=np.cumsum(sound)[pairs.rules] - 1)
    affixes = [*compress(affixes, sound.tolist())]
    return Families(affixes, pairs, chances[kept], rule_odds[sound], stem_odds)


def _log_odds(chance: Any) -> Any:
    return np.log(chance / (1 - chance))


def _fit_mixture(
    cosines: Floats, by_chance: Floats, pairs: AffixPairs, kinds: int, pool: ThreadPool
) -> tuple[Doubles, Doubles, Doubles]:
    """Explain the cosines, by EM, as a mixture of strangers' and of a bell curve above those."""
    rule_odds, stem_odds = np.full(kinds, _log_odds(0.3)), np.zeros(LONGEST_JUDGED + 1)
    rules, stems, chances = (
        pairs.rules,
        pairs.stems.clip(max=LONGEST_JUDGED),
        np.zeros(len(cosines)),
    )
    if not len(cosines):
        return chances, rule_odds, stem_odds
    rule_sizes, stem_sizes = np.bincount(rules), np.bincount(stems, minlength=len(stem_odds))
    centre, spread = float(by_chance.mean()), float(by_chance.std()) + 0.01
    mean, deviation = 0.55, 0.2

    def tally(odds: tuple[Doubles, Doubles], curves: Curves, part: slice) -> tuple[Doubles, ...]:
        sums = np.zeros(kinds), np.zeros((2, len(stem_odds))), np.zeros(3)
        _tally(cosines[part], rules[part], stems[part], *odds, curves, chances[part], *sums)
        return sums

    parts = spans(len(cosines), len(cosines) // _PAIRS_AT_ONCE + 1)
    for _ in range(_STEPS):
        curves = centre, spread, max(mean, min(centre + 2 * spread, 0.9)), deviation
        step = partial(tally, (np.exp(rule_odds), np.exp(stem_odds)), curves)
        by_rule, by_stem, moments = (
            np.sum(sums, axis=0) for sums in zip(*pool.share_out(step, parts), strict=True)
        )
        rule_odds = _log_odds((by_rule + 0.2) / (rule_sizes + 4))
        seen, expected = _log_odds((by_stem + 1) / (stem_sizes + 2))
        stem_odds += seen - expected
        stem_odds -= stem_odds[5]
        mean, square = (moments[1:] / moments[0]).tolist()
        deviation = math.sqrt(max(square - mean**2, 0.01))
    return chances, rule_odds, stem_odds


@kernel
def _tally(
    cosines: Floats,
    rules: Ints,
    stems: Ints,
    rule_odds: Doubles,
    stem_odds: Doubles,
    curves: Curves,
    chances: Doubles,
    by_rule: Doubles,
    by_stem: Doubles,
    moments: Doubles,
) -> None:
    """EM's first half: each pair's chance, and their sums. The odds are plain, not logs.

    `by_stem` also gets what the odds alone expect, and `moments` are those of the cosines.
    """
    centre, spread, mean, deviation = curves
    for pair in range(len(cosines)):
        cosine, rule, stem = cosines[pair], unsigned(rules[pair]), unsigned(stems[pair])
        prior = rule_odds[rule] * stem_odds[stem]
        squares = ((cosine - mean) / deviation) ** 2 - ((cosine - centre) / spread) ** 2
        chances[pair] = chance = prior / (prior + math.exp(squares / 2) * deviation / spread)
        by_rule[rule] += chance
        by_stem[0, stem] += chance
        by_stem[1, stem] += prior / (1 + prior)
        weight = chance + 1e-12
        for power in range(3):
            moments[power] += weight
            weight *= cosine


def learn_morphology(
    spelled: Spelled, words: Vocabulary, units: Floats, pool: ThreadPool
) -> Morphology:
    """In place, add to each unit vector what its relatives predict for it."""
    families = _find_families(spelled, units, pool)
    (firsts, seconds, _, rules), chances = families.pairs, families.chances
    counts, kinds = words.counts, len(families.affixes)
    # Row 0 is what the first word of each pair says of the second, and row 1 the reverse.
    sources, targets = np.array([firsts, seconds]), np.array([seconds, firsts])
    changes, signs = np.array([rules, rules]), np.array([[1], [-1]])
    support = np.bincount(rules, chances, kinds)
    shares = signs * (chances / (support + 0.5)[rules])

    def rule_offsets() -> Floats:
        sums = np.zeros((kinds, units.shape[1]), np.float32)
        return add_rows(sums, changes, units, targets, shares, pool)

    offsets = rule_offsets()
    # This needs the GIL, and what follows does not.
    inflected = pool.submit(
        inflected_pairs, words.keys, families.affixes, families.pairs, chances, offsets
    )
    says = chances * (support / (support + _HALF_RULE))[rules] * evidence(counts)[sources]
    heard = np.bincount(targets.ravel(), says.ravel(), len(units))
    says *= ((np.maximum(counts, 5) / 100) ** -_RARITY_POWER / (heard + _HALF_EVIDENCE))[targets]
    predicted = add_rows(np.zeros(units.shape, np.float32), targets, units, sources, says, pool)
    add_rows(predicted, targets, _OFFSET_GAIN * offsets, changes, signs * says, pool)
    rewrite(units, lambda rows: unit(units[rows] + predicted[rows]), pool)

    finished, is_form = rule_offsets().astype(np.float16), inflected.result()
    is_prefix = np.array([affix.is_prefix for affix in families.affixes], np.bool_)[rules]
    related = sources.T.astype(np.int32)
    forms, derivations = related[is_form], related[(chances > 0.5) & ~is_prefix & ~is_form]
    odds = families.rule_odds.round(3).tolist(), families.stem_odds.round(3).tolist()
    return Morphology(families.affixes, *odds, finished, forms, derivations)
