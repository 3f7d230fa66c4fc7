"""The verbs that list a corpus's terms."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import biglove
from biglove.cli.app import TABLE, Count, Json, MinCount, Model, Only, Overwrite, app, several
from biglove.cli.matches import print_matches, report_matches
from biglove.cli.printing import checked_table, print_json, print_table, tell
from biglove.errors import BigloveError
from biglove.vectors.options import checked_count

Review = Annotated[str | None, Parameter(alias="-o", help=f"Write a list to review, as {TABLE}.")]
Synonyms = Annotated[
    str | None, Parameter(help="Write only what is accepted, for Solr or Elasticsearch.")
]


@app.command
def phrases(
    model: Model,
    /,
    *,
    count: Count = 50,
    min_count: MinCount = None,
    output: Annotated[str | None, Parameter(alias="-o", help=f"Write the list to {TABLE}.")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """List the corpus's terminology, best first."""
    table = checked_table(output, overwrite, model)
    vectors = biglove.load(model)
    report_matches(vectors, vectors.terminology(count, min_count=min_count), table, json)


@app.command
def expand(
    model: Model,
    seed: Annotated[list[str] | None, Parameter(help="Words, or phrases in quotes.")] = None,
    /,
    *,
    seeds: Annotated[str | None, Parameter(help="A file of seeds, or a reviewed list.")] = None,
    reject: Annotated[list[str] | None, several("Terms to steer away from.")] = None,
    count: Count = 50,
    only: Only = None,
    min_count: MinCount = None,
    output: Review = None,
    synonyms: Synonyms = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """List the terms that belong with some seeds."""
    from biglove.tables.term_lists import note_unreviewed, read_term_table
    from biglove.tables.term_table import TermTable
    from biglove.tasks.review import add_suggestions, term_identity, write_synonyms

    path, rules = _check_outputs(model, seeds, output, synonyms, overwrite)
    table = TermTable() if seeds is None else read_term_table(seeds)
    vectors = biglove.load(model)
    table.identity = term_identity(vectors)
    if both := {*map(table.identity, seed or [])} & {*map(table.identity, reject or [])}:
        raise BigloveError(f"{min(both)!r} is both a seed and rejected")
    table.judge(seed or [], True)
    table.judge(reject or [], False)
    accepted, rejected = table.judged(True), table.judged(False)
    note_unreviewed(seeds, table.unjudged())
    found = vectors.expand(accepted, rejected, count, only, min_count=min_count)
    if rules:
        write_synonyms(rules, [vectors.embedding.matcher.spelled_out(accepted)])
        tell(f"Wrote {len(accepted):,} accepted terms to {synonyms}")
    if path:
        added = add_suggestions(table, vectors, found)
        table.save(path)
        tell(
            f"Wrote {output}, with {added:,} new terms. Put yes or no under keep, then pass it as "
            "--seeds."
        )
    print_matches(vectors, found, json, forms=3)


@app.command
def variants(
    model: Model,
    /,
    *,
    count: Annotated[
        int | None, Parameter(name="-k", help="How many new pairs to list. Default: all.")
    ] = None,
    output: Review = None,
    reviewed: Annotated[str | None, Parameter(help="An earlier list, with your verdicts.")] = None,
    synonyms: Synonyms = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Pair the ways of writing a term: initials, joined, spelling and shortened."""
    from biglove.tables.term_lists import read_term_table
    from biglove.tasks.review import add_variants, new_variants, variant_table, write_synonyms

    path, rules = _check_outputs(model, reviewed, output, synonyms, overwrite)
    count = None if count is None else checked_count(count)
    table = variant_table() if reviewed is None else read_term_table(reviewed)
    if not table.has_variants:
        raise BigloveError(f"{reviewed}: has no column 'variant'. Pass a list that variants wrote.")
    judged, vectors = table.pairs(), biglove.load(model)
    found = new_variants(table, vectors.variants())[:count]
    add_variants(table, vectors, found)
    if rules:
        from biglove.tasks.synonym_rules import synonym_rules  # Brings in SciPy.

        # A row that the reviewer deleted is found again, and must not pass as accepted.
        groups = synonym_rules([p[:3] for p in (table.pairs() if reviewed is None else judged)])
        write_synonyms(rules, groups)
        tell(f"Wrote {len(groups):,} rules to {synonyms}")
    if path:
        table.save(path)
        sure = sum(pair.is_sure for pair in found)
        tell(
            f"Wrote {output}, with {len(found):,} new pairs, {sure:,} of them marked yes. Put yes "
            "or no under keep, then pass it as --reviewed."
        )
    if json:
        print_json([pair._asdict() for pair in found])
    elif not (path or rules):
        print_table(([*pair[:3], f"{pair.score:.3f}"] for pair in found), 3)


def _check_outputs(
    model: str, reviewed: str | None, output: str | None, synonyms: str | None, overwrite: bool
) -> tuple[Path | None, Path | None]:
    from biglove.runtime.atomic import check_file

    # A reviewed list is rewritten in place, round after round.
    path = checked_table(output, overwrite, model)
    rules = None if synonyms is None else check_file(synonyms, overwrite, [model, reviewed])
    if path and path == rules:
        raise BigloveError(f"{output}: the list and the synonyms need a file each")
    return path, rules
