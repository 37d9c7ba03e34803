"""The results as one HTML page."""

from collections.abc import Mapping
from typing import Any

from scad import pages
from scad.evaluation import findings
from scad.evaluation.cases import describe
from scad.evaluation.report import charts, examples
from scad.evaluation.run import Evaluation


def render_report(evaluation: Evaluation, results: Mapping[str, Any]) -> str:
    return pages.render(
        __name__,
        **(dict(results) | {"left_out": describe(results["left_out"])}),
        findings=findings,
        headlines=findings.headlines(results),
        caveats=findings.caveats(results),
        colours=dict(zip(evaluation.scores, charts.COLOURS, strict=False)),
        roc={name: charts.roc(evaluation, name) for name in evaluation.cases.attacks},
        histograms={name: charts.histogram(evaluation, name) for name in evaluation.cases.attacks},
        subspace_map=charts.subspace_map(evaluation),
        misses=examples.misses(evaluation),
        false_alarms=examples.false_alarms(evaluation),
    )
