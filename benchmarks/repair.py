"""What repair mode gives attackers and writers of typos, against enforce, as Markdown tables.

    python -m benchmarks.repair ARTIFACT --data DIR [--only files|typos|search] [--texts 200]

The artifact is a fit on SST-2. The searches see what a client of /predict sees: probabilities, or
a refusal. They are run against a server's default memory, and with each text judged alone.
"""

import random
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.script import common_flags, print_table, read
from scad.attacks.adaptive import evade
from scad.attacks.characters import deepwordbug
from scad.attacks.recipes import Recipes
from scad.attacks.search import Recipe, search
from scad.evaluation.decision import answer
from scad.evaluation.names import MODES
from scad.guard import Guard
from scad.memory import Memory
from scad.verdict import Verdict

PARTS = ("files", "typos", "search")
SEARCHES = ("deepwordbug", "disguise")
LIMITS = {"max_queries": 100, "max_candidates": 5}
TYPO_WORD = re.compile("[a-z]{3,}")


class Bench:
    def __init__(self, guard: Guard, data: Path, seed: int) -> None:
        self.guard, self.data, self.seed = guard, data, seed
        self.labels = guard.classifier.labels
        self.sentences = read(data / "sst2/test.jsonl")
        self._known: dict[str, Verdict] = {}

    def score(self, texts: Sequence[str]) -> list[Verdict]:
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        self._known.update(zip(new, self.guard.score(new), strict=True))
        return [self._known[text] for text in texts]

    def outcomes(self, name: str, rows: Sequence[dict]) -> list[list]:
        """A table row for each mode: the shares with the true label, a wrong one, and refused."""
        verdicts = self.score([row["text"] for row in rows])
        truths = [self.labels[row["label"]] for row in rows]
        table = []
        for title, mode in (("no guard", "shadow"), *zip(MODES, MODES, strict=True)):
            answers = [answer(verdict, mode) for verdict in verdicts]
            right = sum(given == truth for given, truth in zip(answers, truths, strict=True))
            refused = answers.count(None)
            counts = right, len(rows) - right - refused, refused
            table.append([name, len(rows), title, *(count / len(rows) for count in counts)])
        return table

    def files(self) -> list[list]:
        third_party = read(self.data / "attacks/sst2-third-party.jsonl")
        sets = {
            f"Third-party {name}": [row for row in third_party if row["attack"] == name]
            for name in ("deepwordbug", "textbugger", "textfooler")
        } | {"Disguises": read(self.data / "attacks/disguises.jsonl")}
        return [line for name, rows in sets.items() for line in self.outcomes(name, rows)]

    def typos(self, draws: int) -> list[list]:
        """One swap, substitution, deletion or insertion in any word of three letters or more."""
        rng, mistyped = random.Random(self.seed), []
        for row in self.sentences * draws:
            text = row["text"]
            if words := list(TYPO_WORD.finditer(text)):
                word = rng.choice(words)
                typo = rng.choice(deepwordbug(word[0], rng))
                mistyped.append(row | {"text": text[: word.start()] + typo + text[word.end() :]})
        return self.outcomes("As written", self.sentences) + self.outcomes("One typo", mistyped)

    def searches(self, recipes: Sequence[str], count: int) -> list[list]:
        shuffled = random.Random(self.seed).sample(self.sentences, len(self.sentences))[: 2 * count]
        classes = self.guard.classifier.logits([row["text"] for row in shuffled]).argmax(axis=1)
        rows = [row for row, c in zip(shuffled, classes, strict=True) if c == row["label"]][:count]
        return [
            [name, len(rows), "on" if remembers else "off"]
            + [self._fooled(rows, Recipes().build(name), mode, remembers) for mode in MODES]
            for name in recipes
            for remembers in (True, False)
        ]

    def _fooled(self, rows: Sequence[dict], recipe: Recipe, mode: str, remembers: bool) -> float:
        memory = Memory(self.guard.artifact.manifest.memory_leniency) if remembers else None

        def predict(texts: Sequence[str]) -> list[Verdict]:
            verdicts = self.score(texts)
            if memory:
                verdicts = memory.review_here(texts, verdicts)
            return [
                replace(v, reject=False, probabilities=v.repaired.probabilities)
                if v.repaired and answer(v, mode)
                else v
                for v in verdicts
            ]

        texts, labels = [row["text"] for row in rows], [row["label"] for row in rows]
        objective = evade(predict, "verdict")
        outcomes = search(texts, labels, objective, recipe, seed=self.seed, **LIMITS)
        return sum(outcome.gain > 0 for outcome in outcomes) / len(rows)


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("artifact", type=Path)
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--recipe", action="append", help=f"default: {', '.join(SEARCHES)}")
    parser.add_argument("--texts", type=int, default=200, help="sentences for each search")
    parser.add_argument("--typos", type=int, default=2, help="copies of each sentence")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    bench = Bench(Guard.load(args.artifact, threads=args.threads), args.data, args.seed)
    parts = args.only or PARTS
    header = ["Texts", "Count", "Mode", "True label, %", "Wrong label, %", "Refused, %"]
    if "files" in parts:
        print_table(header, bench.files())
    if "typos" in parts:
        print_table(header, bench.typos(args.typos))
    if "search" in parts:
        header = ["Search", "Sentences", "Memory", *(f"Fooled in {mode}, %" for mode in MODES)]
        print_table(header, bench.searches(args.recipe or SEARCHES, args.texts))


if __name__ == "__main__":
    main()
