"""The verbs that study a corpus."""

import sys
from collections.abc import Iterator
from typing import Annotated, Any

from cyclopts import Parameter

import biglove
from biglove.cli.app import (
    TABLE,
    CorpusFiles,
    Files,
    Json,
    Model,
    Overwrite,
    app,
    given,
    paths,
    several,
)
from biglove.cli.printing import (
    checked_table,
    print_json,
    print_result,
    print_table,
    printable,
    tell,
    write_rows,
)
from biglove.errors import BigloveError
from biglove.reporting import log
from biglove.settings import Document

Row = dict[str, Any]

Results = Annotated[str | None, Parameter(alias="-o", help=f"Write the results to {TABLE}.")]
Groups = Annotated[list[str] | None, several("Compare only these groups.")]
Periods = Annotated[
    int | None, Parameter(help="Cut numbers or dates into so many periods of like size.")
]
Cuts = Annotated[list[str] | None, several("Or begin new periods at these values.")]
ClusterBy = Annotated[
    str | None, Parameter(help="Permute whole speakers, say: a column, or none. Default: found.")
]
Within = Annotated[
    str | None, Parameter(help="Compare only documents with the same value in this column.")
]
Per = Annotated[str | None, Parameter(help="Give the distance in each period of this column.")]
Seed = Annotated[int, Parameter(help="For the random permutations. Default: 0.")]
Unit = Annotated[
    Document,
    Parameter(help="Default: a line, a paragraph of hard-wrapped prose, or a file in a subfolder."),
]

_ON_A_SCREEN = 20
_NESTED = "groups", "periods", "pairs"


@app.command
def compare(
    model: Model,
    corpus: CorpusFiles,
    /,
    *,
    by: Annotated[
        str | None, Parameter(help="The column of groups. Default: the files or folders given.")
    ] = None,
    words: Annotated[list[str] | None, several("Show these terms in full.")] = None,
    groups: Groups = None,
    periods: Periods = None,
    cuts: Cuts = None,
    cluster_by: ClusterBy = None,
    within: Within = None,
    per: Per = None,
    min_count: Annotated[
        int, Parameter(help="The uses of a term that each group needs. Default: 1.")
    ] = 1,
    among: Annotated[str | None, Parameter(help="Rank only the terms in this file.")] = None,
    count: Annotated[
        int | None, Parameter(name="-k", help="How many to list. Default: 20; all in JSON or -o.")
    ] = None,
    details: Annotated[
        int, Parameter(help="How many get neighbours and passages. Default: 100.")
    ] = 100,
    plot: Annotated[
        str | None, Parameter(help="Draw --words, or the distances of --per: .png, .svg or .pdf.")
    ] = None,
    output: Results = None,
    seed: Seed = 0,
    threads: Annotated[int | None, Parameter(help="Default: the available cores.")] = None,
    document: Unit = "auto",
    reading: Files = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Rank the terms whose use differs most between groups of documents."""
    options = given(reading, document=document, groups=groups, periods=_periods(periods, cuts))
    options.update(cluster_by=cluster_by, within=within, per=per, min_count=min_count, among=among)
    inputs = [model, corpus, among]
    if plot is not None:
        from biglove import plots

        if not (words or per):
            raise BigloveError("--plot draws the paths of some terms. Name them with --words.")
        picture = plots.check_picture(plot, overwrite, inputs=inputs)
    path = checked_table(output, overwrite, inputs)
    if count is None and not (json or path or words):
        count = _ON_A_SCREEN
    options.update(words=words, topn=count, details=details, seed=seed, threads=threads)
    rows = biglove.compare(biglove.load(model), paths(corpus), by, **options)
    if plot is not None:
        plots.save(plots.distances(rows) if per else plots.path(rows), picture)
    if path:
        flat = [dict(_columns(row)) for row in rows]
        write_rows(path, [*flat[0]], [[*map(row.get, flat[0])] for row in flat])
    if json:
        print_json(rows)
    elif words:
        for row in rows:
            _print_term(row)
    elif not path:
        _print_ranking(rows)


@app.command
def passages(
    corpus: CorpusFiles,
    /,
    *,
    query: Annotated[str, Parameter(help="A word, or in quotes a phrase or a wildcard: 'tax*'.")],
    count: Annotated[int, Parameter(name="-k", help="How many to show. Default: 10.")] = 10,
    width: Annotated[int, Parameter(help="Characters on each side. Default: 60.")] = 60,
    model: Annotated[str | None, Parameter(help="Read the text as this model does.")] = None,
    output: Results = None,
    document: Unit = "auto",
    reading: Files = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Show a word or phrase in context, with its file and row."""
    path = checked_table(output, overwrite, model, corpus)
    vectors = None if model is None else biglove.load(model)
    concordance = biglove.Concordance(paths(corpus), vectors, **given(reading, document=document))
    rows, total = concordance.passages(query, count, width), concordance.count(query)
    if len(rows) < total:
        log.warning(f"{len(rows):,} of {total:,} uses, spread evenly through the corpus")
    elif not total:
        log.warning(f"{query!r} does not occur")
    if path:
        names = "file", "row", "before", "match", "after"
        write_rows(path, names, [[row[name] for name in names] for row in rows])
    if json:
        print_json(rows)
    elif not path:
        print_table(map(_passage, rows), 2)


@app.command
def weat(
    models: Annotated[list[str], Parameter(help="A model, or several for their spread.")],
    /,
    *,
    targets: Annotated[tuple[str, str], Parameter(help="Files X and Y, a word on each line.")],
    attributes: Annotated[tuple[str, str], Parameter(help="Files A and B.")],
    output: Results = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Test whether words X are nearer than words Y to A, and further from B."""
    path = checked_table(output, overwrite, models, targets, attributes)
    found = biglove.weat(map(biglove.load, models), targets, attributes, seed=seed)
    if path:
        write_rows(path, [*found], [[*found.values()]])
    if json:
        print_json(found)
        return
    sizes = found["effect_sizes"]
    rows = [["effect size", f"{found['effect_size']:.2f}"], ["p, one-sided", f"{found['p']:.2g}"]]
    raw = "effect size {raw_effect_size:.2f}, p {raw_p:.2g}".format_map(found)
    rows.append(["ignoring frequency", raw])
    if sizes[1:]:
        spread = f"sd {found['sd']:.2f}, from {min(sizes):.2f} to {max(sizes):.2f}"
        rows.append([f"over {len(sizes)} models", spread])
    for name, file in zip(found["used"], (*targets, *attributes), strict=True):
        missing = ", ".join(found["left_out"][name])
        rows.append(
            [file, f"{len(found['used'][name])} words" + f"; left out: {missing}" * bool(missing)]
        )
    print_table(rows, 2)


@app.command
def align(
    model: Model,
    reference: Annotated[str, Parameter(help="The model whose space is kept.")],
    /,
    *,
    output: Annotated[str, Parameter(alias="-o", help="The folder for the rotated model.")],
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Rotate a model into another's space."""
    from biglove.runtime.atomic import check_not_input
    from biglove.vectors.storage import check_destination

    # A model may be rotated in place.
    check_not_input(output, [reference])
    check_destination(output, overwrite)
    aligned = biglove.align(biglove.load(model), biglove.load(reference))
    aligned.save(output, overwrite)
    fit = aligned.training["alignment"]
    shared = f"{fit['anchors']:,} shared keys have a mean cosine of {fit['cosine']:.3f}"
    line = f"Saved {output}, where {shared} with the reference's"
    print_result(json, {"model": output, **fit}, line)


@app.command
def explore(
    model: Model,
    compare: Annotated[str | None, Parameter(help="A second model, to see what changed.")] = None,
    *,
    corpus: Annotated[list[str] | None, several("Show passages from these files.")] = None,
    by: Annotated[
        str | None, Parameter(help="Compare the corpus's groups: a column, file or folder.")
    ] = None,
    groups: Groups = None,
    periods: Periods = None,
    cuts: Cuts = None,
    cluster_by: ClusterBy = None,
    within: Within = None,
    per: Per = None,
    terms: Annotated[
        str | None,
        Parameter(name="--list", help=f"Review terms or variants, and save verdicts to {TABLE}."),
    ] = None,
    document: Unit = "auto",
    reading: Files = None,
    port: Annotated[int, Parameter(help="Default: 8750, or a free one if that is busy.")] = 8750,
    no_browser: Annotated[bool, Parameter(help="Only print the address.")] = False,
) -> None:
    """Look through a model in your browser."""
    import webbrowser

    from biglove.explorer.reviewing import Reviews
    from biglove.explorer.server import notes_once, open_server
    from biglove.explorer.views import Views, model_names

    if by is not None and not corpus:
        raise BigloveError("--by divides a corpus. Name it with --corpus.")
    if by is None and (groups or cuts or cluster_by or within or per or periods is not None):
        raise BigloveError(
            "--groups, --periods, --cuts, --cluster-by, --within and --per need --by"
        )
    options, division = given(reading, document=document), _periods(periods, cuts)
    vectors, other = biglove.load(model), None if compare is None else biglove.load(compare)
    reviews = Reviews(vectors, model, checked_table(terms, True, model, compare, corpus))
    concordance = comparison = None
    if corpus and by is None:
        concordance = biglove.Concordance(paths(corpus), vectors, keep_cells=True, **options)
    elif corpus:
        options.update(
            periods=division, groups=groups, cluster_by=cluster_by, within=within, per=per
        )
        comparison = biglove.Comparison(vectors, paths(corpus), by, **options)
    name, other_name = model_names([model, compare or model])
    views = Views(vectors, name, other, other_name, concordance, comparison, reviews)
    with open_server(views, port) as server, notes_once():
        print(address := f"http://127.0.0.1:{server.server_port}/", flush=True)
        tell("Press Ctrl-C to stop.")
        if not no_browser and sys.stderr.isatty():
            webbrowser.open(address)
        server.serve_forever()


def _periods(periods: int | None, cuts: list[str] | None) -> int | list[str] | None:
    if periods is not None and cuts:
        raise BigloveError("give --periods or --cuts, not both")
    return cuts or periods


def _columns(row: Row) -> Iterator[tuple[str, Any]]:
    yield from ((name, value) for name, value in row.items() if name not in _NESTED)
    for name, group in row["groups"].items():
        yield f"{name}.count", group["count"]
        yield f"{name}.documents", group["documents"]
        yield f"{name}.neighbors", ", ".join(group["neighbors"])
        yield f"{name}.passages", " | ".join(map(": ".join, map(_passage, group["passages"])))
    for name, measures in _subsets(row):
        for field in ("distance", "low", "high", "p", "q"):
            yield f"{name}.{field}", measures[field]


def _subsets(row: Row) -> Iterator[tuple[str, Row]]:
    """The periods, and then the pairs of groups, that a term was also tested in."""
    yield from row.get("periods", {}).items()
    yield from (("{first} and {second}".format_map(pair), pair) for pair in row.get("pairs", ()))


def _measures(row: Row) -> str:
    if row["p"] is None:
        return "too few"
    shown = "distance {distance:z.3f} (95%: {low:z.3f} to {high:.3f}), p {p:.2g}, q {q:.2g}"
    return shown.format_map(row)


def _passage(row: Row) -> list[str]:
    place = f"{row['file']}:{row['row']}" if row["row"] else row["file"]
    return [place, "{before}[{match}]{after}".format_map(row)]


def _print_ranking(rows: list[Row]) -> None:
    table = [["term", "score", "distance", "p", "q", "group", "uses", "neighbours"]]
    for row in rows:
        lead = [row["key"], *"{score:.3f} {distance:.3f} {p:.2g} {q:.2g}".format_map(row).split()]
        for name, group in row["groups"].items():
            if group["units"]:
                table.append(
                    [*lead, name, f"{group['count']:,}", ", ".join(group["neighbors"][:4])]
                )
                lead = [""] * len(lead)
    print_table(table, len(table[0]))
    for row in rows:
        if "periods" in row:
            print(printable(f"\n{row['key']}"))
            _print_subsets(row)
    if all(row["q"] >= 0.05 for row in rows):
        log.warning("none of these has q < .05, so they may all differ by chance")


def _print_term(row: Row) -> None:
    facts = [row["note"]] if row["note"] else []
    if row["p"] is not None:
        facts.insert(0, _measures(row))
        facts += ["this may be chance, so no contrast is shown"] * (row["q"] >= 0.05)
    print(printable(f"{row['key']}: {'; '.join(facts)}"))
    for name, group in row["groups"].items():
        print(printable(f"  {name}: count {group['count']:,}, documents {group['documents']:,}"))
        if group["neighbors"]:
            print(printable(f"    near {', '.join(group['neighbors'])}"))
        print_table((["  ", *_passage(passage)] for passage in group["passages"]), 3)
    _print_subsets(row)
    print()


def _print_subsets(row: Row) -> None:
    print_table(([f"  {name}", _measures(measures)] for name, measures in _subsets(row)), 2)
