import json

import numpy as np
import pytest

from biglove import BigloveError, Vectors
from biglove.text.phrases import PhraseRule
from biglove.vectors.morphology import Morphology


def test_many_queries_at_once(phrased):
    queries = ["cat", "guinea pig", phrased["iron"], "hrose"]
    for found, query in zip(phrased.neighbors(queries, 5), queries, strict=True):
        assert dict(found) == pytest.approx(dict(phrased.most_similar(query, topn=5)), abs=1e-5)


def test_queries_take_weights_as_gensims_do(gensim, glove):
    query = [("cat", 1.0), ("iron", 0.2)], [("pear", -0.5), "gold"]
    wanted = dict(glove.to_gensim().most_similar(*query))
    assert dict(glove.most_similar(*query)) == pytest.approx(wanted, abs=1e-5)


@pytest.fixture
def crowded():
    """Every key lies near "hole", the phrases nearest, and then in the order of the keys."""
    words = ["hole", "holes", "black", "pit", "gap", "cave", "well"]
    phrases = ["black hole", "black holes", "pit hole", "gap hole", "black pit"]
    rows = np.column_stack([np.ones(12), [0, 6, 7, 8, 9, 10, 11, 1, 2, 3, 4, 5]]) * [20, 1]
    rule = PhraseRule.of(map(str.split, phrases), words, [])
    morphology = Morphology([], [], [], np.zeros((0, 2), np.float16), np.array([[0, 1]]))
    parts = {"termhood": np.array([1, 1, 1, 1, 0.0]), "rule": rule, "morphology": morphology}
    return Vectors(words, rows, phrases, kind="words and phrases", **parts)


def test_the_rule_for_lists(crowded):
    def near(*query, **options):
        return ", ".join(dict(crowded.most_similar(*query, topn=5, **options)))

    assert near("hole") == "black hole, black holes, holes, black, pit"
    assert near("hole", exact=True) == "black hole, black holes, pit hole, gap hole, black pit"
    assert near("hole", distinct=True) == "black, pit, gap, cave, well"
    assert near("black hole") == "black holes, pit hole, gap hole, holes, pit"
    assert near("black hole", distinct=True) == "pit hole, gap hole, holes, pit, gap"
    assert not {"black", "hole"} & set(dict(crowded.analogy("gap", "pit", "black hole")))


@pytest.mark.parametrize(
    "options", [{}, {"only": "phrases"}, {"min_count": 9}, {"restrict_vocab": 200}]
)
def test_an_exact_search_matches_a_plain_one(phrased, options):
    rows = np.arange(len(phrased))
    allowed = (rows >= len(phrased.words) * ("only" in options)) & (
        rows < options.get("restrict_vocab", np.inf)
    )
    allowed &= phrased.counts >= options.get("min_count", 0)
    units = phrased.vectors / np.linalg.norm(phrased.vectors, axis=1, keepdims=True)
    for query in units[::99]:
        found = phrased.most_similar(query, exact=True, **options)
        assert allowed[[phrased.index(key) for key, _ in found]].all()
        best = np.sort(units[allowed] @ query)[::-1][:10]
        assert [cosine for _, cosine in found] == pytest.approx(best, abs=1e-5)


def test_bigrams_that_overlap_the_query_are_listed_only_if_exact():
    keys = ["st louis", "louis blues", "east st", "saint louis", "kansas city"]
    rows = np.column_stack([np.full(5, 9), np.arange(5)])
    model = Vectors([], rows, keys, kind="overlapping bigrams")
    assert [*dict(model.most_similar("st louis"))] == keys[3:]
    assert [*dict(model.most_similar("st louis", exact=True))] == keys[1:]


def test_analogy_takes_the_options_of_neighbors(cli, model, vectors, write, tmp_path):
    question, among = ("cat", "dog", "iron"), write("pear\ngold\n")
    cli("analogy", model, *question, "--among", among, "-o", tmp_path / "a.csv")
    rows = (tmp_path / "a.csv").read_text().splitlines()
    assert [row.split(",")[0] for row in rows] == ["key", "gold", "pear"]
    shown = json.loads(cli("analogy", model, *question, "--exact", "--min-count", 40, "--json").out)
    wanted = vectors.most_similar(question[1:], question[0], exact=True, min_count=40)
    assert [row["key"] for row in shown] == [*dict(wanted)] != [*dict(vectors.analogy(*question))]


def test_a_count_in_place_of_the_negative_queries():
    with pytest.raises(BigloveError, match="topn="):
        Vectors(["a", "b"], np.eye(2)).most_similar("a", 4)


def test_a_column_of_words_is_no_vector(vectors):
    words = ["cat", "dog"]
    assert vectors.most_similar(np.array(words)) == vectors.most_similar(words)


def test_a_query_of_zeros_is_near_to_nothing():
    vectors = Vectors(["a", "b"], np.eye(2))
    assert vectors.most_similar("a", "a") == []
    assert vectors.neighbors([np.zeros(2), np.array([0, 3])], 1) == [[], [("b", 1)]]
