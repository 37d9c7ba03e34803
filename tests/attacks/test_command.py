import json

import pytest
from click.testing import CliRunner

from scad.attacks import campaign
from scad.cli import main
from scad.text.edits import Edit, apply_edits
from tests import tiny


@pytest.fixture
def attack(tiny_artifact, tmp_path):
    source, out = tmp_path / "texts.jsonl", tmp_path / "attacks.jsonl"
    source.write_text("".join(json.dumps(row) + "\n" for row in tiny.reviews()[1000:1070]))

    def run(*flags, file=source, recipe="deepwordbug"):
        arguments = [tiny_artifact, file, "--recipe", recipe, "--out", out, "--threads", 1, *flags]
        result = CliRunner().invoke(main, ["attack", *map(str, arguments)])
        lines = out.read_text().splitlines() if result.exit_code == 0 else []
        return result, [json.loads(line) for line in lines]

    return run


def verdicts(guard, records, field="text"):
    return guard.score([record[field] for record in records])


@pytest.mark.parametrize(
    "recipe", ["deepwordbug", "textbugger", "textfooler", "lookalike", "disguise"]
)
def test_every_written_attack_flips_a_correct_answer(attack, tiny_guard, recipe):
    result, records = attack("--min-similarity", 0, recipe=recipe)
    assert len(records) >= 5
    assert f"{recipe}: {len(records)} of " in result.stdout
    before, after = verdicts(tiny_guard, records, "original"), verdicts(tiny_guard, records)
    for record, old, new in zip(records, before, after, strict=True):
        assert old.label == tiny.SENTIMENTS[record["label"]] != new.label
        edits = [Edit(*edit) for edit in record["edits"]]
        assert apply_edits(record["original"], edits) == record["text"]


def test_far_boundary_attacks_are_confident_and_failures_are_kept(attack, tiny_guard):
    _, records = attack("--far-boundary", "--keep-failed", "--max-queries", 14)
    assert {record["attack"] for record in records} == {"deepwordbug-fb"}
    assert {record["succeeded"] for record in records} == {True, False}
    for record, verdict in zip(records, verdicts(tiny_guard, records), strict=True):
        assert (verdict.probabilities[1 - record["label"]] > 0.9) == record["succeeded"]


@pytest.mark.parametrize("feedback", ["score", "verdict"])
def test_adaptive_attacks_pass_the_guard(attack, tiny_guard, feedback):
    _, plain = attack()
    assert any(verdict.reject for verdict in verdicts(tiny_guard, plain))
    _, records = attack("--adaptive", feedback)
    assert records
    for record, verdict in zip(records, verdicts(tiny_guard, records), strict=True):
        assert not verdict.reject
        assert verdict.label != tiny.SENTIMENTS[record["label"]]


def test_a_killed_run_resumes_to_the_same_file(attack, tmp_path, monkeypatch):
    _, whole = attack()
    search, searched = campaign.search, []

    def dies_in_the_second_chunk(texts, *rest, **settings):
        searched.append(len(texts))
        if len(searched) == 2:
            raise KeyboardInterrupt
        return search(texts, *rest, **settings)

    monkeypatch.setattr(campaign, "search", dies_in_the_second_chunk)
    assert attack()[0].exit_code == 1
    journal = tmp_path / "attacks.jsonl.partial"
    journal.write_bytes(journal.read_bytes()[:-9])
    assert "other texts or settings" in attack("--seed", 1)[0].stderr
    assert attack()[1] == whole
    assert searched[2] == 1
    assert not journal.exists()


def test_it_stops_at_the_wanted_number_of_successes(attack):
    result, _ = attack("--successes", 2)
    assert "of 32 texts" in result.stdout


def test_labels_may_be_names_or_absent_but_not_foreign(attack, tmp_path):
    file = tmp_path / "stars.csv"
    file.write_text("Review,Label\nA wonderful film,positive\nAwful and boring,\nGreat food,5\n")
    result, _ = attack(file=file)
    assert "stars.csv, line 4: the label '5' is not a class" in result.stderr
    assert "of 3 texts" in attack("--ignore-labels", file=file)[0].stdout


def test_it_never_overwrites_its_input(attack, tmp_path):
    attack()
    result, _ = attack(file=tmp_path / "attacks.jsonl")
    assert "would overwrite" in result.stderr
