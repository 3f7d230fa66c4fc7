"""From whatever users bring to shards of tokens."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

from biglove.corpus.respelling import unify_spellings
from biglove.corpus.shards import SCRIPT_SIZES, Facts, Shard, Shards
from biglove.corpus.sources import Corpus, open_corpus
from biglove.corpus.tokenizing import Suit, check_facts, tokenize, unchanged
from biglove.corpus.wildcard_entries import written_out
from biglove.readers.files import name_of
from biglove.reporting import Progress, Step, log, silent
from biglove.runtime.machine import Machine
from biglove.runtime.map_reduce import Engine, Held
from biglove.runtime.threads import spans
from biglove.settings import OF_READING, CountingOptions, Settings
from biglove.text import stop_words
from biglove.text.tokenizer import Tokenizer


class Read(NamedTuple):
    shards: Shards
    tokenizer: Tokenizer
    word_filter: stop_words.WordFilter
    # The user's function words, and terms: bit n is set if token n has a hyphen before it.
    function_words: frozenset[str] = frozenset()
    terms: Mapping[tuple[str, ...], int] = MappingProxyType({})
    stop_phrases: frozenset[tuple[str, ...]] = frozenset()


def local_engine(settings: Settings) -> Engine:
    return Engine(Machine(settings.threads, settings.memory, settings.temp_dir))


def read_corpus(
    corpus: Any, settings: Settings, engine: Engine, progress: Progress, known: Iterable[str] = ()
) -> Read:
    """On a cluster, `corpus` is what `for_workers` gives, and each node reads some of it.

    A word that is among the `known` ones is spelled as it is there.
    """
    tokenizer = Tokenizer.from_settings(vars(settings))
    lists = settings.stop_words, settings.function_words, settings.phrases
    given_lists = [*map(_entries, lists)]
    divided = engine.nodes > 1 and isinstance(corpus, list)
    parts = [corpus]
    if divided:
        parts = [corpus[part] for part in spans(len(corpus), min(engine.nodes, len(corpus)))]
    options = CountingOptions(**{n: getattr(settings, n) for n in (*OF_READING, "document")})
    progress(Step("reading", 0, None, "tokens"))
    report = progress if settings.cluster is None else silent

    def read(suit: Suit) -> tuple[list[Held], list[Facts]]:
        work = partial(_read_shard, options, tokenizer, suit, report)
        held = engine.hold(work, [*enumerate(parts)])
        return held, engine.visit(lambda shard, _: shard.facts, held)

    suit = partial(_suited, settings.segment is None and tokenizer.name == "terms")
    held, each = read(suit)
    tokenizer = suit(tokenizer, _together(each))
    # Each node judged by its own share of the corpus.
    if any(own.tokenizer != tokenizer for own in each):
        del held
        held, each = read(unchanged)
    facts = _together(each)._replace(name=name_of(corpus) if divided else each[0].name)
    # A user who turns segmenting off has chosen the clauses.
    check_facts(facts._replace(unsegmented=0) if settings.segment is False else facts)
    progress(Step("reading", facts.tokens, facts.tokens, "tokens"))

    if facts.tokenized:
        tokenizer = Tokenizer("whitespace", tokenizer.keep_case)
    shards = Shards(engine, held, facts)
    spelling = unify_spellings(shards, known) if tokenizer.lowers else str
    stop, function, terms = (own and written_out(own, shards, tokenizer) for own in given_lists)

    def tokens_of(entry: str) -> tuple[str, ...]:
        return tuple(map(spelling, tokenizer(entry)))

    of_bigrams = settings.method == "biglove"

    entries = [tokens_of(entry) for entry in stop or ()]
    dropped = frozenset(entry[0].lower() for entry in entries if len(entry) == 1)
    stop_phrases = frozenset(entry for entry in entries if len(entry) > 1)
    if of_bigrams and stop_phrases:
        log.warning(
            "--stop-words: --method biglove drops only single words, and ignores entries such as "
            f"{' '.join(min(stop_phrases))!r}"
        )
    if of_bigrams and stop is None:
        dropped = stop_words.ENGLISH
    word_filter = stop_words.WordFilter(dropped, drop_numbers=of_bigrams)
    given = frozenset(token.lower() for entry in function or () for token in tokens_of(entry))
    own = {tokens_of(term): _hyphens(tokenizer, term) for term in terms or () if term.strip()}
    return Read(shards, tokenizer, word_filter, given, own, stop_phrases)


def _entries(given: Any) -> list[str] | None:
    if given is None:
        return None
    from biglove.tables.term_lists import read_list  # Slow to import.

    return read_list(given)


def _suited(may_segment: bool, tokenizer: Tokenizer, facts: Facts) -> Tokenizer:
    segment = facts.needs_segmenting if may_segment else tokenizer.segment
    return replace(tokenizer, segment=segment, dotless_i=tokenizer.lowers and facts.has_dotless_i)


def _together(each: list[Facts]) -> Facts:
    sizes = "tokens", *SCRIPT_SIZES
    totals: dict[str, Any] = {name: sum(getattr(own, name) for own in each) for name in sizes}
    return each[0]._replace(distinct=[n for own in each for n in own.distinct], **totals)


def _hyphens(tokenizer: Tokenizer, term: str) -> int:
    gaps = tokenizer.split(term)[2:-1:2]
    return sum((gap in ("-", "' ")) << n for n, gap in enumerate(gaps, 1))


def _read_shard(
    options: CountingOptions,
    tokenizer: Tokenizer,
    suit: Suit,
    progress: Progress,
    job: tuple[int, Corpus],
    machine: Machine,
) -> Shard:
    source = open_corpus(job[1], options, machine.pool, machine.memory.batch_capacity(4))
    return tokenize(source, tokenizer, machine, progress, job[0], suit=suit)
