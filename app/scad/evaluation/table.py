"""The results as plain text for a terminal."""

from collections.abc import Mapping
from typing import Any

from scad.evaluation import findings
from scad.evaluation.cases import describe
from scad.pages.visible import visible

_HEADER = "  detector           AUC  95% interval  recall@10%  F1@10%  recall@1%"
_COLUMNS = {
    "honest_refused": "honest refused",
    "attacks_stopped": "attacks stopped",
    "accuracy_under_attack": "accuracy under attack",
    "answered_right": "answered right",
}


def format_results(results: Mapping[str, Any]) -> str:
    honest, artifact = results["honest"], results["artifact"]
    lines = [
        *findings.headlines(results),
        "",
        *_decision(results["decision"]),
        "",
        *findings.caveats(results),
        "",
        f"Left out: {describe(results['left_out'])}.",
        f"The guard ({artifact['detector']}) rejects {honest['rejected']:,} of {honest['count']:,} "
        f"honest texts: {honest['false_alarm_rate']:.2%} (95% interval "
        f"{honest['false_alarm_rate_low']:.2%} to {honest['false_alarm_rate_high']:.2%}), "
        f"for a promised {artifact['false_alarm_rate']:.2%}.",
    ]
    if honest["count"] < 100:
        lines.append("With under 100 honest texts, recall@1% is recall with no false alarm.")
    for attack, result in results["attacks"].items():
        lines += [
            "",
            f"{visible(attack)}: {result['count']:,} attacks, "
            f"of which the guard rejects {result['rejected_share']:.1%}",
            f"{_HEADER}   ms/text",
        ]
        lines += [
            f"{_row(name, shares)}{results['ms_per_text'][name]:10.1f}"
            for name, shares in result["detectors"].items()
        ]
    for step in results["fgsm"]:
        lines += [
            "",
            f"fgsm at {step['epsilon']:g}: flips {step['count']:,} of {step['tried']:,} texts",
        ]
        if step["detectors"]:
            lines += [_HEADER, *(_row(*pair) for pair in step["detectors"].items())]
    return "\n".join(lines)


def _decision(decision: Mapping[str, Any]) -> list[str]:
    def cell(share: Mapping[str, float] | None) -> str:
        return f"{findings.percent(share['share'])} ({findings.interval(share)})" if share else "-"

    bare = decision["no_guard"] | {"honest_refused": None, "attacks_stopped": None}
    rows = [
        ("", "no guard", bare),
        *((findings.rate_name(row["rate"]), row["mode"], row) for row in decision["rows"]),
    ]
    table = [
        ["rate", "mode", *_COLUMNS.values()],
        *([rate, mode, *(cell(row[name]) for name in _COLUMNS)] for rate, mode, row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [
        *("  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in table),
        "In brackets, the 95% interval. Accuracy under attack counts a refused attack as right.",
    ]


def _row(name: str, shares: Mapping[str, float]) -> str:
    m = {key: 100 * share for key, share in shares.items()}
    return (
        f"  {name:<16}{m['auc']:6.1f}{m['auc_low']:8.1f}-{m['auc_high']:<5.1f}"
        f"{m['recall_at_10']:12.1f}{m['f1_at_10']:8.1f}{m['recall_at_1']:11.1f}"
    )
