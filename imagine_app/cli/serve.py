"""`imagine serve`."""

import click

from imagine_app.cli.common import Command


@click.command(cls=Command)
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=7860, show_default=True)
@click.option(
    "--public-url", help="The address that people use, behind a reverse proxy. By default IMAGINE_PUBLIC_URL."
)
def serve(host: str, port: int, public_url: str | None) -> None:
    """Start the web app."""
    from imagine.environment import environment
    from imagine_app.launch import launch

    launch(host, port, public_url or environment().public_url)
