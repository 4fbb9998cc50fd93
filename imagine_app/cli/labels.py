"""`imagine agreement` and `imagine consensus`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from imagine_app.cli.common import (
    INPUT,
    OUTPUT,
    Command,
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


def _read(path: Path, blind_only: bool = False) -> "Votes":
    from annotation.consensus.votes_file import read_votes

    votes, problems = read_votes(path, blind_only)
    note(*problems)
    return votes


@click.command(cls=Command)
@votes_option
@click.option("--distance", type=click.Choice(["hierarchy", "masi"]), default="hierarchy", show_default=True)
@json_option
@project_option
def agreement(votes: Path | None, distance: Any, as_json: bool) -> None:
    """Krippendorff's alpha: overall, for level 1, and for each genre."""
    if votes:
        from annotation.agreement.measure import measure

        report = measure(_read(votes, blind_only=True), distance)
    else:
        from annotation.agreement.study import Study

        report = Study(project(), distance).report
    if as_json:
        return print_json(report)

    def line(name: str, entry: dict[str, Any]) -> list[Any]:
        alpha, raw, prevalence = (
            None if entry[key] is None else round(entry[key], 3) for key in ("alpha", "raw_agreement", "prevalence")
        )
        return [
            name,
            None if entry["warning"] and name in report["per_label"] else alpha,
            "{:.3f} to {:.3f}".format(*entry["interval"]) if entry["interval"] else None,
            entry["books"],
            raw,
            prevalence,
        ]

    entries = [
        (f"overall ({report['distance']})", report),
        *([("level 1", report["level1"])] if report["level1"] else []),
        *report["per_label"].items(),
    ]
    print_table(
        ("", "alpha", "95% interval", "books", "raw agreement", "prevalence"), (line(*entry) for entry in entries)
    )
    for key, missing in (("undefined", "alpha"), ("warning", "interval")):
        for reason in sorted({entry[key] for _, entry in entries} - {None}):
            click.echo(f"Where there is no {missing}: {reason}")


@click.command(cls=Command)
@votes_option
@click.option("--out", type=OUTPUT, required=True, help="A .csv, .tsv, .jsonl or .parquet file.")
@project_option
def consensus(votes: Path | None, out: Path) -> None:
    """Final labels, weighing each annotator by their measured reliability."""
    from imagine.books.writers import write_table

    refuse_overwriting(out, votes)
    columns: dict[str, type] = {"item": str, "labels": str}
    if votes:
        from annotation.consensus.dawid_skene import consensus_rows

        rows = consensus_rows(_read(votes))
    else:
        from annotation.exchange.exporting import final_rows

        rows, columns = final_rows(project()), columns | {"category": str, "confidence": float, "source": str}
    write_table(out, columns, rows, for_excel=False)
    click.echo(f"Wrote {len(rows):,} items to {out}.")
