"""python -m benchmarks.gateway --data DIR ARTIFACT

What the gateway adds to scoring plus the upstream's own time. Each text is scored in this
process, sent straight to the upstream, and sent through the gateway, one after the other.
"""

import contextlib
import http.client
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import click
import numpy as np

from benchmarks.speed.report import table
from scad import Guard
from scad.corpus import sample_rows
from tests.servers import gateway, serve, wait_until

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - began)


def post(connection: http.client.HTTPConnection, text: str) -> None:
    body = json.dumps({"inputs": text}).encode()
    connection.request("POST", "/predict", body, {"content-type": "application/json"})
    response = connection.getresponse()
    answer = response.read()
    if response.status != 200:
        raise SystemExit(f"{response.status}: {answer!r}")


@click.command()
@click.argument("artifact", type=FOLDER)
@click.option("--data", type=FOLDER, required=True, help="Holds sst2/test.jsonl.")
@click.option("--texts", "count", default=200)
def main(artifact: Path, data: Path, count: int) -> None:
    guard = Guard.load(artifact)
    texts = [row.text for row in sample_rows(data / "sst2/test.jsonl", count, seed=0)]
    # A rejected text never reaches the upstream, which would flatter the gateway.
    texts = [text for text, one in zip(texts, guard.score(texts), strict=True) if not one.reject]
    rows, sent = [], 0
    with contextlib.ExitStack() as stack:
        mode_file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "mode")
        mode_file.write_text("enforce")
        upstream = stack.enter_context(serve(artifact, "--mode", "shadow"))
        front = stack.enter_context(gateway(artifact, upstream.url, "--mode-file", mode_file))
        direct, through = (
            stack.enter_context(
                contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc))
            )
            for url in (upstream.url, front.url)
        )
        for mode in ("enforce", "flag", "shadow"):
            mode_file.write_text(mode)
            assert front.reload()
            times = []
            for text in texts:
                scoring = milliseconds(guard.score, [text])
                own, whole = milliseconds(post, direct, text), milliseconds(post, through, text)
                sent += 1
                if mode == "shadow":
                    wait_until(lambda n=sent: front.metric("scad_texts_total") == n)
                times.append((scoring, own, whole, whole - own - scoring * (mode != "shadow")))
            p99 = np.percentile(np.array(times)[:, 3], 99)
            rows.append([mode, *(f"{value:.2f}" for value in (*np.median(times, axis=0), p99))])
    head = ["Mode", "`Guard.score`", "Upstream", "Through the gateway", "Added, p50", "Added, p99"]
    click.echo(f"Milliseconds, medians over {len(texts)} texts:\n\n{table(head, rows)}")


if __name__ == "__main__":
    main()
