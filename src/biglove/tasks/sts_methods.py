"""The methods of `sts`. `--help` reads this, so it imports nothing heavy."""

from typing import Literal

StsMethod = Literal["alignment", "cosine", "mean", "paper"]
