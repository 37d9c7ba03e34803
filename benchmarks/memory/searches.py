"""How often searches get a wrong label through /predict, with the memory and without.

    python -m benchmarks.memory.searches --data DIR --artifact ARTIFACT [--set yelp]

Each attack meets new servers, which run in this process on verdicts that are kept in --cache. An
interrupted run goes on from there. --replicas needs `valkey-server`.
"""

import contextlib
import os
import random
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.fixed_attacks import ATTACK_SYNONYMS, MAX_CANDIDATES
from benchmarks.memory.verdicts import KeptGuard
from benchmarks.script import common_flags, kept, print_table, read
from scad.attacks.campaign import as_record
from scad.attacks.client import Client
from scad.attacks.names import SEARCHES
from scad.attacks.recipes import Recipes
from scad.attacks.search import search
from scad.attacks.strategies import STRATEGIES
from scad.attacks.synonyms import read_synonyms
from tests.service.threaded import Threaded, WatchedGuard
from tests.valkey import valkey_server

FIVE = [f"textfooler/{name}" for name in SEARCHES[:5]]
EVERY = [*(f"textfooler/{name}" for name in SEARCHES), "bert-attack/greedy", "deepwordbug/greedy"]
# The file, the texts, the most words in one, and the most queries for one.
SETS = {
    "sst2": ("sst2/test.jsonl", 200, 100, 500),
    "sst2-dev": ("sst2/dev.jsonl", 100, 100, 500),
    "yelp": ("yelp/test.jsonl.gz", 40, 60, 150),
}


@contextlib.contextmanager
def client_of(guard: KeptGuard, replicas: int) -> Iterator[Client]:
    """0 replicas is one server without a memory. Several take single texts in turn."""
    with contextlib.ExitStack() as stack:
        url = stack.enter_context(valkey_server()).url if replicas > 1 else None
        servers = [
            Threaded(WatchedGuard(guard), no_memory=not replicas, memory_url=url)
            for _ in range(max(replicas, 1))
        ]
        for server in servers:
            stack.callback(server.close)
        urls = [server.url for server in servers]
        yield Client(urls, guard.classifier.labels, batch_size=1 if url else 64)


def correct_rows(guard: KeptGuard, rows: list[dict], count: int, most_words: int) -> list[dict]:
    rows = [row for row in rows if len(row["text"].split()) <= most_words]
    rows = random.Random(0).sample(rows, min(len(rows), 2 * count))
    verdicts = guard.score_batch([row["text"] for row in rows])
    both = zip(rows, verdicts, strict=True)
    return [row for row, one in both if np.argmax(one.probabilities) == row["label"]][:count]


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("--artifact", type=Path, required=True)
    parser.add_argument("--set", choices=SETS, default="sst2")
    parser.add_argument("--attack", action="append", choices=EVERY, help="default: all")
    parser.add_argument("--five", action="store_const", dest="attack", const=FIVE)
    parser.add_argument("--replicas", type=int, nargs="+", default=[0, 1], help="0: no memory")
    args = parser.parse_args()
    os.environ["SCAD_MEMORY_SECRET"] = "the same in every run"
    file, count, most_words, max_queries = SETS[args.set]
    guard = KeptGuard(args.artifact, args.cache, args.threads)
    rows = correct_rows(guard, read(args.data / file), count, most_words)
    texts, labels = ([row[field] for row in rows] for field in ("text", "label"))
    build = cache(Recipes(read_synonyms(args.data / ATTACK_SYNONYMS)).build)

    def attack(name: str, replicas: int) -> list[dict]:
        recipe_name, search_name = name.split("/")
        recipe = replace(build(recipe_name), strategy=STRATEGIES[search_name])
        limits = {"max_queries": max_queries, "max_candidates": MAX_CANDIDATES}
        with client_of(guard, replicas) as client:
            outcomes = search(texts, labels, client.objective(), recipe, **limits)
        return [as_record(*both, name) for both in zip(outcomes, labels, strict=True)]

    rates: dict[str, list[float]] = {}
    table = []
    for name in args.attack or EVERY:
        for replicas in args.replicas:
            path = guard.folder / f"{args.set}-{name.replace('/', '-')}-{replicas}.json"
            records = kept(path, partial(attack, name, replicas))
            rates.setdefault(name, []).append(fmean(record["succeeded"] for record in records))
        first = fmean(record["succeeded"] and record["queries"] == 1 for record in records)
        queries = round(fmean(record["queries"] for record in records))
        table.append([name, *rates[name], first, queries])
    if rates.keys() >= set(FIVE):
        means = np.mean([rates[name] for name in FIVE], axis=0).tolist()
        table.append(["mean of the five", *means, "", ""])
    columns = [{0: "No memory", 1: "Memory"}.get(n, f"{n} replicas") for n in args.replicas]
    print_table([f"Fooled, % of {len(rows)}", *columns, "At the first query", "Queries"], table)


if __name__ == "__main__":
    main()
