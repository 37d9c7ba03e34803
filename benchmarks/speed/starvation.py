"""Short requests beside one caller who keeps two of the largest allowed ones in flight."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.speed.load import load
from scad.service.settings import Settings
from tests.servers import serve, wait_until


def p99_beside_the_largest(artifact: Path, short: Sequence[str], long: Sequence[str]) -> float:
    prose, size = " ".join(long).encode("ascii", "ignore").decode(), Settings.max_text_chars
    with serve(artifact, "--device", "cpu") as server, ThreadPoolExecutor() as pool:
        for shift in (0, size // 2):
            texts = [prose[at : at + size] for at in range(shift, len(prose), size)]
            del texts[Settings.max_texts :]
            while len(json.dumps({"texts": texts})) > Settings.max_body_bytes:
                texts.pop()
            pool.submit(server.score, *texts)
        wait_until(lambda: server.metric("scad_queue_size", resource="characters") > 3e6)
        found = load(f"{server.url}/v1/score", [{"texts": [text]} for text in short], 4)
        server.process.kill()
    return found["p99"]
