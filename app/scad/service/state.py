"""What one running process holds, and how SIGHUP replaces it."""

import asyncio
import contextlib
import functools
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass

from scad.artifact.manifest import read_manifest
from scad.errors import InputError, ScadError
from scad.memory import Memory
from scad.memory.fingerprints import Fingerprinter
from scad.policy import Policy
from scad.service.checker import Checker
from scad.service.keys import Keys, read_keys
from scad.service.logs import log
from scad.service.metrics import Metrics
from scad.service.queue.backend import Backend
from scad.service.queue.workers import load_backend
from scad.service.settings import GATEWAY_MODES, SERVE_MODES, Settings

SECRET_VARIABLE = "SCAD_MEMORY_SECRET"


@dataclass(frozen=True)
class Loaded:
    """Everything that a reload replaces: all of it, or none."""

    policy: Policy
    keys: Keys
    backend: Backend


@dataclass(frozen=True)
class Source:
    settings: Settings
    address: str
    is_gateway: bool

    def load(self, serving: Backend | None = None) -> Loaded:
        """Keeps `serving` if the artifact is still that one, and whole."""
        policy, keys = self.read_policy(), self.read_keys()
        unknown = policy.callers.keys() - keys.clients.values()
        if unknown and not self.settings.caller_header:
            event = "the policy names callers that have no client key"
            log(logging.WARNING, event, callers=sorted(unknown))
        # Resolved once, so that a symlink switched meanwhile cannot mix two artifacts.
        directory = self.settings.directory.resolve()
        if serving and read_manifest(directory).id == serving.manifest.id:
            return Loaded(policy, keys, serving)
        return Loaded(policy, keys, load_backend(directory, self.settings, self.fingerprinter))

    def read_keys(self) -> Keys:
        return read_keys(self.settings, self.address, is_gateway=self.is_gateway)

    def read_policy(self) -> Policy:
        modes = GATEWAY_MODES if self.is_gateway else SERVE_MODES
        path, mode = self.settings.mode_file, self.settings.mode
        if path:
            mode = path.read_text("utf-8-sig", errors="replace").strip()
        if mode is None or mode not in modes:
            raise InputError(f"{path or '--mode'} must be one of: {', '.join(modes)}")
        if self.settings.policy_file:
            return Policy.read(self.settings.policy_file, mode, modes)
        return Policy(mode)

    @property
    def fingerprinter(self) -> Fingerprinter | None:
        return self.memory.fingerprinter if self.memory else None

    @functools.cached_property
    def memory(self) -> Memory | None:
        """One for the life of the process."""
        if not self.settings.no_memory:
            return Memory(url=self.settings.memory_url, secret=os.environ.get(SECRET_VARIABLE))
        if self.settings.memory_url:
            raise InputError("--memory-url is set and so is --no-memory: choose one")
        return None


class Service:
    def __init__(self, source: Source, loaded: Loaded) -> None:
        self.settings = source.settings
        self.metrics = Metrics()
        self.checker = Checker(
            loaded.backend, loaded.policy, source.memory, self.settings, self.metrics
        )
        self.caller_header = (self.settings.caller_header or "").lower().encode()
        self.draining = False
        self.held_body_bytes = 0
        self._source = source
        self._adopt(loaded)

    @property
    def policy(self) -> Policy:
        return self.checker.policy

    @property
    def live(self) -> bool:
        # A gateway that blocks nothing still serves its clients, and a restart would cut them off.
        return self.checker.healthy or (self._source.is_gateway and not self.policy.blocks_anyone)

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
        serving = self.checker.backend if self.checker.healthy else None
        try:
            loaded = await asyncio.to_thread(self._source.load, serving)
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
        if loaded.backend is not serving:
            self.checker.swap(loaded.backend)
        self._adopt(loaded)
        self.metrics.reloads.labels("ok").inc()
        log(logging.INFO, "reloaded", artifact=loaded.backend.manifest.id, mode=self.policy.mode)

    def _adopt(self, loaded: Loaded) -> None:
        self.checker.policy, self.keys = loaded.policy, loaded.keys
        self.metrics.describe(loaded.backend, loaded.policy.mode)
        callers = [*loaded.policy.callers, *loaded.keys.clients.values()]
        self.checker.counts.describe(loaded.backend, callers)
