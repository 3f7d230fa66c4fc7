"""The choices that models and queries offer. `--help` reads this, so it imports nothing heavy."""

import sys
from numbers import Integral
from typing import Literal

from biglove.errors import BigloveError

# What a model's keys are, which decides how it reads a text: our tokenizer's words and the phrases
# among them, the biGloVe paper's bigrams with no words, or keys that another tool made.
ModelKind = Literal["words and phrases", "overlapping bigrams", "imported"]
Weighting = Literal["whitened", "frequency", "mean"]
ExportFormat = Literal[
    "glove",
    "word2vec",
    "word2vec-binary",
    "parquet",
    "csv",
    "npy",
    "projector",
    "model2vec",
    "biglove",
]
Only = Literal["words", "bigrams", "phrases"]


def checked_count(
    count: int, what: str = "the number to list", least: int = 1, most: int = sys.maxsize
) -> int:
    if not isinstance(count, Integral) or count < least:
        raise BigloveError(f"{what} must be a whole number of at least {least}, not {count!r}")
    if int(count) > most:
        raise BigloveError(f"{what} must be at most {most:,}, not {count:,}")
    return int(count)
