"""Metrics of texts: their verdicts, what was done with them, their callers, and searches."""

import time
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import get_args

from scad.artifact.manifest import Manifest
from scad.memory import Counts, Memory
from scad.policy import Action
from scad.service.metrics import Metrics
from scad.service.metrics.tallies import Buckets, Tally, Total
from scad.service.queue.backend import Backend
from scad.verdict import Reason, Verdict

P_VALUES = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1)
SCORES = (-4, -2, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16)
RECENT_TEXTS = 100_000
MAX_UNLISTED_CALLERS = 100
NO_CALLER, OTHER_CALLERS = "(none)", "(other)"
ACTIVE_SEARCH_SECONDS = 300
MAX_ACTIVE_SEARCHES = 10_000


class VerdictMetrics:
    def __init__(self, metrics: Metrics, memory: Memory | None, store: str) -> None:
        registry = metrics.registry
        self._texts = Tally(registry, "texts", "Texts scored.", "verdict", "label").counts
        self._reasons = Tally(registry, "rejections", "Rejected texts.", "reason").counts
        self._reasons.update({(reason,): 0 for reason in get_args(Reason)})
        self._subspaces = Tally(registry, "subspace_texts", "Texts by subspace.", "subspace").counts
        self._actions = Tally(
            registry, "actions", "Texts by what was done with them.", "caller", "action"
        ).counts
        self._callers: set[str] = set()
        self._unlisted = 0
        self._promised = 0.0
        meaning = "Rejections expected if every text scored were honest."
        Total(registry, "promised_rejections", meaning, lambda: self._promised)
        self._scores = Buckets(registry, "score", "Higher is more suspicious.", SCORES)
        self._p_values = Buckets(registry, "p_value", "Uniform on honest traffic.", P_VALUES)
        self._new_p_values = Buckets(
            registry, "new_text_p_value", "The same, without repeats and searches.", P_VALUES
        )
        self._recent: OrderedDict[int, None] = OrderedDict()
        self._artifact = ""
        self._searches: OrderedDict[str, float] = OrderedDict()
        self._watch(metrics, memory, store)

    def describe(self, backend: Backend, callers: Iterable[str]) -> None:
        """`callers` are those that the operator has listed, which always have their own series."""
        if backend.manifest.id != self._artifact:
            self._artifact = backend.manifest.id
            self._recent.clear()
        for label in backend.manifest.labels:
            self._texts.update({("accept", label): 0, ("reject", label): 0})
        self._subspaces.update({(subspace,): 0 for subspace in range(backend.info["subspaces"])})
        for caller in (NO_CALLER, OTHER_CALLERS, *callers):
            self._add_caller(caller)

    def count(
        self,
        texts: Sequence[str],
        manifest: Manifest,
        verdicts: Sequence[Verdict],
        actions: Sequence[Action],
        caller: str | None,
    ) -> None:
        self._promised += manifest.false_alarm_rate * len(texts)
        caller = self._label_of(caller or NO_CALLER)
        for text, verdict, action in zip(texts, verdicts, actions, strict=True):
            self._texts["reject" if verdict.reject else "accept", verdict.label] += 1
            self._actions[caller, action] += 1
            self._subspaces[(verdict.subspace,)] += 1
            self._p_values.observe(verdict.p_value)
            self._scores.observe(verdict.score)
            if verdict.reject:
                self._reasons[(verdict.reason,)] += 1
            if verdict.family is not None:
                self._note_search(verdict.family)
            elif self._is_new(text):
                self._new_p_values.observe(verdict.p_value)

    def _watch(self, metrics: Metrics, memory: Memory | None, store: str) -> None:
        def counts() -> Counts:
            return memory.counts if memory else Counts()

        metrics.gauge("memory_info", "Where recent texts are kept.", "store").labels(store).set(1)
        Total(metrics.registry, "searches", "Searches found.", lambda: counts().searches)
        active = metrics.gauge("searches_active", "Searches refused in the last five minutes.")
        active.set_function(self._active_searches)
        meaning = "Batches judged without the shared store."
        Total(metrics.registry, "memory_store_errors", meaning, lambda: counts().store_faults)
        up = metrics.gauge("memory_store_up", "0 if the shared store failed at its last use.")
        up.set_function(lambda: counts().store_up)

    def _label_of(self, caller: str) -> str:
        if caller not in self._callers:
            if self._unlisted >= MAX_UNLISTED_CALLERS:
                return OTHER_CALLERS
            self._unlisted += 1
            self._add_caller(caller)
        return caller

    def _add_caller(self, caller: str) -> None:
        self._callers.add(caller)
        self._actions.update({(caller, action): 0 for action in Action})

    def _is_new(self, text: str) -> bool:
        """P-values are uniform over distinct texts; one popular text would look like drift."""
        key = hash(text)
        if key in self._recent:
            self._recent.move_to_end(key)
            return False
        self._recent[key] = None
        if len(self._recent) > RECENT_TEXTS:
            self._recent.popitem(last=False)
        return True

    def _note_search(self, family: str) -> None:
        self._searches[family] = time.monotonic()
        self._searches.move_to_end(family)
        if len(self._searches) > MAX_ACTIVE_SEARCHES:
            self._searches.popitem(last=False)

    def _active_searches(self) -> int:
        since = time.monotonic() - ACTIVE_SEARCH_SECONDS
        return sum(seen > since for seen in self._searches.values())
