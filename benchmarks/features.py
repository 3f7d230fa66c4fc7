"""Time each feature beside the fastest peer, on a small input and a large one."""

import bz2
import json
import logging
import os
import re
import sys
import time
from collections import Counter
from itertools import pairwise, starmap
from random import Random

import harness
import numpy as np
import pandas as pd
from gensim.corpora import WikiCorpus
from gensim.models import KeyedVectors
from harness import BIGLOVE, timed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from xopen import xopen

import biglove
from biglove.corpus.reading import read_corpus
from biglove.corpus.vocabulary import frequent_words
from biglove.reporting import silent
from biglove.runtime.machine import Machine
from biglove.runtime.map_reduce import Engine
from biglove.settings import resolve
from biglove.tables.datasets import read_labelled
from biglove.tables.folders import read_files
from biglove.tables.pairs import read_pairs
from biglove.tables.records import Reading
from biglove.tasks.evaluation import evaluate

WORD = re.compile(r"\w+")
ROUNDS = 6
GENSIM_PHRASES = """
import sys
from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases

corpus, joined, passes = sys.argv[1:]
learned = []

def sentences():
    found = map(str.split, open(corpus, encoding="utf-8"))
    for phrases in learned:
        found = map(phrases.__getitem__, found)
    return found

for _ in range(int(passes)):
    learned.append(Phrases(sentences(), connector_words=ENGLISH_CONNECTOR_WORDS).freeze())
with open(joined, "w", encoding="utf-8") as file:
    file.writelines(" ".join(words) + "\\n" for words in sentences())
"""


def seconds(work):
    """The best of as many runs as fit a second, which is one run for slow work."""
    times = []
    while sum(times) < 1 and len(times) < 20:
        times.append(elapsed(work))
    return min(times)


def row(own, peer, other, unit="s"):
    times = {f"biglove, {unit}": f"{own:.4g}", "peer": peer, f"peer, {unit}": f"{other:.4g}"}
    return times | {"speed-up": f"{other / own:.2f}"}


def race(title, races):
    rows = {
        name: row(seconds(ours), peer, seconds(theirs))
        for name, (ours, peer, theirs) in races.items()
    }
    harness.print_markdown(title, rows)


def in_turns(ours, theirs, rounds):
    """Give each round's input to one side and then the other, and return their best times."""
    times = [(elapsed(ours, given), elapsed(theirs, given)) for given in rounds]
    return np.min(times, axis=0)


def elapsed(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def reading(arguments):
    """From a file to its word counts. Peers use a regular expression and a `Counter`."""
    work, shard = arguments.work, harness.shards(arguments.data, "3")[0]
    with xopen(shard) as lines:
        table = pd.DataFrame({"text": [line.rstrip("\n") for line in lines]})
    table.to_csv(work / "a.csv"), table.to_parquet(work / "a.parquet")
    table.to_json(work / "a.jsonl", orient="records", lines=True)
    page = "WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: {}\r\n\r\n{}\r\n\r\n"
    pages = (page.format(len(text.encode()), text) for text in table.text)
    (work / "a.wet").write_bytes("".join(pages).encode())
    dump = max((arguments.data / "formats/mediawiki").iterdir(), key=lambda f: f.stat().st_size)
    head, start, rest = bz2.decompress(dump.read_bytes()).partition(b"<page>")
    body, _, _ = (start + rest).rpartition(b"</mediawiki>")
    (work / "a.xml.bz2").write_bytes(bz2.compress(head + 10 * body + b"</mediawiki>"))

    def ours(path):
        with Engine(Machine(arguments.threads)) as engine:
            read = read_corpus(path, resolve({}), engine, silent)
            frequent_words(read.shards, read.word_filter, 5)

    def counted(texts):
        counts = Counter()
        for text in texts:
            counts.update(WORD.findall(text.lower()))

    def wiki(path):
        counts = Counter()
        for words in WikiCorpus(path, arguments.threads, dictionary={}).get_texts():
            counts.update(words)

    peers = {
        "300 news stories": (arguments.data / "formats/text/lee_background.cor", xopen),
        "10M words, zstd": (shard, xopen),
        "10M words, CSV": (work / "a.csv", lambda path: pd.read_csv(path).text),
        "10M words, JSONL": (work / "a.jsonl", lambda p: (json.loads(r)["text"] for r in xopen(p))),
        "10M words, Parquet": (work / "a.parquet", lambda path: pd.read_parquet(path).text),
        "10M words, WET": (work / "a.wet", xopen),
    }
    races = {
        name: (lambda p=path: ours(p), "Python", lambda p=path, read=read: counted(read(p)))
        for name, (path, read) in peers.items()
    }
    for name, path in (("206 wiki pages", dump), ("2,060 wiki pages", work / "a.xml.bz2")):
        races[name] = (lambda p=path: ours(p), "WikiCorpus", lambda p=path: wiki(p))
    ours(dump)  # The first run may compile.
    race("reading", races)


def files(arguments):
    work, random = arguments.work, np.random.default_rng(0)
    races = {}
    for size, dim in ((1000, 50), (400_000, 300)):
        rows = random.normal(0, 0.4, (size, dim)).round(5)
        own = biglove.Vectors([f"word{n}" for n in range(size)], rows)
        peer, name = own.to_gensim(), f"{size:,} × {dim}"
        text, binary, folder, kv = (work / f"{size}.{end}" for end in ("vec", "bin", "own", "kv"))
        for label, path in (("text", text), ("binary", binary)):
            flag = {"binary": label == "binary"}
            races[f"export {label}, {name}"] = (
                lambda v=own, p=path: v.export(p, overwrite=True),
                "gensim",
                lambda v=peer, p=path, f=flag: v.save_word2vec_format(p, **f),
            )
            races[f"load {label}, {name}"] = (
                lambda p=path: biglove.load(p),
                "gensim",
                lambda p=path, f=flag: KeyedVectors.load_word2vec_format(p, **f),
            )
        races[f"save, {name}"] = (
            lambda v=own, p=folder: v.save(p, True),
            "gensim",
            lambda v=peer, p=kv: v.save(str(p)),
        )
        races[f"load and look up, {name}"] = (
            lambda p=folder: biglove.load(p)["word7"],
            "gensim",
            lambda p=kv: KeyedVectors.load(str(p), mmap="r")["word7"],
        )
    race("files", races)


class Peers:
    """gensim with the same keys as the wiki40 model: those that can be neighbours, or the words."""

    def __init__(self, arguments):
        self.folder, self.sets = harness.wiki40_model(arguments), arguments.data / "eval"
        own = biglove.load(self.folder)
        rows = own.search.rows()
        self.listed = biglove.Vectors([own.keys[n] for n in rows], own.vectors[rows]).to_gensim()
        self.words = biglove.Vectors(own.words, own.vectors[: len(own.words)]).to_gensim()
        self.sentences = [
            text
            for split in ("train", "dev", "test")
            for text in self.labelled(f"sst/{split}.txt", "train").texts
        ]

    def labelled(self, name, split):
        return read_labelled(read_files(self.sets / name), split, Reading())

    def mean(self, text):
        return self.words.get_mean_vector(tokens(text))

    def cosine(self, first, second):
        return self.words.n_similarity(tokens(first), tokens(second))


def tokens(text):
    return WORD.findall(text.lower()) or ["the"]


def calls(arguments):
    """One call at a time, as a service makes them. No input comes twice."""
    peers, random = Peers(arguments), Random(0)
    words = random.sample(peers.words.index_to_key[:30_000], 30_000)
    listed = [word for word in words if word in peers.listed]
    sentences = random.sample(distinct := [*dict.fromkeys(peers.sentences)], len(distinct))
    starts = [*dict.fromkeys(" ".join(text.split()[:5]) for text in sentences)]
    races = {
        "`embed`, a sentence": ("embed", peers.mean, [*zip(sentences)]),
        "`embed`, five words": ("embed", peers.mean, [*zip(starts)]),
        "`similarity`, two words": ("similarity", peers.words.similarity, [*pairwise(words)][::2]),
        "`most_similar`": ("most_similar", peers.listed.most_similar, [*zip(listed[:600])]),
    }
    rows = {}
    for name, (method, theirs, inputs) in races.items():
        ours, size = getattr(biglove.load(peers.folder), method), len(inputs) // ROUNDS
        sides = (lambda given, call=call: [*starmap(call, given)] for call in (ours, theirs))
        times = in_turns(*sides, (inputs[n::ROUNDS][:size] for n in range(ROUNDS)))
        own, other = (times * 1e6 / size).round(1)
        rows[name] = row(own, "gensim", other, "µs")
    harness.print_markdown("single calls", rows)


def queries(arguments):
    peers = Peers(arguments)
    own, analogies = biglove.load(peers.folder), peers.sets / "analogy/questions-words.txt"
    peers.listed.save(kv := str(arguments.work / "peer.kv"))
    script = f"from gensim.models import KeyedVectors as K; K.load({kv!r}).most_similar('sun')"
    many = peers.listed.index_to_key[1000:2000]
    races = {
        "`--help`": (
            lambda: timed([*BIGLOVE, "--help"]),
            "importing gensim",
            lambda: timed([sys.executable, "-c", "import gensim"]),
        ),
        "`neighbors`, whole command": (
            lambda: timed([*BIGLOVE, "neighbors", peers.folder, "sun"]),
            "gensim",
            lambda: timed([sys.executable, "-c", script]),
        ),
        "1,000 queries": (
            lambda: own.neighbors(many),
            "gensim",
            lambda: [*map(peers.listed.most_similar, many)],
        ),
        "`evaluate`, 19,544 analogies": (
            lambda: evaluate(own, [analogies]),
            "gensim",
            lambda: peers.words.evaluate_word_analogies(analogies),
        ),
    }
    race("queries", races)


def tasks(arguments):
    """Each round has a model that has built its indexes, but has not seen the task's texts."""
    peers = Peers(arguments)

    def fresh_models(count):
        for _ in range(count):
            model = biglove.load(peers.folder)
            model.embed(20 * ["A text of several plain words, and one thatisnotstored."], "mean")
            yield model

    def cosines(_):
        for group in read_pairs(read_files(peers.sets / "sts2012"), "test", Reading()):
            for pair in zip(group.firsts, group.seconds, strict=True):
                peers.cosine(*pair)

    def classifiers(name):
        train, test = (peers.labelled(name, split) for split in ("train", "test"))

        def ours(model):
            biglove.Classifier.fit(model, train.texts, train.labels).predict(test.texts)

        def baseline(_):
            terms = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
            make_pipeline(terms, LinearSVC()).fit(train.texts, train.labels).predict(test.texts)

        return ours, "TF-IDF and SVM", baseline

    races = {
        "`embed`, SST's 11,855": (
            lambda model: model.embed(peers.sentences),
            "gensim",
            lambda _: [*map(peers.mean, peers.sentences)],
            5,
        ),
        "`sts`, 3,108 pairs": (
            lambda model: biglove.sts(model, peers.sets / "sts2012"),
            "gensim's cosine",
            cosines,
            5,
        ),
        "`classify`, sst": (*classifiers("sst"), 5),
        "`classify`, 20newsgroups": (*classifiers("20newsgroups"), 1),
    }
    rows = {}
    for name, (ours, peer, theirs, rounds) in races.items():
        own, other = in_turns(ours, theirs, fresh_models(rounds))
        rows[name] = row(own, peer, other)
    harness.print_markdown("tasks", rows)


def phrases(arguments):
    """From a plain file to one with its phrases joined, in processes of their own."""
    work, corpus = arguments.work, harness.plain_corpus(arguments, "wiki10")
    model, joined = work / "joining", work / "joined.txt"
    train = [*BIGLOVE, "train", corpus, "-o", model, "--threads", arguments.threads, "--overwrite"]
    rewrite = [*BIGLOVE, "tokenize", model, corpus, "-o", joined, "--overwrite"]
    peer = [sys.executable, "-c", GENSIM_PHRASES, corpus, joined]
    runs = {
        "gensim's `Phrases`, for two words": [[*peer, 1]],
        "The same twice, for up to four": [[*peer, 2]],
        "`train`, then `tokenize`": [train, rewrite],
        "The same, with `--dim 1 --window 1`": [[*train, "--dim", 1, "--window", 1], rewrite],
        "`tokenize` alone": [rewrite],
    }
    rows = {}
    for name, commands in runs.items():
        before = os.times()
        usages = [*map(timed, commands)]
        after = os.times()
        cpu = sum(after[2:4]) - sum(before[2:4])
        rows[name] = {
            "seconds": f"{sum(usage.seconds for usage in usages):.1f}",
            "CPU seconds": f"{cpu:.1f}",
            "peak MB": f"{max(usage.megabytes for usage in usages):,.0f}",
        }
    harness.print_markdown("joining the phrases of 10M words", rows)


def commands(arguments):
    """Whole commands that no peer has, with a small model and with a large one."""
    work, speeches = arguments.work, arguments.data / "domain/sotu.csv.zst"
    stories = arguments.data / "formats/text/lee_background.cor"
    timed(harness.train_command(arguments, [stories], "stories"))
    (terms := work / "terms.txt").write_text("war\narmy\nsoldiers\nattack\n")
    sizes = {
        "300 stories": (work / "stories", stories),
        "wiki40's model, 1.8M words": (harness.wiki40_model(arguments), speeches),
    }
    rows, out = {}, ["-o", work / "out.csv", "--overwrite"]
    for size, (model, texts) in sizes.items():
        calls = {
            "phrases": [],
            "variants": [],
            "analogy": ["man", "he", "woman"],
            "tokenize": [texts, "-o", work / "out.txt", "--overwrite"],
            "score": [texts, "--list", terms, *out],
        }
        for name, rest in calls.items():
            usage = harness.median_of_three([*BIGLOVE, name, model, *rest])
            rows.setdefault(f"`{name}`", {})[size] = f"{usage.seconds:.2f}"
    harness.print_markdown("seconds", rows)


if __name__ == "__main__":
    logging.getLogger("biglove").setLevel(logging.ERROR)
    parts = reading, files, calls, queries, tasks, phrases, commands
    harness.run_parts(__doc__, {part.__name__: part for part in parts})
