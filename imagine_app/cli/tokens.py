"""`imagine tokens`."""

from datetime import UTC, datetime

import click

from imagine_app.cli.common import Group, print_table, store


@click.group(cls=Group)
def tokens() -> None:
    """Create, list and revoke personal tokens for the HTTP API."""


@tokens.command()
@click.argument("user")
@click.option("--name", default="command line", help="What it is for.")
def create(user: str, name: str) -> None:
    """Print a new token for `Authorization: Bearer`. It has USER's role in each project, and is not shown again."""
    from annotation.accounts import api_tokens, people

    click.echo(api_tokens.create_token(opened := store(), people.person_id(opened, user), name))


@tokens.command("list")
@click.argument("user")
def list_(user: str) -> None:
    """USER's tokens, each with the key that revokes it."""
    from annotation.accounts import api_tokens, people

    def when(seconds: float | None) -> str | None:
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC" if seconds else None

    rows = api_tokens.list_tokens(opened := store(), people.person_id(opened, user))
    print_table(
        ("key", "name", "created", "last used"), ((r.key, r.name, when(r.created), when(r.last_used)) for r in rows)
    )


@tokens.command()
@click.argument("user")
@click.argument("key")
def revoke(user: str, key: str) -> None:
    """Revoke USER's token with this KEY, at once."""
    from annotation.accounts import api_tokens, people

    api_tokens.revoke_token(opened := store(), people.person_id(opened, user), key)
