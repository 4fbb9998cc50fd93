"""The recipes in recipes.toml. Reading them loads nothing heavy."""

from functools import cache
from pathlib import Path

from imagine.config import Config, ConfigChanges, FrozenModel, config_of, read_config_changes
from imagine.errors import InputError


class Recipe(FrozenModel):
    about: str
    published: str = ""  # the paper's own figure, on the paper's own data
    extends: str | None = None
    config: ConfigChanges = {}


@cache
def recipes() -> dict[str, Recipe]:
    tables = read_config_changes(Path(__file__).with_name("recipes.toml"))
    return {name: Recipe.model_validate(table) for name, table in tables.items()}


def lineage(name: str) -> list[str]:
    """The recipes that `name` extends, furthest first, then itself."""
    if name not in recipes():
        raise InputError(f"There is no recipe {name!r}. `imagine recipes` lists them.")
    parent = recipes()[name].extends
    return [*(lineage(parent) if parent else ()), name]


def recipe_config(name: str, *changes: ConfigChanges) -> Config:
    return config_of(*(recipes()[step].config for step in lineage(name)), *changes, {"recipe": name})


def recipe_configs(names: list[str], changes: ConfigChanges) -> list[Config]:
    """`changes` has a table for any recipe, which also holds for the recipes that extend it."""
    for name, table in changes.items():
        if name not in recipes() or not isinstance(table, dict):
            raise InputError(f"The config's tables must be named after recipes, as in [concat.text]; {name!r} is none.")
    return [recipe_config(name, *(changes.get(step, {}) for step in lineage(name))) for name in dict.fromkeys(names)]
