"""python -m benchmarks.chaos.upstream PORT FILE

Stands for the API: appends each request's id and body digest to FILE, then answers with both.
"""

import hashlib
import sys
from pathlib import Path

from aiohttp import web


def receipt(request_id: str, body: bytes) -> str:
    return f"{request_id} {hashlib.sha256(body).hexdigest()}"


def main(port: int, path: Path) -> None:
    with path.open("a", buffering=1) as file:

        async def record(request: web.Request) -> web.Response:
            line = receipt(request.headers["x-request-id"], await request.read())
            file.write(line + "\n")
            return web.Response(text=line)

        app = web.Application()
        app.router.add_route("*", "/{path:.*}", record)
        web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=None)


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
