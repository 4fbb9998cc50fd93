"""What the commands share."""

import gc
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from imagine.errors import ImagineError

if TYPE_CHECKING:
    from annotation.store import Store

INPUT = click.Path(exists=True, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)

model_option = click.option(
    "--model", metavar="DIR", help="A bundle's folder, or a version. By default the live model."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
covers_option = click.option(
    "--covers", type=INPUT, help="A folder or zip of covers, if they are not where the table says."
)


class Command(click.Command):
    """Reports what a user can cure as one line."""

    def invoke(self, ctx: click.Context) -> Any:
        gc.set_threshold(50_000)  # at the default, loading the libraries sets off many needless collections
        try:
            return super().invoke(ctx)
        except ImagineError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(
                f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."
            ) from error


class Group(click.Group):
    command_class = Command


def store() -> "Store":
    from annotation.scheme import open_store

    opened = open_store()
    click.get_current_context().call_on_close(opened.close)
    return opened


def refuse_overwriting(out: Path | None, *inputs: Path | None) -> None:
    if out and out.exists() and any(source and out.samefile(source) for source in inputs):
        raise click.UsageError(f"{out} is the input; choose another name for the output.")


def note(*lines: str) -> None:
    for line in lines:
        click.echo(line, err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=1, ensure_ascii=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from tabulate import tabulate

    click.echo(tabulate(rows, header, missingval="-"))
