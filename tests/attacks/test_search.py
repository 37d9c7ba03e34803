import numpy as np
import pytest

from scad.attacks.adaptive import evade
from scad.attacks.goals import Remembered, lead, misclassify
from scad.attacks.recipes import Recipes, by_word
from scad.attacks.search import Recipe, search
from scad.errors import ScoringError
from scad.text.edits import Edit, edited_spans
from scad.verdict import Verdict

WEIGHTS = {"superb": 3.0, "good": 1.0, "fine": 0.5, "dull": -1.5, "odd": -2.0, "grand": 0.2}
TABLE = {"superb": ["fine", "grand"], "good": ["fine", "odd"], "plot": ["story"]}
SWAPS = Recipe(by_word(lambda word, _: TABLE.get(word, [])))


def bag_of_words(texts):
    return np.array([[0.0, sum(WEIGHTS.get(word, 0) for word in text.split())] for text in texts])


def attack(text, recipe=SWAPS, probability=None, **limits):
    return search([text], [1], misclassify(bag_of_words, probability), recipe, **limits)[0]


def test_the_most_important_word_goes_first_and_the_search_stops_at_the_flip():
    outcome = attack("good plot , superb yet dull")
    assert outcome.succeeded
    assert outcome.text == "good plot , grand yet dull"
    assert outcome.edits == (Edit(12, 18, "grand"),)
    assert outcome.queries == 1 + 3 + 2


def test_far_boundary_goes_on_to_the_probability():
    outcome = attack("good plot , superb yet dull", probability=0.9)
    assert outcome.text == "odd plot , grand yet dull"
    assert 1 / (1 + np.exp(bag_of_words([outcome.text])[0, 1])) > 0.9
    assert [outcome.text[a:b] for a, b in edited_spans(outcome.edits)] == ["odd", "grand"]


def test_a_failed_search_keeps_its_best_attempt_and_no_useless_edit():
    outcome = attack("superb plot")
    assert (outcome.succeeded, outcome.text) == (False, "grand plot")


def test_a_misclassified_text_is_no_success():
    outcome = attack("dull plot")
    assert (outcome.succeeded, outcome.skipped, outcome.queries) == (False, True, 1)


@pytest.mark.parametrize("cap", [1, 4, 9, 30])
def test_queries_are_capped_and_counted(cap):
    asked = []

    def counting(texts):
        asked.extend(texts)
        return bag_of_words(texts)

    (outcome,) = search(["superb " * 40], [1], misclassify(counting), SWAPS, max_queries=cap)
    assert outcome.queries == len(asked) <= cap


def test_caps_on_candidates_and_changed_words_hold():
    assert attack("superb plot", max_candidates=1).text == "fine plot"
    capped = Recipe(SWAPS.candidates, max_changed_share=0.4)
    assert len(attack("superb " * 10, capped).edits) == 4


def test_a_filtered_candidate_gives_way_to_the_next():
    picky = Recipe(SWAPS.candidates, lambda _, edits: edits[-1].replacement != "grand")
    assert attack("superb plot", picky).text == "fine plot"


def test_stop_words_stay():
    anything = Recipe(by_word(lambda word, _: ["odd"]))
    assert attack("not very good", anything).text == "not very odd"


def test_texts_share_batches_and_their_outcomes_depend_only_on_the_seed():
    texts = ["superb yet dull", "good good plot", "", "×", ">>>>", "a" * 10_000, "ok\ud800good"]
    recipe, calls = Recipes().build("deepwordbug"), []

    def counting(batch):
        calls.append(len(batch))
        return bag_of_words(batch)

    together = search(texts, [1] * len(texts), misclassify(counting), recipe)
    assert together == [attack(text, recipe) for text in texts]
    assert calls[0] == len(texts)
    assert len(calls) <= 5
    assert len({attack(texts[0], recipe, seed=seed).text for seed in range(5)}) > 1


def test_a_remembered_far_run_asks_only_what_the_regular_run_did_not():
    asked = []
    logits = Remembered(lambda texts: asked.extend(texts) or bag_of_words(texts))
    for probability in (None, 0.9):
        search(["good plot , superb yet dull"], [1], misclassify(logits, probability), SWAPS)
    assert len(asked) == len(set(asked)) == 8


def test_nan_is_an_error():
    with pytest.raises(ScoringError, match="NaN"):
        search(["good"], [1], lambda texts, _: np.full(len(texts), np.nan), SWAPS)


def test_with_three_classes_one_wrong_class_must_reach_the_probability():
    logits = np.log([[0.02, 0.49, 0.49], [0.02, 0.93, 0.05]])
    assert (lead(logits, np.array([0, 0])) > 0).tolist() == [True, True]
    assert (lead(logits, np.array([0, 0]), 0.9) > 0).tolist() == [False, True]


def guard_that_minds(word, until=None):
    def score(texts):
        for text, (_, margin) in zip(texts, bag_of_words(texts), strict=True):
            reject = word in text and not (until and until in text)
            positive = 1 / (1 + np.exp(-margin))
            yield Verdict(
                reject, 5.0 * reject, 0.5, "", 1, 0, 0, 0, 0, (), (1 - positive, positive)
            )

    return lambda texts: list(score(texts))


@pytest.mark.parametrize("feedback", ["score", "verdict"])
def test_an_adaptive_search_goes_round_a_rejected_flip(feedback):
    objective = evade(guard_that_minds("grand"), feedback)
    (outcome,) = search(["good plot , superb yet dull"], [1], objective, SWAPS)
    assert (outcome.succeeded, outcome.text) == (True, "fine plot , fine yet dull")


def test_only_the_score_leads_through_rejected_texts():
    recipe = Recipe(by_word(lambda word, _: {"superb": ["odd"], "plot": ["story"]}.get(word, [])))
    guard = guard_that_minds("odd", until="story")
    with_score, with_verdict = (
        search(["superb plot"], [1], evade(guard, feedback), recipe)[0]
        for feedback in ("score", "verdict")
    )
    assert (with_score.succeeded, with_score.text) == (True, "odd story")
    assert not with_verdict.succeeded
