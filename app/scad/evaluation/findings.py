"""The decision in sentences, which the terminal and the page both open with."""

from collections.abc import Mapping
from typing import Any


def percent(share: float) -> str:
    """A share near 0 keeps a second decimal: honest refusals live there."""
    return f"{share:.2%}" if 0 < share < 0.095 else f"{share:.1%}"


def interval(share: Mapping[str, float]) -> str:
    return f"{percent(share['low']).removesuffix('%')}–{percent(share['high'])}"


def rate_name(rate: float) -> str:
    return f"{100 * rate:g}%"


def headlines(results: Mapping[str, Any]) -> list[str]:
    """What each mode does at the artifact's own rate, and whether that rate holds."""
    rate = results["artifact"]["false_alarm_rate"]
    enforce, repair = (row for row in results["decision"]["rows"] if row["rate"] == rate)
    lines = []
    for opening, row in (
        (f"At the artifact's rate of {rate_name(rate)}, enforce", enforce),
        ("Repair", repair),
    ):
        refused = row["honest_refused"]
        line = f"{opening} refuses {percent(refused['share'])} of honest requests"
        line += f" (at most {percent(refused['high'])})"
        if stopped := row["attacks_stopped"]:
            line += f" and stops {percent(stopped['share'])} of the attacks"
            line += f" (at least {percent(stopped['low'])})"
        lines.append(f"{line}.")
    if enforce["honest_refused"]["low"] > rate:
        lines.append(
            "Enforce clearly breaks the promise, so these texts differ from the fit's: "
            "run `scad calibrate` on texts like them before you enforce."
        )
    return lines


def caveats(results: Mapping[str, Any]) -> list[str]:
    """What a reader must know before trusting the table."""
    decision, lines = results["decision"], []
    bare = decision["no_guard"]
    if results["own_attacks"]:
        lines.append(
            "The attacks are a small set made for this run, of kinds that the default detector "
            "learns from, so expect it to stop fewer of others. `scad attack` makes more."
        )
    if not bare["attacks_stopped"]:
        lines.append("No attack fooled the classifier, so there was none to stop.")
    elif not bare["accuracy_under_attack"]["count"]:
        lines.append(
            "The files hold only attacks that succeeded, so accuracy without the guard is 0. "
            "`scad attack --keep-failed` keeps the others too."
        )
    if too_low := " or ".join(map(rate_name, decision["rates_too_low"])):
        lines.append(
            f"The artifact has too few calibration texts for {too_low}; "
            "run `scad calibrate` on more."
        )
    lines.append(
        "Each text is judged alone, and the attacks do not adapt to the guard. A server's memory "
        "also stops searches, and refuses some honest near-copies; `scad attack --url` tests it."
    )
    return lines
