"""`imagine imports`."""

import click

from imagine_app.cli.common import Group, json_option, print_json, print_table, project, project_option


@click.group(cls=Group)
def imports() -> None:
    """List a project's imports, and undo one."""


@imports.command("list")
@json_option
@project_option
def list_(as_json: bool) -> None:
    """Oldest first."""
    from annotation.exchange.imports import list_imports

    found, shown = list_imports(project()), ("id", "file", "created", "person", "summary")
    if as_json:
        return print_json(found)
    print_table(shown, ([entry[name] for name in shown] for entry in found))


@imports.command()
@click.argument("import_id", metavar="ID", type=int)
@click.option("--yes", is_flag=True, help="Do not ask, even if people have answered its books.")
@project_option
def undo(import_id: int, yes: bool) -> None:
    """Remove the books that an import added, and take back its changes, labels and answers."""
    from annotation.exchange.imports import AnsweredError, undo_import

    own = project()
    try:
        undone = undo_import(own, import_id, with_answers=yes)
    except AnsweredError as question:
        click.confirm(f"{question} Remove them all the same?", abort=True, err=True)
        undone = undo_import(own, import_id, with_answers=True)
    click.echo(str(undone))
