"""The verbs that ask a model."""

from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import biglove
from biglove.cli.app import TABLE, Count, Json, MinCount, Model, Only, Overwrite, app
from biglove.cli.matches import MATCH, counted, print_matches, report_matches, shown_match
from biglove.cli.printing import (
    checked_table,
    print_json,
    print_result,
    print_table,
    printable,
    write_rows,
)
from biglove.errors import BigloveError, UnknownKeyError
from biglove.reporting import log
from biglove.vectors import options

if TYPE_CHECKING:
    from biglove.vectors.model import Vectors

Among = Annotated[str | None, Parameter(help="A file of the only keys to search.")]
Distinct = Annotated[
    bool, Parameter(help="Hide the query's own forms, and the phrases that hold it.")
]
Exact = Annotated[bool, Parameter(help="Plain cosine over every stored key.")]
ListsOutput = Annotated[str | None, Parameter(alias="-o", help=f"Write the lists to {TABLE}.")]


@app.command
def info(model: Model, /, *, json: Json = False) -> None:
    """Show a model's size and settings."""
    described = biglove.load(model).summary()
    if json:
        print_json(described)
        return
    facts = described | described["settings"]
    facts.pop("settings", None)
    facts.pop("fingerprint", None)
    if costs := facts.pop("costs", None):
        facts["cost"] = f"{costs[-1]:.4g}"
    function_words = facts.pop("function_words", None)
    facts |= {name: len(value) for name, value in facts.items() if isinstance(value, list)}
    shown = {
        name: f"{v:,}" if type(v) is int else str(v) for name, v in facts.items() if v is not None
    }
    print_table(([name.replace("_", " "), value] for name, value in shown.items()), 2)
    if function_words:
        print("", *wrap(printable(f"Function words: {' '.join(function_words)}"), 100), sep="\n")


@app.command
def neighbors(
    model: Model,
    query: Annotated[str | None, Parameter(help="A word, or a phrase in quotes.")] = None,
    /,
    *,
    queries: Annotated[str | None, Parameter(help="A file of queries, in place of one.")] = None,
    count: Count = 10,
    only: Only = None,
    min_count: MinCount = None,
    among: Among = None,
    distinct: Distinct = False,
    exact: Exact = False,
    output: ListsOutput = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """List the keys nearest to a word or phrase."""
    if (query is None) == (queries is None):
        raise BigloveError("neighbors needs either a query or --queries FILE")
    table = checked_table(output, overwrite, model, queries, among)
    asked, candidates = _read_list(queries), _read_list(among)
    vectors = biglove.load(model)
    embedding = vectors.embedding
    if asked is not None:
        asked = embedding.answerable(embedding.matcher.spelled_out(asked))
    asked = asked or [query or ""]
    _note_sources(vectors, *asked)
    lists = vectors.neighbors(
        asked, count, only, exact=exact, distinct=distinct, min_count=min_count, among=candidates
    )
    rows = [
        (text, *row)
        for text, found in zip(asked, lists, strict=True)
        for row in counted(vectors, found)
    ]
    if table:
        write_rows(table, ["query", *MATCH], rows)
        if not json:
            return
    if queries is None:
        print_matches(vectors, lists[0], json)
    elif json:
        print_json([dict(zip(["query", *MATCH], row, strict=True)) for row in rows])
    else:
        print_table(([row[0], *shown_match(*row[1:])] for row in rows), 2)


@app.command
def analogy(
    model: Model,
    a: str,
    b: str,
    c: str,
    /,
    *,
    count: Count = 10,
    only: Only = None,
    min_count: MinCount = None,
    among: Among = None,
    distinct: Distinct = False,
    exact: Exact = False,
    output: ListsOutput = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """A is to B as C is to what?"""
    table, candidates = checked_table(output, overwrite, model, among), _read_list(among)
    vectors = biglove.load(model)
    _note_sources(vectors, a, b, c)
    found = vectors.analogy(
        a, b, c, count, only, exact=exact, distinct=distinct, min_count=min_count, among=candidates
    )
    report_matches(vectors, found, table, json)


@app.command
def similarity(model: Model, first: str, second: str, /, *, json: Json = False) -> None:
    """Print the cosine similarity of two words or texts."""
    score = biglove.load(model).similarity(first, second)
    print_result(json, {"similarity": score}, f"{score:.3f}")


@app.command
def evaluate(
    model: Model,
    files: Annotated[list[str], Parameter(help="Analogy or similarity sets, as published.")],
    /,
    *,
    json: Json = False,
) -> None:
    """Score a model on analogy and similarity sets."""
    from biglove.tasks import evaluation

    scores = evaluation.evaluate(biglove.load(model), files)
    if json:
        print_json([asdict(score) for score in scores])
        return
    rows = [["set", "measure", "score", "covered", "of", "coverage"]]
    for file, group in groupby(scores, lambda score: score.file):
        # A set's total heads it, under the file's name.
        for score in sorted(group, key=lambda score: score.section != "total"):
            name = Path(file).name if score.section == "total" else f"  {score.section}"
            style = ".1%" if score.measure == "accuracy" else ".3f"
            value = "-" if score.score is None else format(score.score, style)
            sizes = f"{score.covered:,}", f"{score.total:,}", f"{score.covered / score.total:.0%}"
            rows.append([name, score.measure, value, *sizes])
    print_table(rows, 2)


@app.command
def export(
    model: Model,
    file: Annotated[str, Parameter(help="Compressed if it ends in .gz, .bz2, .xz or .zst.")],
    /,
    *,
    format: Annotated[
        options.ExportFormat | None,
        Parameter(help="Default: what .txt, .vec, .bin, .parquet, .csv or .npy names."),
    ] = None,
    top: Annotated[
        int | None, Parameter(help="Keep only so many of the most frequent keys.")
    ] = None,
    half: Annotated[bool, Parameter(help="Round to 16-bit floats.")] = False,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write the vectors in another tool's format, or as a smaller model."""
    from biglove.runtime.atomic import check_not_input

    # Only a model folder keeps all that a model holds, so only that may be saved in place.
    if format != "biglove":
        check_not_input(file, [model])
    written = biglove.load(model).export(file, format, overwrite, top=top, half=half)
    print_result(json, {"file": file, "vectors": written}, f"Wrote {written:,} vectors to {file}")


def _read_list(file: str | None) -> list[str] | None:
    if file is None:
        return None
    from biglove.tables.term_lists import read_list

    return read_list(file)


def _note_sources(vectors: "Vectors", *queries: str) -> None:
    """Explain each query that is no listed key. A spelled word has its note from the library."""
    from biglove.vectors.explanations import explain

    for query in queries:
        source, reason = vectors.source(query), explain(vectors, query)
        if source is None and reason:
            try:
                vectors[query]
            except UnknownKeyError as error:
                raise UnknownKeyError(f"{error.args[0]} {reason}", error.suggestions) from None
        elif source == "composed":
            lead = f"{query!r} is not a stored key, so its vector is composed from its parts"
            log.warning(f"{lead}. {reason}" if reason else lead)
        elif source == "trained" and reason:
            log.warning(f"{query!r} is stored. {reason}")
