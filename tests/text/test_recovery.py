import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from scad.attacks.disguises import DISGUISES
from scad.text.plain import plain
from scad.text.recovery import as_word, recover
from scad.text.words import cleaned, fields

TEXTS = st.text(st.characters() | st.sampled_from("aeirt  .!-\u200b\u0435'@\n😀"), max_size=80)
NOT_FOUND_IN_ONE_FIELD = {"in-pairs", "tag-inside", "starred", "braille", "currency", "pig-latin"}


def likeliest(text, speller):
    """Each word unit's likeliest other reading."""
    units, found = recover([text], speller)
    scores = found.chances + speller.general[found.places]
    return [
        speller.words[found.places[own][scores[own].argmax()]]
        if (own := found.rows == row).any()
        else None
        for row, unit in enumerate(units)
        if unit.reading
    ]


@pytest.mark.parametrize(
    "styled", ["ᴅᴜʟʟ", "ⓓⓤⓛⓛ", "đułł", "🅳🆄🅻🅻", "⒟⒰⒧⒧", "ᵈᵘˡˡ", "𝖉𝖚𝖑𝖑", "ꓓꓴꓡꓡ", "d̴u̴l̴l̴", "D\u3164ULL"]
)
def test_styled_letters_read_as_plain_ones(styled):
    assert plain(styled) == "dull"


@pytest.mark.parametrize("kind", sorted(DISGUISES.keys() - NOT_FOUND_IN_ONE_FIELD))
def test_a_long_word_is_found_under_each_disguise(speller, kind):
    rng = random.Random(0)
    for word in ("horrible", "wonderful", "disgusting"):
        text = DISGUISES[kind](word, rng)
        assert word in likeliest(text, speller) or word in plain(text), text


def test_the_search_finds_every_word_one_edit_away_and_no_other(speller):
    rng = random.Random(0)
    strings = ["".join(rng.choices("aeirtsln", k=rng.randint(2, 6))) for _ in range(60)]
    found = speller.search(strings, np.zeros(len(strings), bool))
    for row, string in enumerate(strings):
        expected = {w for w in speller.words if "'" not in w and OSA.distance(w, string) <= 1}
        assert {speller.words[place] for place in found.places[found.rows == row]} == expected


def test_glued_words_are_parted(speller):
    assert speller.segment("verydullfilm")[0] == ["very", "dull", "film"]
    assert speller.segment("zyxqvorn")[0] == ["zyxqvorn"]


@pytest.mark.parametrize(
    "text",
    [
        "👩\u200d💻",
        "❤\ufe0f",
        "می\u200cخواهم",
        "क्\u200dष",
        "café",
        "привет",
        "5μm",
        "10×20",
        "don’t",
    ],
)
def test_joiners_accents_and_other_scripts_are_no_disguise(speller, text):
    units, _ = recover([text], speller)
    assert not any(unit.disguise for unit in units)


def test_a_joiner_does_not_excuse_later_invisible_characters(speller):
    (unit,), _ = recover(["ه\u200cter\u200bri\u200bble"], speller)
    assert unit.disguise


@pytest.mark.parametrize("text", ["1st", "2nd", "80th", "90's", "1980s", "6pm", "1130am"])
def test_ordinals_decades_and_hours_are_read_as_numbers(speller, text):
    assert likeliest(text, speller) == [None]


@pytest.mark.parametrize("start", ["www.", "WWW.", "http://"])
def test_the_start_of_a_link_is_no_misspelling_and_hides_none(speller, start):
    assert likeliest(f"{start}terrbile.com", speller)[:2] == [None, "terrible"]


def test_a_repair_keeps_the_numbers_beside_its_word(speller):
    assert as_word("30Mins", "mins") == "30 Mins"
    assert as_word("dull123", "dull") == "dull 123"
    assert as_word("Du11", "dull") == "Dull"
    units, _ = recover(["awful...164"], speller)
    assert [unit.reading.letters for unit in units if unit.reading] == ["awful", "164"]


def test_a_gap_keeps_its_punctuation_and_emoji():
    assert [cleaned(gap) for gap in ("\u200b.", "\x0c", "!😀", "#")] == [".", " ", "! 😀 ", " "]


@given(TEXTS)
def test_units_hold_every_character_once(speller, text):
    cut = fields(text)
    units, _ = recover(cut, speller)
    assert "".join(cut) == text + " "
    for number, field in enumerate(cut):
        held = "".join(field[u.start : u.end] for u in units if u.field == number)
        assert held.replace(" ", "") == field.replace(" ", "")
