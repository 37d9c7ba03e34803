"""`scad evaluate`"""

import json
from pathlib import Path

import click

from scad.cli import options
from scad.evaluation.names import BASELINES, DEFAULT_BASELINES, ONE_PASS

_OUTPUT = click.Path(dir_okay=False, path_type=Path)


@click.command("evaluate")
@options.artifact_argument
@click.option("--clean", type=options.FILE, required=True, help="Honest texts.")
@click.option(
    "--attacks",
    "attack_files",
    type=options.FILE,
    multiple=True,
    help="The output of `scad attack`, or a TextAttack CSV log. May be repeated.",
)
@click.option(
    "--fgsm",
    "epsilons",
    type=options.Number(0, 100, min_open=True),
    metavar="EPSILON",
    multiple=True,
    help="Also attack the honest texts' embeddings with a step of this size. May be repeated.",
)
@click.option("--report", type=_OUTPUT, help="Write one self-contained HTML page.")
@click.option("--json", "json_file", type=_OUTPUT, help="Write the figures as JSON.")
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
@click.option("--synonyms", type=options.FILE, help="The table for fgws.  [default: WordNet]")
@click.option(
    "--checkpoint",
    metavar="ID_OR_DIR",
    help="The model for --fgsm, wdr, addmu and uapad, if it has moved since the fit.",
)
@click.option("--ignore-labels", is_flag=True, help="Take the answer on the original as true.")
@options.job_options
def command(
    directory: Path,
    clean: Path,
    attack_files: tuple[Path, ...],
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
    text_field: str | None,
    seed: int,
    device: str,
    threads: int | None,
) -> None:
    """Measure what the guard catches and whom it wrongly rejects, beside published detectors."""
    inputs = [path for path in (clean, *attack_files, train_clean, train_attacks, synonyms) if path]
    for flag, path in (("--report", report), ("--json", json_file)):
        if path and not path.parent.is_dir():
            raise click.BadParameter(f"there is no folder {path.parent}", param_hint=flag)
        if path and path.exists() and any(map(path.samefile, inputs)):
            raise click.BadParameter("it would overwrite an input", param_hint=flag)
    if not attack_files and not epsilons:
        raise click.UsageError("give --attacks or --fgsm")
    if epsilons and not set(ONE_PASS) & set(names):
        raise click.UsageError(f"--fgsm makes no text, so it needs one of {', '.join(ONE_PASS)}")
    if not train_clean and {"wdr", "addmu", "uapad"} & set(names):
        raise click.UsageError("wdr, addmu and uapad need --train-clean")
    if not train_attacks and "wdr" in names:
        raise click.UsageError("wdr needs --train-attacks")

    from scad.attacks.synonyms import read_synonyms
    from scad.attacks.targets import read_targets
    from scad.corpus import sample_rows
    from scad.evaluation.attack_files import read_attacks
    from scad.evaluation.baselines.catalog import Baselines
    from scad.evaluation.cases import select_cases
    from scad.evaluation.report import render_report
    from scad.evaluation.run import evaluate
    from scad.evaluation.table import format_results
    from scad.guard import Guard

    def texts_of(path: Path) -> list[str]:
        return [row.text for row in sample_rows(path, max_texts, seed, text_field)]

    guard = Guard.load(directory, device=device, threads=threads)
    labels = None if ignore_labels else guard.classifier.labels
    baselines = Baselines(
        guard,
        seed,
        honest=texts_of(train_clean) if train_clean else [],
        attacks=read_attacks(train_attacks, labels) if train_attacks else [],
        synonyms=read_synonyms(synonyms) if synonyms else None,
        checkpoint_name=checkpoint,
    )
    cases = select_cases(
        texts_of(clean),
        [attack for path in attack_files for attack in read_attacks(path, labels)],
        guard.classifier.logits,
        guard.artifact.fitted_on,
        include_failed,
        baselines.trained_on,
    )
    fgsm = []
    if epsilons:
        from scad.evaluation.fgsm import evaluate_fgsm  # it loads PyTorch

        targets = {t.text: t for t in read_targets(clean, labels, max_texts, seed, text_field)}
        one_pass = [name for name in ONE_PASS if name in names]
        fgsm = evaluate_fgsm(baselines, [targets[t] for t in cases.honest], epsilons, one_pass)
    evaluation = evaluate(guard, cases, baselines, [name for name in BASELINES if name in names])
    results = evaluation.results(seed, fgsm)
    click.echo(format_results(results))
    if json_file:
        json_file.write_text(json.dumps(results, indent=2) + "\n")
    if report:
        report.write_text(render_report(evaluation, results), encoding="utf-8")
