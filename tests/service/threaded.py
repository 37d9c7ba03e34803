"""The real server on a thread of the test's process, around a guard that a test can disturb."""

import asyncio
import contextlib
import socket
import threading
from concurrent.futures import Future
from pathlib import Path
from urllib.parse import urlsplit

import uvloop

from scad.service.gateway.process import proxy_app
from scad.service.http import routes
from scad.service.http.listener import Listener, bind, url_of
from scad.service.queue.backend import Backend
from scad.service.settings import Settings
from scad.service.state import Loaded, Service, Source
from tests.servers import PATIENCE, Endpoints, wait_until


class WatchedGuard:
    """The real guard. It records its batches, calls `before` on each, and can be held."""

    def __init__(self, guard):
        self._guard = guard
        self._open = threading.Event()
        self._open.set()
        self.batches = []
        self.before = lambda texts: None

    def __getattr__(self, name):
        return getattr(self._guard, name)

    @property
    def scored(self):
        return [text for batch in self.batches for text in batch]

    def score_batch(self, texts):
        self.batches.append(texts)
        self._open.wait(PATIENCE)
        self.before(texts)
        return self._guard.score_batch(texts)

    def hold(self):
        self._open.clear()

    def release(self):
        self._open.set()


class Threaded(Endpoints):
    def __init__(self, guard, gateway=None, **settings):
        self.guard = guard
        self._sockets = []
        started = Future()
        main = self._main(Settings(directory=Path(), **settings), gateway, started)
        self._thread = threading.Thread(target=uvloop.run, args=(main,), daemon=True)
        self._thread.start()
        super().__init__(*started.result(PATIENCE), is_gateway=bool(gateway))

    async def _main(self, settings, gateway, started):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        async with contextlib.AsyncExitStack() as stack:
            source = Source(settings, "127.0.0.1", is_gateway=bool(gateway))
            backend = Backend.around(self.guard, source.fingerprinter)
            loaded = Loaded(source.read_policy(), source.read_keys(), backend)
            service = Service(source, loaded)
            stack.push_async_callback(service.checker.aclose)
            apps = [routes.create_app(service, routes.GATEWAY_ADMIN if gateway else routes.ALONE)]
            if gateway:
                apps.insert(0, await stack.enter_async_context(proxy_app(service, gateway)))
            urls = []
            for app in apps:
                bound = stack.enter_context(bind("127.0.0.1", 0))
                listener = Listener(app, bound, settings, proxy=app is not apps[-1])
                listener.start()
                stack.push_async_callback(listener.stop)
                urls.append(url_of(bound))
            started.set_result((urls[0], urls[-1]))
            await self._stop.wait()

    def close(self):
        self.guard.release()
        self.client.close()
        for connection in self._sockets:
            connection.close()
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join(PATIENCE)

    def send(self, data: bytes) -> socket.socket:
        """Opens a connection of its own and writes `data`, with no client library between."""
        connection = socket.create_connection(("127.0.0.1", urlsplit(self.url).port), PATIENCE)
        self._sockets.append(connection)
        connection.sendall(data)
        return connection

    def queued(self) -> float:
        return self.metric("scad_queue_size", resource="requests")

    def occupy_lanes(self, request: bytes) -> int:
        """Holds the guard and gives each lane a request, so that later ones wait in the queue."""
        self.guard.hold()
        for _ in range(self.guard.classifier.lanes):
            before = len(self.guard.batches)
            self.send(request)
            wait_until(lambda before=before: len(self.guard.batches) > before)
        return self.guard.classifier.lanes
