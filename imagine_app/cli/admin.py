"""`imagine users`, `imagine backup` and `imagine restore`."""

from datetime import datetime
from pathlib import Path

import click

from annotation.accounts.permissions import ROLES
from imagine_app.cli.common import INPUT, OUTPUT, Command, Group, note, print_table, project, project_option, store
from imagine_app.links import DEFAULT_URL, join_link


def _site() -> str:
    from imagine.environment import environment

    return environment().public_url or DEFAULT_URL


url_option = click.option(
    "--url", default=_site, help=f"The app's address, for the link. By default IMAGINE_PUBLIC_URL, or {DEFAULT_URL}."
)


@click.group(cls=Group, invoke_without_command=True)
@project_option
@click.pass_context
def users(context: click.Context) -> None:
    """List, invite and deactivate people."""
    if context.invoked_subcommand is None:
        list_.invoke(click.Context(list_, context))


@users.command("list")
@project_option
def list_() -> None:
    """The project's members, with their roles."""
    from annotation.accounts.people import account_status, list_people

    print_table(
        ("name", "role", "status"),
        ((person.name, person.role, account_status(person)) for person in list_people(project())),
    )


@users.command()
@click.argument("name")
@click.option("--role", type=click.Choice(ROLES), default="annotator", show_default=True)
@url_option
@project_option
def invite(name: str, role: str, url: str) -> None:
    """Add NAME to the project. For a new account, print a one-time link with which they choose a password."""
    from annotation.accounts import people

    token = people.invite(project(), name, role)
    click.echo(join_link(url, token) if token else f"{name} has an account already, and is now a member.")


@users.command()
@click.argument("name")
@url_option
def reset(name: str, url: str) -> None:
    """Print a one-time link with which NAME chooses a new password."""
    from annotation.accounts import people

    click.echo(join_link(url, people.reset_link(store(), name)))


@users.command()
@click.argument("name")
@click.argument("role", type=click.Choice(ROLES))
@project_option
def role(name: str, role: str) -> None:
    """Give NAME a role in the project."""
    from annotation.accounts import people

    people.set_role(project(), name, role)


@users.command()
@click.argument("name")
@project_option
def remove(name: str) -> None:
    """Take NAME out of the project. Their account and their answers stay."""
    from annotation.accounts import people

    people.remove_member(project(), name)


@users.command()
@click.argument("name")
@click.option("--undo", is_flag=True, help="Reactivate.")
def deactivate(name: str, undo: bool) -> None:
    """Sign NAME out and keep them out. Their answers stay."""
    from annotation.accounts import people

    people.set_active(store(), name, undo)


@click.command(cls=Command)
@click.option("--out", type=OUTPUT, help="The zip to write. By default a dated one in IMAGINE_HOME/backups.")
def backup(out: Path | None) -> None:
    """Copy the database, the covers and the retrained models into one zip, while people work."""
    from annotation.exchange.backup import back_up

    opened = store()
    out = out or opened.folder / "backups" / f"imagine-{datetime.now():%Y%m%d-%H%M%S}.zip"
    note(*(f"Warning: {warning}" for warning in back_up(opened, out)))
    click.echo(out)


@click.command(cls=Command)
@click.argument("file", type=INPUT)
def restore(file: Path) -> None:
    """Restore a backup into an empty store, SQLite or PostgreSQL."""
    from annotation.exchange import backup

    backup.restore(store(), file)
    click.echo(f"Restored {file}.")
