"""Starts a real `valkey-server` on loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.servers import wait_until

PASSWORD = "a-password-for-tests"


class Valkey:
    """`process` may be killed or stopped, and `start` brings an empty store up on the same port."""

    def __init__(self, program: str, *flags: object) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}"
        fixed = (
            "--bind",
            "127.0.0.1",
            "--port",
            self.port,
            "--save",
            "",
            "--requirepass",
            PASSWORD,
        )
        self._command = [program, *map(str, (*fixed, *flags))]
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_until(self._listens)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _listens(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"valkey-server ended with status {self.process.returncode}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextlib.contextmanager
def valkey_server(*flags: object) -> Iterator[Valkey]:
    """Skips the test where the program is missing, except in CI."""
    folders = os.pathsep.join([os.environ["PATH"], str(Path(sys.executable).parent)])
    program = shutil.which("valkey-server", path=folders)
    if program is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs valkey-server (conda-forge) on PATH or beside the Python interpreter")
    server = Valkey(program, *flags)
    try:
        yield server
    finally:
        server.kill()
