"""The real app on a thread of the test's own process, so that a test can hold its work up and see its state."""

import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn

from imagine_app.launch import LIBRARY_SETTINGS
from imagine_app.scratch import own_temporary_folder
from imagine_app.server import create_app
from imagine_app.services import Services
from imagine_app.uploads import upload_folder
from tests.support.handlers import handlers_of
from tests.support.server import Server, wait_for


class EmbeddedServer:
    client = Server.client

    def __init__(self, store, port):
        self.services, self.port, self.url = Services(store), port, f"http://127.0.0.1:{port}"
        self.app = create_app(self.services)

    def health(self):
        return self.client().get("/api/health").status_code

    def uploaded_files(self, name):
        return list(upload_folder().glob(f"*/{name}"))


@contextmanager
def embedded_server(store):
    """It runs no periodic task, and loads the model when first asked."""
    with (
        own_temporary_folder(),
        pytest.MonkeyPatch.context() as patch,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        for name, value in (LIBRARY_SETTINGS | {"GRADIO_TEMP_DIR": str(upload_folder())}).items():
            patch.setenv(name, value)
        server = EmbeddedServer(store, listener.getsockname()[1])
        running = uvicorn.Server(uvicorn.Config(server.app, log_config=None, timeout_graceful_shutdown=1))
        (thread := threading.Thread(target=running.run, args=([listener],), daemon=True)).start()
        wait_for(lambda: running.started)
        server.handlers = handlers_of(server)
        yield server
        running.should_exit = True
        thread.join()
