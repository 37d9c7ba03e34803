"""Replays honest, attacked, searched and drifted traffic, and reports which alerts fire.

Each kind of traffic goes to a `scad serve` of its own, which a real Prometheus scrapes as its own
job under the shipped rules, unchanged.
The artifact must have been calibrated on SST-2.
"""

import contextlib
import random
import sys
from collections import defaultdict
from pathlib import Path

import click

from scad.attacks.goals import misclassify
from scad.attacks.recipes import Recipes
from scad.attacks.search import search
from scad.corpus import read_rows, sample_rows
from scad.guard import Guard
from tests.deploy.prometheus import Prometheus, prometheus
from tests.servers import serve, wait_until

BATCH_TEXTS = 32
ATTACK_SHARE = 0.1
SEARCHES = 3
SIGNALS = {
    "tail": "job:scad_tail:share",
    "tail limit": "job:scad_tail:limit",
    "bulk": "job:scad_bulk:lower_share",
    "bulk margin": "job:scad_bulk:margin",
    "search": "job:scad_search:share",
}


def queries_of_searches(artifact: Path, texts: list[str], seed: int) -> list[str]:
    """Every query of the first successful word-swap searches against the bare classifier."""
    logits, recipe = Guard.load(artifact).classifier.logits, Recipes().build("textfooler")
    successes: list[list[str]] = []
    for text in texts:
        sent: list[str] = []
        objective = misclassify(lambda queries, sent=sent: sent.extend(queries) or logits(queries))
        if search([text], [int(logits([text]).argmax())], objective, recipe, seed=seed)[
            0
        ].succeeded:
            successes.append(sent)
        if len(successes) == SEARCHES:
            break
    return [query for sent in successes for query in sent]


def scenarios(artifact: Path, data: Path, count: int, seed: int) -> dict[str, list[str]]:
    generator = random.Random(seed)
    honest = [row.text for row in read_rows(data / "sst2/test.jsonl")]
    attacks = sorted({row.text for row in read_rows(data / "attacks/sst2-third-party.jsonl")})
    attacked = round(count * ATTACK_SHARE)
    mixed = generator.sample(honest, count - attacked) + generator.sample(attacks, attacked)
    generator.shuffle(mixed)
    tweets = sample_rows(data / "benign/tweets.jsonl.gz", count, seed)
    stream = [row.text for row in read_rows(data / "streams/airline.jsonl.gz")]
    return {
        "honest": honest,
        "attacked": mixed,
        "searched": honest[:count] + queries_of_searches(artifact, honest[count:], seed),
        "tweets": [row.text for row in tweets],
        "airline": stream[-count:],
    }


def settled_alerts(watcher: Prometheus, texts: int) -> dict[str, list[str]]:
    """The alerts that fired, by job, once the rules have seen every text and none is pending."""
    wait_until(lambda: watcher.total("scad_texts_total") == texts)
    seen = watcher.total("vector(time())")
    wait_until(lambda: watcher.total("min(timestamp(job:scad_tail:share))") > seen + 5)
    wait_until(lambda: not watcher.query('ALERTS{alertstate="pending"}'), patience=300)
    fired = defaultdict(list)
    for labels, _ in watcher.query('last_over_time(ALERTS{alertstate="firing"}[1h])'):
        fired[labels["job"]].append(labels["alertname"])
    return fired


@click.command()
@click.argument("artifact", type=click.Path(exists=True, path_type=Path))
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--texts", type=click.IntRange(1100, 1700), default=1200, help="In most kinds.")
@click.option("--seed", default=0)
def main(artifact: Path, data: Path, texts: int, seed: int) -> None:
    traffic = {
        f"scad-{name}": each for name, each in scenarios(artifact, data, texts, seed).items()
    }
    with contextlib.ExitStack() as stack:
        servers = {job: stack.enter_context(serve(artifact, "--threads", 1)) for job in traffic}
        jobs = {job: [server.url] for job, server in servers.items()}
        watcher = stack.enter_context(prometheus(jobs, "2s"))
        rejected = dict.fromkeys(traffic, 0)
        for job, sent in traffic.items():
            print(f"{job}: sending {len(sent)} texts", file=sys.stderr)
            for start in range(0, len(sent), BATCH_TEXTS):
                response = servers[job].score(*sent[start : start + BATCH_TEXTS]).raise_for_status()
                rejected[job] += sum(result["reject"] for result in response.json()["results"])
        fired = settled_alerts(watcher, sum(map(len, traffic.values())))

        print(f"calibration texts: {watcher.total('min(scad_calibration_texts)'):.0f}")
        print("traffic | texts | rejected |", " | ".join(SIGNALS), "| alerts")
        for job, sent in traffic.items():
            shares = [watcher.total(f'{rule}{{job="{job}"}}') for rule in SIGNALS.values()]
            cells = [f"{share:.1%}" for share in (rejected[job] / len(sent), *shares)]
            print(job, len(sent), *cells, ", ".join(sorted(fired[job])) or "none", sep=" | ")


if __name__ == "__main__":
    main()
