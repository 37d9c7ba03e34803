"""python -m benchmarks.gateway --data DIR ARTIFACT

What the gateway adds to scoring plus the upstream's own time. Each text is scored in this
process, sent straight to the upstream, and sent through the gateway, one after the other. Each
mode has processes of its own, and the direct request an upstream of its own, so no cache answers.
"""

import contextlib
import http.client
import json
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import click
import numpy as np

from benchmarks.script import print_table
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


def measure(artifact: Path, guard: Guard, texts: list[str], mode: str) -> list[str]:
    times = []
    with contextlib.ExitStack() as stack:
        alone, behind = (
            stack.enter_context(serve(artifact, "--mode", "shadow", "--no-memory"))
            for _ in range(2)
        )
        front = stack.enter_context(gateway(artifact, behind.url, "--mode", mode))
        direct, through = (
            stack.enter_context(
                contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc))
            )
            for url in (alone.url, front.url)
        )
        for sent, text in enumerate(texts, 1):
            scoring = milliseconds(guard.score, [text])
            own, whole = milliseconds(post, direct, text), milliseconds(post, through, text)
            if mode == "shadow":
                wait_until(lambda n=sent: front.metric("scad_texts_total") == n)
            times.append((scoring, own, whole, whole - own - scoring * (mode != "shadow")))
    p99 = np.percentile(np.array(times)[:, 3], 99)
    return [f"{value:.2f}" for value in (*np.median(times, axis=0), p99)]


@click.command()
@click.argument("artifact", type=FOLDER)
@click.option("--data", type=FOLDER, required=True, help="Holds sst2/test.jsonl.")
@click.option("--texts", "count", default=200)
def main(artifact: Path, data: Path, count: int) -> None:
    guard = Guard.load(artifact, cache=False)
    texts = list({row.text: None for row in sample_rows(data / "sst2/test.jsonl", count, seed=0)})
    # A rejected text never reaches the upstream, which would flatter the gateway.
    texts = [text for text, one in zip(texts, guard.score(texts), strict=True) if not one.reject]
    click.echo(f"Milliseconds, medians over {len(texts)} texts:")
    print_table(
        ["Mode", "`Guard.score`", "Upstream", "Through the gateway", "Added, p50", "Added, p99"],
        [[mode, *measure(artifact, guard, texts, mode)] for mode in ("enforce", "flag", "shadow")],
    )


if __name__ == "__main__":
    main()
