import numpy as np
import pytest

from scad.detectors.fused.chains import find_junk, garbled_chains
from scad.detectors.fused.repairs import repair
from scad.detectors.fused.units import UnitReader


@pytest.fixture(scope="module")
def reader(fused_guard):
    return UnitReader(fused_guard.detector.inspector.lexicon)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("the ⠛⠕⠕⠙ food was m****l and gr=65=61t", 3),
        ("the food , etc . . . and so on , w . t . f", 1),
        ("the ⓖⓞⓞⓓ ⓕⓞⓞⓓ was ⓖⓡⓔⓐⓣ", 0),
        ("he said очень вкусно спасибо вам and left", 0.75),
        ("очень вкусно , спасибо , вам", 0),
    ],
)
def test_garbled_words_count_once_each_and_only_near_english(reader, text, count):
    assert garbled_chains(reader.read([text])).sum() == count


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        ("the good@mail.example food was ##very http://tasty.com today", 1),
        ("@some_one @great_team the food was good #best_ever https://t.co/good", 0),
        ("the #food was #very #good today", 0),
    ],
)
def test_junk_counts_only_around_several_words_of_the_sentence(reader, text, evidence):
    units = reader.read(["plain words", text])
    junk = find_junk(units, np.zeros(len(units.owners), bool))
    assert junk.evidence.tolist() == [0, evidence]


def test_the_text_is_asked_about_without_its_junk_and_no_link_is_named_a_suspect(fused_guard):
    inspector, classifier = fused_guard.detector.inspector, fused_guard.classifier
    text = "The terrbile@mail.example food was awful123, and https://t.co/horrbile too."
    (windows,) = classifier.split([text])
    found = inspector.inspect(windows, classifier.run(windows, inspector.probe.projection))
    repairs = repair(found, 0, inspector.lexicon)
    assert repairs.questions[-1] == "The terrible food was awful, and horrible too."
    assert not any("mail" in each.text or "https" in each.text for each in repairs.suspects)


def test_a_text_with_three_words_that_cannot_be_read_is_rejected(fused_guard, demo_texts):
    def hidden(text):
        words = text.split()
        for place, junk in zip((1, 3, 5), ("⠛⠕⠕⠙", "m#%&l", "๓คгשєɭ"), strict=True):
            words[place] = junk
        return " ".join(words)

    texts = [hidden(text) for text in demo_texts[1000:1100] if len(text.split()) > 8]
    assert np.mean([verdict.reject for verdict in fused_guard.score(texts)]) > 0.9
