"""Telling inflection (walk, walked) from derivation (conserve, conservation), in any language.

Inflection is obligatory, so a frequent word has all of its forms, while derivation has gaps. A
change of ending is taken for inflection if it is very productive, if most words with either ending
take it, if most words that take another inflection take it too, or if it stands in for the
most productive one, as -ies does for -s.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from biglove.runtime.arrays import Doubles, Flags, Floats, Ints, unit
from biglove.text.affixes import LONGEST_AFFIX, SHORTEST_STEM, Affix, AffixPairs

# So large a share of the vocabulary is frequent enough for its other forms to be stored too.
_FREQUENT = 0.15
# A very productive rule has this share of the pairs of the most productive.
_PRODUCTIVE = 0.1
# As if so many more words had not taken a rule, since a share of a few says little.
_DOUBT = 5
# The cosine of two offsets that mean the same.
_SAME_MEANING = 0.6
# A pair that an inflection spells needs little more from its contexts.
_LEAST_CHANCE = 0.1


def inflected_pairs(
    words: Sequence[str], affixes: list[Affix], pairs: AffixPairs, chances: Doubles, offsets: Floats
) -> Flags:
    """Which of the `pairs` are forms of one word. The `words` come by falling count."""
    is_ending = ~np.array([affix.is_prefix for affix in affixes], np.bool_)[pairs.rules]
    related = AffixPairs(*(column[is_ending & (chances > 0.5)] for column in pairs))
    if not len(related.rules):
        return np.zeros(len(chances), np.bool_)
    sizes = np.bincount(related.rules, minlength=len(affixes))
    inflects = _in_paradigms(words, affixes, related, sizes >= _PRODUCTIVE * sizes.max())
    inflects |= _alternatives(related, sizes, offsets)
    return np.asarray(is_ending & inflects[pairs.rules] & (chances > _LEAST_CHANCE))


def _alternatives(pairs: AffixPairs, sizes: Ints, offsets: Floats) -> Flags:
    """The rules that mean what the most productive does, for words that do not take that."""
    main = sizes.argmax()
    words = np.array([pairs.firsts, pairs.seconds])
    takes_main = np.isin(words, words[:, pairs.rules == main]).any(axis=0)
    is_apart = np.bincount(pairs.rules, takes_main, len(sizes)) < sizes / 2
    return np.asarray(is_apart & (abs(unit(offsets) @ unit(offsets[main])) >= _SAME_MEANING))


def _in_paradigms(
    words: Sequence[str], affixes: list[Affix], pairs: AffixPairs, productive: Flags
) -> Flags:
    """Judge the rules by the frequent words. Rule n is change n one way, and `size + n` back."""
    size, frequent = len(affixes), words[: int(_FREQUENT * len(words)) + 1]
    takers = np.append(pairs.firsts, pairs.seconds)
    changes = np.append(pairs.rules, size + pairs.rules)
    takers, changes = (column[takers < len(frequent)] for column in (takers, changes))
    taken = np.bincount(changes, minlength=2 * size)

    endings = Counter[str]()
    for length in range(LONGEST_AFFIX + 1):
        cut = SHORTEST_STEM + length
        endings.update([word[len(word) - length :] for word in frequent if len(word) >= cut])
    possible = np.array([(endings[old], endings[new]) for _, old, new in affixes]).T
    shares = taken.reshape(2, size) / (possible + _DOUBT)
    inflects = productive | (np.sqrt(shares.prod(axis=0)) >= 0.5)

    found = np.flatnonzero(inflects).tolist()
    for rule in found:
        for change in (rule, size + rule):
            takes = np.zeros(len(frequent), np.bool_)
            takes[takers[changes == change]] = True
            both = np.bincount(changes[takes[takers]], minlength=2 * size).reshape(2, size)
            is_implied = (both >= 0.5 * (taken[change] + _DOUBT)).any(axis=0)
            found += np.flatnonzero(is_implied & ~inflects).tolist()
            inflects |= is_implied
    return np.asarray(inflects)
