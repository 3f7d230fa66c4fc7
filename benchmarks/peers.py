"""Run one peer as a command, so that it is timed whole: peers.py NAME INPUT OUTPUT DIM THREADS

The command imports nothing of ours, and only the library that it needs.
"""

import re
import sys
from functools import partial
from pathlib import Path

import numpy as np


def word2vec(corpus, dim, threads, **settings):
    from gensim.models import Word2Vec

    common = {"window": 10, "sample": 1e-4, "epochs": 5, "min_count": 5}
    model = Word2Vec(corpus_file=corpus, vector_size=dim, workers=threads, **common, **settings)
    return model.wv.index_to_key, model.wv.vectors


def fast_text_model(corpus, dim, threads):
    import fasttext

    return fasttext.train_unsupervised(corpus, dim=dim, thread=threads, verbose=0)


def fast_text(corpus, dim, threads):
    model = fast_text_model(corpus, dim, threads)
    return model.words, [model.get_word_vector(word) for word in model.words]


def log_bilinear(corpus, dim, threads, inverse):
    import lbl

    return lbl.train(corpus, dim, threads, inverse)


PEERS = {
    "CBOW": partial(word2vec, alpha=0.05),
    "skip-gram": partial(word2vec, sg=1),
    "fastText": fast_text,
    "vLBL": partial(log_bilinear, inverse=False),
    "ivLBL": partial(log_bilinear, inverse=True),
}


def minilm_vectors(terms):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    # Short texts go faster in batches larger than the default.
    return model.encode(terms, batch_size=256)


def encode_terms(file, threads):
    import torch

    torch.set_num_threads(threads)
    terms = Path(file).read_text("utf-8").split("\n")
    return terms, minilm_vectors(terms)


def write_phrases(corpus, output):
    """Apply gensim's Phrases twice, so that a term can have more than two content words."""
    from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases

    def documents(path, tokenize):
        with path.open(encoding="utf-8") as lines:
            yield from map(tokenize, lines)

    def join(source, tokenize, target):
        found = Phrases(
            documents(source, tokenize), connector_words=ENGLISH_CONNECTOR_WORDS
        ).freeze()
        with target.open("w", encoding="utf-8") as file:
            file.writelines(" ".join(found[words]) + "\n" for words in documents(source, tokenize))

    once = output.with_suffix(".once")
    join(corpus, lambda line: re.findall(r"[^\W_]+", line.lower()), once)
    join(once, str.split, output)
    once.unlink()


def main(name, source, output, dim, threads):
    if name == "Phrases":
        write_phrases(Path(source), Path(output))
    elif name == "fastText with subwords":
        fast_text_model(source, dim, threads).save_model(output)
    else:
        words, vectors = (
            encode_terms(source, threads) if name == "MiniLM" else PEERS[name](source, dim, threads)
        )
        np.savez(output, words="\n".join(words), vectors=vectors)


def read_vectors(path):
    with np.load(path) as saved:
        return saved["words"].item().split("\n"), saved["vectors"]


def run(arguments, name, source, file, dim=100):
    """Return the output and the command's seconds, both of which are kept for `--reuse`."""
    import harness

    output = arguments.work / file
    timing = output.with_suffix(".seconds")
    if not (arguments.reuse and timing.exists()):
        timing.unlink(missing_ok=True)
        command = [sys.executable, __file__, name, source, output, dim, arguments.threads]
        timing.write_text(str(harness.timed(command).seconds))
    return output, float(timing.read_text())


def join_phrases(arguments, corpus):
    import harness

    return run(arguments, "Phrases", harness.raw_corpus(arguments, corpus), f"{corpus}-Phrases.txt")


if __name__ == "__main__":
    main(*sys.argv[1:4], *map(int, sys.argv[4:]))
