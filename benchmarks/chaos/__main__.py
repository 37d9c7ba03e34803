"""python -m benchmarks.chaos

Sends an enforcing gateway three times what it can score, from clients that also leave, stall and
send uncheckable requests. Meanwhile it is reloaded with another artifact or bad settings, its
upstream is killed, and at last it gets SIGTERM and a second gateway takes over. Exits 1 if a
promise breaks.
"""

import asyncio
import contextlib
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import aiohttp
import click
import psutil
import uvloop

from benchmarks.chaos.clients import BODY_TIMEOUT, Clients
from benchmarks.chaos.upstream import Upstream
from benchmarks.script import print_table
from scad import Guard
from scad.fitting.job import FitJob, fit
from tests import tiny
from tests.servers import Server, gateway, wait_until

OVERLOAD = 3
QUEUE = 64
STEPS = 50
UPSTREAM_KILLED_AT = (12, 32)
SIGTERM_AT = 46
MAX_GROWTH = 0.05


def tiny_artifact(folder: Path) -> tuple[Path, list[str]]:
    """A real artifact of a tiny model, and texts that it was not fitted on."""
    texts = [row["text"] for row in tiny.reviews()]
    job = FitJob(
        model=str(tiny.make_checkpoint(folder / "checkpoint")),
        traffic=tiny.write_texts(folder / "traffic.jsonl", texts[:1000]),
        out=folder / "artifact",
        detector="scad",
        false_alarm_rate=0.02,
    )
    fit(job)
    return job.out, texts[1000:2000]


async def capacity(clients: Clients, seconds: float = 3) -> float:
    """Requests a second that the gateway answers when its queue is never full."""

    async def repeat() -> int:
        done = 0
        while time.monotonic() < end:
            done += await clients.plain() in (200, 422)
        return done

    end = time.monotonic() + seconds
    return sum(await asyncio.gather(*(repeat() for _ in range(QUEUE // 2)))) / seconds


async def hand_over(clients: Clients, old: Server, new: Server) -> None:
    """As a load balancer would: traffic moves only once readiness fails."""
    old.process.send_signal(signal.SIGTERM)
    await asyncio.to_thread(wait_until, lambda: old.admin("/health/ready").status_code == 503)
    clients.target = new


async def storm(
    first: Server, second: Server, upstream: Upstream, mode: Path, verdicts: dict, requests: int
) -> tuple[Clients, list[float], str]:
    memory: list[float] = []
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        clients = Clients(session, first, verdicts)
        served = await capacity(clients)
        began = time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            for sent in range(requests):
                if (early := began + sent / (OVERLOAD * served) - time.monotonic()) > 0:
                    await asyncio.sleep(early)
                tasks.create_task(clients.any())
                step, rest = divmod(sent, requests // STEPS)
                if rest or step > SIGTERM_AT:
                    continue
                memory.append(psutil.Process(first.process.pid).memory_info().rss / 1e6)
                if step == SIGTERM_AT:
                    tasks.create_task(hand_over(clients, first, second))
                elif step in UPSTREAM_KILLED_AT:
                    upstream.close()
                    upstream.start()
                elif step % 2:
                    mode.write_text("enforce" if step % 4 == 1 else "nonsense")
                    link = mode.with_name("current")
                    link.with_name("next").symlink_to("artifact" if step % 8 < 4 else "copy")
                    link.with_name("next").replace(link)
                    first.process.send_signal(signal.SIGHUP)
            offered = requests / (time.monotonic() - began)
    return clients, memory, f"{offered:.0f} a second, {offered / served:.1f}× the capacity"


@click.command()
@click.option("--requests", type=click.IntRange(1000, 1_000_000), default=50_000)
def main(requests: int) -> None:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        artifact, texts = tiny_artifact(folder)
        verdicts = dict(zip(texts, Guard.load(artifact).score(texts), strict=True))
        tiny.reseal(artifact, folder / "copy", revision="copy")
        (current := folder / "current").symlink_to("copy")
        mode = folder / "mode"
        mode.write_text("enforce")
        upstream = stack.enter_context(contextlib.closing(Upstream(folder)))
        flags = ["--mode-file", mode, "--pass-route", "/health", "--pass-route", "/predict"]
        flags += ["--max-queue-requests", QUEUE, "--body-timeout", BODY_TIMEOUT, "--drain-delay", 1]
        first, second = (
            stack.enter_context(gateway(current, upstream.url, *flags)) for _ in range(2)
        )
        clients, memory, load = uvloop.run(storm(first, second, upstream, mode, verdicts, requests))
        exit_status = first.process.wait(60)
        arrived = Counter(upstream.receipts.read_text().splitlines())

    outcomes = Counter(outcome for _, outcome in clients.outcomes.elements())
    quarter = len(memory) // 4
    early, late = (
        statistics.median(part) for part in (memory[quarter : 2 * quarter], memory[-quarter:])
    )
    faults = {
        "Unanswered": outcomes["unanswered"],
        "Wrong answer, or another caller's": clients.wrong,
        "Reached the upstream unchecked or rejected": len(arrived.keys() - clients.may_arrive),
        "Reached the upstream twice": arrived.total() - len(arrived),
        "Status 500": outcomes[500],
        "Exit status after SIGTERM": exit_status,
    }
    refused = len(first.events("reload failed; the old artifact, mode and keys stay"))
    rows = [
        ("Requests", f"{outcomes.total():,}, at {load}"),
        ("Outcomes", ", ".join(f"{key}: {outcomes[key]:,}" for key in sorted(outcomes, key=str))),
        ("Reloads", f"{len(first.events('reloaded'))} taken, {refused} refused"),
        *faults.items(),
        ("Memory in the second and last quarters", f"{early:.0f} MB, {late:.0f} MB"),
    ]
    print_table(["Figure", "Measured"], rows)
    sys.exit(any(faults.values()) or late > early * (1 + MAX_GROWTH))


if __name__ == "__main__":
    main()
