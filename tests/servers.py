"""Starts `scad serve` and `scad gateway` as real processes, on free ports."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import httpx
from prometheus_client.parser import text_string_to_metric_families

PATIENCE = 120


def wait_until(condition: Callable[[], Any], patience: float = PATIENCE) -> Any:
    deadline = time.monotonic() + patience
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.01)
    return result


class Endpoints:
    """A running server's addresses. Without an admin port the two are the same."""

    def __init__(self, url: str, admin_url: str, *, is_gateway: bool = False) -> None:
        self.url = url
        self.admin_url = admin_url
        self.scoring_url = admin_url if is_gateway else url
        self.client = httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False)

    def admin(self, path: str) -> httpx.Response:
        return self.client.get(self.admin_url + path)

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels. There must be one."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.admin("/metrics").text)
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        if not values:
            raise LookupError(f"no series {name} {labels}")
        return sum(values)

    def score(self, *texts: str) -> httpx.Response:
        return self.client.post(f"{self.scoring_url}/v1/score", json={"texts": texts})

    def predict(
        self, inputs: object, headers: Mapping[str, str] | None = None, **fields: object
    ) -> httpx.Response:
        return self.client.post("/predict", json={"inputs": inputs, **fields}, headers=headers)


class Server(Endpoints):
    def __init__(self, *arguments: object, env: Mapping[str, str] | None = None) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-m", "scad", *map(str, arguments)],
            env={**os.environ, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.log_lines: list[str] = []
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()
        try:
            wait_until(lambda: self.events("ready") or not self._reader.is_alive())
            if not self.events("ready"):
                raise RuntimeError("the server did not start:\n" + "".join(self.log_lines))
        except BaseException:
            self.process.kill()
            raise
        (ready,) = self.events("ready")
        super().__init__(
            ready["url"], ready.get("admin_url", ready["url"]), is_gateway=arguments[0] == "gateway"
        )

    def events(self, name: str) -> list[dict[str, Any]]:
        entries = (json.loads(line) for line in self.log_lines.copy() if line.startswith("{"))
        return [entry for entry in entries if entry["event"] == name]

    def reload(self) -> bool:
        """Sends SIGHUP, and returns whether the reload succeeded."""
        before, succeeded = self.metric("scad_reloads_total"), self._reloads_ok()
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.metric("scad_reloads_total") > before)
        return self._reloads_ok() > succeeded

    def close(self) -> None:
        self.client.close()
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self._reader.join()
            self.process.stdout.close()
            self.process.stderr.close()

    def _reloads_ok(self) -> float:
        return self.metric("scad_reloads_total", result="ok")

    def _read_log(self) -> None:
        for line in self.process.stderr:
            self.log_lines.append(line)


@contextlib.contextmanager
def serve(artifact: Path, *flags: object, env: Mapping[str, str] | None = None) -> Iterator[Server]:
    """A later flag overrides an earlier one, so `flags` may name a port."""
    with contextlib.closing(Server("serve", artifact, "--port", 0, *flags, env=env)) as server:
        yield server


@contextlib.contextmanager
def gateway(
    artifact: Path, upstream: str, *flags: object, env: Mapping[str, str] | None = None
) -> Iterator[Server]:
    """Guards the route /predict, and any that `flags` add."""
    fixed = ("--upstream", upstream, "--route", "/predict", "--port", 0, "--admin-port", 0)
    with contextlib.closing(Server("gateway", artifact, *fixed, *flags, env=env)) as server:
        yield server
