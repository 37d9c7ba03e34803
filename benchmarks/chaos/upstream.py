"""python -m benchmarks.chaos.upstream PORT FILE

Stands for the API: appends each request's id and body digest to FILE, then answers with both.
"""

import hashlib
import socket
import subprocess
import sys
from pathlib import Path

from aiohttp import web

from tests.servers import wait_until


class Upstream:
    def __init__(self, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.receipts = folder / "receipts"
        self.start()
        wait_until(self._listens)

    def start(self) -> None:
        module = [sys.executable, "-m", "benchmarks.chaos.upstream"]
        self._process = subprocess.Popen([*module, str(self.port), self.receipts])

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def receipt(request_id: str, body: bytes) -> str:
    return f"{request_id} {hashlib.sha256(body).hexdigest()}"


def main(port: int, path: Path) -> None:
    with path.open("a", buffering=1) as file:

        async def record(request: web.Request) -> web.Response:
            line = receipt(request.headers["x-request-id"], await request.read())
            file.write(line + "\n")
            return web.Response(text=line)

        app = web.Application(
            client_max_size=2**22, handler_args={"max_field_size": 2**18, "max_line_size": 2**18}
        )
        app.router.add_route("*", "/{path:.*}", record)
        web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=None)


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
