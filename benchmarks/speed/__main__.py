"""python -m benchmarks.speed --data DIR ARTIFACT [--quick]

The servers take each load in turns. Each starts anew for each turn, so none is sent a text twice,
but for the repeats that the stream holds.
"""

import argparse
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from benchmarks.script import common_flags
from benchmarks.speed import peers, plan, report
from benchmarks.speed.load import evenly_mixed, load, peak_megabytes, require_wrk
from benchmarks.speed.plan import FP32, GUARD, INT8, OURS, Load, Peer
from benchmarks.speed.starvation import p99_beside_the_largest
from scad.artifact.store import Artifact
from scad.classifier.device import cpu_limit
from scad.corpus import read_rows
from scad.progress import note
from tests.servers import serve


class Bench:
    def __init__(self, flags: argparse.Namespace) -> None:
        self.artifact = artifact = flags.artifact.resolve()
        self.folder = folder = flags.cache.resolve() / "speed"
        self.data, self.share, self.serve = flags.data, flags.share, shlex.split(flags.serve)
        manifest = Artifact.load(artifact).manifest
        self.python = peers.install(folder)
        stock = peers.stock_export(manifest.model, manifest.revision, folder)
        self.models = {FP32: stock / "model.onnx", INT8: stock / "int8.onnx", GUARD: artifact}

    @contextmanager
    def start(self, peer: Peer | None) -> Iterator[tuple[str, int]]:
        if peer:
            model, log = self.models[peer.model], self.folder / "peer.log"
            with peers.start(self.python, peer.server, model, peer.tuning, cpu_limit(), log) as up:
                yield up
        else:
            with serve(self.artifact, "--device", "cpu", *self.serve) as server:
                yield f"{server.url}/v1/score", server.process.pid

    def turn(self, peer: Peer | None, work: Load) -> dict[str, float]:
        """`scad serve` takes the turn if there is no peer."""
        count = max(round(work.counts[peer.model if peer else OURS] * self.share), 1)
        texts = texts_of(self.data, work.data)
        warm_up = texts_of(self.data, "sst2/dev.jsonl")[: max(count // 8, 32)]
        with self.start(peer) as (url, pid):
            load(url, [{"texts": [text]} for text in warm_up], 8)
            found = load(url, [{"texts": [text]} for text in texts[:count]], work.connections)
            note(f"{work.name}, {f'{peer.model} in {peer}' if peer else OURS}: {found}")
            return found | {"megabytes": peak_megabytes(pid)}

    def best(self, model: str, work: Load) -> Peer:
        def cost(peer: Peer) -> float:
            found = self.turn(peer, work)
            return found["p50"] if work is plan.ALONE else -found["rate"]

        return min(plan.candidates(model, cpu_limit()), key=cost)


@cache
def texts_of(data: Path, name: str) -> list[str]:
    texts = [row.text for row in read_rows(data / name)]
    return texts[len(texts) // 2 :] if name == plan.STREAM.data else evenly_mixed(texts)


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("artifact", type=Path)
    parser.add_argument("--quick", action="store_true", help="do not search the peers' settings")
    parser.add_argument("--rounds", type=int, help="for each load, in place of its own number")
    parser.add_argument("--share", type=float, default=1, help="of each load's texts to send")
    parser.add_argument("--serve", default="", help="flags for `scad serve`, as --serve='--x 1'")
    flags = parser.parse_args()
    require_wrk()
    bench = Bench(flags)
    turns: report.Turns = {}
    chosen: report.Chosen = {}
    for work in plan.LOADS:
        chosen[work.name] = rivals = {
            model: plan.known_best(model, work, cpu_limit())
            if flags.quick
            else bench.best(model, work)
            for model in work.counts
            if model != OURS
        }
        turns[work.name] = {model: [] for model in work.counts}
        for _ in range(flags.rounds or work.rounds):
            for model, found in turns[work.name].items():
                found.append(bench.turn(rivals.get(model), work))
    report.print_tables(turns, chosen)
    if not flags.quick:
        short, long = (texts_of(flags.data, work.data) for work in (plan.SENTENCES, plan.REVIEWS))
        p99 = p99_beside_the_largest(bench.artifact, short[:256], long)
        print(f"\np99 of sentences beside two of the largest requests: {p99:.0f} ms")


if __name__ == "__main__":
    main()
