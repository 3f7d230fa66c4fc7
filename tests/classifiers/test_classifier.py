import json
from typing import get_args

import numpy as np
import pytest
from conftest import TOPICS
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import NuSVC

import biglove
from biglove import BigloveError, Classifier, Embedder
from biglove.classifiers import learners
from biglove.classifiers.blend import validation_split
from biglove.classifiers.choices import Feature, Learner
from biglove.classifiers.features import Features, reading_state
from biglove.tables.datasets import read_labelled
from biglove.tables.folders import read_files
from biglove.tables.records import Reading
from biglove.text.subwords import ngram_hashes


@pytest.fixture(scope="module")
def labels():
    return [*TOPICS] * 40


@pytest.fixture
def table(write, texts, labels):
    return write("text,label\n" + "".join(map("{},{}\n".format, texts, labels)), "data.csv")


def test_terms_are_weighted_as_by_scikit_learn(texts):
    features = Features([*texts, "", "cat cat cat"], [], reading_state([]))
    (counts,) = features.term_counts(["words"])
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(counts).toarray()
    assert counts.toarray()[-1].max() == 3
    np.testing.assert_allclose(features.matrix(["words"]).toarray(), expected, atol=1e-6)


def test_spelling_learns_some_ngrams_and_counts_any_that_were_learned():
    every = np.sort(ngram_hashes(["horse"], range(3, 7))[1])
    assert Features(["horse", "a"], [], reading_state([])).spelling().count_nonzero(
        axis=1
    ).tolist() == [5 + 3, 1]
    state = reading_state([]) | {"ngrams": every, "ngram_widths": range(3, 7)}
    assert Features(["horse"], [], state).spelling().nnz == 5 + 4 + 3 + 2


def test_classify_save_and_predict(cli, model, table, write, tmp_path):
    report = json.loads(
        cli("classify", model, "--train", table, "--save", tmp_path / "c", "--json").out
    )
    assert (report["accuracy"], report["trained_on"], report["tested_on"]) == (1, 96, 24)
    assert report["confusion"] == (8 * np.eye(3)).tolist()
    assert {path.suffix for path in (tmp_path / "c").iterdir()} == {".json", ".npy"}
    texts = write("a cat, a dog\n\nж\nzinc gold\n")
    first, blank, _, last = cli("predict", tmp_path / "c", texts).out.splitlines()
    assert (first, blank, last) == ("animals", "", "metals")
    assert (
        "never replaces"
        in cli("classify", model, "--train", table, "--save", model, "--overwrite", status=1).err
    )
    assert "is a model" in cli("predict", model, table, status=1).err


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [{"learner": learner} for learner in get_args(Learner)]
    + [{"features": [feature]} for feature in get_args(Feature)]
    + [
        {"learner": learner, "features": ["bow"], "paper_filter": True}
        for learner in ("nu-svm", "forest")
    ],
    ids=str,
)
def test_every_choice_learns_and_is_saved_whole(vectors, texts, labels, tmp_path, options, classes):
    rows = [row for n, row in enumerate(zip(texts, labels, strict=False)) if n % 3 < classes]
    own, names = zip(*rows, strict=True)
    fitted = Classifier.fit(vectors, own[:-20], names[:-20], also=vectors, **options)
    fitted.save(tmp_path)
    assert (
        Classifier.load(tmp_path).predict(own[-20:]) == fitted.predict(own[-20:]) == [*names[-20:]]
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("learner", "twin"),
    [
        ("logistic", LogisticRegression()),
        ("nu-svm", NuSVC(nu=0.6, gamma=0.2)),
        ("forest", RandomForestClassifier(250, random_state=0)),
        ("neural", MLPClassifier(random_state=0)),
    ],
)
def test_arrays_decide_as_scikit_learn_does(learner, twin):
    random = np.random.default_rng(0)
    classes = np.arange(600) % 3
    rows = (random.normal(size=(600, 4)) + np.eye(4)[classes]).astype(np.float32)
    found = learners.predict(learners.learn(learner, rows[:200], classes[:200], 0, 0), rows[200:])
    # Only ties between classes are broken differently.
    assert np.mean(found == twin.fit(rows[:200], classes[:200]).predict(rows[200:])) >= 0.99


def test_a_tied_vote_goes_to_the_furthest_hyperplane():
    arrays = {"supports": np.zeros(0), "support_columns": np.zeros(0, int), "gamma": np.ones(1)}
    arrays |= {"support_starts": np.zeros(2, int), "duals": np.zeros((1, 3))}
    arrays |= {"pairs": np.array([[0, 1], [0, 2], [1, 2]]), "biases": np.array([-0.1, 0.3, -0.2])}
    assert learners.predict(arrays, np.zeros((1, 2))).tolist() == [2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,kind\ncat dog,a\n", r"data\.csv: has no column 'label'"),
        ("text,label\ncat,a\ndog,A\n", r"data\.csv: has only one class"),
        ("text,label\ncat,a\ndog,\n", r"data\.csv, line 3: needs one label"),
        ("text,label\ncat,a\ndog,b\n", "none can be held out"),
    ],
)
def test_bad_labelled_data(vectors, write, content, message):
    with pytest.raises(BigloveError, match=message):
        biglove.classify(vectors, write(content, "data.csv"))


def test_no_row_is_dropped(vectors, table, write, caplog):
    report = biglove.classify(
        vectors, table, write("text,label\n,fruit\nж,new\ncat,Animals\n", "t.csv")
    )
    assert (report.tested_on, report.labels) == (3, ["animals", "fruit", "metals", "new"])
    assert "kept 1 empty texts, first in row 1" in caplog.text


def test_the_transformer_in_a_grid_search(vectors, model, texts, labels):
    pipeline = make_pipeline(Embedder(vectors), LogisticRegression())
    grid = {"embedder__weighting": ["mean", "distribution"], "embedder__model": [vectors, model]}
    assert (
        GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(texts[:120], labels).best_score_
        == 1
    )
    assert clone(pipeline)[0].model is vectors
    trained = clone(Embedder(dim=5, options={"epochs": 2}))
    assert (
        trained.fit_transform(iter(texts)).shape
        == (600, len(trained.get_feature_names_out()))
        == (600, 5)
    )


@pytest.mark.parametrize(
    ("name", "sizes", "classes"),
    [("sst", (8544, 2210), 5), ("mr", (10662, 10662), 2), ("20newsgroups", (11314, 7532), 20)],
)
def test_published_labelled_sets(data, name, sizes, classes):
    files = read_files(data / "eval" / name)
    train, test = (read_labelled(files, split, Reading()) for split in ("train", "test"))
    assert (len(train.texts), len(test.texts), len(set(test.labels))) == (*sizes, classes)
    assert sum(text.startswith("From:") for text in train.texts) < 50


def test_copies_do_not_raise_the_held_out_accuracy(vectors, write):
    rows = [f"{word}{n},{n % 2}\n" for n in range(200) for word in ("w", "W", " w", "w")]
    report = biglove.classify(vectors, write("text,label\n" + "".join(rows) + "w0,2\n", "a.csv"))
    assert report.accuracy < 0.75
    assert report.tested_on == 4 * 39
    assert report.classifier.labels == ["0", "1", "2"]


def test_settings_are_not_judged_on_copies_of_what_was_learned():
    kinds = np.arange(400) % 300
    judged, taught = validation_split(sparse.csr_array(np.eye(300, dtype=np.float32)[kinds]), 0)
    assert len(judged) > 40
    assert not {*kinds[judged]} & {*kinds[taught]}


def test_emoji_tell_classes_apart(vectors):
    texts, labels = ["great job 😂", "great job 😡"], ["glad", "cross"]
    assert (
        Classifier.fit(vectors, texts * 9, labels * 9, features=["words"]).predict(texts) == labels
    )


@pytest.mark.parametrize("options", [{"features": ["words"]}, {"learner": "naive-bayes"}], ids=str)
def test_chinese_is_segmented_without_vector_features(tmp_path, options):
    pytest.importorskip("icu4py", reason="needs the segment extra")
    texts, labels = ["我们喜欢音乐", "他们讨厌天气"], ["music", "weather"]
    model = biglove.train(texts * 9, method="svd", dim=2, segment=True)
    Classifier.fit(model, texts * 9, labels * 9, **options).save(tmp_path)
    assert Classifier.load(tmp_path).predict(["音乐很好听", "今天的天气"]) == labels


def test_binary_says_what_it_leaves_out(vectors, write, caplog):
    train = write("text,label\ncat,0\ndog,1\niron,3\ngold,4\n", "train.csv")
    test = write("text,label\npear,2\nplum,2\n", "test.csv")
    with pytest.raises(biglove.BigloveError, match=r"test\.csv: --binary leaves out the label 2"):
        biglove.classify(vectors, train, test, binary=True)
    assert "neutral" not in caplog.text
