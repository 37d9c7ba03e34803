import pytest
from hypothesis import given
from hypothesis import strategies as st

from scad.text.garbled import GARBLED, OTHER_SCRIPT, UNSAYABLE, garbling

USUAL = r"""
    dull Brandenshaw well-made and/or it's 1/2 29.1.15 $9.99 SFO-JFK (really) "quoted" a.m. 3rd café
    https://t.co/x8Kq2LmZ @xX_gamer_Xx #NowWatching <b>bold</b> unheardof.<br />Next 😂😂😂 :-) ...
    wait...what naïve good👍 ***** B07QK9Z3LM whomever--he didnâ€™t cafÃ© don&#39;t food.\n\nThe
"""
UNREADABLE = r"""
    m\u61rv\u65l s'e'e'n m****l li<b></b>ght mar[SEP]vel ₴₮ØⱤɎ ⠛⠕⠕⠙ ๓คгשєɭ b¢tt¥r gr=65=61t
    b3tt3r #m****l www.⠛⠕⠕⠙ @๓คгשєɭ --./---/---/-.. sw--t-n-ss
"""


@pytest.mark.parametrize("field", USUAL.split())
def test_what_honest_writers_write_does_not_count(speller, field):
    assert garbling(field, speller) == 0


@pytest.mark.parametrize("field", [*UNREADABLE.split(), "good" + "x" * 30])
def test_anything_else_counts_without_being_read(speller, field):
    assert garbling(field, speller) == GARBLED


def test_what_may_be_a_name_or_a_foreign_word_counts_less(speller):
    assert garbling("cxmpxllxng", speller) == UNSAYABLE
    assert garbling("小笼包", speller) == garbling("食べました", speller) == OTHER_SCRIPT


@given(st.text(max_size=300))
def test_any_field_gets_a_weight(speller, field):
    assert garbling(field, speller) in (0, OTHER_SCRIPT, UNSAYABLE, GARBLED)
