"""Which texts count: the protocol of docs/evaluation.md."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from scad.arrays import Bools
from scad.attacks.goals import Logits
from scad.errors import InputError
from scad.evaluation.attack_files import Attack

FAILED = " (failed)"


@dataclass(frozen=True)
class Attempt:
    """An attack, successful or not, on a text whose true class the classifier gives."""

    text: str
    original: str | None
    label: int


@dataclass(frozen=True)
class Cases:
    """`honest` holds each text once, and `requests` as often as it was sent."""

    honest: Sequence[str]
    attacks: Mapping[str, Sequence[Attack]]
    left_out: Mapping[str, int]
    requests: Sequence[str] = ()
    attempts: Sequence[Attempt] = ()

    @cached_property
    def texts(self) -> list[str]:
        """Each text once, the honest ones first."""
        attacked = (attack.text for group in self.attacks.values() for attack in group)
        return list(dict.fromkeys((*self.honest, *attacked)))

    @cached_property
    def rows(self) -> dict[str, list[int]]:
        """For each kind of attack, the places of its texts in `texts`."""
        place = {text: row for row, text in enumerate(self.texts)}
        return {name: [place[a.text] for a in group] for name, group in self.attacks.items()}


def select_cases(
    honest: Sequence[str],
    attacks: Sequence[Attack],
    logits: Logits,
    fitted_on: Callable[[Sequence[str]], Bools],
    include_failed: bool = False,
    trained_on: Collection[str] = (),
    needs_attacks: bool = True,
) -> Cases:
    """`trained_on` holds what baselines learn from, which must not be measured either."""
    attacked = list(
        dict.fromkeys(t for a in attacks for t in (a.text, a.original) if t is not None)
    )
    everything = [*honest, *attacked]
    fitted = {text for text, seen in zip(everything, fitted_on(everything), strict=True) if seen}
    classes = logits(attacked).argmax(axis=1).tolist() if attacked else []
    answer = dict(zip(attacked, classes, strict=True))

    def known(*texts: str | None) -> str | None:
        if not fitted.isdisjoint(texts):
            return "that the artifact was fitted on"
        return "that baselines learn from" if any(t in trained_on for t in texts) else None

    left_out: Counter[str] = Counter()
    kept: dict[str, None] = {}
    for text in honest:
        if reason := known(text):
            left_out[f"honest texts {reason}"] += 1
        elif text in kept:
            left_out["honest texts that repeat another"] += 1
        else:
            kept[text] = None

    groups: dict[str, dict[str, Attack]] = defaultdict(dict)
    attempts: dict[tuple[str, str], Attempt] = {}
    for attack in attacks:
        before = attack.label if attack.original is None else answer[attack.original]
        failed = attack.gave_up or answer[attack.text] == before
        name = attack.name + FAILED * failed
        if reason := known(attack.text, attack.original):
            left_out[f"attacks on texts {reason}"] += 1
            continue
        if before is None or attack.label not in (None, before):
            left_out["attacks on texts that the model already gets wrong"] += 1
            continue
        attempts[attack.name, attack.text] = Attempt(attack.text, attack.original, before)
        if attack.text == attack.original:
            left_out["attacks that changed nothing"] += 1
        elif failed and not include_failed:
            left_out["attacks that fail on this model"] += 1
        elif attack.text in groups[name]:
            left_out["attacks that repeat another"] += 1
        else:
            groups[name][attack.text] = attack

    if not kept or (attacks and needs_attacks and not groups):
        missing = "attack" if kept else "honest text"
        raise InputError(f"no {missing} is left to measure. Left out: {describe(left_out)}")
    by_name = {name: list(groups[name].values()) for name in sorted(groups)}
    requests = [text for text in honest if text in kept]
    return Cases(list(kept), by_name, dict(left_out), requests, list(attempts.values()))


def describe(left_out: Mapping[str, int]) -> str:
    return "; ".join(f"{count:,} {what}" for what, count in left_out.items()) or "nothing"
