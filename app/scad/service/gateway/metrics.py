"""The gateway's own metrics."""

from collections.abc import Sequence

from scad.service.metrics import SECONDS, Metrics
from scad.service.problems import Problem
from scad.verdict import Verdict

_REASONS = {
    Problem.NOT_FOUND: "unrouted",
    Problem.METHOD_NOT_ALLOWED: "unrouted",
    Problem.TOO_LARGE: "too_large",
    Problem.OVERLOADED: "overloaded",
    Problem.BODY_TIMEOUT: "deadline",
    Problem.DEADLINE: "deadline",
    Problem.SCORING_FAILED: "scoring_failed",
    Problem.UNAVAILABLE: "scoring_failed",
}


class GatewayMetrics:
    def __init__(self, metrics: Metrics) -> None:
        metrics.add_routes("gateway", "pass", "other")
        self.requests = metrics.counter(
            "gateway_requests",
            "Requests by what the gateway made of them.",
            outcome=("accepted", "rejected", "unchecked", "refused", "passed"),
        )
        self._unchecked = metrics.counter(
            "gateway_unchecked",
            "Requests forwarded without a check.",
            reason=("unreadable", *_REASONS.values()),
        )
        self._labels = metrics.counter(
            "gateway_labels",
            "Texts by whether the upstream's label is the guard's.",
            result=("agree", "disagree", "unreadable"),
        )
        self.upstream_errors = metrics.counter(
            "gateway_upstream_errors", "Requests the upstream failed.", reason=("timeout", "failed")
        )
        self.upstream_seconds = metrics.histogram(
            "gateway_upstream_duration_seconds", "Until the upstream's answer is whole.", SECONDS
        )

    def count_checked(self, verdicts: Sequence[Verdict]) -> None:
        rejected = any(verdict.reject for verdict in verdicts)
        self.requests.labels("rejected" if rejected else "accepted").inc()

    def count_unchecked(self, problem: Problem) -> None:
        self.requests.labels("unchecked").inc()
        self._unchecked.labels(_REASONS.get(problem, "unreadable")).inc()

    def count_labels(self, verdicts: Sequence[Verdict], labels: Sequence[str] | None) -> None:
        if labels is None:
            self._labels.labels("unreadable").inc(len(verdicts))
            return
        for verdict, label in zip(verdicts, labels, strict=True):
            same = verdict.label.casefold() == label.casefold()
            self._labels.labels("agree" if same else "disagree").inc()
