"""The life of a server process: load, announce, reload on SIGHUP, drain on SIGTERM."""

import asyncio
import contextlib
import logging
import signal
import socket
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from typing import Any

import uvloop
from prometheus_client import disable_created_metrics

from scad.errors import InputError
from scad.service import logs, runtime
from scad.service.http import routes
from scad.service.http.listener import Listener, bind, url_of
from scad.service.keys import KEYS_VARIABLE
from scad.service.logs import log
from scad.service.settings import Settings
from scad.service.state import Service, Source

Announce = Callable[[str], None]


def serve(settings: Settings, announce: Announce) -> None:
    async def main(public: socket.socket, admin: socket.socket | None = None) -> None:
        async with loaded_service(settings, public, is_gateway=False) as service:
            ports = {public: routes.ALONE}
            urls = {"url": url_of(public)}
            text = f"{describe(service)} at {urls['url']}"
            if admin:
                ports = {public: routes.BESIDE_ADMIN, admin: routes.ADMIN}
                urls["admin_url"] = url_of(admin)
                text += f"; metrics at {urls['admin_url']}/metrics"
            text += f"\n\n{curl_line(service, urls['url'])}\n"
            listeners = [
                Listener(routes.create_app(service, table), bound, settings)
                for bound, table in ports.items()
            ]
            await listen(service, listeners, lambda: announce(text), **urls)

    with bound_ports(settings) as sockets:
        run(main(*sockets), settings)


@contextlib.contextmanager
def bound_ports(settings: Settings) -> Iterator[list[socket.socket]]:
    """The clients' port, then any admin port. That one closes last, so probes see the drain."""
    if settings.port and settings.port == settings.admin_port:
        raise InputError("--port and --admin-port must differ")
    addresses = [(settings.host, settings.port), (settings.admin_host, settings.admin_port)]
    with contextlib.ExitStack() as stack:
        yield [
            stack.enter_context(bind(host, port)) for host, port in addresses if port is not None
        ]


def run(main: Coroutine[Any, Any, None], settings: Settings) -> None:
    logs.configure(settings.log_level)
    disable_created_metrics()  # type: ignore[no-untyped-call]
    # By default SIGHUP ends a process. Before the first load there is nothing to reload.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    uvloop.run(main)


@contextlib.asynccontextmanager
async def loaded_service(
    settings: Settings, scoring: socket.socket, *, is_gateway: bool
) -> AsyncIterator[Service]:
    source = Source(settings, scoring.getsockname()[0], is_gateway)
    service = Service(source, source.load())
    async with contextlib.aclosing(service.checker):
        yield service


def describe(service: Service) -> str:
    backend = service.checker.backend
    info, threads = backend.info, backend.info["threads"]
    return (
        f"Serving artifact {info['artifact']} ({info['model']}, detector {info['detector']})\n"
        f"on {info['device']} with the {info['graph']} graph "
        f"and {threads} thread{'s' * (threads != 1)}"
        + f" in {backend.workers} worker{'s' * (backend.workers != 1)}"
        * bool(backend.workers)
    )


def curl_line(service: Service, url: str) -> str:
    keys = service.keys
    path, field, source = "/v1/score", "texts", f"{KEYS_VARIABLE} or --api-key-file"
    if keys.required and not keys.operators:
        path, field, source = "/predict", "inputs", "--client-key-file"
    key = ' -H "Authorization: Bearer $KEY"' if keys.required else ""
    note = f"  # KEY: one from {source}" if key else ""
    body = f'{{"{field}": ["A warm and funny film.", "The film was trerible and borring."]}}'
    return f"curl {url}{path} -H 'Content-Type: application/json'{key} -d '{body}'{note}"


async def listen(
    service: Service, listeners: Sequence[Listener], announce: Callable[[], None], **urls: Any
) -> None:
    """Serves until told to stop, then closes the listeners in the order given."""
    loop = asyncio.get_running_loop()
    stops: asyncio.Queue[signal.Signals] = asyncio.Queue()
    hangup = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stops.put_nowait, number)
    loop.add_signal_handler(signal.SIGHUP, hangup.set)
    reloader = asyncio.create_task(_reload_on(hangup, service))
    for listener in listeners:
        listener.start()
    runtime.settle()
    _log_ready(service, urls)
    announce()

    received = await stops.get()
    service.draining = True
    log(logging.INFO, "draining", signal=received.name)
    if received == signal.SIGTERM:
        # Load balancers go on sending until they see readiness fail. A second signal skips this.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(stops.get(), service.settings.drain_delay)
    for listener in listeners:
        await listener.stop()
    reloader.cancel()
    log(logging.INFO, "stopped")


async def _reload_on(hangup: asyncio.Event, service: Service) -> None:
    while await hangup.wait():
        hangup.clear()
        await service.reload()


def _log_ready(service: Service, urls: dict[str, Any]) -> None:
    backend = service.checker.backend
    log(
        logging.INFO,
        "ready",
        **{key: backend.info[key] for key in ("artifact", "device", "graph", "threads")},
        workers=backend.workers,
        mode=service.policy.mode,
        memory=service.settings.memory_store,
        **urls,
    )
