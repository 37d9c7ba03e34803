"""Load from wrk, the same for every server, and what it costs the server in memory."""

import json
import random
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import psutil

SCRIPT = Path(__file__).with_name("requests.lua")
STRATA = 32
PATIENCE = 120


def evenly_mixed(texts: Sequence[str]) -> list[str]:
    """Shuffles so that each run of STRATA texts spans all lengths.

    A slow server is sent fewer texts than a fast one; so both see the same mix. Repeats go.
    """
    rng = random.Random(0)
    ranked = sorted({text.lower(): text for text in texts}.values(), key=len)
    strata = [
        ranked[len(ranked) * k // STRATA : len(ranked) * (k + 1) // STRATA] for k in range(STRATA)
    ]
    blocks = zip(*(rng.sample(stratum, len(stratum)) for stratum in strata), strict=False)
    return [text for block in blocks for text in rng.sample(block, STRATA)]


def load(url: str, bodies: Sequence[object], connections: int) -> dict[str, float]:
    """Sends each body once. Gives requests a second, and p50 and p99 in milliseconds."""
    options = ["-t1", f"-c{connections}", f"-d{PATIENCE}s", "--timeout", f"{PATIENCE}s"]
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(json.dumps(body) + "\n" for body in bodies)
        file.flush()
        command = ["wrk", *options, "-s", SCRIPT, url, "--", file.name]
        output = subprocess.check_output(command, text=True)
    result = json.loads(output.splitlines()[-1])
    if result["failed"] or result["answered"] != len(bodies):
        raise SystemExit(f"{url} failed under a load of {len(bodies)} requests:\n{output}")
    return {"rate": len(bodies) / result["seconds"], "p50": result["p50"], "p99": result["p99"]}


def require_wrk() -> None:
    if not shutil.which("wrk"):
        raise SystemExit("the load generator wrk is not installed")


def family(pid: int) -> list[psutil.Process]:
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def peak_megabytes(pid: int) -> float:
    """The peak resident memory of a process, plus that of each of its descendants."""
    statuses = (Path(f"/proc/{one.pid}/status").read_text() for one in family(pid))
    peaks = (re.search(r"VmHWM:\s*(\d+)", status) for status in statuses)
    return sum(int(peak[1]) for peak in peaks if peak) * 1024 / 1e6
