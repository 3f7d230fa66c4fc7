"""scikit-learn's classifiers, each reduced to arrays so that it can be saved without pickle."""

import warnings
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import SVC, NuSVC

from biglove.classifiers.choices import Learner
from biglove.errors import BigloveError, explained
from biglove.runtime.arrays import Doubles
from biglove.runtime.memory import safe_limit, show_size
from biglove.runtime.threads import ThreadPool

Arrays = dict[str, NDArray[Any]]
Classes = NDArray[np.intp]

# The paper's ν and γ, for a bag of words and for vectors.
_NU, _GAMMA = {True: 0.5, False: 0.6}, {True: 0.05, False: 0.2}
# The kernel matrix has a number for every two texts.
_MOST_FOR_A_KERNEL = 30_000
_TREES, _NODE_VALUES_AT_ONCE = 250, 1 << 25
_ROWS_AT_ONCE, _SCORES_AT_ONCE = 1024, 1 << 22


def learn(learner: Learner, rows: Any, classes: Classes, terms: int, seed: int) -> Arrays:
    """The first `terms` columns of `rows` are of words and bigrams."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if learner == "blend":
            # Brings in Numba, which `predict` need not.
            from biglove.classifiers.blend import blend

            return blend(rows, classes, terms, seed)
        _check_memory(learner, len(classes), rows.shape[1], int(classes.max()) + 1)
        if learner == "logistic":
            model = LogisticRegression(max_iter=300).fit(rows, classes)
            return _with_two_columns({"weights": model.coef_.T, "biases": model.intercept_})
        if learner == "naive-bayes":
            if rows.min() < 0:
                raise BigloveError("naive Bayes needs counts, so it cannot use vectors as features")
            bayes = MultinomialNB(alpha=1).fit(rows, classes)
            return {"weights": bayes.feature_log_prob_.T, "biases": bayes.class_log_prior_}
        if learner == "forest":
            return _forest(rows, classes, seed)
        if learner == "neural":
            return _network(rows, classes, seed)
        return _kernel_svm(learner, rows, classes)


def predict(arrays: Arrays, rows: Any) -> Classes:
    rule = _by_kernel if "supports" in arrays else _by_trees if "roots" in arrays else _by_layers
    step = max(_SCORES_AT_ONCE // len(arrays.get("biases", [0])), 1)
    starts = range(0, rows.shape[0], step if rule is _by_layers else min(step, _ROWS_AT_ONCE))
    return np.concatenate([rule(arrays, rows[at : at + starts.step]) for at in starts])


def _check_memory(learner: Learner, texts: int, features: int, classes: int) -> None:
    """Refuse a learner whose arrays, which grow with the classes, would not fit."""
    # L-BFGS keeps twenty past steps, and a kernel SVM has a machine for each pair of classes.
    numbers = {"logistic": 32 * features * classes, "naive-bayes": 4 * (features + texts) * classes}
    numbers |= dict.fromkeys(("svm", "nu-svm"), 2 * texts * classes**2)
    if (size := 8 * numbers.get(learner, 0)) > (limit := safe_limit()):
        raise BigloveError(
            f"--learner {learner} needs about {show_size(size)} of memory for {classes:,} labels, "
            f"but {show_size(limit)} is available. The default learner needs far less."
        )


def _with_two_columns(arrays: Arrays) -> Arrays:
    """With two classes, scikit-learn scores only the second."""
    if len(arrays["biases"]) == 1:
        for name in ("weights", "biases"):
            arrays[name] = np.concatenate([-arrays[name], arrays[name]], axis=-1)
    return arrays


def _network(rows: Any, classes: Classes, seed: int) -> Arrays:
    from sklearn.neural_network import MLPClassifier

    enough = len(classes) >= 500 and np.bincount(classes).min() >= 10
    model = MLPClassifier(early_stopping=bool(enough), random_state=seed).fit(rows, classes)
    (hidden, weights), (hidden_biases, biases) = model.coefs_, model.intercepts_
    arrays = {"hidden": hidden, "hidden_biases": hidden_biases}
    return _with_two_columns(arrays | {"weights": weights, "biases": biases})


def _by_layers(arrays: Arrays, rows: Any) -> Classes:
    if "pruned" in arrays:
        cells = arrays["pruned"], arrays["classes"], arrays["starts"]
        weights = sparse.csr_array(cells, (rows.shape[1], len(arrays["biases"])))
        weights.check_format()
        rows = sparse.csr_array(rows, dtype=np.float32)
        floors = np.outer(rows[:, : arrays["terms"][0]].sum(axis=1), arrays["floors"])
        return np.asarray(((rows @ weights).toarray() + floors + arrays["biases"]).argmax(axis=1))
    if "hidden" in arrays:
        rows = np.maximum(rows @ arrays["hidden"] + arrays["hidden_biases"], 0)
    return np.asarray((rows @ arrays["weights"] + arrays["biases"]).argmax(axis=1))


def _kernel_svm(learner: Learner, rows: Any, classes: Classes) -> Arrays:
    """One machine for every two classes."""
    if len(classes) > _MOST_FOR_A_KERNEL:
        raise BigloveError(f"--learner {learner} takes at most {_MOST_FOR_A_KERNEL:,} texts")
    gamma, nu = _GAMMA[sparse.issparse(rows)], _NU[sparse.issparse(rows)]

    def separate(pair: tuple[int, int]) -> tuple[Doubles, float, float]:
        own = np.flatnonzero(np.isin(classes, pair))
        sides, kernel = classes[own] == pair[1], rbf_kernel(rows[own].astype(float), gamma=gamma)
        # ν cannot exceed twice the smaller class's share.
        feasible = min(nu, 1.98 * min(sides.mean(), 1 - sides.mean()))
        model = NuSVC(nu=feasible) if learner == "nu-svm" else SVC()
        with explained(f"--learner {learner} cannot separate these texts", ValueError):
            model.set_params(kernel="precomputed").fit(kernel, sides)
        duals = np.zeros(len(own))
        duals[model.support_] = model.dual_coef_[0]
        everyone = np.zeros(len(classes))
        everyone[own] = duals
        return everyone, model.intercept_[0], max(duals @ kernel @ duals, 1e-30) ** 0.5

    with ThreadPool(2) as pool:
        pairs = np.array([*combinations(range(classes.max() + 1), 2)])
        duals, biases, norms = map(np.array, zip(*pool.map(separate, pairs), strict=True))
    used = np.flatnonzero(duals.any(axis=0))
    supports = sparse.csr_array(rows[used])
    return {
        "supports": supports.data,
        "support_columns": supports.indices,
        "support_starts": supports.indptr,
        # Scaled so that a decision is the distance from the hyperplane.
        "duals": duals[:, used].T / norms,
        "biases": biases / norms,
        "pairs": pairs,
        "gamma": np.array([gamma]),
    }


def _by_kernel(arrays: Arrays, rows: Any) -> Classes:
    """The class with the most votes. Of tied ones, the one whose vote was the furthest."""
    cells = arrays["supports"], arrays["support_columns"], arrays["support_starts"]
    supports = sparse.csr_array(cells, (len(arrays["duals"]), rows.shape[1]))
    supports.check_format()
    supports = supports if sparse.issparse(rows) else supports.toarray()
    kernel = rbf_kernel(rows, supports, gamma=float(arrays["gamma"][0]))
    distances, pairs = kernel @ arrays["duals"] + arrays["biases"], arrays["pairs"]
    winners = np.arange(len(kernel))[:, None], np.where(distances > 0, pairs[:, 1], pairs[:, 0])
    votes, furthest = np.zeros((2, len(kernel), pairs.max() + 1))
    np.add.at(votes, winners, 1)
    np.maximum.at(furthest, winners, abs(distances))
    return np.asarray(np.where(votes == votes.max(axis=1)[:, None], furthest, -1).argmax(axis=1))


def _forest(rows: Any, classes: Classes, seed: int) -> Arrays:
    from sklearn.ensemble import RandomForestClassifier

    def grow(count: int) -> list[tuple[NDArray[Any], ...]]:
        """A tree has a number for every node and class, so keep only its choices."""
        forest = RandomForestClassifier(count, n_jobs=-1, random_state=random).fit(rows, classes)
        return [
            (
                np.column_stack([tree.children_left, tree.children_right]),
                tree.feature.copy(),
                tree.threshold.copy(),
                tree.value[:, 0].argmax(axis=1),
            )
            for tree in (grown.tree_ for grown in forest.estimators_)
        ]

    # Forests that share a generator grow the trees that one whole forest would.
    random = np.random.RandomState(seed)
    step = max(_NODE_VALUES_AT_ONCE // (2 * len(classes) * (int(classes.max()) + 1)), 1)
    trees = (tree for done in range(0, _TREES, step) for tree in grow(min(step, _TREES - done)))
    children, columns, thresholds, choices = zip(*trees, strict=True)
    roots = np.cumsum([0, *map(len, children[:-1])])
    return {
        "roots": roots,
        # A leaf has the children -1.
        "children": np.vstack(
            [np.where(c < 0, -1, c + r) for c, r in zip(children, roots, strict=True)]
        ),
        "columns": np.concatenate(columns),
        "thresholds": np.concatenate(thresholds),
        "choices": np.concatenate(choices),
    }


def _by_trees(arrays: Arrays, rows: Any) -> Classes:
    """The most common decision of the trees."""
    count, trees, rows = rows.shape[0], len(arrays["roots"]), rows.astype(np.float32)
    nodes, owners = np.tile(arrays["roots"], count), np.repeat(np.arange(count), trees)
    moving = np.arange(len(nodes))
    # Children follow their parents, so even a damaged file cannot make this go round for ever.
    while len(moving := moving[arrays["children"][nodes[moving]].min(axis=1) > nodes[moving]]):
        at = nodes[moving]
        goes_right = rows[owners[moving], arrays["columns"][at]] > arrays["thresholds"][at]
        nodes[moving] = arrays["children"][at, goes_right.astype(np.intp)]
    votes = np.zeros((count, arrays["choices"].max() + 1))
    np.add.at(votes, (owners, arrays["choices"][nodes]), 1)
    return np.asarray(votes.argmax(axis=1))
