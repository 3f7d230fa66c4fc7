"""Alignment, the association test and the bootstrap."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from conftest import TOPICS
from scipy import stats

import biglove
from biglove import BigloveError

ANIMALS, METALS, _ = TOPICS.values()


def rotated_copy(model):
    rotation = stats.ortho_group.rvs(model.dim, random_state=0)
    return biglove.Vectors(model.keys[::-1], (model.vectors @ rotation)[::-1]), rotation


def test_align_recovers_a_rotation_and_turns_all_that_the_model_holds(documentation):
    reference, rotation = rotated_copy(documentation)
    aligned = biglove.align(documentation, reference)
    assert aligned.training["alignment"]["cosine"] == pytest.approx(1, abs=1e-4)
    assert documentation.source("tupleing") == "spelled"
    for ask in (lambda m: m.vectors, lambda m: m["tupleing"], lambda m: m.embed("a sorted list")):
        np.testing.assert_allclose(ask(aligned), ask(documentation) @ rotation, atol=2e-3)


def test_align_turns_a_fasttext_models_buckets(data):
    model = biglove.load(data / "formats/vectors/crime-and-punishment.bin")
    reference, rotation = rotated_copy(model)
    unseen = biglove.align(model, reference)["landladies"]
    np.testing.assert_allclose(unseen, model["landladies"] @ rotation, atol=1e-4)


def test_align_refuses_what_it_cannot_fix(phrased, vectors):
    with pytest.raises(BigloveError, match="16 dimensions and the reference 12"):
        biglove.align(phrased, vectors)
    with pytest.raises(BigloveError, match="share 3 keys"):
        biglove.align(vectors, biglove.Vectors(vectors.words[:3], vectors.vectors[:3]))


def test_the_align_command(cli, model, vectors, tmp_path):
    (reference := rotated_copy(vectors)[0]).save(tmp_path / "reference")
    arguments = "align", model, tmp_path / "reference", "-o", tmp_path / "out"
    assert "mean cosine of 1.000" in cli(*arguments).out
    np.testing.assert_allclose(biglove.load(tmp_path / "out")["cat"], reference["cat"], atol=1e-2)
    cli(*arguments, status=1)


def test_weat_follows_its_definition():
    words = [f"w{n}" for n in range(15)]
    model = biglove.Vectors(words, np.random.default_rng(0).normal(size=(15, 5)))
    x, y, a, b = words[:4], words[4:9], words[9:12], words[12:]
    cosines = np.array([[model.similarity(w, other) for other in a + b] for w in x + y])
    scores = cosines[:, :3].mean(axis=1) - cosines[:, 3:].mean(axis=1)
    found = biglove.weat(model, [[*x, "W0", "w1 w2"], y], [a, [*b, "gone"]])
    expected = (scores[:4].mean() - scores[4:].mean()) / scores.std(ddof=1)
    assert found["effect_size"] == pytest.approx(expected, abs=1e-5)
    assert found["p"] == pytest.approx(
        np.mean([sum(some) >= sum(scores[:4]) for some in combinations(scores, 4)])
    )
    assert found["left_out"] == {"X": ["w1 w2"], "Y": [], "A": [], "B": ["gone"]}
    assert found["sd"] is None
    with pytest.raises(BigloveError, match="list Y: too few stored words"):
        biglove.weat(model, [x, ["w5", "gone"]], [a, b])
    with pytest.raises(BigloveError, match="opposed lists: 'w0'"):
        biglove.weat(model, [x, [*y, "w0"]], [a, b])


def drifting_model():
    """Rare words share a direction. Two runs of 20 also differ in meaning."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(3000, 20))
    rows[:, 0] += np.linspace(-4, 4, 3000)
    rows[100:120, 1] += 4
    rows[2800:2820, 1] -= 4
    return biglove.Vectors([f"w{n}" for n in range(3000)], rows)


@pytest.mark.parametrize("has_counts", [False, True])
def test_weat_finds_meaning_and_not_frequency(has_counts):
    model, random = drifting_model(), np.random.default_rng(1)
    common, rare = model.words[200:600], model.words[2300:2700]
    kinds = model.words[100:120], model.words[2800:2820]
    if has_counts:
        order = random.permutation(3000)
        words = [model.words[n] for n in order]
        model = biglove.Vectors(words, model.vectors[order], counts=30_000 // (order + 1))
    found = []
    for _ in range(60):
        a, b = (random.choice(words, 10, replace=False).tolist() for words in (rare, common))
        found.append(biglove.weat(model, [a[:5], b[:5]], [a[5:], b[5:]]))
    assert np.mean([own["raw_p"] < 0.05 for own in found]) > 0.9
    assert np.mean([own["p"] < 0.05 for own in found]) < 0.12
    assert abs(np.mean([own["effect_size"] for own in found])) < 0.25
    real = biglove.weat(model, [kind[:8] for kind in kinds], [kind[8:] for kind in kinds])
    assert real["effect_size"] > 1.3 and real["p"] < 0.01


def test_weat_names_zeros_and_suggestions_and_takes_a_wildcard_as_one_word(write):
    words = ["x1", "x2", "y1", "y2", "a1", "a2", "b1", "b2", "open", "x2s", "zero"]
    rows = np.random.default_rng(0).normal(size=(11, 5))
    rows[9], rows[10] = rows[1], 0
    model, attributes = biglove.Vectors(words, rows), [words[4:6], words[6:8]]
    x = write("key,keep\nx1,yes\nx2*,yes\nzero,yes\nopen,\n", "x.csv")
    found = biglove.weat(model, [x, words[2:4]], attributes)
    plain = biglove.weat(model, [words[:2], words[2:4]], attributes)
    assert (found["effect_size"], found["p"]) == pytest.approx((plain["effect_size"], plain["p"]))
    assert found["used"]["X"] == ["x1", "x2", "x2s"] and found["left_out"]["X"] == ["zero", "open"]


def test_studies_leave_out_an_old_models_coordinate_for_rarity(phrased):
    old = replace(phrased, has_rarity=True)
    plain = biglove.Vectors(old.words, old.vectors[:, :-1], old.phrases, old.counts)
    words = [word for word in old.words if word.isalpha()]
    frequent, rare = words[:8], words[-8:]
    lists = [frequent[::2], rare[::2]], [frequent[1::2], rare[1::2]]
    expected = biglove.weat(plain, *lists)["effect_size"]
    assert biglove.weat(old, *lists)["effect_size"] == pytest.approx(expected, abs=1e-5)
    scores = [biglove.score(own, rare[:1], rare[1:2])[0]["similarity"] for own in (old, plain)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-5)
    aligned = biglove.align(old, old)
    pair = old.keys[-2:]
    assert aligned.similarity(*pair) == pytest.approx(plain.similarity(*pair), abs=1e-5)


def test_the_weat_command_takes_several_models(cli, write, model, phrased, tmp_path):
    phrased.save(tmp_path / "other")
    lists = ANIMALS[:4], METALS[:4], [*ANIMALS[4:], "guinea pig", "cats"], METALS[4:]
    x, y, a, b = (write("\n".join(own), name) for own, name in zip(lists, "xyab", strict=True))
    arguments = "weat", model, tmp_path / "other", "--targets", x, y, "--attributes", a, b
    found = json.loads(cli(*arguments, "--json").out)
    assert min(found["effect_sizes"]) > 1.5 and found["p"] == pytest.approx(1 / 70)
    assert found["sd"] == pytest.approx(np.std(found["effect_sizes"], ddof=1))
    assert "left out: guinea pig, cats" in cli(*arguments).out


@pytest.fixture(scope="module")
def resampled(prose):
    return biglove.bootstrap(iter(prose), 6, dim=20)


def test_bootstrap_gives_aligned_models_of_different_samples(resampled):
    whole = resampled.whole
    assert len({model.counts[model.index("cat")] for model in resampled}) > 3
    for model in resampled:
        assert np.mean([model[word] @ whole[word] for word in TOPICS["animals"]]) > 0.8


def test_bootstrap_gives_intervals_and_recurring_neighbours(resampled):
    near, far = resampled.similarity("cat", "dog"), resampled.similarity("cat", "iron")
    assert near["high"] > near["similarity"] > near["low"] > far["high"] and near["runs"] == 6
    found = resampled.neighbors("iron", 5, "words")
    assert sum(row["share"] for row in found) == pytest.approx(5)
    assert found[0]["key"] in [*METALS, "stainless", "steel", "sheet", "metal"]
    with pytest.raises(BigloveError, match="too few: 0 of the 6"):
        resampled.similarity("cat", "cats")


def test_bootstrap_repeats_and_takes_tokens(texts):
    tokens = [text.split() for text in texts]
    first, second = (biglove.bootstrap(tokens, 2, dim=8, threads=n) for n in (1, 2))
    assert first[1].vectors.tobytes() == second[1].vectors.tobytes() != first[0].vectors.tobytes()
    with pytest.raises(BigloveError, match="too few documents"):
        biglove.bootstrap([" ".join(texts)])


@pytest.mark.parametrize(
    "call",
    [
        lambda model: biglove.align(model, model),
        lambda model: biglove.compare(model, ["a cat", "a dog"], ["a", "b"]),
        lambda model: biglove.passages(["a cat"], "cat", model=model),
        lambda model: biglove.score(model, ["a cat"], ["cat"]),
        lambda model: biglove.weat(model, [["a"], ["b"]], [["c"], ["d"]]),
        lambda model: biglove.sts(model, "pairs.csv"),
        lambda model: biglove.Classifier.fit(model, ["a cat", "a dog"], ["a", "b"]),
    ],
)
def test_a_folders_name_is_not_taken_for_a_model(call):
    with pytest.raises(BigloveError, match=r"needs a model, as biglove\.load gives, not str"):
        call("model")
