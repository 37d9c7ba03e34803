"""What one running process holds, and how SIGHUP replaces it."""

import asyncio
import contextlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass

from scad.errors import InputError, ScadError
from scad.guard import Guard
from scad.service.auth import Keys, read_keys
from scad.service.logs import log
from scad.service.memory import give_back_after
from scad.service.metrics import Metrics
from scad.service.scorer import Scorer
from scad.service.settings import GATEWAY_MODES, SERVE_MODES, Settings


@dataclass(frozen=True)
class Loaded:
    """Everything that a reload replaces: all of it, or none."""

    mode: str
    keys: Keys
    guard: Guard


@dataclass(frozen=True)
class Source:
    settings: Settings
    address: str
    is_gateway: bool

    def load(self) -> Loaded:
        settings = self.settings
        mode, keys = self._read_mode(), read_keys(settings, self.address)
        # Resolved once, so that a symlink switched meanwhile cannot mix two artifacts.
        directory = settings.directory.resolve()
        return Loaded(mode, keys, Guard.load(directory, settings.device, settings.threads))

    def _read_mode(self) -> str:
        modes = GATEWAY_MODES if self.is_gateway else SERVE_MODES
        path, mode = self.settings.mode_file, self.settings.mode
        if path:
            mode = path.read_text("utf-8-sig", errors="replace").strip()
        if mode is None or mode not in modes:
            raise InputError(f"{path or '--mode'} must be one of: {', '.join(modes)}")
        return mode


class Service:
    def __init__(self, source: Source, loaded: Loaded) -> None:
        self.settings = source.settings
        self.metrics = Metrics()
        self.scorer = Scorer(loaded.guard, self.settings, self.metrics)
        self.mode = loaded.mode
        self.keys = loaded.keys
        self.draining = False
        self.held_body_bytes = 0
        self._source = source
        self.metrics.describe(loaded.guard, loaded.mode)

    @property
    def live(self) -> bool:
        # A gateway that blocks nothing still serves its clients, and a restart would cut them off.
        return self.scorer.healthy or (self._source.is_gateway and self.mode != "enforce")

    @property
    def ready(self) -> bool:
        return self.live and not self.draining

    @contextlib.contextmanager
    def holding(self, body_bytes: int) -> Iterator[None]:
        """Counts a body that outlives its request against the room for bodies."""
        self.held_body_bytes += body_bytes
        try:
            yield
        finally:
            self.held_body_bytes -= body_bytes

    async def reload(self) -> None:
        try:
            loaded = await asyncio.to_thread(self._source.load)
        except Exception as error:
            self.metrics.reloads.labels("failed").inc()
            # Loading reads no user's text, so the message is safe to log.
            log(
                logging.ERROR,
                "reload failed; the old artifact, mode and keys stay",
                cause=str(error),
                error=None if isinstance(error, ScadError | OSError) else error,
            )
            return
        give_back_after(self.scorer.guard)
        self.scorer.swap(loaded.guard)
        self.mode, self.keys = loaded.mode, loaded.keys
        self.metrics.describe(loaded.guard, loaded.mode)
        self.metrics.reloads.labels("ok").inc()
        log(logging.INFO, "reloaded", artifact=loaded.guard.artifact.manifest.id, mode=self.mode)
