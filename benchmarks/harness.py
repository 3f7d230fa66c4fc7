"""What the benchmarks share: corpora, timing, scoring and tables."""

import argparse
import compileall
import csv
import os
import platform
import re
import subprocess
import sys
import tarfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import smart_open

import biglove
from biglove import Vectors
from biglove.tables.evaluation_sets import AnalogySet, SimilaritySet, read_set
from biglove.tasks.evaluation import score_analogies, score_similarities

BIGLOVE = [sys.executable, "-m", "biglove"]
CORPORA = ("wiki20", "wiki40", "wiki1", "newsgroups", "medquad")
HALVES = {"all": slice(None), "tuned": slice(0, None, 2), "held-out": slice(1, None, 2)}
SIMILARITY_SETS = {
    "WS353": "EN-WS-353-ALL.txt",
    "SimLex": "EN-SIMLEX-999.txt",
    "MEN": "EN-MEN-TR-3k.txt",
    "RW": "EN-RW-STANFORD.txt",
}


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    log: str


def parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data", type=Path, required=True, help="holds wikipedia/, domain/ and eval/"
    )
    parser.add_argument("--work", type=Path, required=True, help="for corpora and vectors")
    parser.add_argument("--wordnet", type=Path, default="/usr/share/wordnet", help="its database")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--reuse", action="store_true", help="peers that --work already holds")
    return parser


def run_parts(description, parts):
    """Run the functions that `--only` names, or all of them."""
    options = parser(description)
    options.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = options.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print_machine()
    for name in arguments.only:
        parts[name](arguments)


def wiki40_model(arguments, name="unified", *options):
    """The folder of a model of the raw shards, which is trained unless it is there."""
    folder = arguments.work / f"raw40-{name}"
    if not folder.exists():
        timed(train_command(arguments, shards(arguments.data, "0123"), folder.name, *options))
    return folder


def shards(data, numbers):
    return [data / f"wikipedia/wiki-0{number}.txt.zst" for number in numbers]


def medquad(data):
    """Its rows, each with a focus, a question and the answer's text."""
    csv.field_size_limit(1 << 24)
    with smart_open.open(data / "domain/medquad.csv.zst", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _documents(data, name):
    if name == "medquad":
        yield from (row["text"] for row in medquad(data))
        return
    if name == "newsgroups":
        with (
            smart_open.open(data / "eval/20newsgroups/20news-bydate.tar.zst", "rb") as packed,
            tarfile.open(fileobj=packed, mode="r|") as archive,
        ):
            for member in filter(tarfile.TarInfo.isfile, archive):
                yield archive.extractfile(member).read().decode("latin-1").partition("\n\n")[2]
        return
    for shard in shards(
        data, {"wiki20": "01", "wiki40": "0123", "wiki10": "3", "wiki1": "3"}[name]
    ):
        with smart_open.open(shard, encoding="utf-8", newline="\n") as lines:
            yield from lines


def plain(text):
    """Its runs of letters and digits, in lower case."""
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def _written_once(path, lines):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".part").open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
        path.with_suffix(".part").replace(path)
    return path


def raw_corpus(arguments, name):
    """A document a line, with its capitals and punctuation."""
    lines = (" ".join(document.split()) for document in _documents(arguments.data, name))
    return _written_once(arguments.work / f"{name}-raw.txt", lines)


def plain_corpus(arguments, name):
    """For comparing words alone: a document a line, as lower-case runs of letters."""

    def lines():
        room = 1_000_000 if name == "wiki1" else sys.maxsize
        for document in _documents(arguments.data, name):
            words = re.findall(r"[^\W\d_]+", document.lower())[:room]
            yield " ".join(words)
            if not (room := room - len(words)):
                break

    return _written_once(arguments.work / f"{name}.txt", lines())


def timed(command, stdin=None, stdout=None, env=None):
    """Run a whole command under GNU time, since our own child would inherit our peak memory."""
    with ExitStack() as files:
        started = time.perf_counter()
        process = subprocess.run(
            ["time", "--format=\n%M", *map(str, command)],
            stdin=stdin and files.enter_context(stdin.open("rb")),
            stdout=files.enter_context(stdout.open("wb")) if stdout else subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=os.environ | (env or {}),
            check=False,
        )
    log, _, kibibytes = process.stderr.decode(errors="replace").rstrip().rpartition("\n")
    if process.returncode:
        sys.exit(f"{command} failed:\n{log}")
    return Usage(time.perf_counter() - started, int(kibibytes) * 1024 / 1e6, log)


def median_of_three(command):
    """For our short commands: one run to warm the compile cache, then the median."""
    return sorted([timed(command) for _ in range(4)][1:])[1]


def train_command(arguments, corpora, name, *options):
    output = ["-o", arguments.work / name, "--overwrite", "--threads", arguments.threads]
    return [*BIGLOVE, "train", *corpora, *output, *options]


def restricted(vectors, words):
    """The same candidates for every tool: these stored words, and nothing spelled."""
    return Vectors(words, vectors.vectors[[vectors.index(word) for word in words]])


def quality(vectors, data, half="all"):
    """Scores on every row of the sets, or on every second row."""
    rows = HALVES[half]
    sections = read_set(data / "eval/analogy/questions-words.txt").sections
    known = [
        (title, question)
        for title, questions in sections.items()
        for question in questions
        if all(vectors.index(term) is not None for term in question)
    ][rows]
    asked = AnalogySet({title: [q for t, q in known if t == title] for title in sections})
    accuracy = {score.section: score.score for score in score_analogies(vectors, asked, "")}
    scores = {part: 100 * accuracy[part] for part in ("semantic", "syntactic", "total")}
    for name, file in SIMILARITY_SETS.items():
        found = SimilaritySet(*(part[rows] for part in read_set(data / "eval/wordsim" / file)))
        scores[name] = score_similarities(vectors, found, name)[0].score
    return scores | {"mean ρ": sum(scores[name] for name in SIMILARITY_SETS) / 4}


def print_markdown(title, rows):
    """Print `{row name: {column: value}}` as a table."""

    def shown(value):
        if not isinstance(value, float):
            return f"{value:,}" if isinstance(value, int) else value
        return f"{value:.1f}" if abs(value) >= 1 else f"{value:.3f}"

    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    lines = [[title, *columns], ["---"] * (len(columns) + 1)]
    lines += [[name, *(shown(row.get(c, "")) for c in columns)] for name, row in rows.items()]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n", flush=True)


def print_machine():
    """Also compile the package to bytecode, as installing it does but a checkout may not have."""
    import llvmlite.binding

    compileall.compile_dir(Path(biglove.__file__).parent, quiet=1)
    cpu = llvmlite.binding.get_host_cpu_name()
    print(f"{cpu}, {os.cpu_count()} cores, Python {platform.python_version()}\n", flush=True)
