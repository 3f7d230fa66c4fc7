"""Phrase vectors on wiki40, beside summed words, gensim and the paper's method."""

import logging
import re
from pathlib import Path

import harness
import numpy as np
import peers
from harness import plain, print_markdown, timed, train_command
from judge import frequent_terms
from wordnet import WordNet
from xopen import xopen

import biglove
from biglove.runtime.arrays import unit
from biglove.tables.datasets import read_texts
from biglove.tables.evaluation_sets import read_set
from biglove.tables.records import Reading
from biglove.tasks.coverage import coverage
from biglove.tasks.evaluation import answer_analogies, correlation

NEIGHBOURS = {
    "united nations": ["security council", "secretary general", "human rights"],
    "st louis": ["kansas city", "saint louis"],
    "major league": ["professional baseball", "baseball player"],
}


def quality(vectors, data, vector_of=None):
    """Score every row. A phrase with no vector has a cosine of 0, and its analogies are wrong."""

    def own(term):
        return unit(vectors[term]) if term in vectors else np.zeros(vectors.dim, np.float32)

    vector_of = vector_of or own
    (path,) = (data / "eval/bird").glob("*.txt")
    bird = read_set(path)
    cosines = [vector_of(first) @ vector_of(second) for first, second in bird.pairs]
    sections = read_set(data / "eval/analogy/questions-phrases.txt").sections
    questions = [question for rows in sections.values() for question in rows]

    rows = vectors.search.rows()
    places = {row: place for place, row in enumerate(rows.tolist())}
    table, ids = [*unit(vectors.vectors[rows])], {}
    if vector_of is not own:
        table = [vector_of(vectors.keys[row]) for row in rows]
    for term in {term for question in questions for term in question}:
        if (ids.setdefault(term, places.get(vectors.index(term), len(table)))) == len(table):
            table.append(vector_of(term))
    asked = np.array([[ids[term] for term in question] for question in questions])
    right = answer_analogies(np.array(table), len(rows), asked[:, :3]) == asked[:, 3]
    return {
        "BiRD": correlation(bird.ratings, cosines),
        "BiRD, held-out": correlation(bird.ratings[1::2], cosines[1::2]),
        "analogies, %": 100 * float(right.mean()),
    }


def neighbours_found(vectors):
    only = "bigrams" if vectors.bigrams else None
    found = 0
    for query, wanted in NEIGHBOURS.items():
        near = [plain(key) for key, _ in vectors.most_similar(query, (), 400, only)]
        found += len(set(wanted) & set([key for key in near if " " in key][:20]))
    return f"{found} of 7"


def long_terms(arguments):
    typed = {plain(term): term for term in WordNet(arguments.wordnet).long_nouns()}
    lines = (line for shard in harness.shards(arguments.data, "0123") for line in xopen(shard))
    terms = frequent_terms(typed, lines, 20)
    folder = harness.wiki40_model(arguments)
    vectors = biglove.load(folder)
    stored = np.mean([vectors.index(typed[term]) is not None for term in terms])
    size = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    row = {
        "phrases": len(vectors.phrases),
        "listed": len(vectors.search.rows("phrases")),
        "MB": size,
    }
    print_markdown(
        "wiki40", {"default": row | {"WordNet's terms": len(terms), "stored, %": 100 * stored}}
    )


def listing(arguments):
    """Count the everyday terms that are listed, and write the phrases of 100 top tens to label.

    The recipes are dpapathanasiou/recipes on GitHub, as recipes.txt in --work with one to a line.
    """
    recipes = arguments.work / "recipes.txt"
    models = {
        "wiki40": lambda: biglove.load(harness.wiki40_model(arguments)),
        "medquad": lambda: biglove.train([row["text"] for row in harness.medquad(arguments.data)]),
    } | ({"recipes": lambda: biglove.train(recipes)} if recipes.exists() else {})
    rows = {}
    for name, model in models.items():
        vectors = model()
        terms = (Path(__file__).with_name("terms") / f"{name}.txt").read_text().splitlines()
        missing = [t for t in terms if (row := vectors.index(t)) is None or not vectors.listed[row]]
        lists = vectors.neighbors(frequent_queries(vectors))
        shown = [
            key for near in lists for key, _ in near if vectors.index(key) >= len(vectors.words)
        ]
        (arguments.work / f"{name}-shown.txt").write_text("\n".join(shown), "utf-8")
        rows[name] = {
            "everyday terms listed": f"{len(terms) - len(missing)} of {len(terms)}",
            "missing": ", ".join(missing),
            "phrases in top tens": len(shown),
        }
    print_markdown("Listing", rows)


def frequent_queries(vectors):
    """Every fifth of the 350 commonest content words, and of the 150 commonest listed phrases."""
    function = set(vectors.settings["function_words"])
    words = [word for word in vectors.words if word.isalpha() and word not in function]
    phrases = sorted(vectors.search.rows("phrases"), key=lambda row: -vectors.counts[row])
    return words[:350:5] + [vectors.keys[row] for row in phrases[:150:5]]


def main(arguments):
    shards, models = harness.shards(arguments.data, "0123"), {}
    for name, options in {
        "unified": [],
        "words": ["--no-bigrams"],
        "biglove": ["--method", "biglove", "--min-count", 20],
    }.items():
        timed(train_command(arguments, shards, f"raw40-{name}", *options))
        models[name] = biglove.load(arguments.work / f"raw40-{name}")
    joined, _ = peers.join_phrases(arguments, "wiki40")
    output, _ = peers.run(arguments, "CBOW", joined, f"{joined.stem}-CBOW.npz")
    models["gensim"] = biglove.Vectors(*peers.read_vectors(output))
    ours, words = models["unified"], models["words"]

    def summed(term):
        parts = [unit(words[word]) for word in re.findall(r"[^\W_]+", term) if word in words]
        return unit(np.sum(parts or [np.zeros(words.dim, np.float32)], axis=0))

    titles = {"unified": "default", "gensim": "Phrases and CBOW", "biglove": "`--method biglove`"}
    rows = {
        title: quality(models[name], arguments.data)
        | {"paper's neighbours": neighbours_found(models[name])}
        for name, title in titles.items()
    }
    rows["summed words"] = quality(ours, arguments.data, summed)
    print_markdown("wiki40", rows)

    found = coverage(shards, read_texts(arguments.data / "eval/sst/test.txt", Reading()))
    shares = {kind: getattr(found, kind) for kind in ("trained", "composed", "spelled", "covered")}
    shares |= {f"paper's method, min-count {t.min_count}": t.covered for t in found.thresholds}
    print_markdown("SST's test bigrams", {k: {"share": f"{v:.1%}"} for k, v in shares.items()})


if __name__ == "__main__":
    logging.getLogger("biglove").setLevel(logging.ERROR)
    harness.run_parts(__doc__, {"bigrams": main, "terms": long_terms, "listing": listing})
