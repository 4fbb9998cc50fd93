"""`imagine recipes` and `imagine compare`."""

from pathlib import Path
from typing import Any

import click

from imagine_app.cli.common import INPUT, Command, json_option, note, print_json, print_table
from imagine_app.cli.train import labelled, read_split, split_options


@click.command(cls=Command)
@json_option
def recipes(as_json: bool) -> None:
    """List the systems that `train --recipe` and `compare` can train."""
    from imagine.recipes import catalogue

    known = catalogue.recipes()
    if as_json:
        return print_json([{"name": name, **recipe.model_dump()} for name, recipe in known.items()])
    print_table(("recipe", "what it is"), ((name, recipe.about) for name, recipe in known.items()))


@click.command(cls=Command)
@split_options
@click.option("--test", type=INPUT, required=True, help="The table on which the recipes are scored.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="A folder for the bundles and the table.",
)
@click.option(
    "--recipe",
    "names",
    multiple=True,
    metavar="NAME",
    help="May be repeated; the others are compared with the first. By default all.",
)
@click.option("--config", type=INPUT, help="A TOML file with a table of settings for any recipe.")
@click.option("--seeds", type=click.IntRange(1), default=1, help="Train each recipe this often, and report the spread.")
@json_option
def compare(
    test: Path, out: Path, names: tuple[str, ...], config: Path | None, seeds: int, as_json: bool, **tables: Any
) -> None:
    """Train recipes on TABLES, and score them on one test table. Run again, it trains only what is missing."""
    from imagine.config import read_config_changes
    from imagine.environment import home
    from imagine.errors import InputError, ModelError
    from imagine.files import atomically
    from imagine.recipes import catalogue, results

    configs = catalogue.recipe_configs(list(names or catalogue.recipes()), read_config_changes(config))
    split = read_split(**tables)
    from imagine.recipes.comparing import Comparison

    comparison, rows = Comparison(split, labelled((test,), split.taxonomy, tables["columns"]), out), []
    for settings in configs:
        note(f"{settings.recipe}...")
        try:
            rows.append(comparison.result(settings, seeds))
        except (InputError, ModelError) as error:
            note(f"{settings.recipe} is left out: {error}")
            continue
        for folder in (out, home()):
            results.write_results(folder, test.name, rows)
    if not rows:
        raise click.ClickException("No recipe could be scored.")
    with atomically(out / "comparison.md") as scratch:
        scratch.write_text(results.markdown(rows), encoding="utf-8")
    if as_json:
        return print_json(rows)
    shown = [list(results.cells(row).items())[:-2] for row in rows]
    print_table([name for name, _ in shown[0]], ([text for _, text in row] for row in shown))
    click.echo(f"\nWith 95% intervals. The whole table is {out / 'comparison.md'}.")
