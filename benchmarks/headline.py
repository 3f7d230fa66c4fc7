"""The default model with default queries, beside gensim, fastText and a sentence transformer."""

import logging
import sys
import zlib
from collections import defaultdict
from functools import cache, cached_property

import harness
import judge
import numpy as np
import peers
from harness import plain

import biglove
from biglove.runtime.arrays import best_ids, unit


class CosineSearch:
    """Answers as a model does, from any table of terms.

    `parts` gives the vectors that stand for a query, by term: one, several to average, or none.
    As in gensim and fastText, those terms are left out of the answer.
    """

    def __init__(self, terms, vectors, parts):
        self.terms, self.units, self.parts = terms, unit(vectors), cache(parts)
        self.rows = defaultdict(list)
        for row, term in enumerate(terms):
            self.rows[plain(term)].append(row)

    def __contains__(self, query):
        return bool(self.parts(query))

    def __getitem__(self, query):
        if query not in self:
            raise biglove.BigloveError(f"no vector for {query}")
        return unit(unit(np.array([*self.parts(query).values()])).sum(axis=0))

    def similarity(self, first, second):
        return float(self[first] @ self[second])

    def neighbors(self, queries):
        for start in range(0, len(queries), 100):
            some = queries[start : start + 100]
            products = np.array([self[query] for query in some]) @ self.units.T
            for query, cosines in zip(some, products, strict=True):
                yield self._best(cosines, [query], 10)

    def analogy(self, a, b, c, topn):
        return self._best(self.units @ unit(self[b] - self[a] + self[c]), [a, b, c], topn)

    def _best(self, cosines, asked, count):
        own = [
            row for query in asked for term in self.parts(query) for row in self.rows[plain(term)]
        ]
        cosines[own] = -np.inf
        return [(self.terms[row], cosines[row]) for row in best_ids(cosines, count)]


def underscored(query):
    return plain(query).replace(" ", "_")


class Tools:
    """Each method trains a tool on one file of raw text, and returns it with its seconds."""

    def __init__(self, arguments, name, queries):
        self.arguments, self.name, self.queries = arguments, name, queries

    @cached_property
    def _ours(self):
        corpus, label = harness.raw_corpus(self.arguments, self.name), f"{self.name}-default"
        usage = harness.median_of_three(harness.train_command(self.arguments, [corpus], label))
        return biglove.load(self.arguments.work / label), usage.seconds

    @cached_property
    def _joined(self):
        return peers.join_phrases(self.arguments, self.name)

    def _after_phrases(self, peer, file):
        corpus, joining = self._joined
        output, training = peers.run(self.arguments, peer, corpus, f"{corpus.stem}-{file}")
        return output, joining + training

    def default(self):
        return self._ours

    def plain_cosine(self):
        """Our vectors, searched as the peers' are: with no limit on terms that repeat the query."""
        model, seconds = self._ours
        rows = model.search.rows()

        def parts(query):
            return {query: model[query]} if query in model else {}

        search = CosineSearch([model.keys[row] for row in rows], model.vectors[rows], parts)
        search.similarity = model.similarity
        return search, seconds

    def cbow(self):
        output, seconds = self._after_phrases("CBOW", "CBOW.npz")
        terms, vectors = peers.read_vectors(output)
        stored = dict(zip(terms, vectors, strict=True))

        def parts(query):
            keys = [underscored(query)] if underscored(query) in stored else plain(query).split()
            return {key: stored[key] for key in keys if key in stored}

        return CosineSearch(terms, vectors, parts), seconds

    def fast_text(self):
        import fasttext

        output, seconds = self._after_phrases("fastText with subwords", "fastText.bin")
        model = fasttext.load_model(str(output))
        terms = [term for term in model.words if term != fasttext.EOS]

        def parts(query):
            return {query: model[underscored(query)]}

        return CosineSearch(terms, np.array([model[term] for term in terms]), parts), seconds

    def minilm(self):
        """It finds no terms, so it ranks those that we list. Its seconds are for encoding them."""
        model, _ = self._ours
        text = "\n".join(model.keys[row] for row in model.search.rows()).encode()
        # The checksum keeps --reuse from taking the vectors of another list.
        listed = self.arguments.work / f"{self.name}-terms-{zlib.crc32(text):08x}.txt"
        listed.write_bytes(text)
        output, seconds = peers.run(self.arguments, "MiniLM", listed, f"{listed.stem}.npz")
        terms, vectors = peers.read_vectors(output)
        known = dict(zip(terms, vectors, strict=True))
        others = sorted(self.queries.difference(known))
        known.update(zip(others, peers.minilm_vectors(others), strict=True))
        return CosineSearch(terms, vectors, lambda query: {query: known[query]}), seconds


TOOLS = {
    "biglove": ("biglove", Tools.default),
    "cosine": ("biglove, by plain cosine", Tools.plain_cosine),
    "CBOW": ("gensim's Phrases and CBOW", Tools.cbow),
    "MiniLM": ("all-MiniLM-L6-v2, on biglove's terms", Tools.minilm),
    "fastText": ("gensim's Phrases and fastText", Tools.fast_text),
}
CORPORA = {
    "wiki20": judge.WikipediaQuestions,
    "wiki40": judge.WikipediaQuestions,
    "medquad": judge.MedquadQuestions,
}


def compare(arguments, corpus):
    questions = CORPORA[corpus](arguments)
    tools, rows = Tools(arguments, corpus, questions.terms), {}
    for name, train in map(TOOLS.get, arguments.only):
        tool, seconds = train(tools)
        rows[name] = {"seconds": seconds} | questions.scores(tool)
        print(name, rows[name], file=sys.stderr, flush=True)
    harness.print_markdown(corpus, rows)


if __name__ == "__main__":
    logging.getLogger("biglove").setLevel(logging.ERROR)
    parser = harness.parser(__doc__)
    parser.add_argument("--corpus", nargs="+", choices=CORPORA, default=["wiki40", "medquad"])
    parser.add_argument("--only", nargs="+", choices=TOOLS, default=TOOLS)
    arguments = parser.parse_args()
    harness.print_machine()
    for corpus in arguments.corpus:
        compare(arguments, corpus)
