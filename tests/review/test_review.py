import gzip
import html
import json
import re
import stat
from datetime import UTC, datetime

import pytest

from scad.policy import Policy, sha256
from scad.review.page import bars
from scad.review.summary import Tally, summarise
from scad.verdict import Repaired, Suspect, Verdict
from tests.pages import MARKUP, Page
from tests.tiny import scad

NEWER_FIELDS = ("reason", "repaired", "caller", "family", "action")


def row(text="a dulll film", time="10:15", reason="tampered", repair="dull", **fields):
    """The second word is the suspect, unless there is no `repair`."""
    word = text.split()[1]
    start = text.index(word)
    suspects = (Suspect(start, start + len(word), word, repair, "spelling"),) if repair else ()
    repaired = Repaired(text.replace(word, repair), "NEGATIVE", 0.9, ()) if repair else None
    verdict = Verdict(True, 3, 0.001, "POSITIVE", 0.8, 0, 0, 0, 0, suspects, (), reason, repaired)
    server = {"request_id": "r1", "caller": "web", "action": "shadowed", "family": None}
    return (
        {"time": f"2026-05-04T{time}:00+00:00", "text": text} | server | verdict.as_dict() | fields
    )


def search(text, family, **fields):
    return row(text, reason="search", repair=None, family=family, **fields)


@pytest.fixture
def write(tmp_path):
    def write(*rows, name="rejected.jsonl"):
        lines = (each if isinstance(each, str) else json.dumps(each) + "\n" for each in rows)
        (tmp_path / name).write_text("".join(lines))
        return tmp_path / name

    return write


def review(*arguments):
    """The terminal's text, and the page's."""
    page = arguments[0].with_name("page.html")
    result = scad("review", *arguments, "--report", page)
    assert result.exit_code == 0, result.stderr
    return result.stdout, page.read_text()


def test_rows_are_counted_by_caller_reason_and_hour(write):
    file = write(
        row(),
        row(time="10:59"),
        row("a weak plot", "12:00", repair=None, caller=None, action="refused"),
        search("a tedious film", "f1", caller="app", time="12:30"),
        row() | {"time": "2026-05-04T14:20:00+02:00"},
    )
    summary = summarise([file], 10)
    assert summary.total == Tally(5, tampered=4, search=1, repairable=3, texts=3, searches=1)
    assert dict(summary.callers) == {
        "web": Tally(3, 3, 0, 3, 1, 0),
        "(none)": Tally(1, 1, 0, 0, 1, 0),
        "app": Tally(1, 0, 1, 0, 1, 1),
    }
    assert [(hour.hour, t.tampered, t.search) for hour, t in summary.hours] == [
        (10, 2, 0),
        (12, 2, 1),
    ]
    assert summary.labels == [("POSITIVE", "NEGATIVE", 3), ("POSITIVE", None, 2)]
    assert summary.actions == [("shadowed", 4), ("refused", 1)]
    assert [(text.row.text, text.count) for text in summary.texts] == [
        ("a dulll film", 3),
        ("a weak plot", 1),
    ]
    assert [bar.tampered for bar in bars(summary.hours)[1]] == [2, 0, 2]


def test_a_suspect_stands_beside_its_repair_with_both_labels(write):
    terminal, page = review(write(row()))
    assert "a [dulll -> dull] film" in terminal
    assert "POSITIVE -> NEGATIVE" in terminal
    assert re.search('<mark class="spelling"[^>]*>dulll</mark><small>dull</small>', page)
    assert "POSITIVE 0.80 NEGATIVE 0.90" in Page(page).words


def test_a_search_is_one_group_across_files_callers_and_reasons(write):
    first = write(search("a dim film", "f1", caller="a"), search("a flat joke", "f2"), name="one")
    second = write(
        search("a drab film", "f1", caller="b", time="10:20"),
        row("a dulll film", "10:30", family="f1", caller="b"),
    )
    summary = summarise([first, second], 10)
    large, small = summary.searches
    assert (large.rejections, small.rejections, summary.texts) == (3, 1, [])
    assert large.callers == [("b", 2), ("a", 1)]
    assert [text.row.text.split()[1] for text in large.texts] == ["dim", "drab", "dulll"]
    terminal, page = review(first, second, first)
    assert terminal.startswith("4 rejections")
    assert page.count('<details class="search"') == 2
    assert 'a <mark class="varies">drab</mark> film' in page


def test_a_flood_hides_no_caller_and_the_counts_stay_whole(write):
    flood = [row(f"a flood{number} film", "11:00", caller="loud") for number in range(50)]
    file = write(row(caller="quiet"), *flood, *flood)
    summary = summarise([file], 5)
    assert [text.row.caller for text in summary.texts] == ["loud"] * 4 + ["quiet"]
    assert (summary.total.rejections, summary.texts_outside_searches) == (101, 51)
    assert review(file, "--caller", "quiet")[0].startswith("1 rejection of")
    assert review(file, "--since", "2026-05-04T11:00")[0].startswith("100 rejections")


def test_a_long_period_keeps_the_chart_small():
    tally = Tally(1, 1, 0, 0, 1, 0)
    _, chart = bars([(datetime(year, 1, 1, tzinfo=UTC), tally) for year in (1970, 2026)])
    assert len(chart) <= 168
    assert (chart[0].tampered, chart[-1].tampered) == (1, 1)


def test_rows_without_reasons_callers_or_repairs_are_read(write):
    bare = {name: value for name, value in row().items() if name not in NEWER_FIELDS}
    del bare["suspects"][0]["kind"]
    terminal, page = review(write(bare, row()))
    assert "2 tampered" in terminal
    assert "(none)" in Page(page).text
    assert "[dulll -> dull]" in review(write(bare))[0]


def test_markup_and_control_characters_stay_text(write):
    hostile = "".join(MARKUP) + "\x1b[2J\x9b\r\n\u202e\u2028\ud800"
    names = dict.fromkeys(("caller", "label", "action", "request_id"), hostile)
    repaired = {"text": hostile, "label": hostile, "confidence": 1}
    file = write(
        row(f"a b {hostile}", repair=hostile, repaired=repaired, **names),
        *(search(f"{hostile} {number}", hostile, **names) for number in range(20)),
        name="<img src=x>\x1b.jsonl",
    )
    terminal, source = review(file)
    page = Page(source)
    page.assert_inert()
    for shown in (terminal, page.text):
        assert all(markup in shown for markup in MARKUP)
        assert "‹U+001B›[2J‹U+009B›‹U+000D›‹U+000A›‹U+202E›‹U+2028›‹U+D800›" in shown
        assert not set(shown) & set("\x1b\x9b\r\u202e\u2028")


def test_the_pages_policy_is_valid_for_any_text(write, tmp_path):
    text = 'a du"ll\\ \u200b film\ud800'
    terminal, page = review(write(row(text)))
    (snippet,) = re.findall('<pre id="policy">(.*?)</pre>', page, re.S)
    (tmp_path / "policy.toml").write_text(html.unescape(snippet))
    assert sha256(text) in Policy.read(tmp_path / "policy.toml", "enforce", ["repair"]).allowed
    assert sha256(text) in terminal


def test_torn_lines_are_skipped_and_named(write):
    line = json.dumps(row()) + "\n"
    terminal, page = review(write(line, line[:40] + line, "\n", line, line[:90]))
    for shown in (terminal, Page(page).words):
        assert re.search(r"Skipped 2 torn lines; the first is \S+, line 2\.", shown)
    assert "2 rejections" in terminal


def test_an_empty_file_and_a_gzipped_one(write, tmp_path):
    assert all("No rejections" in shown for shown in review(write()))
    (tmp_path / "rejected.1.gz").write_bytes(gzip.compress(write(row(), row()).read_bytes()))
    assert review(tmp_path / "rejected.1.gz")[0].startswith("2 rejections")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"time": "2026-05-04T10:15:00+00:00", "text": "a sample"}], "line 1: not a row.*label"),
        ([row(), row() | {"time": "noon"}], "line 2: not a row.*time"),
        ([row() | {"time": "0001-01-01T00:00:00+05:00"}], "line 1: not a row.*time"),
        (["text,label\n"], "line 1: not a whole JSON object"),
        (['{"a":' * 100_000], "line 1: not a whole JSON object"),
    ],
)
def test_another_kind_of_file_is_refused_with_its_line(write, rows, message):
    result = scad("review", write(*rows))
    assert result.exit_code == 1
    assert re.search(message, result.stderr)


def test_the_page_is_private_and_never_replaces_the_file(write):
    file = write(row())
    review(file)
    assert stat.S_IMODE(file.with_name("page.html").stat().st_mode) == 0o600
    assert "would overwrite an input" in scad("review", file, "--report", file).stderr
