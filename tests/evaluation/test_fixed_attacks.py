import json
import zlib
from collections import Counter

import numpy as np
import pytest

from benchmarks.fixed_attacks import EDIT_LISTS, SETS, replay
from benchmarks.score_cache import ScoreCache
from scad.attacks.names import PUBLISHED


def test_edits_replay_only_onto_the_text_they_were_made_for(tmp_path):
    line = ["textfooler", 0, zlib.crc32(b"a fine film"), True, 9, [[2, 6, "thin"]]]
    (tmp_path / "sst2-dev.jsonl").write_text(json.dumps(line))
    (tmp_path / "sst2").mkdir()
    source = tmp_path / "sst2" / "dev.jsonl"
    source.write_text('{"text": "a fine film", "label": 1}')
    assert replay(tmp_path, "sst2-dev", tmp_path)[0]["text"] == "a thin film"
    source.write_text('{"text": "a good film", "label": 1}')
    with pytest.raises(SystemExit, match="row 1 of sst2/dev"):
        replay(tmp_path, "sst2-dev", tmp_path)


@pytest.mark.parametrize("name", SETS)
def test_each_set_holds_enough_successes(name):
    lines = map(json.loads, (EDIT_LISTS / f"{name}.jsonl").read_text().splitlines())
    successes = Counter(attack for attack, _, _, succeeded, *_ in lines if succeeded)
    assert min(successes[attack] for attack in PUBLISHED) >= SETS[name].successes


def test_a_reopened_cache_scores_only_new_texts(tmp_path):
    asked = []

    def lengths(texts):
        asked.extend(texts)
        return np.array([len(text) for text in texts])

    for texts in (["a", "bb", "a"], ["ccc", "a"]):
        scores = ScoreCache(tmp_path / "scores.sqlite").scores("length", texts, lambda: lengths)
    assert (scores.tolist(), asked) == ([3, 1], ["a", "bb", "ccc"])
