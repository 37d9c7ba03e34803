"""Self-contained HTML pages: no script, no request, and every text escaped."""

import os
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from scad.pages.visible import counted, visible


def render(package: str, **values: object) -> str:
    """Fills in the package's `page.html`, which extends `base.html`."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package, "."), PackageLoader(__name__, ".")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["visible"] = visible
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}"
    environment.filters["counted"] = counted
    environment.filters["number"] = lambda count: f"{count:,}"
    return environment.get_template("page.html").render(**values)


def write(path: Path, page: str) -> None:
    """A page quotes users' texts, so a new file is its owner's alone."""
    with open(
        path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)
    ) as file:
        file.write(page)
