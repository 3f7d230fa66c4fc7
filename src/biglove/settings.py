"""The options of training, their defaults and their limits."""

import io
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, Literal, get_args

from biglove.errors import BigloveError, explained
from biglove.runtime.memory import parse_size

Method = Literal["unified", "glove", "biglove", "svd", "svd-s", "svd-l", "hpca"]
TokenizerName = Literal["terms", "words", "whitespace"]
Document = Literal["auto", "line", "paragraph", "file"]
ReadAs = Literal["auto", "text", "table"]
OnError = Literal["stop", "replace", "skip"]
Device = Literal["cpu", "cuda"]

SPECTRAL_METHODS = ("svd", "svd-s", "svd-l", "hpca")


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """How files are read. Each option settles something that is otherwise told from the file.

    Parameters
    ----------
    column
        The column of a table that holds the text. Default: the evident one.
    header
        The row of a table that names its columns, or 0 if none does. Default: the evident one.
    separator
        The character between a table's columns, or tab. Default: the evident one.
    sheet
        The sheet of a workbook. Default: the only one with data.
    read_as
        Take files for plain text or for tables, whatever they look like.
    encoding
        Default: what a byte-order mark names, or utf-8.
    on_error
        What to do with bytes that are not text. Default: stop.
    """

    column: str | None = None
    header: int | None = None
    separator: str | None = None
    sheet: str | None = None
    read_as: ReadAs = "auto"
    encoding: str | None = None
    on_error: OnError = "stop"


@dataclass(frozen=True, kw_only=True)
class CountingOptions(ReadingOptions):
    """How a corpus is read and counted. `None` leaves the choice to the method.

    Parameters
    ----------
    window
        Context on each side, in tokens. Default: 10 (biglove: 7; unified: 15, and up to 30 on
        a small corpus).
    min_count
        Keep keys that occur at least this often. Default: 5 (biglove: 151).
    max_vocab
        Keep at most this many words, and this many phrases.
    tokenizer
        terms keeps numbers, codes, hashtags and emoji whole; words takes runs of letters and
        digits; whitespace takes tokens as they are. Default: terms (biglove: words).
    token_pattern
        Your own regular expression for a token. It is matched between white space.
    segment
        Find the words of Chinese, Japanese and Thai, or with =false do not. Default: if the corpus
        needs it.
    keep_case
        Do not lower-case.
    stop_words
        File of words to drop, which may still join words into a phrase. Default: none
        (biglove: 68 English words).
    function_words
        File of words that no phrase begins or ends with. They stay in the corpus. Default: those
        of the corpus's language.
    phrases
        File of your own terms, one on each line, to store however seldom they occur.
    longest_phrase
        The most content words in a phrase that is found, 2 to 10. Default: 5.
    document
        What a context window never crosses in a file. Default: a line, or a paragraph of
        hard-wrapped prose.
    threads
        Default: the cores that the process may use, as far as memory allows.
    memory
        The most that the process may hold, such as 2GB; the rest spills to disk. Default: three
        quarters of what is available.
    temp_dir
        Where to spill. Default: the system's temporary folder.
    """

    window: int | None = None
    min_count: int | None = None
    max_vocab: int | None = None
    tokenizer: TokenizerName | None = None
    token_pattern: str | None = None
    segment: bool | None = None
    keep_case: bool = False
    stop_words: str | None = None
    function_words: str | None = None
    phrases: str | None = None
    longest_phrase: int | None = None
    document: Document = "auto"
    threads: int | None = None
    memory: str | None = None
    temp_dir: str | None = None


@dataclass(frozen=True, kw_only=True)
class Options(CountingOptions):
    """All that a user may set. `None` leaves the choice to the method or the corpus.

    Parameters
    ----------
    method
        unified, the default, gives the best vectors. glove and biglove follow their papers.
        The others are baselines.
    dim
        Length of each vector, 1 to 1000. Default: 100 (biglove: 150).
    epochs
        Passes over the counts. Default: fewer as the corpus grows.
    x_max
        For glove and biglove: the count at which a cell's weight stops growing, or inf.
        Default: 100 (biglove: inf).
    alpha
        For glove and biglove: the exponent of a cell's weight, 0 to 1. Default: 0.75.
    seed
        The same seed gives the same vectors at any thread count. Default: 0.
    no_bigrams
        Learn words only.
    init
        A model or vector file to fine-tune. Its keys are kept, and so is its space.
    resume
        Go on from the checkpoint that an unfinished run left in the output folder.
    cluster
        The address of a Dask scheduler, whose workers can read the corpus's files.
    device
        Where to fit. Default: cpu.
    """

    method: Method = "unified"
    dim: int | None = None
    epochs: int | None = None
    x_max: float | None = None
    alpha: float | None = None
    seed: int = 0
    no_bigrams: bool = False
    init: str | None = None
    resume: bool = False
    cluster: str | None = None
    device: Device = "cpu"


@dataclass(frozen=True, kw_only=True)
class Settings(Options):
    """Options that have been checked, with the method's defaults filled in."""

    dim: int
    min_count: int
    tokenizer: TokenizerName
    x_max: float
    alpha: float
    memory: Any = None
    init: Any = None


_DEFAULTS: dict[str, Any] = {
    "dim": 100,
    "window": 10,
    "min_count": 5,
    "tokenizer": "terms",
    "x_max": 100.0,
    "alpha": 0.75,
}
_METHOD_DEFAULTS: dict[str, dict[str, Any]] = {
    "unified": {"window": None},
    "biglove": {"dim": 150, "window": 7, "min_count": 151, "x_max": math.inf, "tokenizer": "words"},
}
_CHOICES = {"method": Method, "tokenizer": TokenizerName, "document": Document, "on_error": OnError}
_CHOICES |= {"device": Device, "read_as": ReadAs}
_OF_FITTING = ("init", "resume", "cluster", "device")
OF_READING = tuple(field.name for field in fields(ReadingOptions))
_NOT_DECIDING = {*_OF_FITTING, *OF_READING, "threads", "memory", "temp_dir"}
_LISTS = ("stop_words", "function_words", "phrases")
_WHOLE_NUMBERS = {
    "dim": (1, 1000),
    "window": (1, 1000),
    "min_count": (1, 10**15),
    "max_vocab": (1, 10**15),
    "longest_phrase": (2, 10),
    "epochs": (1, 100_000),
    "seed": (0, 2**64 - 1),
    "threads": (1, 1024),
    "header": (0, 100),
}


def resolve(options: Mapping[str, Any], fits: bool = True) -> Settings:
    """Check `options` and complete them."""
    names = [field.name for field in fields(Options) if fits or field.name not in _OF_FITTING]
    for name in options:
        if name not in names:
            advice = "".join(f"; did you mean {n}?" for n in get_close_matches(name, names, 1))
            raise BigloveError(f"there is no option {name}{advice}")
    given = {name: checked(name, value) for name, value in options.items() if value is not None}
    method = given.get("method", Options.method)
    for name in unused_options(method):
        if name in given:
            raise BigloveError(f"{flag(name)} does not apply to --method {method}; glove takes it")
    if method == "biglove" and given.get("no_bigrams"):
        raise BigloveError("--method biglove learns only bigrams, so --no-bigrams leaves nothing")
    for name in ("phrases", "longest_phrase", "function_words"):
        if name in given and (method != "unified" or given.get("no_bigrams")):
            raise BigloveError(f"{flag(name)} needs the default method, without --no-bigrams")
    on_gpu = given.get("device") == "cuda"
    if on_gpu and "cluster" in given:
        raise BigloveError("--cluster fits on the workers' CPUs, so it cannot take --device cuda")
    if method in SPECTRAL_METHODS and (on_gpu or {"init", "cluster"} & set(given)):
        raise BigloveError(f"--method {method} takes none of --init, --cluster and --device cuda")
    return Settings(**_DEFAULTS | _METHOD_DEFAULTS.get(method, {}) | given)


def deciding(settings: Settings) -> dict[str, Any]:
    """The settings that decide the vectors, as JSON can hold them, and no paths."""
    left_out = {*_NOT_DECIDING, *_LISTS, *unused_options(settings.method)}
    chosen = {name: value for name, value in vars(settings).items() if name not in left_out}
    return {name: "inf" if value == math.inf else value for name, value in chosen.items()}


def unused_options(method: str) -> tuple[str, ...]:
    if method in SPECTRAL_METHODS:
        return "x_max", "alpha", "epochs"
    return ("x_max", "alpha") if method == "unified" else ()


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def check_choice(name: str, value: Any, kind: Any) -> None:
    if value not in (choices := get_args(kind)):
        raise BigloveError(f"{flag(name)} must be one of {', '.join(choices)}, not {value!r}")


def checked(name: str, value: Any) -> Any:
    def require(condition: bool, wanted: str) -> None:
        if not condition:
            raise BigloveError(f"{flag(name)} must be {wanted}, not {value!r}")

    if name in _CHOICES:
        check_choice(name, value, _CHOICES[name])
    elif name in _WHOLE_NUMBERS:
        low, high = _WHOLE_NUMBERS[name]
        require(isinstance(value, Integral) and not isinstance(value, bool), "a whole number")
        require(value >= low, f"at least {low}")
        require(value <= high, f"at most {high:,}")
        return int(value)
    elif name == "x_max":
        require(isinstance(value, Real) and float(value) >= 0.001, "at least 0.001, or inf")
        return float(value)
    elif name == "alpha":
        require(isinstance(value, Real) and 0 <= float(value) <= 1, "from 0 to 1")
        return float(value)
    elif name == "encoding":
        with explained(f"--encoding {value}", LookupError, TypeError, ValueError):
            io.TextIOWrapper(io.BytesIO(), value)
    elif name == "memory":
        size = parse_size(value) if isinstance(value, str) else value
        require(isinstance(size, Real) and 1 <= float(size) < 1e18, "a size such as 500MB or 2GB")
        return int(size)  # type: ignore[arg-type]
    elif name == "temp_dir":
        require(isinstance(value, str | os.PathLike), "a folder")
    elif name == "init":
        require(isinstance(value, str | os.PathLike) or hasattr(value, "bigrams"), "a model")
    elif name == "cluster":
        require(isinstance(value, str) or hasattr(value, "scatter"), "an address or a Dask Client")
    elif name in ("column", "label", "sheet"):
        require(isinstance(value, str), "a name")
    elif name == "token_pattern":
        require(isinstance(value, str), "a regular expression, as a string")
    elif name == "separator":
        value = "\t" if value in ("tab", "\\t") else value
        require(isinstance(value, str) and len(value) == 1 and value not in '"\r\n', "a character")
    elif name in _LISTS:
        require(isinstance(value, os.PathLike | Iterable), "a file or a list of words")
    else:
        require(value in (True, False), "True or False")
        return bool(value)
    return value
