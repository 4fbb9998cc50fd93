"""`imagine serve`."""

import click

from imagine_app.cli.common import Command


@click.command(cls=Command)
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=7860, show_default=True)
@click.option(
    "--public-url",
    envvar="IMAGINE_PUBLIC_URL",
    default="",
    help="The address that people use, when behind a reverse proxy.",
)
def serve(host: str, port: int, public_url: str) -> None:
    """Start the web app."""
    from imagine_app.launch import launch

    launch(host, port, public_url)
