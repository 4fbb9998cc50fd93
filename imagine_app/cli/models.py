"""`imagine retrain` and `imagine models`."""

import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from imagine_app.cli.common import (
    Command,
    Group,
    json_option,
    models_folder,
    note,
    print_json,
    print_table,
    project,
    project_name,
    project_option,
)

if TYPE_CHECKING:
    from annotation.jobs.runner import Kind


def _run(kind: Kind) -> dict[str, Any]:
    from annotation.jobs import runner

    opened, stage = project(), ""
    job_id = runner.start(opened, kind)
    while (job := runner.status_of(opened, job_id)).status == "running":
        if job.stage != stage:
            note(f"{(stage := job.stage)}...")
        time.sleep(0.2)
    if job.status != "done":
        raise click.ClickException(job.result.get("error", "The job was cancelled."))
    return job.result


@click.command(cls=Command)
@click.option("--full", is_flag=True, help="Fine-tune the text encoder too.")
@json_option
@project_option
def retrain(full: bool, as_json: bool) -> None:
    """Retrain the live model on the store's final labels. The result goes live only if it is better."""
    result = _run("full" if full else "quick")
    if as_json:
        return print_json(result)
    click.echo(result["verdict"])
    version, in_project = result["version"], ["--project", name] if (name := project_name()) else []
    use = shlex.join(["imagine", "models", "use", version, *in_project])
    click.echo(f"{version} is live." if result["live"] else f"{version} is saved; `{use}` makes it live.")


@click.group(cls=Group)
def models() -> None:
    """See the model versions, and choose the live one."""


@models.command("list")
@project_option
def list_() -> None:
    """Every version; a star marks the live one."""
    from imagine.model.registry import live_folder, versions

    folders = models_folder()
    rows = (
        (
            "*" * (folder == live_folder(folders)),
            version,
            f"{manifest.created:%Y-%m-%d %H:%M}",
            manifest.parent,
            manifest.books,
            manifest.figures.get("verdict"),
        )
        for version, (folder, manifest) in versions(folders).items()
    )
    print_table(("live", "version", "created", "parent", "books", "against its parent"), rows)


@models.command()
@click.argument("version")
@project_option
def use(version: str) -> None:
    """Make VERSION live. A running app switches to it without a restart."""
    from imagine.model.registry import make_live

    make_live(version, models_folder())
    click.echo(f"{version} is live.")


@models.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@project_option
def add(folder: Path) -> None:
    """Add the bundle in FOLDER, such as one from `imagine train`, to the versions."""
    from imagine.model.registry import add_bundle

    click.echo(f"Added {add_bundle(folder, models_folder())}.")


@models.command()
@project_option
def check() -> None:
    """Fill the reviewers' queue of final labels that the model contradicts."""
    click.echo(_run("check")["verdict"])
