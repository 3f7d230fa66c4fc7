"""`vocab_count` and `cooccur`. Their text is bytes, in any encoding."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from biglove.corpus.lexicon import SPACE, byte_rules, pick
from biglove.corpus.numbering import Pieces
from biglove.corpus.shards import DROP, Relabelled, Shards
from biglove.corpus.sources import CHUNK_BYTES, RawCorpus
from biglove.corpus.tokenizing import tokenize
from biglove.corpus.vocabulary import Words, total_counts
from biglove.counting.cooccurrence import count_in_order
from biglove.errors import BigloveError
from biglove.kernels.sparse_rows import Rows
from biglove.reporting import log
from biglove.runtime.machine import Machine
from biglove.runtime.map_reduce import Engine
from biglove.stanford.cooccurrence_file import RECORD
from biglove.stanford.vocab_file import read_vocabulary
from biglove.text.tokenizer import BREAK, Tokenizer

_LONGEST_TOKEN = 999
_LEAST_GIBIBYTES = 0.5
_RULES = byte_rules({" ": SPACE, "\t": SPACE, "\n": BREAK})
_CUT_CHARACTER = re.compile(rb"([\xc0-\xff]|[\xe0-\xff][\x80-\xbf]|[\xf0-\xf7][\x80-\xbf]{2})\Z")
_AS_SIGNED = bytes(byte ^ 0x80 for byte in range(256))


def vocab_count(flags: SimpleNamespace, text: IO[bytes], output: IO[bytes]) -> str:
    def wanted(found: Words) -> list[tuple[bytes, int]]:
        if b"\0<unk>\0" in b"\0" + found.stored.tobytes():
            raise BigloveError("the corpus holds <unk>, the name of glove's last row. Rename it.")
        # Long tokens may become one when they are cut.
        is_long = np.diff(np.flatnonzero(found.stored == 0), prepend=-1) > _LONGEST_TOKEN - 3
        ids = np.flatnonzero((found.counts >= flags.min_count) | is_long)
        return [*zip(_words(pick(found.stored, ids)), found.counts[ids].tolist(), strict=True)]

    counts: dict[bytes, int] = {}
    with Engine(Machine()) as engine:
        shards = _read(text, engine)
        for word, count in chain.from_iterable(total_counts(shards, wanted)):
            counts[word] = counts.get(word, 0) + count
    words = [word for word, count in counts.items() if count >= flags.min_count]
    words.sort(key=lambda word: (-counts[word], (word + b"\0").translate(_AS_SIGNED)))
    words = words[: flags.max_vocab] if flags.max_vocab > 0 else words
    output.write(b"".join(b"%b %d\n" % (word, counts[word]) for word in words))
    return f"Kept {len(words):,} words from {shards.facts.tokens:,} tokens."


def cooccur(flags: SimpleNamespace, text: IO[bytes], output: IO[bytes]) -> str:
    ids, counts = read_vocabulary(flags.vocab_file)

    def label(table: Pieces) -> NDArray[np.int32]:
        return np.array([ids.get(word, DROP) for word in _words(table.stored)], np.int32)

    if flags.memory < _LEAST_GIBIBYTES:
        log.warning(f"raised -memory to {_LEAST_GIBIBYTES}, since it includes the libraries")
    written, memory = 0, int(min(max(flags.memory, _LEAST_GIBIBYTES) * 2**30, 1e18))
    shape = flags.window_size, bool(flags.distance_weighting), flags.symmetric > 0
    with Engine(Machine(None, memory, Path(flags.overflow_file).parent)) as engine:
        shards = _read(text, engine)
        for records in count_in_order(shards, Relabelled(label), counts, *shape, _as_records):
            output.write(records.data)
            written += len(records)
    return f"Wrote {written:,} records."


def _as_records(rows: range, found: Rows, unit: float) -> NDArray[Any]:
    records = np.empty(len(found.keys), RECORD)
    ids = np.arange(rows.start + 1, rows.stop + 1, dtype=np.int32)
    records["row"] = np.repeat(ids, np.diff(found.ends, prepend=0))
    np.add(found.keys, 1, out=records["column"])
    np.divide(found.values, unit, out=records["value"])
    return records


def _read(text: IO[bytes], engine: Engine) -> Shards:
    def chunks() -> Iterator[bytes]:
        begun = b""
        while block := text.read(CHUNK_BYTES):
            # A lexicon cannot hold NUL. Carriage returns are all removed, so one can stand for it.
            block = begun + block.replace(b"\r", b"").replace(b"\0", b"\r")
            end = max(map(block.rfind, b" \t\n")) + 1
            begun = block[end : end + _LONGEST_TOKEN + 1]
            yield block[:end]
        yield begun

    shard = tokenize(RawCorpus("standard input", chunks()), Tokenizer(), engine.local, rules=_RULES)
    return Shards(engine, [shard], shard.facts)


def _words(stored: NDArray[np.uint8]) -> list[bytes]:
    words = stored.tobytes().split(b"\0")[:-1]
    for number, word in enumerate(words):
        if len(word) >= _LONGEST_TOKEN or b"\r" in word:
            kept = word[:_LONGEST_TOKEN].replace(b"\r", b"\0")
            words[number] = _CUT_CHARACTER.sub(b"", kept) if len(kept) == _LONGEST_TOKEN else kept
    return words
