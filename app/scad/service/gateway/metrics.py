"""The gateway's own metrics."""

from collections.abc import Sequence

from scad.service.metrics import SECONDS, Metrics
from scad.service.problems import Problem

OUTCOMES = ("accepted", "repaired", "partial", "rejected", "unchecked", "refused", "passed")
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
        requests = metrics.counter(
            "gateway_requests",
            "Requests by what the gateway made of them.",
            outcome=OUTCOMES,
        )
        self.requests = {outcome: requests.labels(outcome) for outcome in OUTCOMES}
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

    def count_unchecked(self, problem: Problem) -> None:
        self.requests["unchecked"].inc()
        self._unchecked.labels(_REASONS.get(problem, "unreadable")).inc()

    def count_labels(self, ours: Sequence[str], theirs: Sequence[str] | None) -> None:
        if theirs is None:
            self._labels.labels("unreadable").inc(len(ours))
            return
        same = sum(a.casefold() == b.casefold() for a, b in zip(ours, theirs, strict=True))
        self._labels.labels("agree").inc(same)
        if same < len(ours):
            self._labels.labels("disagree").inc(len(ours) - same)
