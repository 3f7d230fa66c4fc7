import json
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import biglove
from biglove.tables.folders import read_files
from biglove.tables.pairs import read_pairs
from biglove.tables.records import Reading
from biglove.tasks.sts import predict_ratings, ranking_accuracy

PAIRS = [("cat; dog", "dog; cat", 5), ("cat horse", "goat", 3), ("iron", "zinc gold", 3.5)]
PAIRS += [("cat", "iron", 0), ("plum pear", "sheep", 1), ("", "cat", 0)]


@pytest.mark.parametrize("method", ["alignment", "cosine"])
def test_a_file_is_scored_alone_as_among_others(phrased, method, write):
    groups = [
        write("text1,text2,score\n" + "".join(f"{a},{b},{s}\n" for a, b, s in rows), f"{n}.csv")
        for n, rows in enumerate([PAIRS[:2], PAIRS[2:]])
    ]
    for group, scored in zip(groups, biglove.sts(phrased, groups, method=method).sets, strict=True):
        (alone,) = biglove.sts(phrased, [group], method=method).sets
        assert scored.scores == pytest.approx(alone.scores, abs=1e-6)


def test_an_empty_list_of_training_files_is_refused(phrased, write):
    with pytest.raises(biglove.BigloveError, match="holds no files"):
        biglove.sts(phrased, write("text1,text2\ncat,dog\n", "p.csv"), [], method="paper")


def test_pairs_are_scored_from_any_table(cli, model, write):
    tabs = write(
        "Score\tText1\tText2\r\n" + "".join(f"{s}\t{a}\t{b}\r\n" for a, b, s in PAIRS), "p.tsv"
    )
    lines = [json.dumps({"text1": a, "text2": b, "score": s}) for a, b, s in PAIRS]
    first, second = (
        json.loads(cli("sts", model, "--test", data, "--json").out)
        for data in (tabs, write("\n".join(lines), "p.jsonl"))
    )
    scores = first["sets"][0]["scores"]
    assert (scores[0], scores[-1]) == (pytest.approx(1), 0)
    assert first["pearson"] == second["pearson"] > 0.8
    assert first["pearson"] == pytest.approx(np.corrcoef(scores, [s for *_, s in PAIRS])[0, 1])
    assert cli("sts", model, "--test", write("text1,text2\ncat,cat\n", "u.csv")).out == "1.000\n"
    for method in ("alignment", "paper"):
        found = biglove.sts(biglove.load(model), tabs, tabs, method=method)
        assert max(found.sets[0].scores) > 3


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2))
def test_ranking_accuracy_is_over_all_couples(rows):
    signs = [np.sign((a - c) * (b - d)) for (a, b), (c, d) in combinations(rows, 2) if a != c]
    expected = pytest.approx((np.mean(signs) + 1) / 2) if signs else None
    assert ranking_accuracy(*np.array(rows, float).T) == expected


def test_published_pairs(data):
    for name, sizes in [("sts2012", [399, 459, 750, 750, 750]), ("stsbenchmark", [1379])]:
        groups = read_pairs(read_files(data / "eval" / name), "test", Reading())
        assert sorted(len(group.scores) for group in groups) == sizes


def test_sts_trains_on_a_data_frame_and_prints_briefly(phrased):
    frame = pytest.importorskip("pandas").DataFrame(100 * PAIRS, None, ["text1", "text2", "score"])
    found = biglove.sts(phrased, frame, frame)
    assert max(found.sets[0].scores) > 3
    assert len(repr(found)) < 300


@pytest.mark.filterwarnings("error::FutureWarning")
def test_the_papers_sts_learner_is_hardly_regularized():
    # A penalty of the usual size would give all three the commonest label.
    examples, ratings = np.array([[0.0], [0.0], [0.2]]), np.array([1.0, 1.0, 4.0])
    assert predict_ratings(examples, ratings, examples, "paper").tolist() == [1, 1, 4]
