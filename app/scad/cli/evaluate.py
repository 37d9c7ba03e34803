"""`scad evaluate`"""

import json
from functools import partial
from pathlib import Path

import click

from scad.cli import options
from scad.cli.outputs import OUTPUT, check_outputs
from scad.corpus import Layout
from scad.evaluation.names import BASELINES, DEFAULT_BASELINES, ONE_PASS, RATES


@click.command("evaluate")
@options.artifact_argument
@click.option("--clean", type=options.FILE, required=True, help="Honest texts.")
@click.option(
    "--attacks",
    "attack_files",
    type=options.FILE,
    multiple=True,
    help="The output of `scad attack`, or a TextAttack CSV log. May be repeated.  "
    "[default: a small set, made from --clean]",
)
@click.option(
    "--rate",
    "rates",
    type=options.RATE,
    multiple=True,
    default=RATES,
    help="A false-alarm rate to weigh beside the artifact's own. May be repeated.",
)
@click.option(
    "--fgsm",
    "epsilons",
    type=options.Number(0, 100, min_open=True),
    metavar="EPSILON",
    multiple=True,
    help="Also attack the honest texts' embeddings with a step of this size. May be repeated.",
)
@click.option("--report", type=OUTPUT, help="Write one self-contained HTML page.")
@click.option("--json", "json_file", type=OUTPUT, help="Write the figures as JSON.")
@click.option(
    "--baseline",
    "names",
    type=click.Choice([*BASELINES, "none"]),
    multiple=True,
    default=DEFAULT_BASELINES,
    help="What to compare the guard with. May be repeated.",
)
@click.option("--include-failed", is_flag=True, help="Also measure attacks that flip nothing.")
@click.option("--train-clean", type=options.FILE, help="Honest texts for wdr, addmu and uapad.")
@click.option("--train-attacks", type=options.FILE, help="Attacks for wdr to learn from.")
@click.option(
    "--synonyms", type=options.FILE, help="For fgws and the default attacks.  [default: WordNet]"
)
@click.option(
    "--checkpoint",
    metavar="ID_OR_DIR",
    help="The model for --fgsm, wdr, addmu and uapad, if it has moved since the fit.",
)
@click.option("--ignore-labels", is_flag=True, help="Take the answer on the original as true.")
@options.file_job_options
def command(
    directory: Path,
    clean: Path,
    attack_files: tuple[Path, ...],
    rates: tuple[float, ...],
    epsilons: tuple[float, ...],
    report: Path | None,
    json_file: Path | None,
    names: tuple[str, ...],
    include_failed: bool,
    train_clean: Path | None,
    train_attacks: Path | None,
    synonyms: Path | None,
    checkpoint: str | None,
    ignore_labels: bool,
    max_texts: int,
    layout: Layout,
    seed: int,
    device: str,
    threads: int | None,
) -> None:
    """Weigh enforcing: what the guard stops and whom it refuses, at each rate and in each mode."""
    inputs = [path for path in (clean, *attack_files, train_clean, train_attacks, synonyms) if path]
    check_outputs({"--report": report, "--json": json_file}, inputs)
    if epsilons and not set(ONE_PASS) & set(names):
        raise click.UsageError(f"--fgsm makes no text, so it needs one of {', '.join(ONE_PASS)}")
    if not train_clean and {"wdr", "addmu", "uapad"} & set(names):
        raise click.UsageError("wdr, addmu and uapad need --train-clean")
    if not train_attacks and "wdr" in names:
        raise click.UsageError("wdr needs --train-attacks")

    from scad import pages
    from scad.attacks.synonyms import read_synonyms
    from scad.attacks.targets import read_targets
    from scad.evaluation.attack_files import read_attacks
    from scad.evaluation.baselines.catalog import Baselines
    from scad.evaluation.cases import select_cases
    from scad.evaluation.decision import decide
    from scad.evaluation.own_attacks import make_attacks
    from scad.evaluation.report import render_report
    from scad.evaluation.run import evaluate
    from scad.evaluation.table import format_results
    from scad.guard import Guard

    guard = Guard.load(directory, device=device, threads=threads)
    labels = None if ignore_labels else guard.classifier.labels
    attacked_here = epsilons or not attack_files
    honest = read_targets(clean, labels if attacked_here else None, max_texts, seed, layout)
    other = layout.for_other_file()
    training = read_targets(train_clean, None, max_texts, seed, other) if train_clean else []
    baselines = Baselines(
        guard,
        seed,
        honest=[target.text for target in training],
        attacks=read_attacks(train_attacks, labels, layout.encoding) if train_attacks else [],
        synonyms=read_synonyms(synonyms) if synonyms else None,
        checkpoint_name=checkpoint,
    )
    select = partial(
        select_cases,
        [target.text for target in honest],
        logits=guard.classifier.logits,
        fitted_on=guard.artifact.fitted_on,
        include_failed=include_failed,
        trained_on=baselines.trained_on,
    )
    cases = select(
        [a for path in attack_files for a in read_attacks(path, labels, layout.encoding)]
    )
    by_text = {target.text: target for target in honest}
    targets = [by_text[text] for text in cases.honest]
    if not attack_files:
        own = make_attacks(guard.classifier, targets, baselines.synonyms, seed)
        cases = select(own, needs_attacks=False)
    fgsm = []
    if epsilons:
        from scad.evaluation.fgsm import evaluate_fgsm  # it loads PyTorch

        one_pass = [name for name in ONE_PASS if name in names]
        fgsm = evaluate_fgsm(baselines, targets, epsilons, one_pass)
    evaluation = evaluate(guard, cases, baselines, [name for name in BASELINES if name in names])
    results = {
        "decision": decide(guard, cases, rates),
        "own_attacks": not attack_files,
        **evaluation.results(seed, fgsm),
    }
    click.echo(format_results(results))
    if json_file:
        json_file.write_text(json.dumps(results, indent=2) + "\n")
    if report:
        pages.write(report, render_report(evaluation, results))
