from dataclasses import replace

import numpy as np
import pytest

from scad.attacks import filler
from scad.attacks.goals import misclassify
from scad.attacks.names import SEARCHES
from scad.attacks.recipes import by_word
from scad.attacks.search import Recipe, search
from scad.attacks.strategies import STRATEGIES

TEXT = "a superb cast and a good plot make up for the dull songs in this film"
TABLE = {"superb": ["fine", "grand"], "good": ["fine"], "plot": ["story"], "film": ["movie"]}
WEIGHTS = {"superb": 3.0, "good": 1.0, "fine": 0.8, "dull": -1.5, "grand": 0.2}
WEIGHTS |= dict.fromkeys(filler.LOADED[0], 3.0) | dict.fromkeys(filler.LOADED[1], -3.0)
SWAPS = Recipe(by_word(lambda word, _: TABLE.get(word, [])))


def margin(text):
    return sum(WEIGHTS.get(word, 0) for word in text.split())


def run(name, text=TEXT, recipe=SWAPS, refuses=lambda text: False, **limits):
    asked = []

    def objective(texts, labels):
        asked.extend(texts)
        gains = misclassify(lambda texts: np.array([[0, margin(text)] for text in texts]))
        return np.where(list(map(refuses, texts)), -np.inf, gains(texts, labels))

    recipe = replace(recipe, strategy=STRATEGIES[name])
    return search([text], [1], objective, recipe, **limits)[0], asked


def test_the_command_offers_every_search():
    assert tuple(STRATEGIES) == SEARCHES


@pytest.mark.parametrize("name", SEARCHES)
def test_a_success_is_a_whole_text_that_was_sent_and_got_the_wrong_label(name):
    outcome, asked = run(name)
    assert outcome.succeeded
    assert outcome.text in asked
    assert margin(outcome.text) < 0
    assert "make up for the dull songs" in outcome.text
    assert not set(filler.LOADED[1]) & set(outcome.text.split())
    assert outcome.queries == len(asked)


@pytest.mark.parametrize("name", SEARCHES)
def test_refusals_the_filter_and_the_cap_on_queries_are_respected(name):
    assert not run(name, refuses=lambda text: margin(text) < 0)[0].succeeded
    picky = replace(SWAPS, keeps_meaning=lambda _, edits: edits[-1].replacement != "grand")
    assert not run(name, recipe=picky)[0].succeeded
    assert len(run(name, refuses=bool, max_queries=5)[1]) <= 5


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize("text", ["", "good", "so it is"])
def test_a_text_with_little_to_swap_fails_quietly(name, text):
    assert not run(name, text)[0].succeeded


def test_every_padded_query_has_other_filler():
    _, asked = run("padded")
    assert len({tuple(text.split()[-16:]) for text in asked}) == len(asked)


def test_outvoting_gets_past_a_guard_that_minds_only_the_exact_text():
    def refuses(text):
        return margin(text) < 0 and len(text.split()) <= len(TEXT.split())

    assert not run("greedy", refuses=refuses)[0].succeeded
    assert run("outvoting", refuses=refuses)[0].succeeded


@pytest.mark.parametrize("name", ["blind", "priming", "leaning", "fragments", "words"])
def test_some_searches_never_send_the_original(name):
    assert TEXT not in run(name)[1]


def test_a_leaning_search_shows_only_the_wrong_label():
    assert all(margin(text) < 0 for text in run("leaning")[1] if "songs" in text)


@pytest.mark.parametrize("name", ["fragments", "words"])
def test_a_rehearsed_search_sends_one_whole_text(name):
    assert sum(len(text.split()) > 3 for text in run(name)[1]) == 1
