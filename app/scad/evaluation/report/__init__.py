"""One self-contained HTML page: no script, no request, and every text escaped."""

from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from scad.evaluation.cases import describe
from scad.evaluation.report import charts, examples
from scad.evaluation.run import Evaluation
from scad.evaluation.visible import visible


def render_report(evaluation: Evaluation, results: Mapping[str, Any]) -> str:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["visible"] = visible
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}"
    return environment.get_template("page.html").render(
        **(dict(results) | {"left_out": describe(results["left_out"])}),
        colours=dict(zip(evaluation.scores, charts.COLOURS, strict=False)),
        roc={name: charts.roc(evaluation, name) for name in evaluation.cases.attacks},
        histograms={name: charts.histogram(evaluation, name) for name in evaluation.cases.attacks},
        subspace_map=charts.subspace_map(evaluation),
        misses=examples.misses(evaluation),
        false_alarms=examples.false_alarms(evaluation),
    )
