"""From a real server's rejected file, through the page, to an overruled rejection."""

import html
import re

from tests import tiny
from tests.misspelling import misspelt
from tests.pages import Page
from tests.servers import serve, wait_until


def test_the_pages_policy_makes_the_server_accept_the_text(
    fused_artifact, fused_guard, demo_texts, tmp_path
):
    texts = list(map(misspelt, demo_texts[1000:1100]))
    text, verdict = next(
        p for p in zip(texts, fused_guard.score(texts), strict=True) if p[1].repaired
    )
    rejected, policy, page = (tmp_path / name for name in ("rejected", "policy.toml", "page.html"))
    policy.touch()
    flags = "--rejected-file", rejected, "--policy-file", policy, "--caller-header", "X-Caller"
    with serve(fused_artifact, *flags) as server:
        assert server.predict(text, {"X-Caller": "<b>app</b>"}).json()[0]["label"] == "REJECTED"
        wait_until(lambda: rejected.read_text().endswith("\n"))
        result = tiny.scad("review", rejected, "--report", page)
        assert "What the server did: refused 1." in result.stdout
        assert f"{verdict.label} -> {verdict.repaired.label}" in result.stdout
        suspect, shown = verdict.suspects[0], Page(page.read_text()).text
        assert "<b>app</b>" in shown and suspect.text + suspect.repair in shown

        (snippet,) = re.findall('<pre id="policy">(.*?)</pre>', page.read_text(), re.S)
        policy.write_text(html.unescape(snippet))
        assert server.reload()
        assert server.predict(text).json()[0]["label"] == verdict.label
