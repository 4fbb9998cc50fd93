"""`imagine projects`."""

import click

from imagine_app.cli.common import Group, json_option, print_json, print_table, store


@click.group(cls=Group)
def projects() -> None:
    """Create, list, rename and delete projects. Each has its own taxonomy, books, members and live model."""


@projects.command()
@click.argument("name")
@click.option("--taxonomy", metavar="FILE", help="A TOML file, a table, or an included name. By default `books`.")
def create(name: str, taxonomy: str | None) -> None:
    """Create a project. `imagine users invite --project NAME` gives it members."""
    from annotation.projects.directory import create_project
    from annotation.scheme import taxonomy_text

    text = taxonomy_text(taxonomy) if taxonomy else None
    click.echo(f"Created the project {create_project(store(), name, text).name}.")


@projects.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Every project, oldest first."""
    from annotation.books.catalogue import progress
    from annotation.projects.directory import list_projects

    opened = store()
    found = list_projects(opened)
    with opened.read() as db:
        counts = [progress(db, project) for project in found]
    rows = [{"name": p.name, "books": n["books"], "answers": n["answers"]} for p, n in zip(found, counts, strict=True)]
    if as_json:
        return print_json(rows)
    print_table(("name", "books", "answers"), (list(row.values()) for row in rows))


@projects.command()
@click.argument("name")
@click.argument("new_name")
def rename(name: str, new_name: str) -> None:
    """Give a project another name. Links and scripts with the old one stop working."""
    from annotation.projects.directory import find_project, rename_project

    click.echo(f"The project is now {rename_project(find_project(store(), name), new_name).name}.")


@projects.command()
@click.argument("name")
@click.confirmation_option(prompt="Its books, labels and models go for good. Delete the project?")
def delete(name: str) -> None:
    """Delete a project with its books, labels and models."""
    from annotation.projects.deleting import delete_project
    from annotation.projects.directory import find_project

    delete_project(project := find_project(store(), name))
    click.echo(f"Deleted the project {project.name}.")
