import csv
import json
import re
from random import Random

import numpy as np
import pandas as pd
import pytest

import biglove

# The terms of a line have like contexts. Earlier terms are more frequent.
ALIKE = """
    tablespoon, tbsp
    shlex, sh
    tbi, traumatic brain injury
    fbi, federal bureau of investigation
    u.s., united states
    breadcrumbs, bread crumbs
    dry breadcrumbs, dry bread crumbs
    colors, colours
    honorable, honourable
    flavored, flavoured
    harbor, harbour
    résumés, resumes
    école, ecole
    adviser, advisor
    laboratory, lab
    macrocephaly, microcephaly
    macrocytic, microcytic
    macroscopic, microscopic
    hypertension, hypotension
    fireman, firemen
    postman, postmen
    chairman, chairmen
    walked, walker, walks, walk
    mix, mixing
    fix, fixing
    dry, drying
    xxvii, xxxvii
    v7.5, v75
    1e-9, 1e9
    7 ounce, .7 ounce, -7 ounce
    Apple, apple
    ms, multiple sclerosis, mass spectrometry
"""
# Each of these has other neighbours.
UNLIKE = [
    "tasty brown icing",
    "therapist",
    "the rapist",
    "four",
    "flour",
    "tour",
    "timetable",
    "tt",
]


@pytest.fixture(scope="module")
def planted():
    random = np.random.default_rng(0)
    groups = [line.strip().split(", ") for line in ALIKE.strip().splitlines()]
    groups += [[key, *(f"w{place}x{n}" for n in range(50))] for place, key in enumerate(UNLIKE)]
    rows = {}
    for group in groups:
        centre = random.normal(size=64)
        rows |= {key: centre + random.normal(0, 0.3, 64) for key in group}
    words, phrases = ([key for key in rows if (" " in key) == kind] for kind in (False, True))
    return biglove.Vectors(words, [rows[key] for key in words + phrases], phrases)


@pytest.fixture
def folder(planted, tmp_path):
    planted.save(tmp_path / "model")
    return tmp_path / "model"


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return {(row["key"], row["variant"]): row for row in csv.DictReader(file)}


def test_spelling_proposes_and_contexts_confirm(planted):
    found = planted.variants()
    assert {pair[:3] for pair in found if pair.is_sure} == {
        ("tablespoon", "tbsp", "shortened"),
        ("tbi", "traumatic brain injury", "initials"),
        ("fbi", "federal bureau of investigation", "initials"),
        ("u.s.", "united states", "initials"),
        ("ms", "multiple sclerosis", "initials"),
        ("ms", "mass spectrometry", "initials"),
        ("breadcrumbs", "bread crumbs", "joined"),
        ("colors", "colours", "spelling"),
        ("honorable", "honourable", "spelling"),
        ("flavored", "flavoured", "spelling"),
        ("harbor", "harbour", "spelling"),
        ("école", "ecole", "spelling"),
    }
    assert {pair[:3] for pair in found if not pair.is_sure} == {
        ("résumés", "resumes", "spelling"),
        ("adviser", "advisor", "spelling"),
        ("laboratory", "lab", "shortened"),
        ("shlex", "sh", "shortened"),
    }
    assert [pair.score for pair in found] == sorted((pair.score for pair in found), reverse=True)
    assert planted.variants(2) == found[:2]


def test_a_trained_model_finds_what_its_corpus_swaps(prose):
    swaps = {"guinea pig": "gp", "stainless steel": "stainlesssteel"}
    random, terms = Random(0), re.compile("|".join(swaps))
    texts = [terms.sub(lambda m: random.choice([m[0], swaps[m[0]]]), text) for text in prose]
    found = biglove.train(texts, dim=16, min_count=3).variants()
    assert {frozenset(pair[:2]) for pair in found} >= {*map(frozenset, swaps.items())}


@pytest.mark.parametrize("keys", [["a"], ["-", "_", "."], ["a b", "ab", "1"]])
def test_few_and_odd_keys(keys):
    assert biglove.Vectors(keys, np.zeros((len(keys), 3))).variants() == []


@pytest.mark.parametrize("bigrams", [["new york"], ["e-mail address", "email address"]])
def test_a_model_without_words(bigrams):
    model = biglove.Vectors([], np.ones((len(bigrams), 3)), bigrams, kind="overlapping bigrams")
    assert [pair.variant for pair in model.variants()] == bigrams[1:]


def test_the_command_prints_pairs(cli, folder, planted):
    shown = json.loads(cli("variants", folder, "-k", 3, "--json").out)
    assert shown == [pair._asdict() for pair in planted.variants(3)]
    assert [*shown[0]] == ["key", "variant", "kind", "score"]
    assert "traumatic brain injury" in cli("variants", folder).out


def test_verdicts_last_through_rounds(cli, folder, tmp_path):
    table, rules = tmp_path / "list.csv", tmp_path / "synonyms.txt"
    cli("variants", folder, "-o", table, "--synonyms", rules)
    assert "tablespoon, tbsp\n" in rules.read_text() and "lab" not in rules.read_text()
    rows = rows_of(table)
    assert (rows["tablespoon", "tbsp"]["keep"], rows["laboratory", "lab"]["keep"]) == ("yes", "")
    rows["tablespoon", "tbsp"]["keep"] = "no"
    rows["laboratory", "lab"] |= {"key": "lab", "variant": "laboratory", "keep": "Y"}
    del rows["harbor", "harbour"]
    pd.DataFrame(rows.values()).assign(why="mine").to_csv(table, index=False)
    before = rows_of(table)
    cli("variants", folder, "--reviewed", table, "-o", table, "--synonyms", rules, "--overwrite")
    after = rows_of(table)
    assert after.pop(("harbor", "harbour"))["keep"] == "yes" and after == before
    written = rules.read_text()
    assert "lab, laboratory\n" in written and "tbsp" not in written and "harbor" not in written


def test_new_verdicts_take_the_columns_type(cli, folder, tmp_path):
    table = tmp_path / "list.parquet"
    pd.DataFrame({"Term": ["tbsp"], "Variant": ["tablespoon"], "Keep": [False]}).to_parquet(table)
    cli("variants", folder, "--reviewed", table, "-o", table, "--overwrite", "-k", 2)
    saved = pd.read_parquet(table)
    assert saved.Keep.tolist() == [False, True, True] and saved.Variant.notna().all()


@pytest.mark.parametrize(
    ("rows", "rules"),
    [
        ("e-mail,email,y|email,e mail,y|lab,laboratory,", "e-mail, email, e mail"),
        ("tbsp,tablespoon,y|tablespoon,tbs,y", "tbsp, tablespoon, tbs"),
        ("ms,muscle spasm,y|mass spectrum,ms,y", "ms, muscle spasm|mass spectrum, ms"),
        (
            "ms,m.s.,y|ms,muscle spasm,y|m.s.,mass spectrum,y",
            "ms, m.s.|ms, muscle spasm|m.s., mass spectrum",
        ),
        (
            "lp,labor party,y|lp,labour party,y|labor party,labour party,y",
            "lp, labor party, labour party",
        ),
        ("ann,anne,y|anne,anna,y|ann,anna,n", "ann, anne|anne, anna"),
        ("ann,anne,y|anne,ann,n|#a,'=a,y", r"\#a, \=a"),
    ],
)
def test_pairs_chain_only_where_that_is_safe(cli, folder, write, tmp_path, rows, rules):
    table = write(f"key,variant,keep|{rows}|".replace("|", "\n"), "list.csv")
    cli("variants", folder, "--reviewed", table, "--synonyms", tmp_path / "rules.txt")
    assert (tmp_path / "rules.txt").read_text().splitlines() == rules.split("|")


def test_a_word_list_is_refused(cli, folder, write):
    table = write("key,keep\niron,yes\n", "list.csv")
    assert "no column 'variant'" in cli("variants", folder, "--reviewed", table, status=1).err
