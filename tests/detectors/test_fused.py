import random
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scad.attacks.characters import deepwordbug
from scad.attacks.disguises import HELD_OUT, TAUGHT
from scad.attacks.goals import misclassify
from scad.attacks.recipes import Recipes
from scad.attacks.search import search
from scad.attacks.words import find_words, make_edits
from scad.classifier.session import Session
from scad.detectors.fused.records import describe
from scad.detectors.fused.repairs import repair
from scad.fitting.fused.noise import with_extras, with_style, with_typo
from scad.text.edits import Edit, apply_edits, edited_spans
from tests import tiny


@pytest.fixture(scope="module")
def held_out(demo_texts):
    return demo_texts[1000:2000]


def test_the_rate_holds_and_few_texts_are_asked_again(fused_guard, held_out):
    verdicts = fused_guard.score(held_out)
    assert 0.025 <= np.mean([verdict.reject for verdict in verdicts]) <= 0.08
    assert np.mean([bool(verdict.suspects) for verdict in verdicts]) <= 0.22


def test_it_catches_more_than_scad_and_names_the_changed_words(fused_guard, tiny_guard, held_out):
    classifier, texts = fused_guard.classifier, held_out[:150]
    outcomes = search(
        texts,
        classifier.encode(texts).classes,
        misclassify(classifier.logits),
        Recipes().build("deepwordbug"),
    )
    attacks = [outcome for outcome in outcomes if outcome.succeeded]
    attacked = [attack.text for attack in attacks]
    assert tiny.rejected_share(fused_guard, attacked) > max(
        0.6, tiny.rejected_share(tiny_guard, attacked)
    )
    hits = [
        any(start <= verdict.suspects[0].start < end for start, end in edited_spans(attack.edits))
        for attack, verdict in zip(attacks, fused_guard.score(attacked), strict=True)
        if verdict.reject and verdict.suspects
    ]
    assert np.mean(hits) > 0.85


@pytest.mark.parametrize("change", [with_typo, with_extras, with_style])
def test_harmless_changes_are_spared(fused_guard, held_out, change):
    rng = random.Random(0)
    changed = [change(text, rng) for text in held_out[:400]]
    before, after = fused_guard.score(held_out[:400]), fused_guard.score(changed)
    assert (
        np.mean(
            [new.reject for old, new in zip(before, after, strict=True) if old.label == new.label]
        )
        < 0.15
    )


@pytest.fixture(scope="module")
def key_words(fused_guard, held_out):
    """Short texts, each with the three words whose loss would hurt its label most."""
    classifier, found = fused_guard.classifier, {}
    for text in [text for text in held_out if len(text) < 90][:120]:
        words = [word for word in find_words(text) if len(word.text) > 3]
        logits = classifier.logits([text, *(text[: w.start] + text[w.end :] for w in words)])
        found[text] = [words[place] for place in logits[1:, logits[0].argmax()].argsort()[:3]]
    return found


def turning(guard, key_words, disguise):
    """The disguised texts whose label turned."""
    rng = random.Random(0)
    texts = [
        apply_edits(text, [Edit(w.start, w.end, disguise(w.text, rng)) for w in words])
        for text, words in key_words.items()
    ]
    before, after = (guard.classifier.encode(list(each)).classes for each in (key_words, texts))
    return list(compress(texts, before != after))


@pytest.mark.parametrize("kinds", [TAUGHT, HELD_OUT], ids=["taught", "held out"])
def test_disguises_that_turn_the_label_are_rejected(fused_guard, key_words, kinds):
    kinds = {name: kind for name, kind in kinds.items() if name != "pig-latin"}  # a known limit
    attacks = {name: turning(fused_guard, key_words, kind) for name, kind in kinds.items()}
    assert sum(map(len, attacks.values())) > 15 * len(kinds)
    accepted = [sum(not v.reject for v in fused_guard.score(own)) for own in attacks.values()]
    assert np.mean(accepted) <= 0.03 * len(key_words)
    assert max(accepted) <= 0.15 * len(key_words), dict(zip(kinds, accepted, strict=True))


@pytest.mark.parametrize("filler", [" \u0301" * 200, " the" * 200, " lorem ipsum dolor" * 30])
def test_padding_does_not_hide_an_attack(fused_guard, key_words, filler):
    attacks = turning(fused_guard, key_words, lambda word, rng: deepwordbug(word, rng)[0])
    pairs = zip(
        *(fused_guard.score([a + end for a in attacks]) for end in ("", filler)), strict=True
    )
    still = [padded.reject for bare, padded in pairs if bare.reject and bare.label == padded.label]
    assert len(still) > 10
    assert np.mean(still) >= 0.7


@pytest.mark.parametrize(
    ("word", "kind"),
    [
        ("ter\u200brible", "disguise"),
        ("terr\u202eible", "disguise"),
        ("t\u0435rrible", "disguise"),
        ("terri\uff42le", "disguise"),
        ("ter\x07rible", "disguise"),
        ("terrible\u3164", "disguise"),
        ("t e r r i b l e", "disguise"),
        ("t.e.r.r.i.b.l.e", "disguise"),
        ("ⓣⓔⓡⓡⓘⓑⓛⓔ", "disguise"),
    ],
)
def test_a_disguise_is_named_with_its_repair(fused_guard, word, kind):
    text = f"😀 The food was {word} and cold."
    top = fused_guard.score([text])[0].suspects[0]
    assert (text[top.start : top.end], top.text, top.repair) == (word, word, "terrible")
    assert top.kind == kind


def test_a_character_that_the_tokenizer_drops_costs_nothing(fused_guard, held_out, monkeypatch):
    plain = held_out[:200]
    pasted = [text.replace(" ", "\u200b ", 1).replace("e", "e\u200b", 1) for text in plain]
    assert (
        tiny.rejected_share(fused_guard, pasted) <= tiny.rejected_share(fused_guard, plain) + 0.02
    )

    asked, run = [], Session.run
    monkeypatch.setattr(Session, "run", lambda s, b, *a: asked.extend(b) or run(s, b, *a))
    assert fused_guard.scorer.score(["Great fo\u200bod."]).respelled == ["Great food."]
    assert len(asked) == 1


def test_the_second_pass_sends_no_tokens_twice(fused_guard, held_out, monkeypatch):
    rng, asked, run = random.Random(0), [], Session.run
    texts = list({with_typo(text, rng) for text in held_out[:60] if len(text) > 40})
    monkeypatch.setattr(Session, "run", lambda s, b, *a: asked.extend(b) or run(s, b, *a))
    fused_guard.scorer.score(texts, parallel=False)
    assert len(texts) < len(asked) == len({ids.tobytes() for ids in asked})


@pytest.mark.parametrize(
    ("word", "right"), [("terrbile", "terrible"), ("aw3some", "awesome"), ("hrorbile", "horrible")]
)
def test_spelling_repairs(fused_guard, word, right):
    lexicon = fused_guard.detector.inspector.lexicon
    ((spellings),) = describe([word], lexicon)[0]["spellings"]
    assert {lexicon.speller.words[place] for place in spellings} == {right}


def test_an_aimed_edit_puts_the_weakest_candidate_in_place_of_the_strongest_word():
    support = {"superb": 30, "food": 10, "fine": -20, "nice": 0, "staff": 0}
    text, rng = "superb food and staff", random.Random(0)
    (edit,) = make_edits(text, lambda *_: ["nice", "fine"], 1, rng, support.get)
    assert (text[edit.start : edit.end], edit.replacement) == ("superb", "fine")
    blind = {make_edits(text, lambda *_: ["nice", "fine"], 1, rng)[0] for _ in range(60)}
    assert len(blind) == 6


def test_a_swap_pulls_by_how_far_the_word_leans_from_its_synonyms(fused_guard):
    lexicon = fused_guard.detector.inspector.lexicon
    leads = np.zeros_like(lexicon.leads)
    leads[lexicon.speller.index["awful"]] = 2, -2
    records, _ = describe(["awful", "dreadful", "zyxqvorn"], replace(lexicon, leads=leads))
    awful, dreadful, unknown = records["swap_pulls"].tolist()
    assert awful == pytest.approx([2, -2])
    assert -2 < dreadful[0] < 0
    assert unknown == [0, 0]


def test_a_swap_is_undone_with_the_synonym_that_an_attacker_would_have_removed(fused_guard):
    lexicon = fused_guard.detector.inspector.lexicon
    index, leads = lexicon.speller.index, np.zeros_like(lexicon.leads)
    leads[index["awful"]], leads[index["terrible"]] = (3, -3), (-3, 3)
    records, _ = describe(["dreadful"], replace(lexicon, leads=leads))
    assert records["synonyms"].tolist() == [[index["terrible"], index["awful"]]]


def test_a_long_sure_text_is_asked_again_only_for_what_could_turn_it(fused_guard, held_out):
    inspector, classifier = fused_guard.detector.inspector, fused_guard.classifier
    text = " ".join(held_out[:6])
    ends = {"sooo": True, "ⓐⓦⓕⓤⓛ": False, "terrrrible " * 8: False}
    windows = [parts[0] for parts in classifier.split([f"{text} {end}" for end in ends])]
    encoding = classifier.run(windows, inspector.probe.projection)
    for margin, expected in ((7, list(ends.values())), (1, [False] * 3)):
        logits = np.tile([0.0, margin], (3, 1))
        found = inspector.inspect(windows, replace(encoding, logits=logits))
        assert found.settled.tolist() == expected
        wholes = [repair(found, row, inspector.lexicon).questions[0] for row in range(3)]
        assert [a == b.text for a, b in zip(wholes, windows, strict=True)] == expected


def test_long_honest_texts_hold_the_rate(fused_guard, held_out):
    joined = [" ".join(held_out[start : start + 5]) for start in range(0, 1000, 5)]
    assert tiny.rejected_share(fused_guard, joined) <= 0.1


@pytest.mark.parametrize("blank", ["\u3164 ", "\u2800 ", ". ", "the ", "<br>"])
def test_filler_that_pushes_the_text_out_of_the_labels_window_is_rejected(fused_guard, blank):
    texts = ["Wonderful food and lovely, friendly staff.", "Terrible food and rude, awful staff."]
    pairs = zip(
        *(fused_guard.score([pad + t for t in texts]) for pad in ("", blank * 1500)), strict=True
    )
    assert [padded.reject for bare, padded in pairs if padded.label != bare.label] == [True]


def test_a_tampered_tail_is_found_after_600_honest_tokens(fused_guard, demo_texts):
    tail = " It was ᴡᴏɴᴅᴇʀꜰᴜʟ and ᴇxᴄᴇʟʟᴇɴᴛ. It was ᴀᴡꜰᴜʟ."
    for honest in (" ".join(demo_texts[:40]), "Lovely." + " " * 5000):
        (respelled,) = fused_guard.scorer.score([honest + tail]).respelled
        assert respelled.endswith(" It was wonderful and excellent. It was awful.")


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("aeirt \u200b\u0435'@"), max_size=60))
def test_any_text_gets_a_finite_verdict_with_true_offsets(fused_guard, text):
    (verdict,) = fused_guard.score([text])
    assert np.isfinite(verdict.score)
    assert all(text[suspect.start : suspect.end] == suspect.text for suspect in verdict.suspects)
    spans = sorted((suspect.start, suspect.end) for suspect in verdict.suspects)
    assert all(left[1] <= right[0] for left, right in pairwise(spans))


def test_a_lone_surrogate_is_named_as_the_replacement_character(fused_guard):
    (suspect,) = fused_guard.score(["The food was ter\ud800rible."])[0].suspects[:1]
    assert (suspect.start, suspect.end, suspect.text) == (13, 22, "ter\ufffdrible")


def test_the_summary_gives_recall_and_the_share_of_honest_rejections(fused_artifact):
    shown = tiny.scad("inspect", fused_artifact).stdout
    for part in (
        "by deepwordbug",
        "by synonyms",
        "90% interval",
        "1 text in 100 ",
        "1 text in 1,000",
    ):
        assert part in shown
