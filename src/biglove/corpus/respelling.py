"""Giving a word that the corpus spells in several ways, as straße and strasse, its commonest.

Such words are few, so the tokens stay where they are and only the volumes' tables change.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np

from biglove.corpus.lexicon import Lexicon, as_stored, starts_of, strings
from biglove.corpus.numbering import Binned, Numbering, Pieces, bin_starts, by_bin, consecutive
from biglove.corpus.shards import Labels, Shard, Shards, Volume
from biglove.runtime.arrays import Ints
from biglove.runtime.machine import Machine
from biglove.text.folding import folded


def unify_spellings(shards: Shards, settled: Iterable[str] = ()) -> Callable[[str], str]:
    """Change `shards` in place, and return what spells any token as they now do.

    The `settled` spellings win over commoner ones, and the earlier of them over the later.
    """
    counts = _count(shards, _unfolded)
    chosen = {folded(word): word for word in reversed([*settled]) if word == word.lower()}
    forms = sorted({*map(folded, counts), *(form for form in chosen if chosen[form] != form)})
    if forms:
        counts += _count(shards, partial(_among, _numbered(forms)))
    rarest_first = sorted(counts, key=lambda token: (counts[token], token))
    chosen = {folded(token): token for token in rarest_first} | chosen

    def spelling(token: str) -> str:
        return chosen.get(form := folded(token), form)

    if changes := {token: new for token in counts if (new := spelling(token)) != token}:
        shards.engine.visit(partial(_respell, changes), shards.held)
    return spelling


def _numbered(tokens: list[str]) -> Labels:
    return Labels(tokens, np.arange(len(tokens)), -1)


def _count(shards: Shards, select: Callable[[Pieces], Ints]) -> Counter[str]:
    """Count the tokens whose ids `select` gives for each table."""

    def in_table(table: Pieces) -> dict[str, int]:
        ids = select(table)
        return dict(zip(strings(table.stored, ids), table.counts[ids].tolist(), strict=True))

    def in_shard(shard: Shard, machine: Machine) -> Counter[str]:
        tables = (table for volume in shard.volumes for table in volume.tables)
        counts = Counter[str]()
        for found in machine.pool.stream(lambda table: in_table(table.load()), tables):
            counts.update(found)
        return counts

    return sum(shards.engine.visit(in_shard, shards.held), Counter())


def _unfolded(table: Pieces) -> Ints:
    """Tokens in lower case that are ASCII are folded already."""
    ids = np.flatnonzero(np.maximum.reduceat(table.stored, starts_of(table.stored)[:-1]) > 0x7F)
    tokens = strings(table.stored, ids)
    forms = folded("\0".join(tokens)).split("\0")
    return ids[np.fromiter(map(str.__ne__, tokens, forms), np.bool_)]


def _among(tokens: Labels, table: Pieces) -> Ints:
    return np.flatnonzero(tokens(table) >= 0)


def _respell(changes: Mapping[str, str], shard: Shard, machine: Machine) -> None:
    old, new = _numbered([*changes]), Lexicon()
    targets = new.add(as_stored(changes.values()))
    for number, volume in enumerate(shard.volumes):
        tables = [table.load() for table in volume.tables]
        which = np.concatenate([*machine.pool.stream(old, tables)])
        counts = np.concatenate([table.counts for table in tables])
        changed = np.flatnonzero(which >= 0)
        becomes, gains = targets[which[changed]], np.zeros(new.size, np.int64)
        np.add.at(gains, becomes, counts[changed])
        counts[changed] = 0

        # A new spelling may belong to another bin, or not be in this volume yet.
        by_table = np.split(counts, np.cumsum([len(table.counts) for table in tables[:-1]]))
        own = Binned([table.stored for table in tables], by_table, np.arange(len(counts)))
        numbering = Numbering(machine.pool, len(tables))
        numbers, new_numbers = numbering.add([own, by_bin(new, gains, len(tables))])
        numbers[changed] = new_numbers[becomes]
        tables = [*numbering.tables()]
        firsts = bin_starts([len(table.counts) for table in tables])
        kept = [machine.store.keep(table, "tokens") for table in tables]
        shard.volumes[number] = Volume(kept, volume.chunks, consecutive(numbers, firsts))
