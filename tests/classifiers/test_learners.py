"""The default learner's parts, and every learner with many labels."""

import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from biglove import BigloveError, Classifier
from biglove.classifiers import blend, learners
from biglove.kernels import linear_svm


def examples(size, width, count):
    rows = sparse.random_array((size, width), density=0.2, dtype=np.float32, rng=0).tocsr()
    return rows, np.arange(size) % count


@pytest.mark.parametrize("count", [3, linear_svm.AT_ONCE])
def test_svms_match_liblinear(count):
    (rows, classes), costs = examples(80, 30, count), np.linspace(0.05, 1, count)
    members = classes[:, None] == np.arange(count)
    weights, biases = linear_svm.fit_svms(rows, members, costs, 0, tolerance=1e-6, most_passes=5000)
    for m, cost in enumerate(costs):
        twin = LinearSVC(C=cost, tol=1e-8).fit(rows.toarray(), members[:, m])
        expected = np.append(twin.coef_, twin.intercept_)
        np.testing.assert_allclose(np.append(weights[:, m], biases[m]), expected, atol=1e-3)


def test_a_pass_matches_numpy():
    rows, classes = examples(20, 30, 3)
    members, order = classes[:, None] == np.arange(3), np.random.default_rng(0).permutation(20)
    weights, biases = linear_svm.fit_svms(rows, members, np.full(3, 0.5), 0, most_passes=1)
    sides = np.where(members, 1, -1)
    expected = np.zeros((31, 3))
    for row, side in zip(np.c_[rows.toarray(), np.ones(20)][order], sides[order], strict=True):
        steps = np.maximum((1 - side * (row @ expected)) / (row @ row + 1), 0)
        expected += np.outer(row, side * steps)
    np.testing.assert_allclose(np.vstack([weights, biases]), expected, atol=1e-5)


def test_naive_bayes_matches_scikit_learn():
    rows, classes = examples(80, 30, 5)
    above, floors = blend.TrainingSet(rows, classes, rows[:, :20]).bayes(np.arange(2, 5), 0.25)
    twin = MultinomialNB(alpha=0.25).fit(rows[:, :20], classes)
    np.testing.assert_allclose(above.toarray() + floors[:, None], twin.feature_log_prob_[2:], 1e-5)


@pytest.mark.parametrize(("count", "is_pruned"), [(150, False), (500, True)])
def test_many_labels_keep_only_their_largest_weights(vectors, tmp_path, count, is_pruned):
    random, train = np.random.default_rng(0), 5 * count
    labels = [str(n % count) for n in range(6 * count)]
    words = [
        [*random.integers(8, size=5) + 8 * int(n), *random.integers(8 * count, size=5)]
        for n in labels
    ]
    texts = [" ".join(f"w{n}" for n in row) for row in words]
    features = ["words", "bigrams"]
    Classifier.fit(vectors, texts[:train], labels[:train], features=features).save(tmp_path)
    predicted = Classifier.load(tmp_path).predict(texts[train:])
    assert np.mean(np.array(predicted) == labels[train:]) > 0.93
    # Most of a text's nine bigrams are features of their own.
    kept = max(np.load(path).size for path in tmp_path.glob("learner_*.npy"))
    assert (kept < 8 * train * count / 4) == is_pruned


def test_a_forest_grown_in_parts_is_the_same():
    """With so many classes, the trees are grown in two parts."""
    rows, classes = examples(280, 4, 280)
    with warnings.catch_warnings(action="ignore"):
        found = learners.learn("forest", rows, classes, 0, 0)
        whole = RandomForestClassifier(250, random_state=0).fit(rows, classes)
    trees = [tree.tree_ for tree in whole.estimators_]
    np.testing.assert_equal(found["thresholds"], np.concatenate([t.threshold for t in trees]))
    np.testing.assert_equal(found["columns"], np.concatenate([t.feature for t in trees]))
    np.testing.assert_equal(np.diff(found["roots"]), [t.node_count for t in trees[:-1]])
    choices = np.concatenate([t.value[:, 0].argmax(axis=1) for t in trees])
    np.testing.assert_equal(found["choices"], choices)


@pytest.mark.parametrize("learner", ["logistic", "naive-bayes", "svm", "nu-svm"])
def test_a_learner_that_cannot_fit_is_refused(monkeypatch, learner):
    monkeypatch.setattr(learners, "safe_limit", lambda: 10**7)
    with pytest.raises(BigloveError, match=r"needs about .* for 900 labels, but 10 MB"):
        learners.learn(learner, *examples(900, 100, 900), 0, 0)
