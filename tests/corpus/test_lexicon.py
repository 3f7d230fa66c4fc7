from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biglove.corpus import lexicon, numbering, sources
from biglove.corpus.lexicon import SPACE, Lexicon, byte_rules, strings
from biglove.corpus.reading import read_corpus
from biglove.corpus.vocabulary import Words, frequent_words, rank
from biglove.reporting import silent
from biglove.runtime.machine import Machine
from biglove.runtime.map_reduce import Engine
from biglove.runtime.memory import MemoryBudget
from biglove.settings import resolve
from biglove.text.tokenizer import BREAK


def test_lexicon_grows_and_keeps_its_ids():
    lexicon = Lexicon(capacity=2)
    words = [f"{n}-a-long-shared-ending" for n in range(5000)]
    assert lexicon.add("\0".join(words * 2).encode()).tolist() == [*range(5000)] * 2
    assert strings(lexicon.stored, [0, 4999]) == [words[0], words[4999]]


@given(st.lists(st.sampled_from([b"a", b"\xff", b"abcdefgh", b"\t", b" ", b"\n", b"\0"])))
def test_lexicon_cuts_as_python_does(parts):
    text, known = b"".join(parts), {}
    pieces = text.replace(b"\0", b" ").replace(b"\n", b" \n ").split(b" ")
    ids = [BREAK if p == b"\n" else known.setdefault(p, len(known)) for p in pieces if p]
    found = Lexicon()
    assert found.add(text, byte_rules({" ": SPACE, "\n": BREAK})).tolist() == ids
    assert found.stored.tobytes() == b"".join(piece + b"\0" for piece in known)
    assert found.find(b"missing\0" + found.stored.tobytes()).tolist() == [
        len(known),
        *known.values(),
    ]


@given(st.dictionaries(st.from_regex("(abcdefg)?[ahé]{1,3}", fullmatch=True), st.integers(1, 2)))
def test_words_are_ranked_by_count_and_then_spelling(counts):
    ranked, _ = rank(Words.of([*counts], np.array([*counts.values()], np.int64)))
    assert ranked.keys == sorted(counts, key=lambda word: (-counts[word], word))


def test_pieces_with_equal_hashes_stay_apart():
    def scrambled(word):
        return int.from_bytes(word, "little") * int(lexicon._SCRAMBLE) % 2**64

    # The second eight bytes undo the difference between the first.
    ending = scrambled(b"firstone") ^ scrambled(b"otherone") ^ int.from_bytes(b"sameends", "little")
    found = Lexicon()
    text = b"firstonesameends\0otherone" + ending.to_bytes(8, "little") + b"\0"
    assert found.add(2 * text).tolist() == [0, 1, 0, 1]
    assert found.hashes[0] == found.hashes[1]


@pytest.mark.parametrize("bytes_a_bin", [1, 4000, 10**9])
@pytest.mark.parametrize("capacity", [20_000, 10**9])
def test_any_number_of_bins_and_volumes_counts_as_python_does(monkeypatch, bytes_a_bin, capacity):
    monkeypatch.setattr(numbering, "BYTES_A_BIN", bytes_a_bin)
    monkeypatch.setattr(sources, "CHUNK_BYTES", 8000)
    monkeypatch.setattr(MemoryBudget, "batch_capacity", lambda self, size: capacity // size)
    words = [f"w{n}" for n in np.random.default_rng(0).zipf(1.2, 8000) % 3000]
    texts = [
        ", ".join(words[at : at + 20]).title() + " STRASSE straße" for at in range(0, 8000, 20)
    ]
    with Engine(Machine(2)) as engine:
        read = read_corpus([*texts, "straße"], resolve({}), engine, silent)
        found, _ = frequent_words(read.shards, read.word_filter, 1)
    assert dict(zip(*found, strict=True)) == Counter(words) | {"straße": 801}
