"""Scoring processes behind the one HTTP process, for when one interpreter cannot feed the device.

A worker loads the artifact and answers batches, a thread for each of its pipes. Limits, the memory
and the metrics stay in the HTTP process. It ends when its pipes close, so none outlives a server.
"""

import contextlib
import dataclasses
import functools
import logging
import operator
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from scad.classifier.device import cpu_limit
from scad.classifier.session import choose_device
from scad.errors import DeviceError, ScadError, ScoringError
from scad.guard import Guard
from scad.memory.fingerprints import Fingerprinter
from scad.service import logs, runtime
from scad.service.queue.backend import Backend, ScoreBatch, Scored
from scad.service.settings import Settings
from scad.verdict import Verdict

MAX_AUTOMATIC_WORKERS = 8
# A worker's lanes overlap one batch's Python with another's model; more would only contend.
_LANES = 2
# A frozen dataclass takes several times as long to unpickle as to build from a tuple.
_as_row = operator.attrgetter(*(field.name for field in dataclasses.fields(Verdict)))


class WorkerDied(BaseException):
    """No batch's fault, so it ends the lane instead of failing one request."""


def load_backend(
    directory: Path, settings: Settings, fingerprinter: Fingerprinter | None
) -> Backend:
    device, threads = choose_device(settings.device), settings.threads or cpu_limit()
    count = automatic_workers(device, threads) if settings.workers is None else settings.workers
    if not count:
        return Backend.around(Guard.load(directory, device, threads), fingerprinter)
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(contextlib.closing(_Worker())) for _ in range(count)]
        for worker in workers:
            share = max(threads // count, 1)
            worker.spare.send((directory, device, share, fingerprinter, settings.log_level))
        (manifest, info, batch_tokens, lanes), *_ = [worker.wait() for worker in workers]
        pipes = [worker.lanes[lane] for lane in range(min(lanes, _LANES)) for worker in workers]
        return Backend(
            manifest,
            info | {"threads": info["threads"] * count},
            batch_tokens,
            lanes=[functools.partial(_ask, pipe) for pipe in pipes],
            spare=functools.partial(_ask, workers[0].spare),
            workers=count,
            alive=lambda: all(worker.process.poll() is None for worker in workers),
            close=stack.pop_all().close,
        )


def automatic_workers(device: str, cores: int) -> int:
    """On a CPU the model's own threads fill the cores, and a worker would hold a copy of it."""
    return min(cores // 2, MAX_AUTOMATIC_WORKERS) if device == "cuda" and cores >= 4 else 0


class _Worker:
    def __init__(self) -> None:
        ours, theirs = zip(*(Pipe() for _ in range(1 + _LANES)), strict=True)
        self.spare, *self.lanes = ours
        handles = [pipe.fileno() for pipe in theirs]
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *map(str, handles)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.DEVNULL,
            pass_fds=handles,
            start_new_session=True,
        )
        for pipe in theirs:
            pipe.close()

    def wait(self) -> Any:
        try:
            loaded = self.spare.recv()
        except (EOFError, OSError):
            raise DeviceError(
                f"a worker ended with status {self.process.wait()} while loading; "
                "if memory ran out, lower --workers"
            ) from None
        if isinstance(loaded, Exception):
            raise loaded
        return loaded

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


def _ask(pipe: Connection, texts: Sequence[str]) -> Scored:
    try:
        pipe.send(texts)
        answer = pipe.recv()
    except (EOFError, OSError):
        raise WorkerDied from None
    if answer is None:
        raise ScoringError("a worker could not score a batch")
    rows, prints = answer
    return Scored([Verdict(*row) for row in rows], prints)


def _work(spare: Connection, *lanes: Connection) -> None:
    # A supervisor may signal every process, and the server still has requests to finish.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    directory, device, threads, fingerprinter, log_level = spare.recv()
    logs.configure(log_level)
    try:
        guard = Guard.load(directory, device, threads)
    except (ScadError, OSError) as error:
        spare.send(error)
        return
    runtime.settle()
    backend = Backend.around(guard, fingerprinter)
    spare.send((backend.manifest, backend.info, backend.batch_tokens, len(backend.lanes)))
    for pipe in lanes:
        threading.Thread(target=_answer, args=(backend.spare, pipe)).start()
    _answer(backend.spare, spare)


def _answer(score: ScoreBatch, pipe: Connection) -> None:
    with pipe, contextlib.suppress(EOFError, OSError):
        while texts := pipe.recv():
            try:
                verdicts, prints = score(texts)
            except Exception as error:
                logs.log(logging.WARNING, "a worker's batch failed", error=error)
                pipe.send(None)
            else:
                pipe.send((list(map(_as_row, verdicts)), prints))


if __name__ == "__main__":
    with contextlib.suppress(EOFError, BrokenPipeError):
        _work(*(Connection(int(handle)) for handle in sys.argv[1:]))
