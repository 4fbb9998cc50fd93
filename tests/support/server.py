"""The real app, in its own process, on a free port of this machine."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx

from imagine_app.api.access import COOKIE


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return found


class Server:
    def __init__(self, home, database="", arguments=(), command=(sys.executable, "-m", "imagine_app"), **environment):
        self.home, self.port = home, free_port()
        self.url, self.log = f"http://127.0.0.1:{self.port}", home / f"server-{self.port}.log"
        self.command = [*command, "serve", "--port", str(self.port), *arguments]
        self.environment = os.environ | {"IMAGINE_HOME": str(home), "IMAGINE_DATABASE_URL": database} | environment

    def start(self):
        self.home.mkdir(parents=True, exist_ok=True)
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, env=self.environment, cwd=self.home, stdout=log, stderr=log)
        wait_for(self.health, 120)
        return self

    def health(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/api/health", verify=False).status_code  # plain HTTP: no certificates to load

    def wait_for_model(self):
        wait_for(lambda: self.health() == 200, 900)  # the first run downloads the encoders
        return self

    def client(self, secret=None, address=None):
        """With an `address`, the client is a visitor from there, as a proxy on this machine would report one."""
        cookies, headers = {COOKIE: secret} if secret else {}, {"X-Forwarded-For": address} if address else {}
        return httpx.Client(base_url=self.url, cookies=cookies, headers=headers, timeout=120, verify=False)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        self.kill()
