"""Prometheus metrics. Every series exists from the start, so `rate()` sees its first event."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from scad.guard import Guard
from scad.service.problems import CLIENT_LEFT, STATUSES, Problem
from scad.verdict import Verdict

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
P_VALUES = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1)
SCORES = (-4, -2, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16)
RECENT_TEXTS = 100_000


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

        self._info = self.gauge(
            "info", "What is serving.", "artifact", "model", "detector", "device", "graph", "mode"
        )
        self._rate = self.gauge("false_alarm_rate", "The rate that calibration promised.")
        self._calibration = self.gauge("calibration_texts", "Distinct texts behind the p-values.")
        self._lanes = self.gauge("lanes", "Threads that score batches.")
        self.reloads = self.counter("reloads", "Reloads on SIGHUP.", result=("ok", "failed"))

        self._texts = self.counter("texts", "Texts scored.", verdict=(), label=())
        self._promised = self.counter(
            "promised_rejections", "Rejections expected if every text scored were honest."
        )
        self._subspaces = self.counter("subspace_texts", "Texts by subspace.", subspace=())
        self._p_values = self.histogram("p_value", "Uniform on honest traffic.", P_VALUES)
        self._new_p_values = self.histogram(
            "new_text_p_value", "The same, without texts that were scored lately.", P_VALUES
        )
        self._recent: OrderedDict[int, None] = OrderedDict()
        self._scores = self.histogram("score", "Higher is more suspicious.", SCORES)

        self._requests = self.counter("requests", "Requests, without probes.", route=(), status=())
        self._durations = self.histogram(
            "request_duration_seconds", "From a request's head to its answer.", SECONDS, "route"
        )
        self.errors = self.counter("errors", "Requests that ended in an error.", reason=Problem)

        stages = self.histogram(
            "stage_duration_seconds", "Queue is per request, the rest per batch.", SECONDS, "stage"
        )
        self.tokenize_seconds = stages.labels("tokenize")
        self.queue_seconds = stages.labels("queue")
        self.inference_seconds = stages.labels("inference")
        self.batch_windows = self.histogram(
            "batch_windows", "Windows in a batch.", [2**power for power in range(10)]
        )
        self.batch_tokens = self.histogram(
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
            self._durations.labels(route)
            for status in sorted({200, CLIENT_LEFT, *STATUSES.values()}):
                self._requests.labels(route, status)

    def describe(self, guard: Guard, mode: str) -> None:
        manifest, classifier = guard.artifact.manifest, guard.classifier
        self._info.clear()
        self._info.labels(
            manifest.id,
            manifest.model,
            manifest.detector,
            classifier.device,
            classifier.graph,
            mode,
        ).set(1)
        self._rate.set(manifest.false_alarm_rate)
        self._calibration.set(guard.info()["calibration_texts"])
        self._recent.clear()
        self._lanes.set(classifier.lanes)
        for label in classifier.labels:
            self._texts.labels("accept", label)
            self._texts.labels("reject", label)
        for subspace in range(len(guard.artifact.subspaces)):
            self._subspaces.labels(subspace)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._durations.labels(route).observe(seconds)

    def count_verdicts(
        self, texts: Sequence[str], verdicts: Sequence[Verdict], promised_rate: float
    ) -> None:
        self._promised.inc(promised_rate * len(verdicts))
        for text, verdict in zip(texts, verdicts, strict=True):
            self._texts.labels("reject" if verdict.reject else "accept", verdict.label).inc()
            self._subspaces.labels(verdict.subspace).inc()
            self._p_values.observe(verdict.p_value)
            self._scores.observe(verdict.score)
            if self._is_new(text):
                self._new_p_values.observe(verdict.p_value)

    def _is_new(self, text: str) -> bool:
        """P-values are uniform over distinct texts; one popular text would look like drift."""
        key = hash(text)
        is_new = key not in self._recent
        self._recent[key] = None
        self._recent.move_to_end(key)
        if len(self._recent) > RECENT_TEXTS:
            self._recent.popitem(last=False)
        return is_new
