"""What `--tokenizer terms` keeps together. A change must leave saved models' keys in reach.

No rule looks past white space or at case, so a word is the same token wherever it stands. A rule
may look at particular letters only beside a dot, a colon, `&`, `#` or `@`. Beside an apostrophe or
after a digit it may look for the `NAMED` words or a vowel, and after `"` for a Hebrew letter.
`corpus/shapes.py` shows it no more.
"""

import re
from functools import cache
from typing import Any

import regex

from biglove.text.segmenting import UNSPACED

_LETTER, _CASED, _ALNUM = r"[\p{L}]", r"[\p{LC}]", r"[\p{L}\p{M}\p{N}]"
_ENDS = rf"(?!{_ALNUM})"

_DOMAINS = "com|org|net|edu|gov|mil|int|info|biz|io|ai|uk|de|fr|ru|cn|jp|nl|ch|eu|ca|au"
_LABEL = r"[a-z0-9][a-z0-9-]{0,62}+"
_SPACED = f"--{UNSPACED}"
_HOST = rf"[\w{_SPACED}][\w\-{_SPACED}]*+"
# Where no space follows a URL, it ends as the sentence's own script begins.
_REST = rf"(?:[!\#-;=?-~\w{_SPACED}]++|(?<=[/=\#_]){UNSPACED}+)*+"
ADDRESS = rf"""(?i)(?<![a-z0-9])
(?=\w[^\s.:@]{{0,63}}+[.:@])                                 # only to fail sooner
(?:
    (?:[a-z][a-z0-9+]{{1,15}}+://|(?:www\.|mailto:)(?=[a-z0-9])){_REST}
  | [\w{_SPACED}][\w.+%=$'\-{_SPACED}]{{0,63}}+@{_HOST}(?:\.{_HOST})+
  | (?:{_LABEL}\.){{1,8}}(?:{_DOMAINS}|(?!js|py)[a-z]{{2}})(?::\d+)?(?:/|\?(?=\w+=)){_REST}
  | (?:{_LABEL}\.){{2,8}}(?:{_DOMAINS})(?![a-z0-9])
)"""
_MAY_HOLD_ADDRESS = re.compile(r"\.[^\s\x00-/]|:\S")

_INITIALS = rf"(?:{_CASED}|(?i:ph))(?:\.{_CASED}{_ENDS})++"
UNCLOSED_INITIALS = rf"(?<![.'\#@&\p{{L}}\p{{M}}\p{{N}}]){_INITIALS}(?!\.)"

# French, Italian and Catalan. The second kind may also be words before a closing quote.
_ELIDED = "c|ç|d|j|l|m|n|s|t|qu|jusqu|lorsqu|puisqu|quoiqu|"
_ELIDED += "dell|dall|nell|sull|quell|nessun|senz|anch"
_ELIDED_OR_WHOLE = "all|coll|un|quest|quant|tutt|sant|bell|mezz|cos|com|dov"
_VOWEL = r"(?![b-df-gj-np-tv-xzB-DF-GJ-NP-TV-XZ])[\p{L}\d]"
_UNITS = "mg|kg|µg|μg|ng|mcg|ml|dl|µl|μl|km|cm|mm|nm|µm|μm|mmol|mmhg|iu|"
_UNITS += "hz|khz|mhz|ghz|kb|mb|gb|tb|kw|mph|lb|lbs|oz|ft"
NAMED = f"{_ELIDED}|{_ELIDED_OR_WHOLE}|{_UNITS}".split("|")
_PICTURE = r"[\p{Extended_Pictographic}\p{Emoji_Modifier}](?<![©®™‼⁉↔↕▪▫\p{L}])"
_EMOJI = rf"{_PICTURE}[\p{{Emoji_Modifier}}\p{{M}}\U000e0020-\U000e007f]*+"

_HEBREW = "[א-ת]"
# Inside a word, as in snake_case, col·legi, Kolleg*innen, Hebrew acronyms, Kund:innen and EU:s.
_INNER_MARK = rf"""(?:_
  | [·*׳״](?<=[\p{{L}}\p{{M}}].)(?={_LETTER})
  | "(?<={_HEBREW}.)(?={_HEBREW})
  | :(?<=[\p{{L}}\p{{M}}].)(?=(?i:innen|(?:in|[enrs]){_ENDS}))
)"""

TERM = rf"""(
    (?={_LETTER}++['.&\#])(?:
        (?i:{_ELIDED}|{_ELIDED_OR_WHOLE})'(?={_VOWEL})
      | (?<!')(?i:{_ELIDED})'{_ENDS}
      | {_INITIALS}\.
      | {_LETTER}{{1,3}}&{_LETTER}{{1,2}}{_ENDS}(?!;)                       # at&t
      | {_CASED}\#{_ENDS}                                                   # c#
    )
  | '[sS]{_ENDS}
  | \.(?<![.\p{{L}}\p{{M}}\p{{N}}]\.)(?i:net){_ENDS}
  | [\#@](?<![&\p{{L}}\p{{M}}\p{{N}}].)(?=[\d_]{{0,30}}{_LETTER})[\p{{L}}\p{{M}}\p{{N}}_]++
  | (?=[-.\p{{L}}\p{{N}}])
    (?:-(?<![^\s(\[=<>~]-)(?=\.?\d))?                                       # a sign, not a hyphen
    (?:\.(?<![^\s(\[=<>~-]\.)(?=\d))?
    (?:
        \d++(?:[.,]\d++)*+(?=(?i:{_UNITS}){_ENDS})
      | {_LETTER}[\p{{L}}\p{{M}}]*+\d++(?:\+(?!\d)\+*+|-(?!{_ALNUM}|-))     # cd4+, cd4-
      | [\p{{L}}\p{{N}}]{_ALNUM}*+
        (?:
            (?:[.,:/](?<=\d.)(?=\d)|'(?![sS]{_ENDS})(?=[\p{{L}}\p{{N}}])|[\u200c\u200d])
            {_ALNUM}++
          | {_INNER_MARK}[\p{{L}}\p{{N}}]{_ALNUM}*+
        )*+
        ׳?
        (?:\.(?i:js|py|{_DOMAINS}){_ENDS})?                                 # node.js
        (?:\+\++|\+{_ENDS})?                                                # c++
    )
  | [%\p{{Sc}}]
  | {_EMOJI}(?:\u200d{_EMOJI})*+
  | [\p{{Regional_Indicator}}]{{2}}
  | [\#*]\u20e3
)"""
# Where to cut a token that may have those. A colon between digits is part of a number.
INNER_MARKS = re.compile(r'([_·*׳״"]|:(?!\d))(?=.)')
LOOK_ALIKES = re.compile("[\u2010-\u2013\u2212]")
_IN_ASCII = {"L": "a-zA-Z", "LC": "a-zA-Z", "N": "0-9", "Sc": "$"}


@cache
def _compiled(rule: str, is_ascii: bool) -> Any:
    """`re` knows no Unicode properties, but is several times faster."""
    if not is_ascii:
        return regex.compile(rule, regex.VERBOSE | regex.V1)
    rule = rule.replace(_SPACED, "").replace(UNSPACED, "\x80")
    rule = re.sub(r"\\p\{(\w+)\}", lambda name: _IN_ASCII.get(name[1], "\x80"), rule)
    return re.compile(rule, re.VERBOSE | re.ASCII)


def split(text: str) -> list[str]:
    if text.isascii():
        return _compiled(TERM, True).split(text)  # type: ignore[no-any-return]
    # Giving up the GIL for each short match would cost far more than the match.
    return _compiled(TERM, False).split(text, concurrent=False)  # type: ignore[no-any-return]


def prepared(text: str) -> str:
    """Write each thing in one way, and leave a mark in place of each address."""
    if not (is_ascii := text.isascii()):
        text = LOOK_ALIKES.sub("-", text).replace("ʼ", "'")
    if _MAY_HOLD_ADDRESS.search(text):
        text = _compiled(ADDRESS, is_ascii).sub("|", text)
        text = _compiled(UNCLOSED_INITIALS, is_ascii).sub(lambda found: f"{found[0]}.", text)
    return text
