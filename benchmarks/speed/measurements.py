"""Each function starts one server or command, measures it, and returns plain JSON data."""

import json
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import httpx

from benchmarks.speed.load import load, peak_megabytes, write_bodies, wrk_command
from scad.service.settings import Settings
from tests.servers import serve, wait_until

# (data set, connections): seconds. Yelp comes last: wrk leaves its backlog on a slow server.
LOADS = {("sst2", 1): 2, ("sst2", 16): 2, ("sst2", 64): 4, ("yelp", 64): 7}
ROUNDS = 5
SCORE_REPEATS = 2


@dataclass(frozen=True)
class Bodies:
    sst2: Path
    yelp: Path


def under_load(url: str, pid: int, bodies: Bodies) -> dict:
    cells = {}
    load(url, bodies.sst2, 4, 1)
    for (data, connections), seconds in LOADS.items():
        _wait_for_idle(url)
        cells[f"{data}@{connections}"] = load(url, getattr(bodies, data), connections, seconds)
    return cells | {"megabytes": peak_megabytes(pid)}


def scad_serve(artifact: Path, bodies: Bodies) -> dict:
    began = time.perf_counter()
    with serve(artifact, "--device", "cpu") as server:
        server.admin("/health/ready").raise_for_status()
        ready = {"ready_seconds": time.perf_counter() - began}
        return ready | under_load(f"{server.url}/v1/score", server.process.pid, bodies)


def in_turns(urls: Mapping[str, str], bodies: Bodies, load_name: str) -> dict[str, dict]:
    """Medians over rounds in which each server takes the same load.

    A shared machine's speed drifts over minutes, so ratios come from here and not from the grid.
    """
    data, _, count = load_name.partition("@")
    connections = int(count)
    # A queue of reviews takes seconds to fill, so their rounds are longer and fewer.
    times, seconds = (3, LOADS[data, connections]) if data == "yelp" else (ROUNDS, 3)
    rounds: dict[str, list[dict]] = {name: [] for name in urls}
    for url in urls.values():
        load(url, bodies.sst2, 4, 1)
    for _ in range(times):
        for name, url in urls.items():
            duration = 1 if connections == 1 else seconds
            rounds[name].append(load(url, getattr(bodies, data), connections, duration))
            _wait_for_idle(url)
    return {
        name: {key: median(one[key] for one in found) for key in found[0]} | {"rounds": found}
        for name, found in rounds.items()
    }


def _wait_for_idle(url: str) -> None:
    """A request queues behind whatever the last load left."""
    httpx.post(url, json={"texts": ["fine"]}, trust_env=False, timeout=60).raise_for_status()


def starvation(artifact: Path, bodies: Bodies, long_texts: Sequence[str], window: str) -> dict:
    """Short requests beside one caller who keeps two of the largest allowed ones in flight."""
    prose, size = " ".join(long_texts).encode("ascii", "ignore").decode(), Settings.max_text_chars
    largest = [prose[at : at + size] for at in range(0, size * Settings.max_texts, size)]
    while len(json.dumps({"texts": largest})) > Settings.max_body_bytes:
        largest.pop()
    large = write_bodies(bodies.sst2.with_name("largest.jsonl"), [largest])
    one_window = write_bodies(bodies.sst2.with_name("window.jsonl"), [[window]])
    with serve(artifact, "--device", "cpu") as server:
        url = f"{server.url}/v1/score"
        alone = load(url, one_window, 1, 2)
        with subprocess.Popen(wrk_command(url, large, 2, 60), stdout=subprocess.DEVNULL) as caller:
            try:
                wait_until(lambda: server.metric("scad_queue_size", resource="characters") > 4e6)
                beside = load(url, bodies.sst2, 4, 10)
            finally:
                caller.kill()
        memory = peak_megabytes(server.process.pid)
    return {"window_ms": alone["p50"], "short": beside, "megabytes": memory}


def scad_score(artifact: Path, texts: Sequence[str], folder: Path) -> dict:
    """The rate without start-up, which a run on one text measures."""

    def seconds(some: Sequence[str]) -> float:
        path = folder / "score.jsonl"
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in some))
        command = [sys.executable, "-m", "scad", "score", artifact, path, "--device", "cpu"]
        began = time.perf_counter()
        output = subprocess.run(command, check=True, capture_output=True).stdout
        assert output.count(b"\n") == len(some)
        return time.perf_counter() - began

    many = [*texts] * SCORE_REPEATS
    whole, start_up = seconds(many), seconds(texts[:1])
    return {"rate": len(many) / (whole - start_up), "start_up_seconds": start_up}
