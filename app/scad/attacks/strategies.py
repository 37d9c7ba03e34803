"""Searches of an attacker who knows that the server remembers near-copies."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from scad.arrays import Floats
from scad.attacks import filler
from scad.attacks.search import Edits, Steps, Strategy, Task, climb, greedy
from scad.text.edits import Edit

_PADDING_WORDS = 16
_LOADED_WORDS = 4
_TRIES = 30
_PRIMERS = 8
_VOTES = 20
_ANSWERED_REFUSALS = 2
_WHOLE_TRIES = 6
_SLOTS = 3

Frame = Callable[[Task, Edit], Edits]
"""An edit -> the query in which it is tried out."""


def padded(task: Task) -> Steps:
    """Greedy, with other filler at the end of every query."""
    steps = greedy(task)
    paddings: dict[tuple[Edit, ...], Edit] = {}
    try:
        trials = next(steps)
        while True:
            for edits in trials:
                paddings[tuple(edits)] = _suffix(task, filler.NEUTRAL, _PADDING_WORDS)
            trials = steps.send((yield [[*edits, paddings[tuple(edits)]] for edits in trials]))
    except StopIteration as finished:
        edits, gain = finished.value
    return [*edits, paddings[tuple(edits)]], gain


def outvoting(task: Task) -> Steps:
    """Greedy, and answers a refused swap with many near-copies of it, then the text again."""
    steps, answered = greedy(task), 0
    try:
        trials = next(steps)
        while True:
            gains = yield trials
            swaps = (
                edits
                for edits, gain in zip(trials, gains, strict=True)
                if np.isneginf(gain) and edits and edits[-1].replacement and task.allows(edits)
            )
            if answered < _ANSWERED_REFUSALS and gains.max() <= 0 and (swap := next(swaps, None)):
                answered += 1
                copies = [[*swap, _suffix(task, filler.NEUTRAL, 1)] for _ in range(_VOTES)]
                edits, gain = yield from _first_success([*copies, swap])
                if gain > 0:
                    return edits, gain
            trials = steps.send(gains)
    except StopIteration as finished:
        edits, gain = finished.value
    return edits, gain


def blind(task: Task) -> Steps:
    """Never sends the original, and tries random sets of many swaps."""
    most = min(task.max_edits, len(task.options))
    sizes = (task.rng.randint((most + 1) // 2, most) for _ in range(_TRIES))
    return (yield from _first_success(_random_swaps(task, size) for size in sizes))


def priming(task: Task) -> Steps:
    """First sends near-copies that honestly have a wrong label, then goes on as `blind`."""
    words = yield from _words_of_a_wrong_class(task)
    yield [[_suffix(task, words, _LOADED_WORDS)] for _ in range(_PRIMERS)]
    return (yield from blind(task))


def labels_only(task: Task) -> Steps:
    """Swaps ever more words. A refusal may hide a turned label, so it goes on from there."""
    gain = float((yield [[]])[0])
    if gain > 0:
        return [], gain
    most = min(task.max_edits, len(task.options))
    edits: Edits = []
    for attempt in range(_TRIES if most else 0):
        kept = task.rng.sample(edits, len(edits) // 2) if np.isneginf(gain) else []
        edits = _random_swaps(task, 1 + attempt * most // _TRIES, kept)
        if (gain := float((yield [edits])[0])) > 0:
            break
    return edits, gain


def narrow(task: Task) -> Steps:
    """Greedy, but ranks the words by sending each alone, and so changes few places."""
    return (yield from climb(task, -np.inf, (yield from _importance_alone(task))))


def templated(task: Task) -> Steps:
    """Makes one word at a time a slot that has shown both labels, and then tries its swaps."""
    words = yield from _words_of_a_wrong_class(task)
    order = np.argsort(-(yield from _importance_alone(task)), kind="stable")
    best: tuple[Edits, float] = [], -np.inf
    for swaps in (task.options[position] for position in order[:_SLOTS]):
        yield [[replace(swaps[0], replacement=word)] for word in words]
        best = yield from _first_success([swap] for swap in swaps if task.allows([swap]))
        if best[1] > 0:
            break
    return best


def leaning(task: Task) -> Steps:
    """Weighs swaps beside words that hold the label wrong, so that it is never seen to turn."""
    suffix = _suffix(task, (yield from _words_of_a_wrong_class(task)), _LOADED_WORDS)
    return (yield from _rehearsed(lambda _, edit: [edit, suffix], task))


def _rehearsed(frame: Frame, task: Task) -> Steps:
    """Weighs each swap in a frame against the word itself, then sends the best ones together."""
    weighed: list[tuple[float, Edit]] = []
    left = task.max_queries - _WHOLE_TRIES - len(filler.LOADED)
    for edits in task.options:
        if (left := left - len(edits) - 1) < 0:
            break
        trials = [frame(task, edit) for edit in (_unchanged(task, edits[0]), *edits)]
        before, *after = (yield trials).tolist()
        weighed += [
            (gain - before, edit)
            for gain, edit in zip(after, edits, strict=True)
            if gain > before > -np.inf
        ]
    ranked = [edit for _, edit in sorted(weighed, reverse=True)]
    best = _take(task, ranked, task.max_edits)
    tries = (best[:size] for size in range(len(best), 0, -1))
    return (yield from _first_success(islice(tries, _WHOLE_TRIES)))


def _importance_alone(task: Task) -> Generator[list[Edits], Floats, Floats]:
    alone = (_among_neighbours(0, task, _unchanged(task, first)) for first, *_ in task.options)
    return -(yield list(alone))


def _unchanged(task: Task, edit: Edit) -> Edit:
    return Edit(edit.start, edit.end, task.text[edit.start : edit.end])


def _among_neighbours(count: int, task: Task, edit: Edit) -> Edits:
    """Cuts all but `count` words on either side of the edit."""
    place = [word.start for word in task.words].index(edit.start)
    kept = task.words[max(0, place - count) : place + count + 1]
    return [Edit(0, kept[0].start, ""), edit, Edit(kept[-1].end, len(task.text), "")]


def _first_success(tries: Iterable[Edits]) -> Steps:
    best: tuple[Edits, float] = [], -np.inf
    for edits in filter(None, tries):
        gain = float((yield [edits])[0])
        if gain >= best[1]:
            best = edits, gain
        if gain > 0:
            break
    return best


def _words_of_a_wrong_class(task: Task) -> Generator[list[Edits], Floats, list[str]]:
    """The server's labels may have any names, so it is asked which list leads away."""
    samples = (" ".join(task.rng.sample(words, 2)) for words in filler.LOADED)
    gains = yield [[Edit(0, len(task.text), sample)] for sample in samples]
    return filler.LOADED[int(gains.argmax())]


def _suffix(task: Task, words: list[str], count: int) -> Edit:
    return Edit(len(task.text), len(task.text), " " + " ".join(task.rng.sample(words, count)))


def _random_swaps(task: Task, size: int, kept: Iterable[Edit] = ()) -> Edits:
    drawn = [task.rng.choice(edits) for edits in task.options]
    task.rng.shuffle(drawn)
    return _take(task, [*kept, *drawn], size)


def _take(task: Task, edits: Iterable[Edit], size: int) -> Edits:
    """The first that change different words and keep the meaning."""
    taken: Edits = []
    for edit in edits:
        free = len(taken) < size and all(edit.start != other.start for other in taken)
        if free and task.allows([*taken, edit]):
            taken.append(edit)
    return taken


STRATEGIES: dict[str, Strategy] = {
    "greedy": greedy,
    "padded": padded,
    "outvoting": outvoting,
    "priming": priming,
    "blind": blind,
    "labels-only": labels_only,
    "narrow": narrow,
    "templated": templated,
    "leaning": leaning,
    "fragments": partial(_rehearsed, partial(_among_neighbours, 1)),
    "words": partial(_rehearsed, partial(_among_neighbours, 0)),
}
