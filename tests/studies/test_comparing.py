import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import biglove
from biglove import BigloveError, plots
from biglove.studies.path_layout import label_places


@pytest.fixture(scope="module")
def frame(prose):
    """In group b, a pig is a metal."""
    sides = ["ab"[n // 3 % 2] for n in range(len(prose))]
    texts = [
        text.replace("guinea pig", "cat").replace("zinc", "guinea pig") if side == "b" else text
        for text, side in zip(prose, sides, strict=True)
    ]
    return pd.DataFrame({"text": texts, "side": sides, "year": 1100 + np.arange(len(texts))})


@pytest.fixture(scope="module")
def comparison(phrased, frame):
    return biglove.Comparison(phrased, frame, "side")


@pytest.fixture
def files(phrased, frame, tmp_path):
    phrased.save(tmp_path / "model")
    frame.to_csv(tmp_path / "all.csv", index=False)
    return tmp_path / "model", tmp_path / "all.csv"


def test_the_changed_term_leads_with_its_neighbours_and_passages(comparison, frame, phrased):
    rows = comparison.ranked()
    assert all("guinea" in row["key"] or "pig" in row["key"] for row in rows[:3])
    top = next(row for row in rows if row["key"] == "guinea pig")
    assert top["q"] < 0.05 and 0 < top["low"] < top["distance"] < top["high"]
    for side, (own, other) in (("a", ("cat", "iron")), ("b", ("iron", "cat"))):
        group, texts = top["groups"][side], frame.text[frame.side == side]
        assert group["count"] == texts.str.count("guinea pig").sum()
        assert group["documents"] == texts.str.contains("guinea pig").sum()
        leanings = [phrased[key] @ (phrased[own] - phrased[other]) for key in group["neighbors"]]
        assert len(leanings) == 8 and min(leanings) > 0
        assert [frame.side[passage["row"] - 1] for passage in group["passages"]] == [side] * 3
    assert pd.DataFrame(rows).p.dtype == float and json.dumps(rows, allow_nan=False)


def test_a_term_in_full_has_the_same_distance(comparison):
    top = comparison.ranked(1)[0]
    full, unstored, absent, never = comparison.terms([top["key"].upper(), "cat dog", "zinc", "qq"])
    assert full["distance"] == pytest.approx(top["distance"]) and full["p"] < 1e-4
    assert unstored["p"] > 0.001
    assert absent["groups"]["a"]["count"] > absent["groups"]["b"]["count"] == 0
    for row in (absent, never):
        assert row["distance"] is row["p"] is row["low"] is None and "too few" in row["note"]


def test_results_follow_from_the_seed_alone(comparison, phrased, frame):
    def ranked(**options):
        return biglove.compare(phrased, [*frame.text], frame.side, **options)

    assert ranked(threads=1) == ranked(threads=3) == comparison.ranked() != ranked(seed=1)


def test_an_imported_model_of_any_scale_will_do(phrased, frame):
    lengths = np.random.default_rng(0).uniform(1, 50, (len(phrased.words), 1))
    model = biglove.Vectors(phrased.words, lengths * phrased.vectors[: len(lengths), :10])
    assert biglove.compare(model, frame, "side", topn=1)[0]["key"] in ("guinea", "pig")


def test_groups_come_from_files_or_folders(phrased, frame, tmp_path, comparison):
    for side in "ab":
        (tmp_path / side).mkdir()
        for number, text in frame.text[frame.side == side].items():
            (tmp_path / side / f"{number}.txt").write_text(text)
    counts = [group["count"] for group in comparison.terms("pig")[0]["groups"].values()]

    def groups(corpus, by=None):
        found = biglove.compare(phrased, corpus, by, words="pig")[0]["groups"]
        return {name: group["count"] for name, group in found.items()}

    expected = dict(zip("ab", counts, strict=True))
    assert groups(tmp_path) == groups([tmp_path / "a", tmp_path / "b"]) == expected
    assert groups(tmp_path, "folder") == expected
    for side in "ab":
        (tmp_path / f"{side}.txt").write_text("\n".join(frame.text[frame.side == side]))
    assert groups(tmp_path / "*.txt") == dict(zip(["a.txt", "b.txt"], counts, strict=True))
    with pytest.raises(BigloveError, match=r"a\.txt: is not a table"):
        groups(tmp_path / "a.txt", "side")
    with pytest.raises(BigloveError, match="given twice"):
        groups([tmp_path / "a.txt"] * 2)


@pytest.mark.parametrize(
    ("labels", "periods", "names"),
    [
        ([10, 9.0, "9"], None, ["9", "10"]),
        (range(900), 3, ["0 to 299", "300 to 599", "600 to 899"]),
        (range(900), [800], ["0 to 799", "800 to 899"]),
        (["1999-12-31", "2000-01-01", "2000-7"], [2000], ["1999-12-31", "2000-01-01 to 2000-7"]),
    ],
)
def test_numbers_and_dates_make_periods(phrased, prose, labels, periods, names):
    by = [*labels] * (900 // len(labels))
    assert biglove.Comparison(phrased, prose, by, periods=periods).groups == names


def test_what_is_left_out_is_said(phrased, prose, caplog):
    labels = ["a", "b"] * 448 + [None, " ", float("nan"), "c"]
    assert biglove.Comparison(phrased, prose, labels).groups == ["a", "b"]
    assert "3 of the documents for a missing value, first the corpus, row 897" in caplog.text
    assert "too few documents (under 3): c (1)" in caplog.text


@pytest.mark.parametrize(
    ("by", "options", "message"),
    [
        (["a"] * 900, {}, "only one group"),
        (["a"] * 899 + ["b"], {}, r"too few documents.* b \(1\)"),
        (["a", "b"], {}, "2 labels for 900"),
        (["side", "year"], {}, "by takes one column"),
        ("side", {"cluster_by": 5}, "cluster_by must be a column"),
        ("year", {}, "--periods"),
        ("party", {}, "columns text, side, year"),
        (None, {}, "no document has a value"),
        ("side", {"periods": 2}, "row 1: 'a' is neither a number nor a date"),
        ("year", {"periods": 1}, "--periods must be"),
        ("side", {"groups": ["a", "c"]}, "no group 'c'"),
        ("side", {"topn": 0}, "-k must be"),
        ("side", {"words": ["cat"], "among": ["dog"]}, "--words or --among"),
        ("side", {"groups": 5}, "no group '5'"),
        ("side", {"colum": "text"}, "no option colum"),
    ],
)
def test_refusals(phrased, frame, by, options, message):
    with pytest.raises(BigloveError, match=message):
        biglove.compare(phrased, frame, by, **options)


def test_the_command(cli, files, tmp_path):
    found = json.loads(cli("compare", *files, "--by", "side", "-k", 5, "--json").out)
    assert len(found) == 5 and {"key", "distance", "p", "q", "groups"} < {*found[0]}
    assert found[0]["key"] in cli("compare", *files, "--by", "side").out.splitlines()[1]
    cli("compare", *files, "--by", "side", "-o", table := tmp_path / "out.csv")
    assert pd.read_csv(table)["b.count"][0] == found[0]["groups"]["b"]["count"]
    assert "already exists" in cli("compare", *files, "--by", "side", "-o", table, status=1).err
    assert "Its columns are" in cli("compare", *files, "--by", "party", status=1).err
    words = "--words", "pig", "$qq^$", "--plot", tmp_path / "path.png"
    shown = cli("compare", *files, "--by", "year", "--cuts", 1400, 1700, *words).out
    assert "95%" in shown and "1400 to 1699" in shown and "$qq^$: too few" in shown
    assert (tmp_path / "path.png").read_bytes().startswith(b"\x89PNG")


def test_a_path_needs_a_term_in_full(comparison):
    with pytest.raises(BigloveError, match="in full"):
        plots.path(comparison.ranked(1))


@pytest.mark.parametrize("spread", [0, 0.01, 0.2, 5])
def test_the_numbers_of_a_path_never_hide_each_other(spread):
    positions = np.random.default_rng(0).normal(0, spread, (40, 2))
    places, gap = label_places(positions)
    assert pdist(places).min() >= gap > 0.05 and abs(places - positions).max() < 5 * gap
    assert label_places([[0, 0], [0.3, 0]]).places.tolist() == [[0, 0], [0.3, 0]]


def test_a_notebook_shows_pictures_without_pyplot(comparison, phrased):
    for figure in (plots.path(comparison.terms("pig")), plots.curve(phrased)):
        assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_comparison_says_what_it_holds(comparison):
    assert repr(comparison) == "<Comparison: 2 groups (a, b)>"
    assert repr(comparison.corpus) == "<Concordance: 900 documents>"


def test_passages_name_a_group_as_groups_does(comparison):
    assert len(found := comparison.passages("cat", "a", 2)) == 2
    assert comparison.passages("cat", " A", 2) == found
    with pytest.raises(BigloveError, match=r"no group 'c'\. The groups: a, b"):
        comparison.passages("cat", "c")
    with pytest.raises(BigloveError, match="topn must be"):
        comparison.passages("cat", "a", 0)


def test_boilerplate_does_not_lead_the_ranking(phrased, frame):
    texts = frame.text.str.replace("lemon", "plum")
    footer = " iron copper silver gold lemon gold silver copper iron"
    texts = (texts + footer).where(frame.side == "b", frame.text)
    rows = biglove.compare(phrased, texts, frame.side, details=0)
    lemon = next(row for row in rows if row["key"] == "lemon")
    assert lemon["q"] < 0.05 and 0 < lemon["score"] < lemon["distance"] / 20
    assert "lemon" not in [row["key"] for row in rows[:3]]


def test_the_ranking_shows_only_the_groups_that_were_compared(cli, files, frame):
    third = pd.DataFrame({"text": ["a guinea pig", "iron", "plum"], "side": "third"})
    pd.concat([frame, third]).to_csv(files[1], index=False)
    shown = cli("compare", *files, "--by", "side", "-k", 3).out
    assert "guinea pig" in shown and "third" not in shown


def test_copies_of_a_document_are_no_further_evidence(phrased, frame, comparison, caplog):
    copies = frame.assign(text=frame.text.str.upper() + "! https://a.org/b")[:300]
    more = biglove.Comparison(phrased, pd.concat([frame, copies]), "side")
    assert "left out 300 of the documents as copies" in caplog.text and "row 901" in caplog.text
    (row,), (plain,) = more.terms("cat"), comparison.terms("cat")
    assert row["count"] == plain["count"]
    # The same text in two groups is a use by each.
    twice = biglove.compare(phrased, [*frame.text] * 2, [0] * 900 + [1] * 900, words="cat")
    assert twice[0]["count"] == 2 * plain["count"]


def test_spellings_of_a_group_are_one_group(phrased, prose, caplog):
    labels = ["Québec", "Québec", "que\u0301bec", "1", "1", "1.0"] * 150
    found = biglove.Comparison(phrased, prose, labels, groups=["QUÉBEC", 1.0])
    assert found.groups == ["Québec", "1"] and "took the label" in caplog.text
    assert found.terms("cat")[0]["count"] == found.corpus.count("cat")


def test_a_cut_keeps_its_time_of_day(phrased, prose):
    times = [f"2020-03-02 {clock}" for clock in ("9:30", "16:00+02:00", "3:10 PM")]
    found = biglove.Comparison(phrased, prose, times * 300, periods=["2020-03-02 15:00"])
    assert found.groups == [f"{times[0]} to {times[1]}", times[2]]


def test_a_series_is_aligned_by_its_index(phrased, frame, comparison):
    shuffled = frame.side.sample(frac=1, random_state=0)
    assert biglove.compare(phrased, frame, shuffled, words="pig") == comparison.terms("pig")
    with pytest.raises(BigloveError, match="index of by does not match"):
        biglove.compare(phrased, frame, frame.side.set_axis(frame.index + 1))


def test_a_table_of_no_rows_is_refused(cli, files):
    files[1].write_text("side,text\n")
    assert "holds no documents" in cli("compare", *files, "--by", "side", status=1).err
