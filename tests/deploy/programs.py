"""Running the real programs that check the deployment files. `.ci/deploy` installs them."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import httpx
import pytest

from tests.servers import wait_until

ROOT = Path(__file__).parents[2]
RULES = ROOT / "docker/prometheus/rules.yml"


def program(name: str) -> str:
    """Skips the test where the program is missing, except in CI."""
    if path := shutil.which(name):
        return path
    if os.environ.get("CI") == "true":
        pytest.fail(f"{name} is not installed; .ci/deploy installs it")
    pytest.skip(f"{name} is not installed")


def run(name: str, *arguments: object, stdin: str = "") -> str:
    done = subprocess.run(
        [program(name), *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def free_ports(count: int) -> list[int]:
    """For programs that cannot take port 0 and say which port they got."""
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


@contextlib.contextmanager
def daemon(name: str, *arguments: object, client: httpx.Client, path: str) -> Iterator[None]:
    """Runs a server from when `path` answers 200 until the block ends."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([program(name), *map(str, arguments)], stdout=log, stderr=log)

        def ready() -> bool:
            if process.poll() is not None:
                log.seek(0)
                raise AssertionError(f"{name} exited:\n{log.read()[-4000:]}")
            try:
                return client.get(path).is_success
            except httpx.TransportError:
                return False

        try:
            wait_until(ready)
            yield
        finally:
            process.terminate()
            try:
                process.wait(timeout=10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
