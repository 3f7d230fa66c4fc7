"""Why a corpus has too little to learn from, where the cause is not `--min-count`."""

import numpy as np

from biglove.corpus.shards import Labels, Relabelled, Shard, Shards
from biglove.corpus.sources import IN_MEMORY
from biglove.corpus.vocabulary import most_frequent_count
from biglove.errors import BigloveError
from biglove.runtime.machine import Machine
from biglove.text.stop_words import WordFilter
from biglove.text.tokenizer import BREAK

# A word on each line gives 86% in French, where elisions are two tokens, and 96% in English.
_MOST_LONE = 0.75


def check_learnable(shards: Shards, word_filter: WordFilter) -> None:
    """Refuse a corpus that no lower `--min-count` would help."""
    check_document_lengths(shards)
    if not most_frequent_count(shards, word_filter):
        raise BigloveError(f"{shards.facts.name}: holds only stop words and numbers")


def check_document_lengths(shards: Shards) -> None:
    """Refuse a corpus in which most tokens are a whole document. This reads all of it again."""
    facts = shards.facts
    if sum(shards.engine.visit(_lone_tokens, shards.held)) <= _MOST_LONE * facts.tokens:
        return
    if facts.tokenized:
        cause = "lists hold a single token"
        advice = "Pass the texts themselves, or split each into its words."
    elif facts.name == IN_MEMORY:
        cause = "texts are a single word"
        advice = "Pass whole texts, or a list of tokens for each."
    else:
        cause = "documents are a single word"
        advice = (
            "If it has a word on each line, use --document paragraph or file. If it is a table, "
            "name the text with --column."
        )
    raise BigloveError(
        f"{facts.name}: most of its {cause}, so almost no words share a window. {advice}"
    )


def _lone_tokens(shard: Shard, machine: Machine) -> int:
    lone, before = 0, np.ones(1, np.bool_)
    for ids in Relabelled(Labels([], np.empty(0, np.int32), 0))(shard, machine):
        breaks = np.append(before, ids == BREAK)
        lone += int(np.count_nonzero(breaks[:-2] & ~breaks[1:-1] & breaks[2:]))
        before = breaks[-2:]
    return lone
