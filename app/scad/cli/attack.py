"""`scad attack`"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import click

from scad.attacks.names import FAR_BOUNDARY, RECIPES, SEARCHES, attack_name
from scad.cli import options
from scad.corpus import Layout
from scad.progress import note


@click.command("attack")
@click.argument("folders", metavar="[DIR]", type=options.FOLDER, nargs=-1)
@click.argument("file", type=options.FILE)
@click.option(
    "--recipe",
    "recipe_names",
    type=click.Choice(RECIPES),
    multiple=True,
    required=True,
    help="Repeat it for several, which then share queries.",
)
@click.option(
    "--search",
    "search_names",
    type=click.Choice(SEARCHES),
    multiple=True,
    default=["greedy"],
    help="How each recipe's candidates are tried. Repeat it for several.",
)
@click.option(
    "--url",
    "urls",
    multiple=True,
    help="Test your running server's /predict, with the key in SCAD_ATTACK_KEY. "
    "Repeat it for replicas, which then take turns.",
)
@click.option(
    "--batch-size", type=click.IntRange(min=1), default=1, help="Texts in a request to --url."
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="A .jsonl file. Until it is complete, OUT.partial lets the same command resume.",
)
@click.option(
    "--far-boundary", is_flag=True, help=f"Go on until a wrong class has p = {FAR_BOUNDARY}."
)
@click.option("--keep-failed", is_flag=True, help="Also write each failed search's best attempt.")
@click.option(
    "--adaptive",
    type=click.Choice(["score", "verdict"]),
    is_flag=False,
    flag_value="score",
    help="Get past the guard too, seeing its score or only whether it rejects.",
)
@click.option(
    "--synonyms",
    type=options.FILE,
    help="JSON object of word -> list of words.  [default: WordNet]",
)
@click.option(
    "--min-similarity",
    type=options.Number(0, 1),
    default=0.7,
    help="Least cosine between a swap's surroundings and the original's; 0 for no check.",
)
@click.option("--max-queries", type=click.IntRange(min=4), default=500, help="For each text.")
@click.option("--max-candidates", type=click.IntRange(min=1), default=50, help="For each word.")
@click.option(
    "--successes", type=click.IntRange(min=1), help="Stop a recipe once it has at least this many."
)
@click.option("--ignore-labels", is_flag=True, help="Take the classifier's answers as true.")
@options.file_job_options
def command(
    folders: tuple[Path, ...],
    file: Path,
    recipe_names: tuple[str, ...],
    search_names: tuple[str, ...],
    urls: tuple[str, ...],
    batch_size: int,
    out: Path,
    far_boundary: bool,
    keep_failed: bool,
    adaptive: Literal["score", "verdict"] | None,
    synonyms: Path | None,
    min_similarity: float,
    max_queries: int,
    max_candidates: int,
    successes: int | None,
    ignore_labels: bool,
    max_texts: int,
    layout: Layout,
    seed: int,
    device: str,
    threads: int | None,
) -> None:
    """Test the classifier in the artifact DIR, or a server, with attacks on the texts in FILE.

    With --url, DIR is optional: it labels the original texts, so that the server need not see them.
    """
    if len(folders) > 1 or not (folders or urls):
        raise click.UsageError("give one artifact DIR before FILE, or --url")
    if urls and adaptive == "score":
        raise click.UsageError("a caller of --url sees no score, so leave --adaptive out")
    if out.suffix != ".jsonl":
        raise click.BadParameter("the name must end in .jsonl", param_hint="--out")
    if out.exists() and out.samefile(file):
        raise click.BadParameter("it would overwrite FILE", param_hint="--out")

    from scad.attacks.adaptive import evade
    from scad.attacks.campaign import Campaign, summary
    from scad.attacks.client import Client
    from scad.attacks.goals import Logits, Remembered, misclassify
    from scad.attacks.journal import Journal
    from scad.attacks.recipes import Recipes
    from scad.attacks.strategies import STRATEGIES
    from scad.attacks.synonyms import read_synonyms
    from scad.attacks.targets import correctly_classified, read_targets
    from scad.guard import Guard

    table = read_synonyms(synonyms) if synonyms else None
    probability = FAR_BOUNDARY if far_boundary else None
    guard = Guard.load(folders[0], device=device, threads=threads) if folders else None
    classes: Sequence[str] | None = guard.classifier.labels if guard else None
    logits: Logits
    if guard:
        logits = Remembered(guard.classifier.logits)
        objective = misclassify(logits, probability)
        if adaptive:
            objective = evade(guard.score, adaptive, probability)
    if urls:
        client = Client(urls, classes, os.environ.get("SCAD_ATTACK_KEY"), batch_size)
        objective, adaptive, classes = client.objective(probability), "verdict", client.labels
        if not guard:
            logits = client.logits
            note(
                f"Without DIR the server sees every original. Classes from 0: {', '.join(classes)}."
            )

    targets = read_targets(file, None if ignore_labels else classes, max_texts, seed, layout)
    texts, labels = correctly_classified(targets, logits)
    cause = "already misclassified" + ("" if guard else " or refused")
    note(f"Left out {len(targets) - len(texts)} of {len(targets)} texts as {cause}.")

    recipes = Recipes(table, min_similarity)
    built = {name: recipes.build(name) for name in recipe_names}
    attacks = {
        attack_name(name, far_boundary, adaptive, search): (
            replace(recipe, strategy=STRATEGIES[search]),
            objective,
        )
        for name, recipe in built.items()
        for search in search_names
    }
    server = [urls, list(attacks)] if urls else None
    settings = [guard and guard.artifact.manifest.id, server, labels, table, min_similarity]
    limits = (max_queries, max_candidates, seed)
    journal = Journal(out.with_name(f"{out.name}.partial"), [*settings, *limits], texts)
    campaign = Campaign(texts, labels, journal, *limits, dealt=bool(urls))
    campaign.run(attacks, successes)
    campaign.write(out, list(attacks), keep_failed)
    journal.path.unlink()
    for name in attacks:
        click.echo(summary(name, [outcome for _, outcome in campaign.outcomes(name)]))
