"""The benchmark's attacks, kept as edit lists so that every detector meets the same ones.

    python -m benchmarks.fixed_attacks --data DIR --out FOLDER       replay them as attack files
    python -m benchmarks.fixed_attacks --data DIR --generate sst2-test --artifact DIR

A line of benchmarks/attacks/SET.jsonl is [attack, row, CRC-32 of the row's text, succeeded,
queries, edits]. Generating a set again replaces it, and makes earlier figures incomparable.
"""

import json
import random
import zlib
from dataclasses import dataclass
from pathlib import Path

from benchmarks.script import common_flags, read
from scad.attacks.campaign import Campaign, summary
from scad.attacks.goals import Remembered, misclassify
from scad.attacks.journal import Journal
from scad.attacks.names import FAR_BOUNDARY, PUBLISHED, attack_name
from scad.attacks.recipes import Recipes
from scad.attacks.synonyms import read_synonyms
from scad.guard import Guard
from scad.text.edits import Edit, apply_edits

EDIT_LISTS = Path(__file__).with_name("attacks")
ATTACK_SYNONYMS = "lexicon/counterfitted_neighbors.json"
MAX_TOKENS = 160
MAX_QUERIES = 200
MAX_CANDIDATES = 10
_TEXTS_A_SUCCESS = 6


@dataclass(frozen=True)
class AttackSet:
    source: str
    successes: int
    far_boundary: bool


SETS = {
    "sst2-dev": AttackSet("sst2/dev.jsonl", 150, far_boundary=True),
    "sst2-test": AttackSet("sst2/test.jsonl", 320, far_boundary=True),
    "yelp-test": AttackSet("yelp/test.jsonl.gz", 85, far_boundary=False),
    "imdb-test": AttackSet("imdb/test.jsonl.gz", 60, far_boundary=False),
}


def source_rows(data: Path, name: str) -> list[dict]:
    return read(data / SETS[name].source)


def short_rows(rows: list[dict], guard: Guard) -> list[int]:
    """The numbers of the rows of up to MAX_TOKENS tokens, in a fixed random order."""
    windows = guard.classifier.split([row["text"] for row in rows])
    numbers = [n for n, parts in enumerate(windows) if sum(map(len, parts)) <= MAX_TOKENS]
    random.Random(0).shuffle(numbers)
    return numbers


def replay(data: Path, name: str, lists: Path = EDIT_LISTS) -> list[dict]:
    """Every search of the set, failed ones too, as the records that `scad attack` writes."""
    rows, records = source_rows(data, name), []
    for line in (lists / f"{name}.jsonl").read_text().splitlines():
        attack, number, checksum, succeeded, queries, edits = json.loads(line)
        original = rows[number]["text"] if number < len(rows) else ""
        if zlib.crc32(original.encode()) != checksum:
            raise SystemExit(f"row {number + 1} of {SETS[name].source} is not the attacked text")
        records.append(
            {
                "text": apply_edits(original, [Edit(*edit) for edit in edits]),
                "original": original,
                "label": rows[number]["label"],
                "attack": attack,
                "succeeded": succeeded,
                "queries": queries,
                "edits": edits,
            }
        )
    return records


def generate(data: Path, name: str, guard: Guard, cache: Path) -> None:
    plan, rows = SETS[name], source_rows(data, name)
    logits = Remembered(guard.classifier.logits)
    pool = short_rows(rows, guard)[: _TEXTS_A_SUCCESS * plan.successes]
    answers = logits([rows[number]["text"] for number in pool]).argmax(axis=1)
    numbers = [n for n, answer in zip(pool, answers, strict=True) if answer == rows[n]["label"]]
    texts, labels = ([rows[number][field] for number in numbers] for field in ("text", "label"))
    recipes = Recipes(read_synonyms(data / ATTACK_SYNONYMS))
    attacks = {}
    for recipe_name in PUBLISHED:
        recipe = recipes.build(recipe_name)
        attacks[recipe_name] = (recipe, misclassify(logits))
        if plan.far_boundary:
            attacks[attack_name(recipe_name, True)] = (recipe, misclassify(logits, FAR_BOUNDARY))

    limits = (MAX_QUERIES, MAX_CANDIDATES, 0)
    cache.mkdir(parents=True, exist_ok=True)
    campaign = Campaign(texts, labels, Journal(cache / f"{name}.journal", limits, texts), *limits)
    campaign.run(attacks, plan.successes)

    lines = []
    for attack in attacks:
        outcomes = list(campaign.outcomes(attack))
        print(summary(attack, [outcome for _, outcome in outcomes]))
        for position, outcome in outcomes:
            edits = [[edit.start, edit.end, edit.replacement] for edit in outcome.edits]
            source = [numbers[position], zlib.crc32(outcome.original.encode())]
            line = [attack, *source, outcome.succeeded, outcome.queries, edits]
            lines.append(json.dumps(line, separators=(",", ":")) + "\n")
    EDIT_LISTS.mkdir(exist_ok=True)
    (EDIT_LISTS / f"{name}.jsonl").write_text("".join(lines))


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("--out", type=Path, help="folder for the replayed attack files")
    parser.add_argument("--generate", choices=SETS)
    parser.add_argument("--artifact", type=Path, help="any artifact of the default model")
    args = parser.parse_args()
    if bool(args.generate) != bool(args.artifact) or not (args.generate or args.out):
        parser.error("give --out, or --generate with --artifact")
    if args.generate:
        guard = Guard.load(args.artifact, threads=args.threads)
        generate(args.data, args.generate, guard, args.cache)
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)
        for name in [args.generate] if args.generate else SETS:
            records = [record for record in replay(args.data, name) if record["edits"]]
            for suffix, wanted in (("", True), ("-failed", False)):
                lines = [json.dumps(r) + "\n" for r in records if r["succeeded"] == wanted]
                (args.out / f"{name}{suffix}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
