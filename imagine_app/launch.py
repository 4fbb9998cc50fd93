"""Starting the server: the port first, so that a port in use is reported at once, and the model in the background."""

import asyncio
import os
import signal
import socket
import sys
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from imagine.errors import InputError
from imagine_app.links import join_link

if TYPE_CHECKING:
    from imagine_app.services import Services

LIBRARY_SETTINGS = {
    "GRADIO_ANALYTICS_ENABLED": "False",
    "GRADIO_ANALYTICS_MAX_EVENTS": "1",  # or Gradio summarises up to 10,000 earlier calls after each one
    "GRADIO_ANALYTICS_CACHE_FREQUENCY": str(2**31),
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


def launch(host: str, port: int, public_url: str = "") -> None:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot listen on {host}:{port}: {reason}. Choose another with --port or --host.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    from imagine_app.scratch import own_temporary_folder

    with listener, own_temporary_folder():
        from imagine_app.uploads import upload_folder

        os.environ.update(LIBRARY_SETTINGS, GRADIO_TEMP_DIR=str(upload_folder()))
        from annotation.accounts.people import setup_link
        from annotation.projects.directory import open_store
        from imagine_app.services import Services

        services = Services(open_store(), public_url)
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        site = public_url or f"http://{shown}:{listener.getsockname()[1]}"
        print(f"IMAGINE is at {site}", flush=True)
        if token := setup_link(services.store):
            print(
                f"To label books with a team, make the first admin with this one-time link:\n  {join_link(site, token)}",
                flush=True,
            )
        sys.setswitchinterval(0.001)  # a request need not wait 5 ms at each step for a thread that loads or predicts
        # uvicorn passes the signal on; exiting normally deletes the scratch folder
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with closing(services.store), suppress(KeyboardInterrupt):
            asyncio.run(_serve(services, listener))
    if services.models.problem:  # a thread may still be loading it, and PyTorch would abort as the interpreter ends
        os._exit(0)


async def _serve(services: Services, listener: socket.socket) -> None:
    import uvicorn

    from imagine_app.startup import StartingApp

    app = StartingApp(services)
    config = uvicorn.Config(
        app, lifespan="off", log_level="warning", timeout_keep_alive=75, timeout_graceful_shutdown=2
    )
    async with asyncio.TaskGroup() as tasks:
        running = tasks.create_task(app.run())
        await uvicorn.Server(config).serve([listener])
        running.cancel()
