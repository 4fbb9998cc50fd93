"""The `imagine` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import click

from imagine_app.cli import (
    admin,
    augment,
    books,
    doctor,
    enrich,
    imports,
    labels,
    models,
    predict,
    projects,
    recipes,
    rounds,
    scheme,
    serve,
    tokens,
    train,
)


@click.group(
    commands=[
        serve.serve,
        predict.predict,
        enrich.enrich,
        train.train,
        train.evaluate,
        augment.augment,
        recipes.recipes,
        recipes.compare,
        projects.projects,
        scheme.taxonomy,
        scheme.guidelines,
        scheme.settings,
        books.books,
        imports.imports,
        rounds.rounds,
        rounds.settle,
        labels.agreement,
        labels.consensus,
        models.retrain,
        models.models,
        admin.users,
        tokens.tokens,
        admin.backup,
        admin.restore,
        doctor.doctor,
    ]
)
@click.version_option(package_name="imagine")
def main() -> None:
    """Tell books' genres, label books with a team, and retrain from the labels."""
