"""Collectors for what is counted once a text or a request, on the event loop's thread alone.

The library's own take a lock, look up labels and walk buckets in Python for every event.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

from prometheus_client import CollectorRegistry, Metric
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector


class Tally(Collector):
    """A counter. `counts` is keyed by the labels' values; add 0 to start a series."""

    def __init__(self, registry: CollectorRegistry, name: str, meaning: str, *labels: str) -> None:
        self.counts: Counter[tuple[object, ...]] = Counter()
        self._name, self._meaning, self._labels = f"scad_{name}", meaning, labels
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        family = CounterMetricFamily(self._name, self._meaning, labels=self._labels)
        for values, count in self.counts.items():
            family.add_metric(list(map(str, values)), count)
        yield family


class Total(Collector):
    """A counter that something else keeps."""

    def __init__(
        self, registry: CollectorRegistry, name: str, meaning: str, read: Callable[[], float]
    ) -> None:
        self._name, self._meaning, self._read = f"scad_{name}", meaning, read
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        yield CounterMetricFamily(self._name, self._meaning, self._read())


class Buckets(Collector):
    """A histogram with no labels."""

    def __init__(
        self, registry: CollectorRegistry, name: str, meaning: str, edges: Sequence[float]
    ) -> None:
        self._name, self._meaning, self._edges = f"scad_{name}", meaning, edges
        self._counts = [0] * (len(edges) + 1)
        self._sum = 0.0
        registry.register(self)

    def observe(self, value: float) -> None:
        self._counts[bisect_left(self._edges, value)] += 1
        self._sum += value

    def collect(self) -> Iterator[Metric]:
        # HistogramMetricFamily leaves out the sum and the count where an edge is negative.
        family = Metric(self._name, self._meaning, "histogram")
        bounds = [*(str(float(edge)) for edge in self._edges), "+Inf"]
        for bound, count in zip(bounds, accumulate(self._counts), strict=True):
            family.add_sample(f"{self._name}_bucket", {"le": bound}, count)
        family.add_sample(f"{self._name}_count", {}, sum(self._counts))
        family.add_sample(f"{self._name}_sum", {}, self._sum)
        yield family
