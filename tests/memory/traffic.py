"""Texts with made-up verdicts, so that a test decides each label."""

import random
import string

from scad.verdict import Verdict

ORIGINAL = "the film is a warm and funny tale of two old friends who meet again in a small town"
SWAPS = {"warm": "tepid", "funny": "droll", "friends": "pals", "small": "petty", "tale": "yarn"}


def sent(text, label=1, p_value=0.5, **fields):
    probabilities = tuple(float(label == number) for number in range(3))
    reject = p_value <= 0.01
    fields.setdefault("reason", "tampered" if reject else None)
    verdict = Verdict(reject, 1.0, p_value, str(label), 1, 0, 0, 0, 0, (), probabilities, **fields)
    return text, verdict


def swapped(count, text=ORIGINAL):
    for word in list(SWAPS)[:count]:
        text = text.replace(word, SWAPS[word])
    return text


def ranking(text=ORIGINAL):
    """How a greedy search starts: the text, and then the text without each key word."""
    return [sent(text), *(sent(text.replace(f" {word}", "")) for word in SWAPS)]


ATTACK = sent(swapped(2), label=0, p_value=0.1)


def gibberish(rng, words):
    return " ".join("".join(rng.choices(string.ascii_lowercase, k=5)) for _ in range(words))


def unrelated(count, seed=0, words=18):
    rng = random.Random(seed)
    return [sent(gibberish(rng, words), rng.randrange(2), 0.02) for _ in range(count)]


def review(memory, queries):
    return memory.review_here(*zip(*queries, strict=True))


def reasons(memory, queries):
    return [verdict.reason for verdict in review(memory, queries)]
