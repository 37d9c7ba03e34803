"""`scad attack`"""

from pathlib import Path
from typing import Literal

import click

from scad.attacks.names import FAR_BOUNDARY, RECIPES, attack_name
from scad.cli import options
from scad.progress import note


@click.command("attack")
@options.artifact_argument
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
@options.job_options
def command(
    directory: Path,
    file: Path,
    recipe_names: tuple[str, ...],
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
    text_field: str | None,
    seed: int,
    device: str,
    threads: int | None,
) -> None:
    """Test the artifact's classifier with published attacks on the texts in FILE."""
    if out.suffix != ".jsonl":
        raise click.BadParameter("the name must end in .jsonl", param_hint="--out")
    if out.exists() and out.samefile(file):
        raise click.BadParameter("it would overwrite FILE", param_hint="--out")

    from scad.attacks.adaptive import evade
    from scad.attacks.campaign import Campaign, summary
    from scad.attacks.goals import Remembered, misclassify
    from scad.attacks.journal import Journal
    from scad.attacks.recipes import Recipes
    from scad.attacks.synonyms import read_synonyms
    from scad.attacks.targets import correctly_classified, read_targets
    from scad.guard import Guard

    table = read_synonyms(synonyms) if synonyms else None
    guard = Guard.load(directory, device=device, threads=threads)
    classes = None if ignore_labels else guard.classifier.labels
    targets = read_targets(file, classes, max_texts, seed, text_field)
    logits = Remembered(guard.classifier.logits)
    texts, labels = correctly_classified(targets, logits)
    note(f"Left out {len(targets) - len(texts)} of {len(targets)} texts as already misclassified.")

    probability = FAR_BOUNDARY if far_boundary else None
    objective = (
        evade(guard.score, adaptive, probability) if adaptive else misclassify(logits, probability)
    )
    recipes = Recipes(table, min_similarity)
    attacks = {
        attack_name(name, far_boundary, adaptive): (recipes.build(name), objective)
        for name in recipe_names
    }
    settings = [guard.artifact.manifest.id, labels, table, min_similarity]
    limits = (max_queries, max_candidates, seed)
    journal = Journal(out.with_name(f"{out.name}.partial"), [*settings, *limits], texts)
    campaign = Campaign(texts, labels, journal, *limits)
    campaign.run(attacks, successes)
    campaign.write(out, list(attacks), keep_failed)
    journal.path.unlink()
    for name in attacks:
        click.echo(summary(name, [outcome for _, outcome in campaign.outcomes(name)]))
