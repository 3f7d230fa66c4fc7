"""The verbs that apply a model to a user's texts."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import tee
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import biglove
from biglove.classifiers.choices import Feature, Learner
from biglove.cli.app import (
    TABLE,
    CorpusFiles,
    Files,
    Json,
    Model,
    Overwrite,
    Texts,
    Unit,
    app,
    given,
    several,
)
from biglove.cli.printing import (
    checked_table,
    print_json,
    print_result,
    print_table,
    printable,
    tell,
)
from biglove.reporting import log
from biglove.settings import Document, ReadingOptions
from biglove.tasks.sts_methods import StsMethod
from biglove.vectors.options import Weighting

if TYPE_CHECKING:
    from biglove.tables.records import Record

_TABLE = f"{TABLE} that keeps the other columns."

Data = Annotated[list[str], several("Files, a folder or an archive.")]
MoreData = Annotated[list[str] | None, several("Files, a folder or an archive.")]
Label = Annotated[
    str | None, Parameter(help="The label or score column. Default: the evident one.")
]
Results = Annotated[str | None, Parameter(alias="-o", help=f"Write the results to {_TABLE}")]
Also = Annotated[str | None, Parameter(help="A second model, whose vectors are used as well.")]

_WIDEST_MATRIX = 30


@app.command
def embed(
    model: Model,
    file: Texts,
    /,
    *,
    output: Annotated[str, Parameter(alias="-o", help=f"A .npy file, or {_TABLE}")],
    weighting: Annotated[Weighting, Parameter(help="Default: whitened.")] = "whitened",
    document: Unit = "auto",
    reading: Files = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write a vector for each text, in order."""
    import numpy as np

    from biglove.readers.files import suffix_of
    from biglove.tables.writer import TABLE_SUFFIXES, check_output, write_results, writing

    path = check_output(output, overwrite, (".npy", *TABLE_SUFFIXES), inputs=[model, file])
    suffix = suffix_of(output)
    records = _records(file, reading, document, suffix != ".npy")
    rows = biglove.load(model).embed([record.text for record in records], weighting)
    if suffix == ".npy":
        with writing(path) as opened:
            np.save(opened, rows)
    elif suffix in (".csv", ".tsv"):
        write_results(path, records, [f"v{n + 1}" for n in range(rows.shape[1])], rows)
    else:
        write_results(path, records, ["vector"], ([row] for row in rows))
    if len(empty := np.flatnonzero(~rows.any(axis=1))):
        log.warning(
            f"{file}: zeros for {len(empty):,} texts with no known word, first row {empty[0] + 1:,}"
        )
    result = {"file": output, "texts": len(rows), "dim": rows.shape[1], "zeros": len(empty)}
    line = "Wrote {texts:,} vectors of {dim} dimensions to {file}".format_map(result)
    print_result(json, result, line)


@app.command
def sts(
    model: Model,
    /,
    *,
    test: Data,
    train: MoreData = None,
    method: Annotated[StsMethod, Parameter(help="Default: alignment, the best.")] = "alignment",
    also: Also = None,
    each: Annotated[bool, Parameter(help="Print each pair's score, a line each.")] = False,
    output: Results = None,
    label: Label = None,
    reading: Files = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Score pairs of sentences for similarity."""
    from biglove.runtime.atomic import check_not_input

    if output is not None:
        check_not_input(output, [model, also])
    second = None if also is None else biglove.load(also)
    options = given(reading, label=label, output=output, overwrite=overwrite)
    found = biglove.sts(biglove.load(model), test, train, method=method, also=second, **options)
    if output is not None:
        tell(f"Wrote the scores to {output}")
    if json:
        print_json(asdict(found))
    elif each or (found.pearson is None and output is None):
        print(*(f"{score:.3f}" for scored in found.sets for score in scored.scores), sep="\n")
        if found.pearson is not None:
            tell(f"Pearson r: {found.pearson:.3f}")
    elif found.pearson is not None:
        rows = [["set", "pairs", "pearson", "ranking", "rounded"]]
        for scored in found.sets:
            measures = scored.pearson, scored.ranking, scored.rounded
            shown = ("-" if value is None else f"{value:.3f}" for value in measures)
            rows.append([scored.name, f"{len(scored.scores):,}", *shown])
        if len(found.sets) > 1:
            rows.append(["mean", "", f"{found.pearson:.3f}", "", ""])
        print_table(row if train else row[:-1] for row in rows)


@app.command
def classify(
    model: Model,
    /,
    *,
    train: Data,
    test: MoreData = None,
    save: Annotated[str | None, Parameter(help="A folder to keep the classifier in.")] = None,
    learner: Annotated[Learner, Parameter(help="Default: blend, the best.")] = "blend",
    features: Annotated[
        list[Feature] | None, several("Default: those that suit the learner.")
    ] = None,
    also: Also = None,
    binary: Annotated[bool, Parameter(help="Make labels 0 to 4 two classes, without 2.")] = False,
    paper_filter: Annotated[bool, Parameter(help="Drop numbers and stop words first.")] = False,
    label: Label = None,
    reading: Files = None,
    seed: int = 0,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Train a text classifier, and test it. Without test data, a fifth is held out."""
    report = biglove.classify(
        biglove.load(model),
        train,
        test,
        save=save,
        overwrite=overwrite,
        binary=binary,
        label=label,
        seed=seed,
        learner=learner,
        features=features or (),
        also=None if also is None else biglove.load(also),
        paper_filter=paper_filter,
        **given(reading),
    )
    if json:
        print_json({name: value for name, value in vars(report).items() if name != "classifier"})
        return
    tested = f"{report.tested_on:,} {'held-out' if report.held_out else 'test'} texts"
    print(f"Accuracy {report.accuracy:.1%} on {tested}, after training on {report.trained_on:,}\n")
    names, matrix = report.labels, report.confusion
    if len(names) > _WIDEST_MATRIX:
        sums = ([f"{row[n]:,}", f"{sum(row):,}"] for n, row in enumerate(matrix))
        print_table(
            [["label", "right", "of"], *([k, *s] for k, s in zip(names, sums, strict=True))]
        )
    else:
        heads = names
        if len("".join(names)) > 60:
            heads = [str(number + 1) for number in range(len(names))]
            names = [f"{head:>2} {name}" for head, name in zip(heads, names, strict=True)]
        rows = ([name, *map(str, row)] for name, row in zip(names, matrix, strict=True))
        print_table([["label \\ predicted", *heads], *rows])
    if save is not None:
        tell(f"Saved the classifier to {save}")


@app.command
def predict(
    classifier: Annotated[str, Parameter(help="A folder that classify --save wrote.")],
    data: Texts,
    /,
    *,
    output: Results = None,
    document: Unit = "auto",
    reading: Files = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Print a label for each text, in order."""
    from biglove.tables.writer import write_results

    path = checked_table(output, overwrite, classifier, data)
    loaded = biglove.Classifier.load(classifier)
    records = _records(data, reading, document, bool(path))
    guesses = loaded.predict([record.text for record in records])
    # A blank answer in a survey would otherwise count for one of the classes.
    labels = [g if r.text.strip() else None for r, g in zip(records, guesses, strict=True)]
    if empty := [record for record in records if not record.text.strip()]:
        log.warning(f"{len(empty):,} empty texts got no label, first {empty[0].place}")
    if path is not None:
        write_results(path, records, ["prediction"], ([label] for label in labels))
        tell(f"Wrote {len(labels) - len(empty):,} labels to {output}")
    if json:
        print_json(labels)
    elif path is None:
        sys.stdout.writelines(f"{printable(label or '')}\n" for label in labels)


@app.command
def tokenize(
    model: Model,
    file: Texts,
    /,
    *,
    output: Annotated[str, Parameter(alias="-o", help=f"A .txt file, or {_TABLE}")],
    document: Unit = "auto",
    reading: Files = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write each text as the model's tokens, with its listed phrases joined by _."""
    from biglove.readers.files import suffix_of
    from biglove.tables.datasets import stream_records
    from biglove.tables.records import Reading
    from biglove.tables.writer import TABLE_SUFFIXES, check_output, write_results, writing
    from biglove.vectors.phrase_joining import PhraseJoiner

    path = check_output(output, overwrite, (".txt", *TABLE_SUFFIXES), inputs=[model, file])
    is_table, vectors = suffix_of(output) != ".txt", biglove.load(model)
    joiner, written = PhraseJoiner(vectors.lookup, vectors.search, as_exported=True), 0
    records = stream_records(file, Reading(**given(reading, document=document)), is_table)

    def lines(sources: Iterable["Record"]) -> Iterator[str]:
        nonlocal written
        for keys in joiner(record.text for record in sources):
            written += 1
            yield " ".join(keys)

    if is_table:
        records, again = (records, records) if isinstance(records, list) else tee(records)
        write_results(path, records, ["tokens"], zip(lines(again)))
    else:
        with writing(path) as opened:
            opened.writelines(
                f"{line}\n".encode(errors="backslashreplace") for line in lines(records)
            )
    print_result(json, {"file": output, "texts": written}, f"Wrote {written:,} texts to {output}")


@app.command
def score(
    model: Model,
    corpus: CorpusFiles,
    /,
    *,
    terms: Annotated[
        str, Parameter(name="--list", help="A file of terms, or LIWC's FILE.dic[:CATEGORY].")
    ],
    against: Annotated[
        str | None, Parameter(help="The opposite list, which makes the similarity a polarity.")
    ] = None,
    output: Results = None,
    document: Unit = "auto",
    reading: Files = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Count a list's terms in each text, and measure how near the text is to the list."""
    from biglove.tables.writer import write_results

    path = checked_table(output, overwrite, model, corpus, terms, against)
    vectors = biglove.load(model)
    records = _records(corpus, reading, document, bool(path))
    rows = biglove.score(vectors, records, terms, against)
    if path:
        write_results(path, records, [*rows[0]], ([*row.values()] for row in rows))
        tell(f"Wrote {len(rows):,} rows to {output}")
    if json:
        print_json(rows)
    elif not path:
        shown = (
            [record.place, *map(_shown, row.values())]
            for record, row in zip(records, rows, strict=True)
        )
        print_table([["text", *rows[0]], *shown])


def _shown(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def _records(
    data: str | list[str], reading: ReadingOptions | None, document: Document, keep_cells: bool
) -> "list[Record]":
    from biglove.tables.datasets import read_records
    from biglove.tables.records import Reading

    return read_records(data, Reading(**given(reading, document=document)), keep_cells)
