import random
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scad.attacks.goals import misclassify
from scad.attacks.recipes import Recipes
from scad.attacks.search import search
from scad.attacks.words import edited_spans
from scad.detectors.fused.words import probe_rows, read_words
from scad.fitting.fused.edits import make_edits, with_extra, with_typo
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


@pytest.mark.parametrize("change", [with_typo, with_extra])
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


@pytest.mark.parametrize(
    "word",
    [
        "ter\u200brible",
        "ter\u200drible",
        "terr\u202eible",
        "t\u0435rrible",
        "terrib\u04cfe",
        "\u03c4errible",
        "terri\uff42le",
        "ter\x07rible",
        "ter\x97rible",
    ],
)
def test_hidden_and_look_alike_characters_are_tampering(fused_guard, word):
    text = f"😀 The food was {word} and cold."
    (verdict,) = fused_guard.score([text])
    assert verdict.reject
    top = verdict.suspects[0]
    assert (text[top.start : top.end], top.text, top.repair) == (word, word, "terrible")


@pytest.mark.parametrize(
    "word",
    [
        "👩\u200d💻",
        "❤\ufe0f",
        "می\u200cخواهم",
        "क्\u200dष",
        "café",
        "nai\u0308ve",
        "сор",
        "kılıç",
        "won\xadderful",
        "5μm",
        "10×20",
        "𝐠𝐫𝐞𝐚𝐭",
        "\ufeffgood",
        "nice\x97really",
        "don\x92t",
        "donâ\x80\x99t",
    ],
)
def test_joiners_accents_other_scripts_and_misdecoded_punctuation_are_not(fused_guard, word):
    assert not fused_guard.detector.reader.lexicon.look_up(word).disguised
    plain, marked = fused_guard.score(
        ["Great food and lovely staff.", f"Great food and lovely staff. {word}"]
    )
    assert not plain.reject
    assert marked.p_value > 0.01  # a word that the model cannot read may still count as a typo


@pytest.mark.parametrize(
    ("word", "repair"), [("terrbile", "terrible"), ("aw3some", "awesome"), ("horríble", "horrible")]
)
def test_spelling_repairs(fused_guard, word, repair):
    assert set(fused_guard.detector.reader.lexicon.look_up(word).spellings) == {repair}


def test_a_split_word_is_joined_and_two_words_are_not(fused_guard):
    lexicon = fused_guard.detector.reader.lexicon
    assert (
        lexicon.joined(lexicon.look_up("terri"), lexicon.look_up("ble")).spellings[0] == "terrible"
    )
    assert lexicon.joined(lexicon.look_up("the"), lexicon.look_up("me")) is None
    best = lexicon.joined(lexicon.look_up("b"), lexicon.look_up("est"))
    assert lexicon.joined(best, lexicon.look_up("selling")) is None


def test_only_pairs_with_a_common_word_are_counted(fused_guard, demo_texts):
    lexicon = fused_guard.detector.reader.lexicon
    words = ["friendly", "staff", "and", "the", "zyxqvorn"]
    seen, expected = lexicon.pair_support(np.array([lexicon.look_up(w).place for w in words]))
    written = sum(len(re.findall(r"\band\W+the\b", text.lower())) for text in demo_texts[:1000])
    assert seen[2] == pytest.approx(written, abs=3)
    assert (seen[0], expected[0], seen[3], expected[3]) == (0, 0, 0, 0)
    assert np.minimum(*np.divmod(lexicon.pairs, len(lexicon.words))).max() < 300


def test_the_probe_is_told_of_a_wrong_article(fused_guard):
    lexicon, text = fused_guard.detector.reader.lexicon, "a awful, a unique, an hour, an dull"
    (window,) = fused_guard.split([text])[0]
    rows = probe_rows(read_words(window, lexicon), window, np.zeros((len(window), 1)), lexicon)
    assert np.flatnonzero(rows[:, -1]).tolist() == [1, 7]


def test_an_aimed_edit_puts_the_weakest_candidate_in_place_of_the_strongest_word():
    support = {"superb": 30, "food": 10, "fine": -20, "nice": 0, "staff": 0}
    text, rng = "superb food and staff", random.Random(0)
    (edit,) = make_edits(text, lambda *_: ["nice", "fine"], 1, rng, support.get)
    assert (text[edit.start : edit.end], edit.replacement) == ("superb", "fine")
    blind = {make_edits(text, lambda *_: ["nice", "fine"], 1, rng)[0] for _ in range(60)}
    assert len(blind) == 6


def test_a_swap_pulls_by_how_far_the_word_leans_from_its_synonyms(fused_guard):
    lexicon = fused_guard.detector.reader.lexicon
    leads = np.zeros_like(lexicon.leads)
    leads[lexicon.index["awful"]] = 2, -2
    lexicon = replace(lexicon, leads=leads)
    assert lexicon.look_up("awful").swap_pulls == pytest.approx((2, -2))
    assert -2 < lexicon.look_up("dreadful").swap_pulls[0] < 0
    assert lexicon.look_up("zyxqvorn").swap_pulls == (0, 0)


def test_long_honest_texts_are_asked_again_no_more_often_than_short_ones(fused_guard, held_out):
    joined = [" ".join(held_out[start : start + 3]) for start in range(0, 900, 3)]
    windows = [parts[0] for parts in fused_guard.split(joined)]
    assert np.mean([bool(s.suspects) for s in fused_guard.scorer.score_windows(windows)]) <= 0.22


def test_a_tampered_tail_is_found_after_600_honest_tokens(fused_guard, demo_texts):
    for honest in (" ".join(demo_texts[:40]), "Lovely." + " " * 5000):
        text = honest + " It was ter\u200brible."
        (verdict,) = fused_guard.score([text])
        assert verdict.reject
        assert verdict.suspects[0].start == text.rindex("ter")


@given(st.text(st.characters() | st.sampled_from("aeirt \u200b\u0435'@"), max_size=60))
def test_any_text_gets_a_finite_verdict_with_true_offsets(fused_guard, text):
    (verdict,) = fused_guard.score([text])
    assert np.isfinite(verdict.score)
    assert all(text[suspect.start : suspect.end] == suspect.text for suspect in verdict.suspects)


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
