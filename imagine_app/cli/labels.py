"""`imagine agreement` and `imagine consensus`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from imagine_app.cli.common import (
    INPUT,
    OUTPUT,
    Command,
    column_option,
    json_option,
    note,
    print_json,
    print_table,
    project,
    project_option,
    refuse_overwriting,
)

if TYPE_CHECKING:
    from annotation.consensus.votes import Votes

votes_option = click.option("--votes", type=INPUT, help="A table of item, annotator, labels, in place of the store.")


def _read(path: Path, columns: dict[str, str], blind_only: bool = False) -> Votes:
    from annotation.consensus.votes_file import read_votes

    votes, problems = read_votes(path, blind_only, columns)
    note(*problems)
    return votes


@click.command(cls=Command)
@votes_option
@column_option
@click.option("--distance", type=click.Choice(["hierarchy", "masi"]), default="hierarchy", show_default=True)
@click.option("--round", "round_name", metavar="NAME", help="Only the first answers in this round.")
@click.option("--methods", is_flag=True, help="Print a paragraph for a paper's methods section.")
@json_option
@project_option
def agreement(
    votes: Path | None, columns: dict[str, str], distance: Any, round_name: str | None, methods: bool, as_json: bool
) -> None:
    """Krippendorff's alpha and the kappas: overall, at each level, and for each genre."""
    if votes and (round_name or methods):
        raise click.UsageError("--round and --methods are about the store, so they do not go with --votes.")
    if votes:
        from annotation.agreement.measure import measure

        report = measure(_read(votes, columns, blind_only=True), distance)
    else:
        from annotation.agreement.methods import methods_paragraph
        from annotation.agreement.study import Study
        from annotation.labelling.rounds import find_round

        own = project()
        found = find_round(own, round_name) if round_name else None
        report = Study(own, distance, found.id if found else None).report
        if methods:
            return click.echo(methods_paragraph(own, report, found) or report["undefined"])
    if as_json:
        return print_json(report)

    def line(name: str, entry: dict[str, Any]) -> list[Any]:
        alpha, *others = (
            None if entry.get(key) is None else round(entry[key], 3)
            for key in ("alpha", "raw_agreement", "prevalence", "fleiss_kappa", "cohen_kappa")
        )
        return [
            name,
            None if entry["warning"] and name in report["per_label"] else alpha,
            "{:.3f} to {:.3f}".format(*entry["interval"]) if entry["interval"] else None,
            entry["books"],
            *others,
        ]

    entries = [
        (f"overall ({report['distance']})", report),
        *((f"level {number}", level) for number, level in enumerate(report["levels"], 1) if len(report["levels"]) > 1),
        *report["per_label"].items(),
    ]
    print_table(
        ("", "alpha", "95% interval", "books", "raw agreement", "prevalence", "Fleiss", "Cohen"),
        (line(*entry) for entry in entries),
    )
    for key, missing in (("undefined", "alpha"), ("warning", "interval")):
        for reason in sorted({entry[key] for _, entry in entries} - {None}):
            click.echo(f"Where there is no {missing}: {reason}")


@click.command(cls=Command)
@votes_option
@column_option
@click.option("--out", type=OUTPUT, required=True, help="A .csv, .tsv, .jsonl or .parquet file.")
@project_option
def consensus(votes: Path | None, columns: dict[str, str], out: Path) -> None:
    """Final labels, weighing each annotator by their measured reliability."""
    from imagine.books.writers import write_table

    refuse_overwriting(out, votes)
    fields: dict[str, type] = {"item": str, "labels": str}
    if votes:
        from annotation.consensus.dawid_skene import consensus_rows

        rows = consensus_rows(_read(votes, columns))
    else:
        from annotation.exchange.exporting import final_rows

        rows, fields = final_rows(project()), fields | {"category": str, "confidence": float, "source": str}
    write_table(out, fields, rows, for_excel=False)
    click.echo(f"Wrote {len(rows):,} items to {out}.")
