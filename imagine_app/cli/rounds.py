"""`imagine rounds` and `imagine settle`."""

from typing import Any

import click

from imagine_app.cli.common import Command, Group, json_option, print_json, print_table, project, project_option

_ID = click.IntRange(1, 2**31 - 1)


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 3)


@click.group(cls=Group)
def rounds() -> None:
    """Open, list and close a project's rounds."""


@rounds.command("list")
@json_option
@project_option
def list_(as_json: bool) -> None:
    """Oldest first, each with its agreement."""
    from annotation.agreement.by_round import round_agreement
    from annotation.labelling.rounds import list_rounds

    own = project()
    found = [entry.model_dump() | {"agreement": round_agreement(own, entry.id)} for entry in list_rounds(own)]
    if as_json:
        return print_json(found)
    facts, figures = ("name", "guideline", "books", "complete"), ("alpha", "fleiss_kappa", "cohen_kappa")
    rows = (
        [
            *map(row.get, facts),
            "closed" if row["closed"] else "open",
            *(_rounded(row["agreement"][key]) for key in figures),
        ]
        for row in found
    )
    print_table((*facts, "status", *figures), rows)


@rounds.command()
@click.argument("name")
@click.option("--person", "people", multiple=True, required=True, help="Repeat it for each of the round's people.")
@click.option("--answers-per-book", type=click.IntRange(1, 50), help="By default everyone labels every book.")
@click.option("--guideline", type=_ID, help="A version; by default the latest.")
@click.option("--search", default="", help="Only the books that this search finds.")
@click.option("--status", default="", help='Only the books with this status, such as "not started".')
@click.option("--genre", default="", help="Only the books with this node among their final labels.")
@click.option("--import", "import_id", type=_ID, help="Only the books of this import.")
@click.option("--sample", type=_ID, help="So many of the books, drawn at random.")
@click.option("--seed", type=int, help="Repeats a draw.")
@project_option
def create(name: str, people: list[str], answers_per_book: int | None, guideline: int | None, **selection: Any) -> None:
    """Open a round. Its people get only its books until it is closed."""
    from annotation.labelling.rounds import RoundPlan, create_round
    from imagine.errors import validated

    plan = {"name": name, "people": people, "answers_per_book": answers_per_book, "guideline": guideline}
    created = create_round(project(), validated(RoundPlan, plan | {"selection": selection}, "The round"))
    click.echo(f"{created.name} is open with {created.books:,} books: {created.selected_as}.")


@rounds.command()
@click.argument("name")
@project_option
def close(name: str) -> None:
    """Fix a round's agreement, and return its people to the ordinary queue."""
    from annotation.labelling.rounds import close_round, find_round

    own = project()
    click.echo(f"{close_round(own, find_round(own, name).id).name} is closed.")


@rounds.command()
@click.argument("name")
@click.argument("new_name", default="")
@project_option
def again(name: str, new_name: str) -> None:
    """Close a round, and issue its books to the same people again, blind, under the latest guidelines."""
    from annotation.labelling.rounds import find_round, issue_again

    own = project()
    click.echo(f"{issue_again(own, find_round(own, name).id, new_name).name} is open.")


@click.command(cls=Command)
@click.option("--precision", type=float, help="Settle the books whose confidence reaches it, such as 0.9.")
@click.option("--audit", type=float, default=0.1, show_default=True, help="The share of them that people label blind.")
@click.option("--undo", is_flag=True, help="Give all settled books back to people.")
@project_option
def settle(precision: float | None, audit: float, undo: bool) -> None:
    """Let the model take the books that it is sure of. With no option, show what it would take, and what it reached."""
    from annotation.agreement.audit import audits
    from annotation.labelling import settling

    own = project()
    if undo:
        return click.echo(f"Books back in the queue: {settling.unsettle(own):,}.")
    if (outlook := settling.outlook(own)).scored < outlook.waiting:
        from annotation.jobs.scoring import suggest

        suggest(own)
    if precision is not None:
        return click.echo(
            "Settled: {settled:,}. To the audit: {audited:,}.".format(**settling.settle(own, precision, audit))
        )
    outlook = settling.outlook(own)
    click.echo(settling.ONLY_ESTIMATES if outlook.estimated else f"Books that nobody has begun: {outlook.waiting:,}.")
    print_table(("precision", "sure books"), ((option.precision, option.books) for option in outlook.options))
    if found := audits(own):
        rows = ((a.model, a.asked, a.settled, f"{a.checked} of {a.audited}", _rounded(a.precision)) for a in found)
        click.echo()
        print_table(("model", "asked for", "settled", "audit done", "reached"), rows)
