"""How keys are spelled in files that cannot hold every character. No two get the same name."""

import re
from collections.abc import Iterable, Sequence

from biglove.reporting import log
from biglove.text.tokenizer import WHITESPACE

_SPACE = re.compile(f"[{WHITESPACE}]")
# TensorBoard cuts its metadata at these, and a list of keys is cut at lines.
_LINE_OR_TAB = re.compile("[\t\n\r]")


def without_spaces(keys: Sequence[str], reserved: Iterable[str] = ()) -> list[str]:
    """`new york` is `new_york`, or `new_york_` if that is among the keys or `reserved`."""
    return _without(_SPACE, keys, reserved)


def on_one_line(keys: Sequence[str]) -> list[str]:
    return _without(_LINE_OR_TAB, keys, ())


def _without(forbidden: re.Pattern[str], keys: Sequence[str], reserved: Iterable[str]) -> list[str]:
    if all(keys) and not forbidden.search("".join(keys)):
        return [*keys]
    taken = {*keys, *reserved}
    names, clashes = [], []
    for key in keys:
        name = plain = forbidden.sub("_", key) or "_"
        while name != key and name in taken:
            name += "_"
        if name != plain:
            clashes.append(f"{key!r} as {name}")
        taken.add(name)
        names.append(name)
    if clashes:
        log.warning(f"{len(clashes):,} joined names were taken and got a final _: {clashes[0]}")
    return names
