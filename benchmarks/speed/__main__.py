"""python -m benchmarks.speed --data DIR ARTIFACT...

Every measurement is cached, so a run can be resumed and an artifact added later.
"""

import itertools
import json
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

import click

from benchmarks.speed import ceiling, measurements, peers, report
from benchmarks.speed.load import evenly_mixed, write_bodies
from benchmarks.speed.peers import Tuning
from scad import Guard
from scad.artifact.store import Artifact
from scad.classifier.device import cpu_limit
from scad.corpus import read_rows
from tests.servers import serve

FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


def tunings(cores: int, guarded: bool) -> dict[str, Tuning]:
    """Padding makes large batches slow for the stock graph; the guard's graph has none."""
    if guarded:
        points = [(1, 1, 0), (cores, 8, 2), (cores, 16, 5), (cores, 32, 10)]
    else:
        points = [(1, 1, 0), (cores, 1, 0), (cores, 2, 1), (cores, 4, 2), (1, 8, 5)]
    return {str(tuning): tuning for tuning in itertools.starmap(Tuning, points)}


class Results:
    def __init__(self, folder: Path, minutes: float) -> None:
        self._folder = folder
        self._deadline = time.monotonic() + 60 * minutes
        folder.mkdir(parents=True, exist_ok=True)

    def get(self, name: str, measure: Callable[..., object], *arguments: object):
        path = self._folder / f"{name.replace('/', '-')}.json"
        if not path.exists():
            if time.monotonic() > self._deadline:
                raise SystemExit(f"Out of time before {name}; run again to go on.")
            click.echo(f"measuring {name}", err=True)
            path.write_text(json.dumps(measure(*arguments)))
        return json.loads(path.read_text())


def describe(artifact: Path, sst2: Sequence[str], yelp: Sequence[str]) -> dict:
    guard = Guard.load(artifact, "cpu")
    return {
        "tokens_a_text": sum(len(w) for text in guard.split(sst2) for w in text) / len(sst2),
        "window": guard.split([" ".join(yelp[:50])])[0][0].text,
    }


def ceiling_rate(results: Results, export: Path, tokens_a_text: float) -> tuple[float, str]:
    operations = results.get("ceiling", ceiling.int8_operations_a_second, cpu_limit())
    rate = operations / ceiling.operations_a_token(export) / tokens_a_text
    return (
        rate,
        f"Ceiling: {operations / 1e9:.0f} GOP/s in int8, or {rate:.0f} SST-2 texts a second.",
    )


@click.command()
@click.argument("artifacts", nargs=-1, required=True, type=FOLDER)
@click.option(
    "--data", type=FOLDER, required=True, help="Holds sst2/test.jsonl, yelp/test.jsonl.gz."
)
@click.option("--cache", type=click.Path(path_type=Path), default=".cache/benchmarks")
@click.option("--minutes", type=float, default=60, help="Start no measurement after this long.")
@click.option("--fresh", is_flag=True, help="Forget earlier measurements.")
def main(artifacts: Sequence[Path], data: Path, cache: Path, minutes: float, fresh: bool) -> None:
    """Measures each artifact. The peers serve the first one's model, bare and guarded."""
    if not shutil.which("wrk"):
        raise click.ClickException("the load generator wrk is not installed")
    folder = cache.resolve() / "speed"
    if fresh:
        shutil.rmtree(folder / "results", ignore_errors=True)
    results, cores = Results(folder / "results", minutes), cpu_limit()
    sst2, yelp = (
        [row.text for row in read_rows(data / name)]
        for name in ("sst2/test.jsonl", "yelp/test.jsonl.gz")
    )
    bodies = measurements.Bodies(
        write_bodies(folder / "sst2.jsonl", ([text] for text in evenly_mixed(sst2))),
        write_bodies(folder / "yelp.jsonl", ([text] for text in evenly_mixed(yelp))),
    )
    manifests = [Artifact.load(artifact).manifest for artifact in artifacts]
    first = describe(artifacts[0], sst2, yelp)
    python = peers.install(folder)
    export = peers.stock_export(manifests[0].model, manifests[0].revision, folder)

    def start_peer(server: str, setting: str, guarded: bool) -> AbstractContextManager:
        model, tuning = artifacts[0] if guarded else export, tunings(cores, guarded)[setting]
        return peers.start(python, server, model, guarded, tuning, cores, folder / "peer.log")

    def grid(server: str, guarded: bool) -> report.Grid:
        def measure(setting: str) -> dict:
            with start_peer(server, setting, guarded) as (url, pid):
                return measurements.under_load(url, pid, bodies)

        name = f"{manifests[0].id if guarded else export.name} {server}"
        return {one: results.get(f"{name} {one}", measure, one) for one in tunings(cores, guarded)}

    bare = {server: grid(server, guarded=False) for server in peers.SERVERS}
    better, _ = report.winner(bare, "sst2@64")
    wrapped = grid(better, guarded=True)

    def against_the_best(artifact: Path, load: str) -> dict:
        rivals = {"bare": start_peer(*report.winner(bare, load), guarded=False)}
        if artifact == artifacts[0] and load == "sst2@64":
            rivals["wrapped"] = start_peer(better, report.best(wrapped, load), guarded=True)
        with ExitStack() as stack:
            urls = {name: stack.enter_context(rival)[0] for name, rival in rivals.items()}
            server = stack.enter_context(serve(artifact, "--device", "cpu"))
            return measurements.in_turns(urls | {"scad": f"{server.url}/v1/score"}, bodies, load)

    rate, ceiling_line = ceiling_rate(results, export, first["tokens_a_text"])
    ours = {}
    for artifact, manifest in zip(artifacts, manifests, strict=True):
        steps = {
            "score": (measurements.scad_score, artifact, sst2, folder),
            "serve": (measurements.scad_serve, artifact, bodies),
            "starvation": (measurements.starvation, artifact, bodies, yelp, first["window"]),
            **{
                load: (against_the_best, artifact, load)
                for load in ("sst2@1", "sst2@64", report.YELP)
            },
        }
        ours[f"`{manifest.detector}` ({artifact.name})"] = {
            name: results.get(f"{manifest.id} {name}", *step) for name, step in steps.items()
        }

    theirs = {f"{server}, bare classifier": found for server, found in bare.items()}
    theirs[f"{better} around `Guard`"] = wrapped
    served = {f"`scad serve`, {name}": {"": found["serve"]} for name, found in ours.items()}
    click.echo(f"{ceiling_line}\n")
    click.echo(report.servers(served | theirs, rate))
    click.echo(report.summary(ours, rate))
    click.echo(report.settings(theirs))


if __name__ == "__main__":
    main()
