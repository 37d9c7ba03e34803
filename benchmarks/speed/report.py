"""The measurements as the tables of docs/performance.md."""

from statistics import median

from benchmarks.script import print_table
from benchmarks.speed import plan
from benchmarks.speed.plan import FP32, GUARD, INT8, OURS, Load, Peer

Turns = dict[str, dict[str, list[dict[str, float]]]]
"""Each round's figures, by load and model."""
Chosen = dict[str, dict[str, Peer]]

BUSY = (plan.SENTENCES, plan.REVIEWS, plan.STREAM)
NAMES = {FP32: "Bare fp32", INT8: "Stock int8", GUARD: "mosec around `Guard`"}


def print_tables(turns: Turns, chosen: Chosen) -> None:
    def middle(load: Load, model: str, key: str, digits: int) -> str:
        rounds = turns[load.name].get(model)
        return f"{median(one[key] for one in rounds):,.{digits}f}" if rounds else ""

    def ratio(load: Load, model: str) -> str:
        if model not in turns[load.name]:
            return ""
        pairs = zip(turns[load.name][OURS], turns[load.name][model], strict=True)
        return f"{median(ours['rate'] / theirs['rate'] for ours, theirs in pairs):.2f}×"

    def peak(model: str) -> str:
        rounds = (one for by_model in turns.values() for one in by_model.get(model, ()))
        return f"{max(one['megabytes'] for one in rounds):,.0f}"

    names = [load.name for load in BUSY]
    print_table(
        [f"{OURS} over", *names],
        ([name, *(ratio(load, model) for load in BUSY)] for model, name in NAMES.items()),
    )
    print_table(
        ["Server", *names, "p50 alone, ms", "p99 alone, ms", "Peak MB"],
        (
            [
                name,
                *(middle(load, model, "rate", int(load is plan.REVIEWS)) for load in BUSY),
                *(middle(plan.ALONE, model, key, 1) for key in ("p50", "p99")),
                peak(model),
            ]
            for model, name in ({OURS: OURS} | NAMES).items()
        ),
    )
    print_table(
        ["Peer", *(load.name for load in plan.LOADS)],
        (
            [name, *(chosen[load.name].get(model, "") for load in plan.LOADS)]
            for model, name in NAMES.items()
        ),
    )
