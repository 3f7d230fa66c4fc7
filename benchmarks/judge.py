"""Judging what a tool answers to default queries, with words and phrases together.

A tool has `in`, `neighbors`, `analogy` and `similarity`, as a model has. A question that it cannot
answer counts as wrong, and such a pair has a cosine of 0.
"""

from collections import Counter
from itertools import chain

import harness
import numpy as np
from harness import plain
from wordnet import WordNet

from biglove import BigloveError
from biglove.tables.evaluation_sets import SimilaritySet, read_set
from biglove.tasks.evaluation import correlation

SMALL_WORDS = {"a", "an", "the", "s", "and", "or", "of", "for", "in", "on", "to", "by", "at"}
SMALL_WORDS |= {"with", "from"}


def share_a_word(*terms):
    """Forms of a word count as that word, so only its first letters are compared."""
    first, second = (
        {word[:5].rstrip("s") for word in plain(term).split() if word not in SMALL_WORDS}
        for term in terms
    )
    return not first.isdisjoint(second)


def top_tens(tool, queries):
    answerable = [query for query in queries if query in tool]
    return dict(zip(answerable, map(dict, tool.neighbors(answerable)), strict=True))


def found_and_echo(tool, wordnet, queries):
    """Per 100 entries: relatives that share no word with the query, and others that share one."""
    judged = []
    for query, entries in top_tens(tool, queries).items():
        related = wordnet.relatives(wordnet.synsets_of_term(query))
        judged += [
            (bool(related & wordnet.synsets_of_term(key)), share_a_word(query, key))
            for key in entries
        ]
    kinds = (True, False), (False, True)
    return [10 * judged.count(kind) / len(queries) for kind in kinds]


def synonyms(tool, pairs):
    """How often, in percent, a term's top ten hold its synonym."""
    lists = top_tens(tool, {query for query, _ in pairs})
    hits = np.array([plain(other) in map(plain, lists.get(query, ())) for query, other in pairs])
    shares = np.array([share_a_word(*pair) for pair in pairs])
    parts = {"all": hits, "apart": hits[~shares], "sharing a word": hits[shares]}
    return {name: 100 * float(part.mean()) for name, part in parts.items()}


def analogies(tool, questions):
    right = [
        all(term in tool for term in asked) and tool.analogy(*asked, topn=1)[0][0] == answer
        for *asked, answer in questions
    ]
    return 100 * float(np.mean(right))


def agreement(tool, rated, measure):
    """The correlation of cosines with people's ratings."""

    def cosine(pair):
        try:
            return tool.similarity(*pair)
        except BigloveError:
            return 0.0

    return correlation(rated.ratings, [*map(cosine, rated.pairs)], measure)


class WikipediaQuestions:
    """Lists and analogies for terms that wiki40 holds, and the held-out rows of the rated sets."""

    def __init__(self, arguments):
        folder = arguments.data / "eval"

        def lines(name):
            return (folder / "lists/wiki40" / name).read_text("utf-8").splitlines()

        def held_out(name):
            rows = harness.HALVES["held-out"]
            return SimilaritySet(*(part[rows] for part in read_set(folder / name)))

        self.wordnet = WordNet(arguments.wordnet)
        self.phrases, self.words = lines("phrases.txt"), lines("words.txt")
        self.synonyms = [line.split("\t") for line in lines("synonyms.tsv")]
        self.analogies = [line.split("\t") for line in lines("analogies.tsv")]
        self.word_sets = [held_out(f"wordsim/{file}") for file in harness.SIMILARITY_SETS.values()]
        self.bird = held_out("bird/BiRD.txt")
        rated = (rated.pairs for rated in (*self.word_sets, self.bird))
        self.terms = set().union(
            self.phrases, self.words, *self.synonyms, *self.analogies, *chain(*rated)
        )

    def scores(self, tool):
        listed = synonyms(tool, self.synonyms)
        two_sided = {
            "phrase queries: found, echo": found_and_echo(tool, self.wordnet, self.phrases),
            "word queries: found, echo": found_and_echo(tool, self.wordnet, self.words),
            "synonyms: apart, sharing a word": (listed["apart"], listed["sharing a word"]),
        }
        return {name: "{:.1f}, {:.1f}".format(*sides) for name, sides in two_sided.items()} | {
            "analogies, %": analogies(tool, self.analogies),
            "word similarity": np.mean([agreement(tool, s, "spearman") for s in self.word_sets]),
            "BiRD": agreement(tool, self.bird, "pearson"),
        }


class MedquadQuestions:
    """The synonyms of the held-out topics."""

    def __init__(self, arguments):
        _, self.pairs = medquad_synonyms(arguments.data)
        self.terms = {topic for topic, _ in self.pairs}

    def scores(self, tool):
        found = synonyms(tool, self.pairs)
        return {"pairs": len(self.pairs)} | {f"{kind}, %": share for kind, share in found.items()}


def frequent_terms(terms, texts, least):
    """Those of the plain `terms` that the texts hold so often, whatever lies between the words."""
    beginnings = {
        " ".join(words[:n]) for words in map(str.split, terms) for n in range(len(words) + 1)
    }
    counts = Counter()
    for words in (plain(text).split() for text in texts):
        for start, run in enumerate(words):
            while run in beginnings:
                counts[run] += 1
                start += 1
                run = f"{run} {words[start]}" if start < len(words) else None
    return {term for term in terms if counts[term] >= least}


def medquad_synonyms(data):
    """MedQuAD's topics and listed synonyms that both occur five times, in two halves by topic."""
    lines = (data / "domain/medquad-synonyms.tsv").read_text("utf-8").splitlines()
    pairs = {tuple(map(plain, line.split("\t"))): line.split("\t") for line in lines}
    texts = (row["text"] for row in harness.medquad(data))
    frequent = frequent_terms({term for pair in pairs for term in pair}, texts, 5)
    kept = {(a, b): typed for (a, b), typed in pairs.items() if a != b and {a, b} <= frequent}
    tuned = set(sorted({a for a, _ in kept})[::2])
    return [
        [typed for (a, _), typed in kept.items() if (a in tuned) == half] for half in (True, False)
    ]
