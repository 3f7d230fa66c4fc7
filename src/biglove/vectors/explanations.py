"""Why a term has no key or is not listed, and which option would change that."""

import numpy as np

from biglove.text.phrases import LONGEST_BY_DEFAULT
from biglove.vectors.model_data import ModelData

_OWN_TERMS = "Name it in --phrases FILE when training"


def explain(model: ModelData, text: str) -> str | None:
    """Return whole sentences, or `None` for a listed key and where the model does not know."""
    if (row := model.lookup.find(text)) is not None:
        return None if model.listed[row] else _why_unlisted(model, row)
    if model.lookup.is_wildcard(text):
        return None
    settings, tokens = model.settings, model.lookup.tokenizer(text)
    if not _knows_its_limits(model) or not tokens:
        return None
    if len(tokens) == 1:
        return _why_no_word(model, tokens[0])
    if not model.rule and (settings.get("no_bigrams") or settings["method"] != "unified"):
        return "The model has no phrases, which take the default --method without --no-bigrams."
    return f"{_why_no_phrase(model, text, tokens)} {_OWN_TERMS} to give it a key, if it occurs."


def why_words_lack_keys(model: ModelData) -> str:
    """A sentence on the limits of the vocabulary, or none if the model does not know them."""
    if not _knows_its_limits(model):
        return ""
    too_rare = f"It occurs less often than --min-count, which was {model.settings['min_count']:,}"
    if most := model.settings.get("max_vocab"):
        return f"{too_rare}, or is not among the {most:,} words of --max-vocab."
    return f"{too_rare}."


def _knows_its_limits(model: ModelData) -> bool:
    return model.kind == "words and phrases" and "min_count" in model.settings


def _why_unlisted(model: ModelData, row: int) -> str:
    if longer := _longer_term(model, row):
        reason = f"it stands too often inside longer terms, such as {longer!r}"
    else:
        reason = "the corpus does not use it as a term of its own"
    return (
        f"It is left out of lists of neighbours, except with --exact, since {reason}. "
        f"{_OWN_TERMS} to list it."
    )


def _longer_term(model: ModelData, row: int) -> str | None:
    """The commonest listed phrase that holds this key, if such phrases take many of its uses."""
    if not (rule := model.rule):
        return None
    size = len(model.words)
    own = [row] if row < size else rule.sequences[row - size, : rule.lengths[row - size]]
    holders = np.flatnonzero((rule.sequences == own[0]).any(axis=1) & model.listed[size:])
    runs = np.lib.stride_tricks.sliding_window_view(rule.sequences[holders], len(own), axis=1)
    rows = size + holders[(runs == own).all(axis=2).any(axis=1)]
    if not len(rows) or 3 * model.counts[rows].sum() < model.counts[row]:
        return None
    return model.lookup.keys_at([rows[model.counts[rows].argmax()]])[0]


def _why_no_word(model: ModelData, word: str) -> str:
    if model.lookup.word_filter.drops(word):
        return "It was dropped by --stop-words."
    return why_words_lack_keys(model)


def _why_no_phrase(model: ModelData, text: str, tokens: list[str]) -> str:
    settings, lowered = model.settings, [token.lower() for token in tokens]
    function = {*settings.get("function_words", ()), *settings.get("stop_words", ())}
    connectors = {*settings.get("connectors", ())}
    if lowered[0] in function or lowered[-1] in function:
        word = lowered[0] if lowered[0] in function else lowered[-1]
        return f"Phrases do not begin or end with {word!r}, one of the --function-words."
    if inside := [token for token in lowered if token in function - connectors]:
        return f"Phrases do not hold {inside[0]!r}, one of the --function-words."
    longest = settings.get("longest_phrase") or LONGEST_BY_DEFAULT
    if sum(token not in function for token in lowered) > longest:
        return f"It has more content words than --longest-phrase, which was {longest}."
    if (row := model.lookup.find(" ".join(tokens))) is not None:
        return f"Its punctuation parts it from the key {model.lookup.keys_at([row])[0]!r}."
    return (
        f"It occurs less often than --min-count, which was {settings['min_count']:,}, or too "
        "seldom as a term of its own."
    )
