from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from scad.classifier.batches import plan_batches
from scad.classifier.windows import Splitter, token_spans


@pytest.fixture(scope="module")
def splitter(tiny_checkpoint):
    return Splitter(tiny_checkpoint / "tokenizer.json", 16)


@given(st.integers(0, 3000), st.integers(2, 510))
def test_spans_cover_every_token_and_fit_the_window(count, room):
    spans = list(token_spans(count, room))
    assert spans[0] == (0, min(count, room))
    assert spans[-1][1] == count
    assert all(stop - first <= room for first, stop in spans)
    assert all(first <= stop < end for (_, stop), (first, end) in pairwise(spans))
    assert all(stop - first >= room // 4 for first, stop in spans[1:])


@given(st.text(st.characters() | st.sampled_from(" ab\ud800\u200b"), max_size=120))
def test_windows_cover_every_character(splitter, text):
    windows = splitter.split([text])[0]
    assert (windows[0].start, windows[-1].end) == (0, len(text))
    assert all(later.start <= earlier.end for earlier, later in pairwise(windows))
    assert all(2 <= len(window) <= 16 for window in windows)


def test_offsets_count_code_points(splitter):
    (window,) = splitter.split(["😀 \ud800 good"])[0]
    start, end = window.offsets[-1]
    assert (start, end, window.source[start:end]) == (4, 8, "good")


def test_saved_padding_and_truncation_are_overridden(tiny_checkpoint, tmp_path):
    tokenizer = Tokenizer.from_file(str(tiny_checkpoint / "tokenizer.json"))
    tokenizer.enable_padding(length=4)
    tokenizer.enable_truncation(8)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    short, long = Splitter(tmp_path / "tokenizer.json", 512).split(["good", "good " * 40])
    assert [len(window) for window in short + long] == [3, 42]


@given(st.lists(st.integers(2, 600)), st.booleans())
def test_batches_hold_each_window_once_within_the_budget(lengths, padded):
    batches = plan_batches(lengths, 512, padded)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    sizes = [[lengths[index] for index in batch] for batch in batches]
    assert [size for batch in sizes for size in batch] == sorted(lengths)
    assert all(len(b) == 1 or (len(b) * max(b) if padded else sum(b)) <= 512 for b in sizes)
