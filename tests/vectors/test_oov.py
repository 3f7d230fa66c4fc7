import json
from itertools import combinations, product

import numpy as np
import pytest

import biglove
from biglove.corpus.vocabulary import Vocabulary
from biglove.runtime.arrays import unit
from biglove.runtime.threads import ThreadPool
from biglove.tasks.evaluation import evaluate
from biglove.text.affixes import affix_pairs
from biglove.training.word_families import learn_morphology
from biglove.vectors.oov import Typos

STEMS = ["".join(letters) for letters in product("bdfgkl", "aeiou", ["mat", "ruk", "pon", "zil"])]
ENDINGS = ["", "is", "ami"]


def inflected(stems, seed=0):
    """A made-up language. Six stems share a topic, and each ending follows a word of its own."""
    random, texts = np.random.default_rng(seed), []
    for number in range(4000):
        topic = stems[number % (len(stems) // 6) :: len(stems) // 6]
        forms = zip(random.choice(topic, 8), random.integers(3, size=8), strict=True)
        texts.append(" ".join(f"{['na', 'po', 'su'][n]} {stem}{ENDINGS[n]}" for stem, n in forms))
    return texts


@pytest.fixture(scope="module")
def language():
    """Without the form "bamatami". A stem with "ot" added looks related, but has another topic."""
    texts = [text.replace("bamatami", "bamatis") for text in inflected(STEMS)]
    strangers = [stem + "ot" for stem in np.random.default_rng(1).permutation(STEMS)]
    texts += [" ".join(strangers[n % 20 :: 20] * 3) for n in range(400)]
    return biglove.train(texts, dim=40, no_bigrams=True)


def test_contexts_decide_which_endings_are_real(language):
    endings = {frozenset([old, new]) for _, old, new in language.morphology.affixes}
    assert endings == {*map(frozenset, combinations(ENDINGS, 2))}
    assert np.mean([language.similarity(stem, stem + "ot") for stem in STEMS]) < 0.15
    assert np.mean([language.similarity(stem, stem + "is") for stem in STEMS]) > 0.4


def test_forms_are_inflections_and_not_derivations(tmp_path):
    """Every stem has three forms. A few also have a relative, which shares their contexts too."""
    stems = ["".join(letters) for letters in product("bdgk", "aeiou", "lmnr", "aeiou", "t")]
    words = [stem + ending for stem in stems for ending in ("", "is", "um")]
    words += [stem + "ovka" for stem in stems[::16]]
    random, numbers = np.random.default_rng(0), {stem: n for n, stem in enumerate(stems)}
    topics, noise = random.normal(size=(len(stems), 50)), random.normal(size=(len(words), 50))
    units = unit((topics[[numbers[word[:5]] for word in words]] + 0.7 * noise).astype(np.float32))
    vocabulary = Vocabulary(words, np.full(len(words), 50))
    with ThreadPool() as pool:
        morphology = learn_morphology(affix_pairs(words), vocabulary, units, pool)
    model = biglove.Vectors(words, units, morphology=morphology)
    assert model.forms("balat") == ["balat", "balatis", "balatum"]
    assert model.forms("balatovka") == ["balatovka"]
    model.subset(np.arange(3, len(words))).save(tmp_path)
    saved = biglove.load(tmp_path)
    derived = {saved.words[row] for row in saved.morphology.derivations[:, 1]}
    assert derived == {stem + "ovka" for stem in stems[16::16]}


def test_words_in_one_role_are_nearest(language):
    for word in ("dorukis", "kizilis", "lemat" + "is"):
        assert all(key.endswith("is") for key, _ in language.most_similar(word, topn=4))


def test_look_alikes_leave_vectors_alone(engine):
    words = [stem + ending for stem in STEMS for ending in ENDINGS]
    before = unit(np.random.default_rng(0).normal(size=(len(words), 30)).astype(np.float32))
    vocabulary = Vocabulary(words, np.full(len(words), 10))
    after = before.copy()
    assert not learn_morphology(
        affix_pairs(vocabulary.keys), vocabulary, after, engine.local.pool
    ).affixes
    np.testing.assert_allclose(after, before, atol=1e-6)


def test_oov_words_need_evidence_also_after_saving(language, tmp_path):
    language.save(tmp_path)
    loaded = biglove.load(tmp_path)
    for word, meant in [("dourk", "doruk"), ("dorukk", "doruk"), ("Kizlami", "kizilami")]:
        assert loaded.source(word) == "spelled"
        assert loaded.most_similar(word)[0][0] == meant
        assert np.array_equal(loaded[word], language[word])
    topic = STEMS[::20]
    assert loaded.most_similar("bamatami")[0][0] in [stem + "ami" for stem in topic]
    assert min(loaded.similarity("dorukkizil", part) for part in ("doruk", "kizil")) > 0.5
    assert loaded.source("doruk bamatami") == "spelled"
    for word in ("xqzjvk", "doruk77", "borux", "dorukxqz", "жук"):
        assert word not in loaded
        with pytest.raises(KeyError):
            loaded[word]


def test_queries_say_when_they_spell(language, tmp_path, cli, caplog):
    note = "'dourk' is not a stored word, so its vector is spelled. It occurs less often than "
    note += "--min-count, which was 5. Did you mean: doruk"
    for query in (
        language.__getitem__,
        language.most_similar,
        lambda w: language.similarity(w, "na"),
    ):
        caplog.clear()
        query("dourk")
        assert note in caplog.text
    language.save(tmp_path)
    for command in ("neighbors dourk", "analogy na po dourk", "similarity na dourk"):
        verb, *words = command.split()
        out, err = cli(verb, tmp_path, *words, "--json")
        assert json.loads(out) and err.count(note) == 1


def test_spelled_rows_are_scored_apart(phrased, tmp_path, caplog):
    stored = "cat\tdog\t9\ncat\tiron\t1\ngold\tzinc\t8\n"
    (tmp_path / "a").write_text(stored)
    (tmp_path / "b").write_text(
        stored + "hrose\thorse\t9\nhrose\tgoat\t7\nhrose\tplum\t1\nqxq\tcat\t1\n"
    )
    (tmp_path / "c").write_text("cat dog iron gold\ncat cat hrose horse\ncat cat horse hrose\n")
    alone, total, spelled, *analogies = evaluate(phrased, [tmp_path])
    assert (total.score, total.covered, total.total) == (alone.score, 3, 7)
    assert (spelled.section, spelled.score, spelled.covered) == ("spelled", pytest.approx(1), 3)
    assert [(s.section, s.covered) for s in analogies[1:]] == [("total", 1), ("spelled", 1)]
    assert analogies[-1].score == 1
    assert "hrose" not in caplog.text


def test_fine_tuning_learns_the_forms_of_new_words(language):
    texts = [text.replace("vexolami", "vexol") for text in inflected(["vexol", *STEMS[1:]], seed=1)]
    tuned = biglove.train(texts, init=language, no_bigrams=True)
    assert tuned.source("vexolami") == "spelled"
    assert tuned.similarity("vexolami", "vexolis") > 0.5


@pytest.mark.parametrize("method", ["unified", "glove"])
def test_fine_tuning_keeps_the_forms_of_old_words(language, method):
    tuned = biglove.train(inflected(STEMS[60:66])[:50], init=language, method=method)
    assert np.allclose(tuned["bamatami"], language["bamatami"])

    def forms(model):
        return {(model.words[first], model.words[second]) for first, second in model.form_pairs}

    assert forms(language) and forms(language) <= forms(tuned)


def test_fine_tuning_gives_rules_to_vectors_that_have_none(language):
    old = biglove.Vectors(language.words, language.vectors[:, ::-1])
    texts = [text.replace("bamatami", "bamatis") for text in inflected(STEMS, seed=1)]
    tuned = biglove.train(texts, init=old, no_bigrams=True)
    assert unit(tuned["bamatami"]) @ unit(language["bamatami"][::-1]) > 0.9


def test_relatives_are_all_the_words_that_a_rule_leads_to(language):
    morphology, rows = language.morphology, language.lookup.ids
    for word in [*language.words[::7], *(f"{word}s" for word in language.words[::11]), "zzzz"]:
        expected = []
        for rule, (is_prefix, old, new) in enumerate(morphology.affixes):
            if is_prefix:
                kin = word.removeprefix(new)
                expected += [(rows[kin], 2 * rule + 1)] if kin != word and kin in rows else []
                continue
            for shift, (own, other) in enumerate([(new, old), (old, new)], 2 * rule + 1):
                stem = word.removesuffix(own)
                if word.endswith(own) and len(stem) >= 3 and stem + other in rows:
                    expected.append((rows[stem + other], shift))
        found = morphology.relatives(word, rows, sorted(language.words))
        assert sorted((row, shift) for row, _, shift in found) == sorted(expected)


@pytest.mark.parametrize(
    ("typed", "stored", "uses", "is_typo"),
    [
        ("tumours", "rumours", 10**6, False),
        ("ovaries", "varies", 10**6, False),
        ("angered", "nagered", 10**6, False),
        ("regress", "regrets", 500, False),
        ("gaucher", "gauche", 10**6, False),
        ("fier", "fire", 10**6, False),
        ("caret", "carte", 50, False),
        ("hosue", "house", 500, True),
        ("peopel", "people", 500, True),
        ("recieve", "receive", 5, True),
        ("untill", "until", 500, True),
        ("begining", "beginning", 5, True),
        ("goverment", "government", 5, True),
        ("seperate", "separate", 100, False),
        ("seperate", "separate", 1000, True),
        ("arguement", "argument", 100, True),
        ("internationalizaton", "internationalization", 1, True),
    ],
)
def test_a_typo_needs_a_likely_edit_of_a_common_enough_word(typed, stored, uses, is_typo):
    typos = Typos([stored], {stored: 0}, np.array([uses]))
    assert typos.meant(typed) == (0 if is_typo else None)


def test_a_real_word_gets_no_vector_from_one_with_another_first_letter(language):
    assert "xorukami" not in language
