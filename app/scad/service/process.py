"""The life of a server process: load, announce, reload on SIGHUP, drain on SIGTERM."""

import asyncio
import contextlib
import gc
import logging
import signal
import socket
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from typing import Any

import uvloop
from prometheus_client import disable_created_metrics
from threadpoolctl import threadpool_limits

from scad.service import logs
from scad.service.api import create_app
from scad.service.auth import KEYS_VARIABLE
from scad.service.listener import Listener, bind, url_of
from scad.service.logs import log
from scad.service.settings import Settings
from scad.service.state import Service, Source

Announce = Callable[[str], None]


def serve(settings: Settings, announce: Announce) -> None:
    async def main(bound: socket.socket) -> None:
        async with loaded_service(settings, bound, is_gateway=False) as service:
            url = url_of(bound)
            text = f"{describe(service)} at {url}\n\n{curl_line(service, url)}\n"
            listeners = [Listener(create_app(service), bound, settings)]
            await listen(service, listeners, lambda: announce(text), url=url)

    with bind(settings.host, settings.port) as bound:
        run(main(bound), settings)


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
    with contextlib.closing(service.scorer):
        yield service


def describe(service: Service) -> str:
    guard = service.scorer.guard
    manifest, classifier = guard.artifact.manifest, guard.classifier
    return (
        f"Serving artifact {manifest.id} ({manifest.model}, detector {manifest.detector})\n"
        f"on {classifier.device} with the {classifier.graph} graph "
        f"and {classifier.threads} thread{'' if classifier.threads == 1 else 's'}"
    )


def curl_line(service: Service, url: str) -> str:
    key = ' -H "Authorization: Bearer $KEY"' if service.keys.digests else ""
    note = f"  # KEY: one from {KEYS_VARIABLE} or --api-key-file" if key else ""
    body = '{"texts": ["A warm and funny film.", "The film was trerible and borring."]}'
    return f"curl {url}/v1/score -H 'Content-Type: application/json'{key} -d '{body}'{note}"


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
    # The detectors' products are small, and an idle BLAS thread spins on a core the model needs.
    threadpool_limits(1, "blas")
    # Full collections would walk every imported module, with the event loop stopped.
    gc.collect()
    gc.freeze()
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
    guard = service.scorer.guard
    log(
        logging.INFO,
        "ready",
        artifact=guard.artifact.manifest.id,
        device=guard.classifier.device,
        graph=guard.classifier.graph,
        threads=guard.classifier.threads,
        mode=service.mode,
        **urls,
    )
