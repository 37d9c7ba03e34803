import pickle
import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers.normalizers import BertNormalizer

from scad.memory import LENIENCIES, Memory, replay
from scad.memory.fingerprints import words
from scad.memory.tables import RECENT, Writes
from scad.verdict import Repaired
from tests.memory.traffic import (
    ATTACK,
    ORIGINAL,
    gibberish,
    ranking,
    reasons,
    review,
    sent,
    swapped,
    unrelated,
)


@pytest.fixture
def memory():
    return Memory(secret="tests")


def test_the_turn_of_a_search_is_refused_and_keeps_its_own_score(memory):
    *_, verdict = review(memory, [*ranking(), ATTACK])
    assert verdict.family
    assert verdict == replace(ATTACK[1], reject=True, reason="search", family=verdict.family)
    assert review(Memory(), [ATTACK]) == [ATTACK[1]]


def test_one_search_is_one_family_and_counts_once(memory):
    other = "her latest book gives a funny but warm account of how friends fare in any small firm"
    for text in (ORIGINAL, other):
        review(memory, ranking(text))
    attacks = [sent(swapped(n, text), 0, 0.1) for n in (2, 3, 4) for text in (ORIGINAL, other)]
    families = [verdict.family for verdict in review(memory, attacks)]
    assert families == families[:2] * 3
    assert len(set(families) - {None}) == memory.counts.searches == 2


@pytest.mark.parametrize("filler", [16, 200])
def test_padding_hides_nothing(memory, filler):
    rng = random.Random(0)
    queries = [(f"{text} {gibberish(rng, filler)}", v) for text, v in [*ranking(), ATTACK]]
    assert reasons(memory, queries)[-1] == "search"


@pytest.mark.parametrize(
    "disguise",
    [
        str.upper,
        lambda text: text.replace(" ", "-"),
        lambda text: text.replace(" ", " 7 , "),
        lambda text: text.replace(" ", " um "),
        lambda text: text.replace("e", "е\u200b").replace("i", "í"),
        lambda text: " ".join(".".join(w) if len(w) > 4 else w for w in text.split()),
        lambda text: " ".join(f"@{word}1" for word in text.split()),
        lambda text: "https://example.com/" + text.replace(" ", "/"),
    ],
)
def test_a_disguise_of_the_whole_text_hides_nothing(memory, disguise):
    assert reasons(memory, [*ranking(), (disguise(ATTACK[0]), ATTACK[1])])[-1] == "search"


def test_scripts_without_spaces_are_read_by_the_letter(memory):
    text = "这部电影讲述了两位老朋友在小镇重逢的温暖故事"
    queries = [sent(text.replace(letter, "")) for letter in "讲老镇暖"]
    assert reasons(memory, [*queries, sent(text.replace("暖", "吞"), 0, 0.1)])[-1] == "search"


def test_misspellings_that_repair_mode_undoes_hide_nothing_and_a_search_is_not_repaired(memory):
    rng, queries = random.Random(0), []
    for text, verdict in [*ranking(), ATTACK]:
        repaired = Repaired(text, verdict.label, 1.0, verdict.probabilities)
        queries.append(sent(gibberish(rng, 18), 1, 0.001, repaired=repaired))
    first, *_, last = review(memory, queries)
    assert first.repaired
    assert (last.reason, last.repaired, bool(last.family)) == ("tampered", None, True)


@pytest.mark.parametrize("together", [True, False])
def test_no_vote_of_copies_frees_a_refused_text(memory, together):
    rng = random.Random(0)
    votes = [(f"{ATTACK[0]} {gibberish(rng, 1)}", ATTACK[1]) for _ in range(200)]
    queries = [*ranking(), ATTACK, *votes, ATTACK]
    found = reasons(memory, queries) if together else [reasons(memory, [q])[0] for q in queries]
    assert set(found[len(ranking()) :]) == {"search"}


def test_priming_with_the_wrong_label_does_not_help(memory):
    primers = [sent(f"{ORIGINAL} awful {word}", 0) for word in gibberish(random, 8).split()]
    queries = [*primers, sent(swapped(4), 1), sent(swapped(5), 0, 0.1)]
    assert reasons(memory, queries)[-1] == "search"


def test_a_search_outlasts_all_recent_texts(memory):
    review(memory, [*ranking(), ATTACK])
    memory._local.write(Writes(slice(RECENT.start, RECENT.end), 0))
    again = [ATTACK, (f"well , {ATTACK[0]} !", ATTACK[1])]
    assert reasons(memory, again) == ["search", "search"]


def test_other_traffic_in_between_changes_nothing(memory):
    others = unrelated(3000)
    queries = [q for n, one in enumerate(ranking()) for q in (one, *others[n :: len(ranking())])]
    assert reasons(memory, [*queries, ATTACK]) == [None] * len(queries) + ["search"]


def test_an_accepted_text_stays_accepted_in_the_midst_of_a_search(memory):
    victim = sent(swapped(3), 0, 0.02)
    assert reasons(memory, [victim, *ranking(), ATTACK, victim])[-1] is None
    assert reasons(memory, [victim]) == [None]
    assert reasons(memory, [(victim[0] + " !", victim[1])]) == ["search"]


@pytest.mark.parametrize("p_value", [0.001, 0.05])
@pytest.mark.parametrize("typos", [1, 2])
def test_a_correction_passes_though_it_turns_the_label(memory, typos, p_value):
    assert reasons(memory, [sent(swapped(typos), 0, p_value), sent(ORIGINAL, 1, 0.05)])[1] is None


def test_a_doubtful_second_try_is_no_correction(memory):
    tries = [sent(swapped(3), 0, 0.001), sent(swapped(2), 0, 0.02)]
    assert reasons(memory, tries) == ["tampered", "search"]


def test_a_close_call_passes_little_on():
    short = "it is a warm and funny tale of two old friends"
    family = [sent(short), *(sent(short.replace(f" {word}", "")) for word in ("warm", "funny"))]
    attack, followed = swapped(2, short), []
    for p_value in np.geomspace(0.9, 0.011, 14):
        fresh = Memory(secret="close calls")
        if reasons(fresh, [*family, sent(attack, 0, p_value)])[-1] == "search":
            followed += reasons(fresh, [sent(f"{attack} indeed", 0, 0.1)])
    assert (followed[0], followed[-1]) == (None, "search")


def test_a_few_revisions_pass(memory):
    assert not any(reasons(memory, [sent(swapped(n), 1, 0.05) for n in range(6)]))


def test_retweets_and_templates_pass(memory):
    rng = random.Random(0)
    texts = [
        text
        for _ in range(100)
        for text in (
            f"RT @{gibberish(rng, 1)}: {ORIGINAL} https://t.co/{rng.getrandbits(40):x}",
            f"Order {rng.randrange(9999)} has still not come and nobody answers my emails",
            f"I think that the new {gibberish(rng, 1)} is worth a look if you have the time",
            f"{gibberish(rng, 15)} Sent from my phone, please excuse the short reply",
        )
    ]
    queries = [sent(text, rng.randrange(2), rng.uniform(0.02, 1)) for text in texts]
    assert reasons(memory, queries).count("search") <= 2


def test_a_search_on_a_footer_spares_the_texts_that_look_honest(memory):
    review(memory, [*ranking(), ATTACK, sent(swapped(1), 0, 0.02)])
    letters = [(f"{text} {ORIGINAL}", sent("", 0, 0.4)[1]) for text, _ in unrelated(20, words=40)]
    assert not any(reasons(memory, letters))


def test_each_leniency_refuses_less_and_the_last_nothing():
    queries = [
        *ranking(),
        *(sent(swapped(n), 0, p) for n, p in zip((1, 2), (0.9, 0.1), strict=True)),
    ]
    refused = [replay(*zip(*queries, strict=True), level).sum() for level in LENIENCIES]
    assert refused == sorted(refused, reverse=True)
    assert refused[0] > refused[-1] == 0


def test_batching_changes_no_verdict():
    rng = random.Random(0)
    pool = [
        sent(swapped(n) + " so" * k, rng.randrange(2), 0.3) for n, k in product(range(6), (0, 1))
    ]
    queries = rng.choices([*pool, *ranking(), *unrelated(10)], k=80)
    single = Memory(secret="tests")
    alone = [review(single, [query])[0] for query in queries]
    assert 0 < sum(verdict.reject for verdict in alone) < len(alone)
    assert review(Memory(secret="tests"), queries) == alone


def test_any_texts_get_their_verdicts_back(memory):
    @given(st.lists(st.text(st.characters() | st.sampled_from("\ud800 a.")), min_size=1))
    @settings(max_examples=50)
    def check(texts):
        assert reasons(memory, [sent(text) for text in texts]) == [None] * len(texts)

    check()
    assert memory.review_here([], []) == []
    assert reasons(memory, [sent("a b " * 5000), sent(gibberish(random, 4000))]) == [None, None]


def test_words_are_those_that_a_reader_sees():
    text = "So D.U.L.L, I a\u200bm ⓑored: 10/10 https://t.co/x8Kq2 #fail2"
    assert words(text) == [b"so", b"dulli", b"am", b"bored", b"fail"]


def test_no_character_that_a_tokenizer_reads_across_cuts_a_word():
    normalize = BertNormalizer().normalize_str
    texts = (f"wa{chr(code)}ste" for code in range(0x10000) if not 0xD800 <= code < 0xE000)
    unread = [text for text in texts if normalize(text) == "waste"]
    assert len(unread) > 1000
    assert [text for text in unread if words(text) != [b"waste"]] == []


def test_fingerprints_depend_on_the_secret_and_may_be_taken_elsewhere(memory):
    text, verdict = ATTACK
    (own,) = memory.fingerprinter([text], [verdict])
    assert pickle.loads(pickle.dumps(memory.fingerprinter))([text], [verdict]) == [own]
    (other,) = Memory().fingerprinter([text], [verdict])
    assert own.digest != other.digest
    assert not np.intersect1d(*(np.frombuffer(one.words, "u8") for one in (own, other))).size


def test_common_words_that_other_texts_have_written_over_are_not_taken_for_changes(memory):
    rng, found = random.Random(0), ORIGINAL.split()
    review(memory, [sent(f"{ORIGINAL} {number}") for number in range(12)])
    for place in (3, 8, 11, 15):
        around = [found[place + gap] for gap in (-3, -2, -1, 1, 2, 3)]
        pairs = [(w, found[place]) if n < 3 else (found[place], w) for n, w in enumerate(around)]
        texts = [f"{a} {b} {gibberish(rng, 3)}" for a, b in pairs for _ in range(40)]
        review(memory, [sent(text) for text in texts])
    assert reasons(memory, [sent(f"{ORIGINAL} 99", 1, 0.05)]) == [None]


def test_a_sweep_over_neighbouring_words_is_many_places(memory):
    found = ORIGINAL.split()
    sweep = [sent(" ".join(found[:n] + found[n + 1 :]), 1, 0.9) for n in range(len(found))]
    assert set(reasons(memory, sweep)[12:]) == {"search"}


def test_replies_that_quote_a_thread_and_digests_pass(memory, demo_texts):
    rng, texts = random.Random(0), list(dict.fromkeys(demo_texts))[:120]
    threads = [" > ".join(texts[n - n % 6 : n + 1][::-1]) for n in range(60)]
    stream = [*threads, *texts[60:], " ".join(texts[60:90]), " ".join(texts[90:])]
    assert not any(reasons(memory, [sent(text, rng.randrange(2), 0.1) for text in stream]))


def test_one_text_sent_with_other_spacing_or_numbers_is_one_copy(memory):
    review(memory, [sent(f"{ORIGINAL} {number}" + " " * number, 1, 0.5) for number in range(40)])
    assert reasons(memory, [sent(swapped(2), 0, 0.05)]) == [None]
