"""The memory's CPU time and size over a million sentences, and what it recalls after them.

    python -m benchmarks.memory.cost --data DIR [--texts 1000000]

The sentences follow SST-2's lengths and word frequencies, and no model runs. The row for the
shared store needs `valkey-server`.
"""

import asyncio
import random
import time
from collections.abc import Iterator
from itertools import islice

import psutil

from benchmarks.script import common_flags, print_table, read
from scad.memory import Memory
from tests.memory.traffic import sent
from tests.valkey import valkey_server

BATCH = 32
SAMPLE = 20_000
PLANTED = 200


def sentences(examples: list[list[str]], rng: random.Random) -> Iterator[str]:
    pool = [word for words in examples for word in words]
    while True:
        yield " ".join(rng.choices(pool, k=len(rng.choice(examples))))


def changed(text: str, rng: random.Random, count: int = 1) -> str:
    words = text.split()
    for place in rng.sample(range(len(words)), count):
        words[place] = "".join(rng.choices("aeioulmnrst", k=6))
    return " ".join(words)


async def microseconds(memory: Memory, texts: Iterator[str], count: int, batch: int = BATCH) -> int:
    rng, spent = random.Random(0), 0.0
    for _ in range(count // batch):
        queries = [sent(text, rng.randrange(2), rng.random()) for text in islice(texts, batch)]
        asked = list(zip(*queries, strict=True))
        began = time.process_time()
        await memory.review(*asked)
        spent += time.process_time() - began
    return round(spent / count * 1e6)


async def refused(memory: Memory, texts: list[str], label: int) -> float:
    verdicts = await memory.review(*zip(*(sent(text, label, 0.05) for text in texts), strict=True))
    return sum(verdict.reason == "search" for verdict in verdicts) / len(texts)


async def measure(examples: list[list[str]], reviews: list[str], count: int) -> None:
    rng = random.Random(0)
    honest, process = sentences(examples, rng), psutil.Process()
    targets = list(islice((text for text in honest if 15 <= len(text.split()) <= 25), 12 * PLANTED))
    flood = (changed(targets[-1], rng) for _ in iter(int, 1))
    before, memory, table = process.memory_info().rss, Memory(), []

    async def row(name: str, texts: Iterator[str], count: int, batch: int = BATCH) -> None:
        spent = await microseconds(memory, texts, count, batch)
        table.append([name, spent, round((process.memory_info().rss - before) / 1e6)])

    paused, found = targets[: 5 * PLANTED], targets[5 * PLANTED : 10 * PLANTED]
    await refused(memory, [changed(text, rng) for text in paused + found for _ in range(6)], 1)
    paused, found = ([changed(text, rng, 2) for text in part] for part in (paused, found))
    await refused(memory, found, 0)
    recall, sent_so_far = [], 0
    for turn, total in enumerate((0, count // 10, count // 2, count)):
        if total:
            await row(f"Sentences, up to {total:,}", honest, total - sent_so_far)
        part, sent_so_far = slice(turn * PLANTED, (turn + 1) * PLANTED), total
        again = [f"{text} indeed" for text in found[part]]
        shares = [await refused(memory, texts, 0) for texts in (paused[part], again, found[part])]
        recall.append([f"{total:,}", *shares])
    await row("Sentences, one a batch", honest, SAMPLE, batch=1)
    await row("Yelp reviews", iter(reviews), len(reviews))
    await row(f"Near-copies, the first {SAMPLE:,}", flood, SAMPLE)
    await row(f"Near-copies, {count // 5:,} more", flood, count // 5)
    print_table(["In process", "CPU µs a text", "MB"], table)
    header = ["Sentences in between", "A paused search", "A refused text, changed", "The same text"]
    print_table(header, recall)

    with valkey_server() as store:
        shared, server = (
            Memory(url=store.url, secret="for the benchmark"),
            psutil.Process(store.process.pid),
        )
        await microseconds(shared, honest, BATCH)
        began = sum(server.cpu_times()[:2])
        here = await microseconds(shared, honest, SAMPLE)
        there = round((sum(server.cpu_times()[:2]) - began) / SAMPLE * 1e6)
        figures = [here, there, round(server.memory_info().rss / 1e6), shared.counts.store_faults]
        await shared.close()
    print_table(
        ["Replica, CPU µs a text", "Valkey, CPU µs a text", "Valkey, MB", "Faults"], [figures]
    )


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("--texts", type=int, default=1_000_000)
    args = parser.parse_args()
    examples = [row["text"].split() for row in read(args.data / "sst2/train.jsonl")]
    reviews = [row["text"] for row in read(args.data / "yelp/train.jsonl.gz")]
    asyncio.run(measure(examples, reviews, args.texts))


if __name__ == "__main__":
    main()
