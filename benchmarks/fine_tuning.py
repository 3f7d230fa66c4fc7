"""What fine-tuning learns, and what it costs the old model."""

import logging
import random
from functools import partial

import harness
import judge
import numpy as np
import smart_open
from applications import splits
from harness import print_markdown, wiki40_model
from sklearn.linear_model import LogisticRegression

import biglove
from biglove.runtime.arrays import unit

JUDGED_WORDS = 30_000


def first_words(texts, count):
    """Whole texts, until they hold so many words."""
    kept = []
    for text in texts:
        kept.append(text)
        if (count := count - len(text.split())) <= 0:
            break
    return kept


def sample(texts, words):
    return first_words(random.Random(0).sample(texts, len(texts)), words)


def own_text(arguments, words):
    with smart_open.open(harness.shards(arguments.data, "0")[0], encoding="utf-8") as lines:
        return first_words(lines, words)


def answers(arguments):
    return [row["text"] for row in harness.medquad(arguments.data)]


def general_scores(arguments, old, model):
    """Analogies and similarities are among the old model's first words."""
    scores = harness.quality(harness.restricted(model, old.words[:JUDGED_WORDS]), arguments.data)
    sts = biglove.sts(model, arguments.data / "eval/stsbenchmark", method="cosine").pearson
    return {"analogies": scores["total"], "mean ρ": scores["mean ρ"], "STS": sts}


def domains(arguments):
    """By name: a corpus, and a measure of how well a model knows its domain."""
    pairs = [pair for half in judge.medquad_synonyms(arguments.data) for pair in half]
    train, test = splits(arguments, "20newsgroups")

    def synonyms(model):
        return judge.synonyms(model, pairs)["all"]

    def accuracy(model):
        examples, questions = (unit(model.embed(part.texts)) for part in (train, test))
        learner = LogisticRegression(C=10, max_iter=500).fit(examples, train.labels)
        return float(learner.score(questions, test.labels))

    return {"MedQuAD": (answers(arguments), synonyms), "20 Newsgroups": (train.texts, accuracy)}


def in_small_rounds(arguments, model):
    texts = own_text(arguments, 1_000_000)
    for number in range(8):
        model = biglove.train(texts[number::8], init=model)
    return model


def corpora(arguments):
    old = biglove.load(wiki40_model(arguments))
    general = partial(general_scores, arguments, old)
    own = own_text(arguments, 8_000_000)
    rows, model = {"unchanged": general(old)}, old
    for number in range(8):
        model = biglove.train(own[number::8], init=model)
        if number in (0, 7):
            rows[f"its own text, round {number + 1}"] = general(model)
    rows["its own text, 8 small rounds"] = general(in_small_rounds(arguments, old))
    for name, (texts, measure) in domains(arguments).items():
        unchanged = measure(old)
        for size in (None, 100_000, 2000):
            corpus = sample(texts, size) if size else texts
            model = biglove.train(corpus, init=old)
            rows[f"{name}, {f'{size:,} words' if size else 'all'}"] = general(model) | {
                "new keys": len(model) - len(old),
                "domain: unchanged": unchanged,
                "from nothing": measure(biglove.train(corpus)),
                "fine-tuned": measure(model),
            }
    print_markdown("wiki40's model", rows)


def peer_files(arguments):
    """gensim's CBOW as a file without counts, and its FastText with counts and n-grams."""
    from gensim.models import FastText, Word2Vec, fasttext

    cbow, subwords = arguments.work / "wiki4-cbow.bin", arguments.work / "wiki4-fasttext.bin"
    if not subwords.exists():
        with harness.plain_corpus(arguments, "wiki20").open(encoding="utf-8") as lines:
            texts = [line.split() for line in first_words(lines, 4_000_000)]
        options = {"vector_size": 100, "sample": 1e-4, "alpha": 0.05, "workers": 1}
        Word2Vec(texts, window=10, **options).wv.save_word2vec_format(cbow, binary=True)
        fasttext.save_facebook_model(FastText(texts, bucket=200_000, **options), str(subwords))
    return {"CBOW": cbow, "FastText": subwords}


def peers(arguments):
    rows, found = {}, domains(arguments)
    for peer, path in peer_files(arguments).items():
        old = biglove.load(path)
        general = partial(general_scores, arguments, old)
        rows[peer] = general(old)
        rows[f"{peer}, its own text"] = general(biglove.train(own_text(arguments, 10**6), init=old))
        for name, (texts, measure) in found.items():
            model = biglove.train(texts, init=old)
            domain = {"domain: unchanged": measure(old), "fine-tuned": measure(model)}
            rows[f"{peer}, {name}"] = general(model) | domain
    print_markdown("Other tools' vectors", rows)


def new_words(arguments):
    """Hide a fifth of the model's words, and see where a corpus puts those that it holds."""
    whole, rows = biglove.load(wiki40_model(arguments)), {}
    hidden = np.arange(300, JUDGED_WORDS, 5)
    old = whole.subset(np.setdiff1d(np.arange(JUDGED_WORDS), hidden))
    texts, others = answers(arguments), unit(old.vectors)
    for size in (2000, 10_000, 100_000, 1_000_000):
        model = biglove.train(sample(texts, size), init=old, no_bigrams=True)
        added = [whole.words[row] for row in hidden if whole.words[row] in model.lookup.ids]
        placed, true = (unit(np.array([m[word] for word in added])) for m in (model, whole))
        ranks = 1 + (placed @ others.T > np.vecdot(placed, true)[:, None]).sum(axis=1)
        rows[f"{size:,}"] = {"hidden words": len(added), "median rank": int(np.median(ranks))}
    print_markdown("Words of MedQuAD", rows)


if __name__ == "__main__":
    logging.getLogger("biglove").setLevel(logging.ERROR)
    harness.run_parts(__doc__, {"corpora": corpora, "peers": peers, "new-words": new_words})
