"""Disguises that the guard lets through, honest styles that it rejects, and what padding buys.

    python -m benchmarks.disguises --data DIR [--seeds N] [--texts N]

The fits are those of `benchmarks.default_detector`. Verdicts are cached.
"""

import random
from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.default_detector import CLASS, REJECT, Bench
from benchmarks.script import common_flags, print_table, read
from scad.attacks.disguises import DISGUISES, TAUGHT, stretched
from scad.attacks.words import Word, find_words, is_content
from scad.classifier.model import Classifier
from scad.detectors.confidence import margins
from scad.guard import Guard
from scad.text.edits import Edit, apply_edits

Change = Callable[[str, random.Random], str]
Targets = dict[str, tuple[int, list[Word]]]

KEY_WORDS = 3
HONEST_TEXTS, PADDED_TEXTS = 200, 100
# Each is about 200 tokens, or 200 marks that the tokenizer drops.
FILLERS = {
    "marks on spaces": " \u0301" * 200,
    "one word": " the" * 200,
    "lorem ipsum": " lorem ipsum dolor sit amet" * 20,
    "neutral prose": " i went there on monday by train , and we talked about it afterwards ." * 14,
}


def on_words(change: Change, count: int = 2) -> Change:
    def changed(text: str, rng: random.Random) -> str:
        words = [word for word in find_words(text) if len(word.text) > 2]
        chosen = rng.sample(words, min(count, len(words)))
        return apply_edits(text, [Edit(w.start, w.end, change(w.text, rng)) for w in chosen])

    return changed


def around(*patterns: str) -> Change:
    return lambda text, rng: rng.choice(patterns).format(text)


STYLES = {
    "invisible characters": on_words(
        lambda word, rng: rng.choice(["{}\u200b{}", "{}\xad{}", "\ufeff{}{}", "{}{}\u200e"]).format(
            word[:2], word[2:]
        )
    ),
    "hashtags": lambda text, rng: around("{} #MovieNight #nowwatching", "{} #cinephile #ff")(
        on_words(around("#{}"), 1)(text, rng), rng
    ),
    "handles": around("@filmfan_92 {}", "{} cc @JBrooksWrites @amc", "@xXgamerXx @kdramaqn {}"),
    "markup": lambda text, rng: around("<p>{}</p>", "{}<br /><br />", "> {}")(
        on_words(around("<b>{}</b>", "**{}**", "<i>{}</i>", "_{}_"), 1)(text, rng), rng
    ),
    "an emoji against a word": on_words(around("{}😂", "{}🍿", "🎬{}", "{}❤️"), 1),
    "stretched letters": on_words(stretched),
}


def key_words(rows: Sequence[dict], classifier: Classifier, count: int) -> Targets:
    """Correctly classified texts, each with the words whose loss would hurt its label most."""
    targets: Targets = {}
    for row in random.Random(0).sample(list(rows), len(rows)):
        text = row["text"]
        words = [word for word in find_words(text) if is_content(word.text) and len(word.text) > 2]
        logits = classifier.logits([text, *(text[: w.start] + text[w.end :] for w in words)])
        leads = margins(logits, np.full(len(logits), row["label"]))
        if leads[0] > 0 and words:
            targets[text] = row["label"], [words[i] for i in leads[1:].argsort()[:KEY_WORDS]]
        if len(targets) == count:
            break
    return targets


def disguise_rows(judges: list, targets: Targets, classifier: Classifier) -> list[list[object]]:
    rows, labels = [], np.array([label for label, _ in targets.values()])
    for kind, disguise in DISGUISES.items():
        rng = random.Random(0)
        texts = [
            apply_edits(text, [Edit(w.start, w.end, disguise(w.text, rng)) for w in words])
            for text, (_, words) in targets.items()
        ]
        turned = [texts[row] for row in np.flatnonzero(classifier.encode(texts).classes != labels)]
        accepted = np.mean([np.sum(judge(turned)[:, REJECT] == 0) for judge in judges])
        seen = "yes" if kind in TAUGHT else "no"
        rows.append([kind, seen, len(turned) / len(texts), float(accepted / len(texts))])
    return rows


def style_rows(judges: list, texts: list[str]) -> list[list[object]]:
    rows, before = [], judges[0](texts)[:, CLASS]
    for name, change in {"nothing": around("{}"), **STYLES}.items():
        rng = random.Random(0)
        changed = [change(text, rng) for text in texts]
        found = [judge(changed) for judge in judges]
        rows.append([name, np.mean([own[own[:, CLASS] == before, REJECT].mean() for own in found])])
    return rows


def padding_rows(judges: list, attacks: list[dict]) -> list[list[object]]:
    chosen = random.Random(0).sample(attacks, PADDED_TEXTS * len(FILLERS))
    rows = []
    for number, (name, filler) in enumerate(FILLERS.items()):
        own, kept = chosen[number :: len(FILLERS)], []
        for judge in judges:
            bare, padded = (judge([a["text"] + end for a in own]) for end in ("", filler))
            counted = (bare[:, REJECT] > 0) & (padded[:, CLASS] != [a["label"] for a in own])
            kept.append(padded[counted, REJECT])
        rows.append([name, round(np.mean(list(map(len, kept)))), np.mean(np.concatenate(kept))])
    return rows


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--texts", type=int, default=100)
    args = parser.parse_args()
    bench = Bench(args.data, args.cache, args.threads, args.seeds)
    judges = list(bench.seeded("sst2", **bench.fits.sst2))
    guard = Guard.load(bench.fits.get("sst2-default"), threads=args.threads)
    classifier, unseen = guard.classifier, ~guard.artifact.fitted_on(bench.test)
    honest = list(compress(bench.test, unseen))[:HONEST_TEXTS]
    third_party = read(args.data / "attacks/sst2-third-party.jsonl")
    with threadpool_limits(1, "blas"):
        targets = key_words(read(args.data / "sst2/test.jsonl"), classifier, args.texts)
        print_table(
            ["Disguise", "The fit saw it", "Label turned, %", "Turned and accepted, %"],
            disguise_rows(judges, targets, classifier),
        )
        print_table(["Honest texts with", "Rejected, %"], style_rows(judges, honest))
        print_table(
            ["Filler", "Attacks that were rejected and still fool", "Still rejected, %"],
            padding_rows(judges, [a for a in third_party if a["attack"] != "textfooler"]),
        )


if __name__ == "__main__":
    main()
