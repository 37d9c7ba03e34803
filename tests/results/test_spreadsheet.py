import pytest

from scad.results.spreadsheet import inert


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t1", "\r1", " =1", "＝1"])
def test_what_could_start_a_formula_gets_an_apostrophe(text):
    assert inert(text) == f"'{text}"


def test_so_does_what_a_semicolon_would_split_off():
    assert inert("fine;=1+1;@SUM(A1)") == "fine;'=1+1;'@SUM(A1)"


@pytest.mark.parametrize("text", ["", "fine", "a=b", "-5", "+1.5e3", "ha ;-)", "cons:\n- slow"])
def test_other_cells_stay_as_they_are(text):
    assert inert(text) == text
