"""`imagine guidelines`, `imagine taxonomy` and `imagine settings`."""

from pathlib import Path
from typing import Any

import click

from imagine.errors import validated
from imagine_app.cli.common import INPUT, Group, json_option, print_json, print_table, project, project_option

_version_option = click.option("--version", type=click.IntRange(1, 2**31 - 1), help="By default the latest.")


def _print_version(table: str, version: int | None) -> None:
    from annotation.scheme import read_version
    from annotation.store.schema import metadata

    text = read_version(project(), metadata.tables[table], version)[1]
    click.echo(text.encode())  # in UTF-8 on any console, so that `set` takes the output back


@click.group(cls=Group)
def guidelines() -> None:
    """Show or replace a project's guidelines."""


@guidelines.command("show")
@_version_option
@project_option
def show_guidelines(version: int | None) -> None:
    """Print the text."""
    _print_version("guideline", version)


@guidelines.command("set")
@click.argument("file", type=INPUT)
@project_option
def set_guidelines(file: Path) -> None:
    """Save the text in FILE as a new version."""
    from annotation import scheme
    from imagine.files import read_text

    click.echo(f"The guidelines are at version {scheme.set_guidelines(project(), read_text(file))}.")


@click.group(cls=Group)
def taxonomy() -> None:
    """Show, replace or edit a project's taxonomy."""


@taxonomy.command("show")
@_version_option
@project_option
def show_taxonomy(version: int | None) -> None:
    """Print it as TOML."""
    _print_version("taxonomy", version)


@taxonomy.command("set")
@click.argument("file")
@project_option
def set_taxonomy(file: str) -> None:
    """Save FILE, which is TOML, a table or an included name, as a new version. Labels in use must keep their ids."""
    from annotation import scheme

    click.echo(f"The taxonomy is at version {scheme.set_taxonomy(project(), scheme.taxonomy_text(file))}.")


@taxonomy.command("edit")
@click.argument("action", type=click.Choice(["add", "rename", "move", "merge", "retire"]))
@click.argument("node", default="")
@click.option("--to", "target", default="", help="The new parent, or the node to merge into.")
@click.option("--name", default="", help="For add and rename.")
@click.option("--definition", help="For add and rename.")
@project_option
def edit_taxonomy(**fields: Any) -> None:
    """Change one NODE, named by its name or path; for add, it is the parent. Answers follow."""
    from annotation.projects import taxonomy_edits

    edit = validated(taxonomy_edits.Edit, fields, "The change")
    click.echo(f"The taxonomy is at version {taxonomy_edits.edit_taxonomy(project(), edit)}.")


@click.group(cls=Group)
def settings() -> None:
    """Show or change a project's settings."""


@settings.command("show")
@json_option
@project_option
def show_settings(as_json: bool) -> None:
    """Every setting, with its value."""
    from annotation.projects.settings import read_settings

    with (opened := project()).store.read() as db:
        values = read_settings(db, opened).model_dump()
    print_json(values) if as_json else print_table(("setting", "value"), values.items())


@settings.command("set")
@click.argument("changes", nargs=-1, required=True, metavar="NAME=VALUE...")
@project_option
def set_settings(changes: tuple[str, ...]) -> None:
    """Change the named settings, such as answers_per_book=2. The others stay."""
    from annotation.projects.configuring import update_settings

    values = {name.strip().replace("-", "_"): value.strip() for name, _, value in (c.partition("=") for c in changes)}
    changed = update_settings(project(), values).model_dump(include=set(values))
    print_table(("setting", "value"), changed.items())
