"""Load from wrk, the same for every server, and what it costs the server in memory."""

import json
import random
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

import psutil

SCRIPT = Path(__file__).with_name("requests.lua")
STRATA = 32


def evenly_mixed(texts: Sequence[str]) -> list[str]:
    """Shuffles so that each run of STRATA texts spans all lengths.

    A slow server gets through fewer texts than a fast one; so both see the same mix.
    """
    rng = random.Random(0)
    ranked = sorted(texts, key=len)
    strata = [
        ranked[len(ranked) * k // STRATA : len(ranked) * (k + 1) // STRATA] for k in range(STRATA)
    ]
    blocks = zip(*(rng.sample(stratum, len(stratum)) for stratum in strata), strict=False)
    return [text for block in blocks for text in rng.sample(block, STRATA)]


def write_bodies(path: Path, requests: Iterable[Sequence[str]]) -> Path:
    path.write_text("".join(json.dumps({"texts": texts}) + "\n" for texts in requests))
    return path


def wrk_command(url: str, bodies: Path, connections: int, seconds: int) -> list[str]:
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "60s", "-s", str(SCRIPT)]
    return ["wrk", *options, url, "--", str(bodies)]


def load(url: str, bodies: Path, connections: int, seconds: int) -> dict[str, float]:
    """Requests a second, and p50 and p99 in milliseconds."""
    output = subprocess.check_output(wrk_command(url, bodies, connections, seconds), text=True)
    result = json.loads(output.splitlines()[-1])
    if result["errors"]:
        raise SystemExit(f"{url} failed under load:\n{output}")
    rate = result["requests"] / result["seconds"]
    return {"rate": rate, "p50": result["p50"], "p99": result["p99"]}


def peak_megabytes(pid: int) -> float:
    """The peak resident memory of a process, plus that of each of its descendants."""
    pids = [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    peaks = (re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{one}/status").read_text()) for one in pids)
    return sum(int(peak[1]) for peak in peaks if peak) * 1024 / 1e6
