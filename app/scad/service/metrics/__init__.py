"""Prometheus metrics. Every series exists from the start, so `rate()` sees its first event."""

from collections.abc import Iterable, Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from scad.service.metrics.tallies import Tally
from scad.service.problems import CLIENT_LEFT, STATUSES, Problem
from scad.service.queue.backend import Backend
from scad.verdict import Verdict

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_INFO = ("artifact", "model", "detector", "device", "graph")


class Metrics:
    """The registry, and the metrics of the process, its requests and its queue."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

        self._info = self.gauge("info", "What is serving.", *_INFO, "mode")
        self._rate = self.gauge("false_alarm_rate", "The rate that calibration promised.")
        self._calibration = self.gauge("calibration_texts", "Distinct texts behind the p-values.")
        self._lanes = self.gauge("lanes", "Threads that score batches.")
        self._workers = self.gauge("workers", "Processes that score, beside the server's own.")
        self.reloads = self.counter("reloads", "Reloads on SIGHUP.", result=("ok", "failed"))
        self.dropped_rows = self.counter(
            "dropped_rows", "Rows that a text file could not take.", file=("sample", "rejected")
        )

        self._requests = Tally(
            self.registry, "requests", "Requests, without probes.", "route", "status"
        ).counts
        self._durations = self.histogram(
            "request_duration_seconds", "From a request's head to its answer.", SECONDS, "route"
        )
        self._duration_of: dict[str, Histogram] = {}
        self.errors = self.counter("errors", "Requests that ended in an error.", reason=Problem)

        stages = self.histogram(
            "stage_duration_seconds", "Queue is per request, the rest per batch.", SECONDS, "stage"
        )
        self.queue_seconds = stages.labels("queue")
        self._inference_seconds = stages.labels("inference")
        self.memory_seconds = stages.labels("memory")
        self._batch_windows = self.histogram(
            "batch_windows", "Windows in a batch.", [2**power for power in range(10)]
        )
        self._batch_tokens = self.histogram(
            "batch_tokens", "Tokens in a batch.", [2**power for power in range(4, 16)]
        )
        self.queue_size = self.gauge("queue_size", "Admitted and not yet scored.", "resource")
        self.queue_capacity = self.gauge("queue_capacity", "The queue's limit.", "resource")

    def gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"scad_{name}", meaning, labels, registry=self.registry)

    def counter(self, name: str, meaning: str, **labels: Iterable[str]) -> Counter:
        """A counter of one label starts with a series for each of the values given."""
        counter = Counter(f"scad_{name}", meaning, labels, registry=self.registry)
        for values in labels.values():
            for value in values:
                counter.labels(value)
        return counter

    def histogram(self, name: str, meaning: str, edges: Sequence[float], *labels: str) -> Histogram:
        return Histogram(f"scad_{name}", meaning, labels, buckets=edges, registry=self.registry)

    def add_routes(self, *routes: str) -> None:
        for route in routes:
            self._duration_of[route] = self._durations.labels(route)
            for status in sorted({200, CLIENT_LEFT, *STATUSES.values()}):
                self._requests[route, status] += 0

    def describe(self, backend: Backend, mode: str) -> None:
        info = backend.info
        self._info.clear()
        self._info.labels(*(info[key] for key in _INFO), mode).set(1)
        self._rate.set(info["false_alarm_rate"])
        self._calibration.set(info["calibration_texts"])
        self._lanes.set(len(backend.lanes))
        self._workers.set(backend.workers)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests[route, status] += 1
        self._duration_of[route].observe(seconds)

    def count_batch(self, verdicts: Sequence[Verdict], window_tokens: int, seconds: float) -> None:
        """Any thread may call this."""
        tokens = [verdict.tokens for verdict in verdicts]
        self._batch_tokens.observe(sum(tokens))
        self._batch_windows.observe(sum(max(-(-count // window_tokens), 1) for count in tokens))
        self._inference_seconds.observe(seconds)
