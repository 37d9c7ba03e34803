"""What a fit or a recalibration tells its user besides the manifest. It may quote the traffic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from scad.artifact.manifest import Manifest, Recall
from scad.classifier.spec import Graph
from scad.corpus import Row
from scad.corpus.layout import place

_SHOWN_CHARACTERS = 100


@dataclass(frozen=True)
class Report:
    """`suspicious` rows come with their scores, and `spared` ones with their shares of the rows.

    `searches` are the rows that the strictest memory refuses. `kept` are the graphs that cannot
    run here, and so keep their calibration.
    """

    manifest: Manifest
    suspicious: Sequence[tuple[Row, float]]
    spared: Sequence[tuple[Row, float]]
    searches: Sequence[Row]
    recall_before: Mapping[str, Recall] = field(default_factory=dict)
    kept: Sequence[Graph] = ()


def quote(path: Path, row: Row, remark: str = "") -> str:
    where = ", ".join(filter(None, (place(path, row.line), remark)))
    # repr escapes control characters, so a text cannot drive the terminal.
    return f"  {where}: {row.text[:_SHOWN_CHARACTERS]!r}"
