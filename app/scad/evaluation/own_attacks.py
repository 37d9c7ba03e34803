"""A small set of attacks, for a user who brings none. It needs no download."""

import random
from collections.abc import Sequence

from scad.attacks.goals import Remembered, misclassify
from scad.attacks.recipes import Recipes
from scad.attacks.search import search
from scad.attacks.synonyms import Synonyms
from scad.attacks.targets import Target, correctly_classified
from scad.classifier.model import Classifier
from scad.evaluation.attack_files import Attack
from scad.progress import bar

# TextFooler without its sentence filter is not TextFooler, so it goes by another name.
RECIPES = {"deepwordbug": "deepwordbug", "disguise": "disguise", "synonyms": "textfooler"}
MAX_QUERIES = 60

_MOST_TEXTS, _FEWEST_TEXTS = 100, 20
_MOST_CHARACTERS = 12_000
_MAX_CANDIDATES = 8
_CHUNK_TEXTS = 20


def make_attacks(
    classifier: Classifier, targets: Sequence[Target], synonyms: Synonyms | None, seed: int
) -> list[Attack]:
    """Every search's best attempt, failed or not, on a sample of the texts that are got right."""
    logits = Remembered(classifier.logits)
    sample = _sample(targets, seed)
    texts, labels = correctly_classified(sample, logits) if sample else ([], [])
    recipes = Recipes(synonyms, min_similarity=0)
    attacks = []
    with bar(len(RECIPES) * len(texts), "attacking") as progress:
        for name, recipe in RECIPES.items():
            built = recipes.build(recipe)
            for start in range(0, len(texts), _CHUNK_TEXTS):
                chunk = slice(start, start + _CHUNK_TEXTS)
                outcomes = search(
                    *(texts[chunk], labels[chunk], misclassify(logits), built),
                    max_queries=MAX_QUERIES,
                    max_candidates=_MAX_CANDIDATES,
                    seed=seed,
                )
                attacks += [
                    Attack(name, outcome.text, outcome.original, label)
                    for outcome, label in zip(outcomes, labels[chunk], strict=True)
                ]
                progress.update(len(outcomes))
    return attacks


def _sample(targets: Sequence[Target], seed: int) -> list[Target]:
    """Fewer of long texts, since every query costs a pass over one."""
    sample: list[Target] = []
    characters = 0
    for target in random.Random(seed).sample(targets, min(len(targets), _MOST_TEXTS)):
        characters += len(target.text)
        if characters > _MOST_CHARACTERS and len(sample) >= _FEWEST_TEXTS:
            break
        sample.append(target)
    return sample
