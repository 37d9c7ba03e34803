"""python -m benchmarks.host --data DIR [--only guard score v1 predict gateway feed]

What everything but the model costs: the default detector on a tiny classifier with the default
model's tokenizer. No process sees a text twice. Costs are CPU time, with one model thread.
"""

import asyncio
import contextlib
import hashlib
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from aiohttp import web

import scad
from benchmarks.script import common_flags, print_table, read, write
from benchmarks.speed.load import evenly_mixed, family, load, require_wrk
from scad.classifier.device import cpu_limit
from scad.progress import note
from tests.servers import Server, gateway, serve

BATCH = 64
PATHS = {
    "guard": "`Guard.score`",
    "score": "`scad score`",
    "v1": "`/v1/score`",
    "predict": "`/predict`",
    "gateway": "Gateway",
}


@dataclass(frozen=True)
class Phases:
    """A new process gets `cold`, then `between` unmeasured, then `warm`."""

    cold: list[str]
    between: list[str]
    warm: list[str]

    @classmethod
    def of(cls, texts: list[str], cold: int, between: int, warm: int) -> "Phases":
        return cls(texts[:cold], texts[cold:][:between], texts[-warm:])

    def costs(self, send: Callable[[list[str]], object], clock: Callable[[], float]) -> list[float]:
        """Microseconds a text, cold and warm."""

        def cost(texts: list[str]) -> float:
            began = clock()
            send(texts)
            return 1e6 * (clock() - began) / len(texts)

        cold, _, warm = map(cost, (self.cold, self.between, self.warm))
        return [cold, warm]


def tiny_artifact(data: Path, folder: Path) -> Path:
    """Fitted again whenever the package's code has changed."""
    checkpoint = folder / "checkpoint"
    if not (checkpoint / "config.json").exists():
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(train_tiny, data / "sst2/train.jsonl", checkpoint).result()
    code = b"".join(path.read_bytes() for path in sorted(Path(scad.__file__).parent.rglob("*.py")))
    artifact = folder / hashlib.sha256(code).hexdigest()[:12]
    if not artifact.exists():
        texts = "--traffic", data / "sst2/dev.jsonl", "--reference", data / "sst2/train.jsonl"
        fit = sys.executable, "-m", "scad", "fit", "--model", checkpoint, "--out", artifact
        subprocess.run([*fit, *texts, "--device", "cpu"], check=True, stdout=sys.stderr)
    return artifact


def train_tiny(data: Path, out: Path) -> None:
    import torch
    import transformers

    from tests.tiny import DEFAULT_MODEL, SENTIMENTS

    torch.manual_seed(0)
    rows, tokenizer = read(data), transformers.AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    sizes = {"dim": 32, "hidden_dim": 64, "n_layers": 2, "n_heads": 2}
    config = transformers.DistilBertConfig(**sizes, id2label=dict(enumerate(SENTIMENTS)))
    model = transformers.DistilBertForSequenceClassification(config)
    optimizer = torch.optim.AdamW(model.parameters(), 2e-3)
    for _ in range(600):
        batch = [rows[index] for index in torch.randint(len(rows), (32,))]
        inputs = tokenizer([row["text"] for row in batch], padding=True, return_tensors="pt")
        optimizer.zero_grad()
        model(**inputs, labels=torch.tensor([row["label"] for row in batch])).loss.backward()
        optimizer.step()
    tokenizer.save_pretrained(out)
    model.save_pretrained(out)


def sentences(data: Path) -> list[str]:
    reviews = (row["text"] for row in read(data / "imdb/train.jsonl.gz"))
    parts = (part for text in reviews for part in re.split(r"(?<=[.!?]) +|<br />", text))
    return evenly_mixed([part for part in parts if 4 < len(part.split()) < 50])


def in_process(way: str, artifact: Path, phases: Phases, threads: int = 1) -> list[float]:
    """Runs in a process of its own, whose caches are empty. More threads are timed by the wall."""
    from tokenizers import Tokenizer

    from scad.results.job import ScoreJob, score_file

    guard = scad.Guard.load(artifact, "cpu", threads)
    clock = time.process_time if threads == 1 else time.perf_counter
    if way != "score":
        tokenizer = Tokenizer.from_file(str(artifact / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.no_truncation()

        def tokenize(texts: list[str]) -> None:
            for at in range(0, len(texts), BATCH):
                tokenizer.encode_batch(texts[at : at + BATCH])

        send = {"tokenizer": tokenize, "classifier": guard.classifier.logits, "guard": guard.score}
        return phases.costs(send[way], clock)
    with tempfile.TemporaryDirectory() as folder, open(os.devnull, "w") as nowhere:  # noqa: PTH123
        files = iter(
            [
                write(Path(folder, f"{name}.jsonl"), ({"text": text} for text in texts))
                for name, texts in vars(phases).items()
            ]
        )
        sys.stdout = sys.stderr = nowhere
        return phases.costs(lambda _: score_file(ScoreJob(next(files)), lambda: guard.score), clock)


def apart(*arguments: object) -> list[float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(in_process, *arguments).result()


@contextlib.contextmanager
def upstream() -> Iterator[str]:
    """A sentiment API that costs next to nothing."""

    async def answer(request: web.BaseRequest) -> web.Response:
        await request.read()
        return web.json_response([{"label": "POSITIVE", "score": 0.9}])

    async def start() -> web.ServerRunner:
        runner = web.ServerRunner(web.Server(answer, access_log=None))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    runner = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()


def cpu_seconds(server: Server) -> float:
    return sum(sum(one.cpu_times()[:2]) for one in family(server.process.pid))


def over_http(way: str, artifact: Path, phases: Phases, size: int, threads: int = 1) -> list[float]:
    """`size` texts a request. With more threads, the time is the wall's."""
    flags = "--device", "cpu", "--threads", threads, "--mode", "enforce"
    route, field = ("/v1/score", "texts") if way == "v1" else ("/predict", "inputs")
    elapsed = 0.0

    def send(texts: list[str]) -> None:
        nonlocal elapsed
        bodies = [{field: texts[at : at + size]} for at in range(0, len(texts), size)]
        elapsed += len(bodies) / load(server.url + route, bodies, 64 if size == 1 else 8)["rate"]

    with contextlib.ExitStack() as stack:
        if way == "gateway":
            server = stack.enter_context(gateway(artifact, stack.enter_context(upstream()), *flags))
        else:
            server = stack.enter_context(serve(artifact, *flags))
        return phases.costs(send, partial(cpu_seconds, server) if threads == 1 else lambda: elapsed)


def print_costs(artifact: Path, inputs: Sequence[Phases], only: Sequence[str]) -> None:
    rows: dict[str, list[float]] = {}

    def measure(name: str, how: Callable[..., list[float]], way: str, *more: object) -> None:
        rows[name] = [cost for phases in inputs for cost in how(way, artifact, phases, *more)]
        note(f"{name}: {[round(cost) for cost in rows[name]]}")

    if "guard" in only:
        measure("The tokenizer alone", apart, "tokenizer")
        measure("The tokenizer and the tiny model", apart, "classifier")
    for way in (way for way in PATHS if way in only):
        if way in ("guard", "score"):
            measure(PATHS[way], apart, way)
            continue
        measure(f"{PATHS[way]}, one text a request", over_http, way, 1)
        if way == "v1":
            measure(f"{PATHS[way]}, {BATCH} texts a request", over_http, way, BATCH)
    cells = {name: [f"{cost:,.0f}" for cost in costs] for name, costs in rows.items()}
    if "guard" in only:
        pairs = zip(rows[PATHS["guard"]], rows["The tokenizer alone"], strict=True)
        cells["`Guard.score` over the tokenizer"] = [f"{a / b:.1f}×" for a, b in pairs]
    head = ["µs a text", "Sentences, cold", "Sentences, warm", "Reviews, cold", "Reviews, warm"]
    print_table(head, ([name, *row] for name, row in cells.items()))


def print_feed(artifact: Path, phases: Phases, threads: int) -> None:
    costs = {
        PATHS["guard"]: apart("guard", artifact, phases, threads),
        f"{PATHS['v1']}, one text a request": over_http("v1", artifact, phases, 1, threads),
        f"{PATHS['v1']}, {BATCH} texts a request": over_http(
            "v1", artifact, phases, BATCH, threads
        ),
    }
    rows = ([name, f"{1e6 / warm:,.0f}"] for name, (_, warm) in costs.items())
    print_table([f"With {threads} threads", "Sentences a second"], rows)


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("--artifact", type=Path, help="of a tiny model, in place of a new fit")
    parser.add_argument("--only", nargs="+", choices=[*PATHS, "feed"], default=[*PATHS, "feed"])
    flags = parser.parse_args()
    require_wrk()
    artifact = flags.artifact or tiny_artifact(flags.data, flags.cache / "host")
    note(f"Measuring {artifact}")
    short = sentences(flags.data)
    long = evenly_mixed([row["text"] for row in read(flags.data / "yelp/test.jsonl.gz")])
    if PATHS.keys() & set(flags.only):
        inputs = Phases.of(short, 1024, 4096, 4096), Phases.of(long, 256, 768, 512)
        print_costs(artifact, inputs, flags.only)
    if "feed" in flags.only:
        print_feed(artifact, Phases.of(short, 1024, 4096, 12_288), flags.threads or cpu_limit())


if __name__ == "__main__":
    main()
