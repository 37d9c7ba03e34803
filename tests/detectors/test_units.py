import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scad.classifier.windows import Splitter
from scad.detectors.fused.features import FEATURES, probe_inputs
from scad.detectors.fused.units import UnitReader, token_ranges
from tests import tiny

PIECES = [" ", "  ", "dull", "te", "rrible", "a", ".", "\n", "\u200b", "\u3164", "\u0301", "😀"]
PIECES += ["ⓓ", "#", "[SEP]", "</s>", "\x0c", "ﬁ", "你", "www.", "\0"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=60).map("".join)


@pytest.fixture(scope="module")
def lexicon(fused_guard):
    return fused_guard.detector.inspector.lexicon


@pytest.fixture(scope="module", params=["bert", "roberta", "xlm-roberta"])
def splitter(request, tmp_path_factory):
    """WordPiece, byte-level BPE and SentencePiece, with windows so short that texts span them."""
    folder = tiny.make_checkpoint(tmp_path_factory.mktemp("model"), request.param, steps=0)
    return Splitter(folder / "tokenizer.json", 24)


def read(lexicon, windows):
    return UnitReader(lexicon).read([w.text for w in windows], [w.start for w in windows])


@given(st.lists(TEXTS, min_size=1, max_size=3))
def test_no_token_and_no_character_is_outside_the_units(lexicon, splitter, texts):
    windows = [window for own in splitter.split(texts) for window in own]
    units = read(lexicon, windows)
    firsts, stops = token_ranges(units, windows)
    done = 0
    for number, window in enumerate(windows):
        own = np.flatnonzero(units.owners == number)
        judged = {token - done - window.lead for u in own for token in range(firsts[u], stops[u])}
        assert judged == set(range(len(window.offsets)))
        held = {place for u in own for place in range(units.starts[u], units.ends[u])}
        assert {window.source[p] for p in set(range(window.start, window.end)) - held} <= {" "}
        for unit in own:
            starts, ends = window.offsets.T
            overlapping = np.flatnonzero((starts < units.ends[unit]) & (ends > units.starts[unit]))
            tokens = overlapping + done + window.lead
            assert np.all((firsts[unit] <= tokens) & (tokens < stops[unit]))
        done += len(window)


def features(guard, lexicon, text, name):
    (window,) = guard.classifier.split([text])[0]
    _, found = probe_inputs(read(lexicon, [window]), [window], np.zeros((len(window), 1)), lexicon)
    return found[:, FEATURES.index(name)].tolist()


def test_the_probe_is_told_of_a_wrong_article_and_of_unknown_tokens(fused_guard, lexicon):
    text = "a awful a unique an hour an dull"
    assert np.flatnonzero(features(fused_guard, lexicon, text, "wrong_article")).tolist() == [1, 7]
    assert features(fused_guard, lexicon, "good ᴅᴜʟʟ food", "unknown_token") == [0, 1, 0]


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("so terri ble", ["so", "terri ble"]),
        ("the me", ["the", "me"]),
        ("ho rr ib le", ["ho rr ib le"]),
    ],
)
def test_a_split_word_is_joined_and_two_words_are_not(lexicon, text, spans):
    units = UnitReader(lexicon).read([text])
    assert [text[start:end] for start, end in zip(units.starts, units.ends, strict=True)] == spans


def test_only_pairs_with_a_common_word_are_counted(lexicon):
    places = UnitReader(lexicon).read(["friendly staff and the zyxqvorn"]).records["place"]
    seen, expected = lexicon.pair_support(places)
    assert seen[2] > 10
    assert (seen[0], expected[0], seen[3], expected[3]) == (0, 0, 0, 0)
    assert np.minimum(*np.divmod(lexicon.pairs, len(lexicon.counts))).max() < 300
