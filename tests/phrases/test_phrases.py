import json
import re
from collections import defaultdict
from itertools import combinations, pairwise

import numpy as np
import pytest
from conftest import PHRASES, TOPICS
from hypothesis import given
from hypothesis import strategies as st

import biglove
from biglove.corpus.reading import read_corpus
from biglove.corpus.vocabulary import frequent_words
from biglove.phrases import finding
from biglove.phrases.function_words import function_words
from biglove.phrases.listing import Chosen
from biglove.phrases.ngrams import count_ngrams
from biglove.phrases.tokens import Kind, Tokens, classify_tokens
from biglove.reporting import silent
from biglove.runtime.arrays import HashIndex
from biglove.settings import resolve
from biglove.text.phrases import PhraseRule, padded
from biglove.text.tokenizer import APOSTROPHE, DOT, HYPHEN, PUNCTUATION

CONTENT, CONNECTORS = ["red", "fox", "den"], ["of", "the"]


def plain_ngrams(corpus, longest):
    """By looking at every place: each run's count, starts, stops, cues and objects."""
    found = defaultdict(lambda: np.zeros(5, int))
    for words in corpus:
        for start, stop in combinations(range(len(words) + 1), 2):
            run = words[start:stop]
            kinds = "".join("w" if w in CONTENT else "c" if w in CONNECTORS else "x" for w in run)
            if re.fullmatch(rf"w(c?c?w){{1,{longest - 1}}}", kinds) and len(run) <= longest + 4:
                before, after = ["", *words][start], [*words, ""][stop]
                ends = before not in CONTENT, after in ("", ",", *CONNECTORS)
                cues = before in CONNECTORS, after == "the"
                found[" ".join(run)] += [1, *ends, *cues]
    return {key: facts.tolist() for key, facts in found.items() if facts[0] >= 2}


@given(
    st.lists(st.lists(st.sampled_from([*CONTENT * 2, *CONNECTORS, "it", ","]), max_size=40)),
    st.integers(2, 5),
)
def test_ngrams_are_content_words_that_join(engine, corpus, longest):
    corpus = [*corpus, ["the", "it"] * 60, ["red", "fox"] * 3]
    read = read_corpus(map(" ".join, corpus), resolve({}), engine, silent)
    words, _ = frequent_words(read.shards, read.word_filter, 1)
    function = function_words(frozenset(), words, read.shards)
    tokens = classify_tokens(read.shards, *words, function, len(words.keys))
    # Chance may make verbs of these words.
    tokens.kinds[tokens.kinds == Kind.FILLER] = Kind.CONTENT
    found = count_ngrams(read.shards, tokens, 2, longest)
    keys = [" ".join(words.keys[n] for n in row if n >= 0) for row in found.sequences]
    facts = np.column_stack([found.counts, *found[4:]]).tolist()
    assert dict(zip(keys, facts, strict=True)) == plain_ngrams(corpus, longest)


@given(
    st.lists(st.lists(st.integers(0, 3), min_size=2, max_size=5), unique_by=tuple),
    st.lists(st.sampled_from([0, 1, 2, 3, 4, DOT, HYPHEN, APOSTROPHE, PUNCTUATION]), max_size=40),
)
def test_the_rule_finds_phrases_across_joining_marks(phrases, items):
    rule, items = PhraseRule(padded(phrases), np.array([1, 0, 0, 0], bool)), np.array(items, int)
    kept = [
        b
        for a, b in pairwise([None, *items])
        if b not in (HYPHEN, APOSTROPHE) and (a, b) != (0, DOT)
    ]
    assert items[rule.kept(items)].tolist() == kept
    plain = [(n, at) for n, p in enumerate(phrases) for at in range(40) if kept[at:][: len(p)] == p]
    assert sorted(zip(*rule.find(np.array(kept, int)), strict=True)) == plain


@pytest.fixture(scope="module")
def medical(prose):
    terms = [
        "high blood pressure",
        "vitamin a",
        "type 2 diabetes",
        "IL-6",
        "surface-to-air missile",
    ]
    return biglove.train([f"{t}, {terms[n % 5]}, it is a cat" for n, t in enumerate(prose)], dim=8)


def test_phrases_of_any_length_are_listed_without_their_fragments(medical):
    listed = dict(medical.terminology(100))
    wanted = {
        "high blood pressure",
        "vitamin a",
        "type 2 diabetes",
        "il-6",
        "surface-to-air missile",
    }
    assert wanted <= set(listed)
    assert not {"high blood", "blood pressure", "2 diabetes", "air missile"} & set(listed)
    assert medical.index("IL 6") == medical.index("il-6") == medical.keys.index("il-6")
    assert medical.keys == medical.words + medical.phrases
    assert "bird of prey" in medical.bigrams and "type 2 diabetes" not in medical.bigrams
    assert "high blood pressure" in medical.embedding.bags(["it is High blood-pressure."]).keys


def test_the_longest_phrase_can_be_set(prose):
    corpus = [f"{text}, big red fire truck" for text in prose[::9]] + prose
    for longest in (3, 4):
        vectors = biglove.train(corpus, dim=4, epochs=1, longest_phrase=longest)
        assert ("big red fire truck" in vectors.phrases) == (longest == 4)


def test_queries_and_texts_agree_on_where_a_phrase_ends(phrased, tmp_path):
    phrased.save(tmp_path)
    vectors = biglove.load(tmp_path)
    for text, joins in [("guinea. Pig", False), ("guinea, pig", False), ("St. Bernard", True)]:
        assert (vectors.source(text) == "trained") == joins
        assert vectors.embedding.bags([f"the {text}"]).is_phrase.any() == joins
    assert not vectors.embedding.bags(["a guinea", "pig"]).is_phrase.any()


def test_own_terms_are_stored_however_rare(cli, write, prose, tmp_path):
    corpus = write(
        "\n".join([*prose, "a Spectacled Bear of the Andes, T 800, ate an okapi and a pear"])
    )
    terms = write(
        "spectacled bear of the Andes\nokapi\n\nT-800\ncat dog\npolar bear\n", "terms.txt"
    )
    err = cli("train", corpus, "-o", tmp_path / "m", "--dim", 8, "--phrases", terms).err
    assert "1 of 5 terms do not occur: 'polar bear'" in err
    vectors = biglove.load(tmp_path / "m")
    assert [
        vectors.counts[vectors.index(t)] for t in ("okapi", "spectacled bear of the andes")
    ] == [1, 1]
    listed = json.loads(cli("phrases", tmp_path / "m", "-k", 1000, "--json").out)
    assert {"cat dog", "guinea pig", "t-800"} <= {row["key"] for row in listed}
    assert [row["score"] for row in listed] == sorted(
        (row["score"] for row in listed), reverse=True
    )


def test_function_words_come_from_the_language_or_the_user(cli, write, zipf_texts, tmp_path):
    french = "la jeune fille est dans le jardin, et il a une pomme de terre pour elle. "
    corpus = write("\n".join(french * 3 + text for text in zipf_texts[:200]))
    cli("train", corpus, "-o", tmp_path / "a", "--dim", 4, "--epochs", 1)
    assert {"jeune fille", "pomme de terre"} <= set(biglove.load(tmp_path / "a").phrases)
    shown = cli("info", tmp_path / "a").out.partition("Function words:")[2].split()
    assert "dans" in shown and "jeune" not in shown
    own = biglove.train(corpus, dim=4, epochs=1, function_words=["jeune", "de"])
    assert "jeune" in own.words and "jeune fille" not in own.phrases


def test_phrases_land_among_their_topics(phrased):
    for topic, phrases in PHRASES.items():
        for phrase in phrases:
            assert phrased.source(phrase) == "trained"
            nearest = max(TOPICS, key=lambda other: phrased.similarity(phrase, TOPICS[other][0]))
            assert nearest == topic


def test_phrases_work_as_typed(phrased):
    for typed in ("St. Bernard", "st_bernard", "ST BERNARD"):
        assert phrased.keys[phrased.index(typed)] == "st bernard"
    assert phrased.keys[phrased.index("Bird of Prey!")] == "bird of prey"
    assert phrased.source("bird the prey") == "composed"
    assert (phrased.source("w3999999 ж"), phrased.source("prey granny")) == (None, "composed")
    assert phrased.source("guinea hrose") == "spelled"


def test_lists_hold_real_phrases_only(phrased):
    listed = {phrased.keys[row] for row in phrased.search.rows("bigrams")}
    assert {"guinea pig", "bird of prey", "blood-orange"} <= listed
    assert "cat dog" in set(phrased.bigrams) - listed
    assert set(dict(phrased.most_similar("cat", topn=3, only="bigrams"))) <= listed
    assert not any(" " in key for key, _ in phrased.most_similar("guinea pig", only="words"))
    assert not {"guinea", "pig"} & set(dict(phrased.most_similar("guinea pig")))


def test_other_languages_find_their_own_connectors(zipf_texts):
    random = np.random.default_rng(0)
    words = [[w for w in text.split() if len(w) > 3] for text in zipf_texts]
    corpus = [" ".join(f"{w} de" if random.random() < 0.2 else w for w in ws) for ws in words]
    corpus += [f"{text} pomme de terre" for text in corpus[:30]]
    for options in ({}, {"stop_words": ["de"]}):
        assert "pomme de terre" in biglove.train(corpus, dim=4, epochs=1, **options).bigrams


def test_coverage_counts_each_kind(cli, write, prose, tmp_path):
    corpus = write("\n".join(prose))
    text = write("the guinea pig\nprey 12 granny\nguinea hrose\nжук pig\n", "text.txt")
    plot = tmp_path / "coverage.png"
    found = json.loads(cli("coverage", corpus, "--text", text, "--plot", plot, "--json").out)
    shares = [found[kind] for kind in ("bigrams", "trained", "composed", "spelled", "covered")]
    assert shares == [4, 0.25, 0.25, 0.25, 0.75]
    assert found["thresholds"][-1]["covered"] == 0.25
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_tied_phrases_keep_their_order_however_they_were_counted(prose, phrased, monkeypatch):
    def backwards(*arguments):
        found = count_ngrams(*arguments)
        return found._make(column[::-1].copy() for column in found)

    monkeypatch.setattr("biglove.phrases.finding.count_ngrams", backwards)
    assert len(set(phrased.counts[len(phrased.words) :])) < len(phrased.phrases)
    assert biglove.train(prose, dim=16, min_count=3).phrases == phrased.phrases


@given(
    *[st.lists(st.integers(0, 9) | st.integers(2**64 - 9, 2**64 - 1) | st.integers(0, 2**63))] * 2
)
def test_hashes_are_found_at_their_first_places(known, wanted):
    places, ids = HashIndex(np.array(known, np.uint64)).find(np.array(wanted, np.uint64))
    expected = [(n, known.index(value)) for n, value in enumerate(wanted) if value in known]
    assert [*zip(places.tolist(), ids.tolist(), strict=True)] == expected


def test_keys_are_written_with_their_marks_and_never_twice():
    keys, random = ["a", "extraordinäry", "l'", "'s", "a a", "a-a", "b"], np.random.default_rng(0)
    takes_apostrophe = np.arange(len(keys)) == keys.index("b")
    runs = [random.integers(len(keys), size=random.integers(2, 4)) for _ in range(999)]
    hyphens, expected = random.integers(8, size=len(runs)), {}
    for number, (run, marks) in enumerate(zip(runs, hyphens, strict=True)):
        key = keys[run[0]]
        for place, (before, token) in enumerate(pairwise(run), 1):
            mark = ("'" if takes_apostrophe[before] else "-") * (marks >> place & 1)
            is_tight = mark == "-" or key.endswith("'") or keys[token].startswith("'")
            key += mark + " " * (not is_tight) + keys[token]
        if key not in keys:
            expected.setdefault(key, number)
    numbers, tokens = np.arange(len(runs)), Tokens(keys, *[takes_apostrophe] * 8)
    chosen = Chosen(padded(runs), numbers, numbers, hyphens, numbers)
    written, kept = finding._with_keys(chosen, tokens, len(keys))
    assert [*zip(written, kept.counts, strict=True)] == [*expected.items()]
