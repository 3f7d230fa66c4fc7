from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from conftest import STANFORD
from hypothesis import given
from hypothesis import strategies as st
from twins import as_dict, cells_of, cooccurrences

from biglove import BigloveError
from biglove.corpus.excerpts import Excerpts, contexts_at
from biglove.counting.cells import BLOCKS, as_strip
from biglove.counting.cooccurrence import count_excerpts
from biglove.kernels.sparse_rows import Rows
from biglove.runtime.machine import Machine
from biglove.runtime.map_reduce import Engine
from biglove.settings import resolve
from biglove.text.tokenizer import BREAK
from biglove.training.statistics import count_corpus

CORPORA = st.lists(st.lists(st.sampled_from([*"bcdefg", "the", "12", "not"]), max_size=40))


def count(corpus, engine, **options):
    counted = count_corpus(corpus, resolve({"method": "glove"} | options), engine)
    found = as_dict(counted.cells, counted.keys)
    assert len(counted.cells) == len(found)
    return dict(zip(counted.keys, counted.counts, strict=True)), found


def frequent(sequences, least):
    counts = Counter(key for sequence in sequences for key in sequence)
    return {key: n for key, n in counts.items() if n >= least}


@given(CORPORA, st.integers(1, 25), st.integers(1, 5))
def test_word_counts_follow_the_formula(engine, corpus, window, least):
    corpus = [*corpus, ["b"] * 6]
    counts, cells = count(corpus, engine, window=window, min_count=least)
    assert counts == frequent(corpus, least)
    kept = [[word for word in words if word in counts] for words in corpus]
    assert cells == pytest.approx(cooccurrences(kept, counts, window), rel=1e-6)


@given(CORPORA, st.integers(1, 4))
def test_bigram_counts_follow_the_formula(engine, corpus, least):
    corpus = [*corpus, ["b"] * 6]
    counts, cells = count(corpus, engine, method="biglove", min_count=least)
    content = [[word for word in words if word not in ("the", "12")] for words in corpus]
    bigrams = [[" ".join(pair) for pair in pairwise(words)] for words in content]
    assert counts == frequent(bigrams, least)
    assert cells == pytest.approx(cooccurrences(bigrams, counts, 7), rel=1e-6)


def test_many_blocks_and_rare_rows(engine):
    corpus = (np.random.default_rng(1).zipf(1.05, (600, 30)) % 9000).astype(str).tolist()
    counts, cells = count(corpus, engine, window=4, min_count=1)
    assert len(counts) > 4096
    assert cells == pytest.approx(cooccurrences(corpus, counts, 4), rel=1e-6)
    assert count(corpus[::-1], engine, window=4, min_count=1) == (counts, cells)


def test_sums_keep_growing_past_float32(engine):
    expected = sum(2 * (10_000_000 - distance) / distance for distance in (1, 2, 3))
    cells = cells_of(np.zeros(10_000_000, np.int32), 1, 3, engine)
    assert as_dict(cells, "a") == {("a", "a"): np.float32(expected)}


def test_vocabulary_order_and_limit(engine):
    counts, _ = count(["d c c b b a e e e"], engine, min_count=1, max_vocab=4)
    assert list(counts.items()) == [("e", 3), ("b", 2), ("c", 2), ("a", 1)]


def test_few_bigrams_come_with_advice(engine, caplog):
    corpus = ["red fox den"] * 10 + ["blue jay"] * 3
    count(corpus, engine, method="biglove", min_count=10)
    assert "only 2 bigrams" in caplog.text
    assert "--min-count 2 would suit this corpus and keep 3" in caplog.text
    with pytest.raises(BigloveError, match=r"no bigrams occur 151 .* --min-count 2"):
        count(corpus, engine, method="biglove")


def test_stanford_golden_counts(engine):
    # Stanford's programs drop a carriage return even inside a word.
    text = (STANFORD / "corpus.txt").read_bytes().decode().replace("\r", "")
    counts, cells = count(text.split("\n"), engine, tokenizer="whitespace", min_count=2, window=15)
    lines = (STANFORD / "vocab.txt").read_bytes().decode().split("\n")[:-1]
    words = [line.split(" ")[0] for line in lines]
    assert {f"{word} {n}" for word, n in counts.items()} == set(lines)
    records = np.fromfile(STANFORD / "cooccur.bin", "<i4,<i4,<f8").tolist()
    assert cells == pytest.approx({(words[i - 1], words[j - 1]): x for i, j, x in records})


@given(st.lists(st.integers(0, 5), min_size=2, max_size=200), st.integers(1, 9), st.integers(1, 40))
def test_counts_do_not_depend_on_the_segments(engine, ids, window, size):
    whole = as_dict(cells_of(np.array(ids), 6, window, engine), range(6))
    with Engine(Machine(2)) as small:
        small.local.memory.batch_capacity = lambda _: size
        assert as_dict(cells_of(np.array(ids), 6, window, small), range(6)) == whole


def test_strips_can_hold_part_of_a_block(engine):
    ids = np.random.default_rng(0).permutation(30_000)
    cells = cells_of(ids, len(ids), 1, engine)
    assert len(cells.strips) > BLOCKS
    pairs = [*pairwise(ids.tolist()), *pairwise(ids[::-1].tolist())]
    assert as_dict(cells, range(len(ids))) == dict.fromkeys(pairs, 1)


@given(st.integers(0, 2**32), st.integers(1, 6))
def test_a_row_from_excerpts_counts_the_words_around_a_term(seed, window):
    random, size = np.random.default_rng(seed), 5
    items = np.r_[BREAK, random.integers(-2, size + 2, 80), BREAK].astype(np.int32)
    starts = random.integers(1, 80, 9)
    terms = np.sort(random.choice([3, 5], 9))
    found = Excerpts(terms, contexts_at(items, starts, starts + 2, (window, window)))
    expected = np.zeros((3, size))
    for term, context in zip(terms, found.contexts, strict=True):
        for side in (context[window - 1 :: -1], context[window:]):
            for distance, word in enumerate(side[(side >= 0) & (side < size)], 1):
                expected[term - 3, word] += 1 / distance
    strip, counted = count_excerpts(slice(3, 6), found, size), np.zeros((3, size))
    np.add.at(counted, (strip.rows(), strip.columns), strip.values)
    np.testing.assert_allclose(counted, expected, rtol=1e-6)


def test_every_part_of_a_long_row_holds_frequent_and_rare_columns():
    size = 40_000
    rows = Rows(np.arange(size, dtype=np.int32), np.ones(size, np.int64), np.array([size]))
    columns = as_strip(range(1), rows).columns
    assert np.array_equal(np.sort(columns), rows.keys)
    for part in np.split(columns, 5):
        shares = np.bincount(part * 32 // size, minlength=32) / (size / 32)
        assert shares == pytest.approx(np.full(32, 0.2), abs=0.1)
