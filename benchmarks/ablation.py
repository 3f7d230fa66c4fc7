"""What each part of the default method is worth for words alone, and what more dimensions cost."""

import logging
from unittest.mock import patch

import harness
import numpy as np
from wordnet import WordNet

import biglove
from biglove.training import pipeline, roles, statistics, unified, word_families
from biglove.vectors.morphology import evidence


def no_roles(vectors, words, shards):
    roles.project_topics(vectors, words, shards.engine.local.pool)
    return None, None


def equal_evidence(counts):
    return np.full(len(counts), evidence(counts).mean())


# Each part's module and name, and the value that takes it out.
NEUTRAL = {
    "Word families": (word_families, "_LEAST_CHANCE", 1),
    "Roles": (pipeline, "add_roles", no_roles),
    "Whitening": (roles, "_WHITENING", 0),
    "The gain on a rule's offset": (word_families, "_OFFSET_GAIN", 1),
    "More help from relatives for rarer words": (word_families, "_RARITY_POWER", 0),
    "Trusting frequent relatives more": (word_families, "evidence", equal_evidence),
    "Damping frequent words": (unified, "COMMON", 1),
    "A wider window on a small corpus": (statistics, "scarcity", lambda tokens: 0),
    "The background": (unified, "_BACKGROUND", 0),
}


def scorer(arguments, name):
    """Return what trains on a corpus, and gives analogies, mean ρ and *found* in the first band."""
    corpus, wordnet = harness.plain_corpus(arguments, name), WordNet(arguments.wordnet)

    def scores(**options):
        model = biglove.train(corpus, no_bigrams=True, threads=arguments.threads, **options)
        model = harness.restricted(model, model.words)
        quality = harness.quality(model, arguments.data, "held-out")
        found = float(wordnet.list_quality(model)["found"].split(",")[0])
        return np.array([quality["total"], quality["mean ρ"], found])

    return scores


def parts(arguments):
    rows = {}
    for name in ("wiki20", "wiki1", "medquad"):
        scores = scorer(arguments, name)
        whole, changed = scores(), {}
        for part, neutral in NEUTRAL.items():
            with patch.object(*neutral):
                changed[part] = scores()
        changed["Nothing, but another seed"] = scores(seed=7)
        for part, found in changed.items():
            rows.setdefault(part, {})[name] = "{:+.1f}, {:+.3f}, {:+.1f}".format(*found - whole)
    harness.print_markdown("Without", rows)


def dimensions(arguments):
    scores, columns = scorer(arguments, "wiki1"), ("analogies, %", "mean ρ", "found")
    rows = {str(dim): dict(zip(columns, scores(dim=dim), strict=True)) for dim in (100, 300, 1000)}
    harness.print_markdown("Dimensions, on wiki1", rows)


if __name__ == "__main__":
    logging.getLogger("biglove").setLevel(logging.ERROR)
    harness.run_parts(__doc__, {"parts": parts, "dimensions": dimensions})
