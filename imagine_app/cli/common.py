"""What the commands share."""

import atexit
import codecs
import gc
import io
import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from imagine.errors import ImagineError

if TYPE_CHECKING:
    from annotation.projects.project import Project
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


def _chosen_columns(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    from imagine.books.columns import parse_chosen_columns

    try:
        return parse_chosen_columns(pairs)
    except ImagineError as error:
        raise click.BadParameter(str(error)) from error


# Gives the command `columns`, for `BookFile`. After reading, `note(*source.notes())` says what was used and what not.
column_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="FIELD=HEADER",
    callback=_chosen_columns,
    help="Read a field from this column: its header, or its number or letter. May be repeated.",
)


def _json_escape(error: UnicodeError) -> tuple[str, int]:
    """Writes the characters that the console's encoding lacks as JSON escapes."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


def _skip_last_collections() -> None:
    """They take half a second. Triton, which converting and training import, would report its frozen objects as leaks."""
    if "triton" in sys.modules:
        gc.unfreeze()
    else:
        gc.freeze()


class Command(click.Command):
    """Reports what a user can cure as one line."""

    def invoke(self, ctx: click.Context) -> Any:
        gc.set_threshold(50_000)  # at the default, loading the libraries sets off many needless collections
        atexit.register(_skip_last_collections)
        if isinstance(sys.stdout, io.TextIOWrapper):
            codecs.register_error("json_escape", _json_escape)
            sys.stdout.reconfigure(errors="json_escape")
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


def store() -> Store:
    from annotation.projects.directory import open_store

    opened = open_store()
    click.get_current_context().call_on_close(opened.close)
    return opened


def _keep_project_name(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name is not None:
        context.meta["project"] = name


project_option = click.option(
    "--project", metavar="NAME", expose_value=False, callback=_keep_project_name, help="By default the first project."
)


def project_name() -> str | None:
    return click.get_current_context().meta.get("project")


def project() -> Project:
    """The one that the command's `project_option` names."""
    from annotation.projects.directory import find_project

    return find_project(store(), project_name())


def models_folder() -> Path | None:
    """That of the project, for the model registry. Without `--project`, the store is not opened."""
    return None if project_name() is None else project().models_folder


def refuse_overwriting(out: Path | None, *inputs: Path | None) -> None:
    if out and out.exists() and any(source and out.samefile(source) for source in inputs):
        raise click.UsageError(f"{out} is the input; choose another name for the output.")


def note(*lines: str) -> None:
    for line in lines:
        click.echo(line, err=True)


def print_json(value: Any, indent: int | None = 1) -> None:
    """JSON is UTF-8, so on a console with another encoding it is kept to ASCII. With no `indent`, it is one line."""
    is_utf8 = codecs.lookup(sys.stdout.encoding or "ascii").name == "utf-8"
    click.echo(json.dumps(value, indent=indent, ensure_ascii=not is_utf8))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from tabulate import tabulate

    click.echo(tabulate(rows, header, missingval="-"))
