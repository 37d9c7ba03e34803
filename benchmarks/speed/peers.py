"""Installs and starts the servers that the guard is compared with."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import httpx
from huggingface_hub import snapshot_download

from tests.servers import wait_until

SERVERS = {"mosec": "mosec==0.9.8", "LitServe": "litserve==0.2.19"}
ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Tuning:
    """The workers share the cores evenly."""

    workers: int
    batch: int
    wait_ms: int

    def __str__(self) -> str:
        return f"{self.workers}×{self.batch}" + (f"/{self.wait_ms}ms" if self.wait_ms else "")


def install(cache: Path) -> Path:
    """Returns the Python of a venv that adds the peers to this environment's packages."""
    venv = cache / "peers"
    python, done = venv / "bin" / "python", venv / "installed"
    if not done.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        (packages,) = venv.glob("lib/*/site-packages")
        (packages / "outer.pth").write_text(sysconfig.get_path("purelib"))
        subprocess.run([python, "-m", "pip", "install", "-q", *SERVERS.values()], check=True)
        done.touch()
    return python


def stock_export(model: str, revision: str | None, cache: Path) -> Path:
    """Optimum's export as `model.onnx`, and ONNX Runtime's own quantization as `int8.onnx`."""
    folder = cache / "stock" / Path(model).name
    if not folder.exists():
        files = ["*.json", "*.txt", "*.safetensors"]
        if not Path(model).is_dir():
            model = snapshot_download(model, revision=revision, allow_patterns=files)
        partial = folder.with_name(f"{folder.name}.partial")
        export = [Path(sys.executable).with_name("optimum-cli"), "export", "onnx", "--model", model]
        subprocess.run([*export, "--task", "text-classification", partial], check=True)
        partial.rename(folder)
    if not (folder / "int8.onnx").exists():
        from onnxruntime.quantization import quantize_dynamic

        # Without VNNI, full-range products saturate. The range does not change the speed.
        quantize_dynamic(folder / "model.onnx", folder / "partial.onnx", reduce_range=True)
        (folder / "partial.onnx").rename(folder / "int8.onnx")
    return folder


@contextlib.contextmanager
def start(
    python: Path, server: str, model: Path, tuning: Tuning, cores: int, log: Path
) -> Iterator[tuple[str, int]]:
    """Yields the scoring URL and the server's process id. `model` is a graph or an artifact."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    threads = max(cores // tuning.workers, 1)
    peer = {"server": server, "model": str(model), "threads": threads, "port": port}
    command = [python, Path(__file__).with_name("peer_server.py")]
    if server == "mosec":
        command += ["--address", "127.0.0.1", "--port", str(port), "--timeout", "60000"]
        command += ["--log-level", "warning"]
    settings = {"PEER": json.dumps(peer | asdict(tuning)), "ORT_DISABLE_TELEMETRY": "1"}
    # As in `scad serve`: an idle BLAS thread would spin on a core that the model needs.
    settings["OPENBLAS_NUM_THREADS"] = "1"
    settings["PYTHONPATH"] = str(ROOT / "app")
    url = f"http://127.0.0.1:{port}/v1/score"
    with log.open("w") as output:
        process = subprocess.Popen(
            command, env=os.environ | settings, stdout=output, stderr=output, process_group=0
        )

    def answers() -> bool:
        if process.poll() is not None:
            raise SystemExit(f"{server} did not start; see {log}")
        with contextlib.suppress(httpx.TransportError):
            return "label" in client.post(url, json={"texts": ["fine"]}).text
        return False

    try:
        with httpx.Client(trust_env=False, timeout=60) as client:
            wait_until(answers)
        yield url, process.pid
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
