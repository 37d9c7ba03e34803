import dataclasses

import pytest

from scad.errors import InputError
from scad.policy import REPORT, Policy, action, sha256
from scad.verdict import Repaired, Verdict

MODES = ("shadow", "flag", "enforce", "repair")
ACCEPTED = Verdict(False, 0.0, 0.5, "GOOD", 0.9, 0, 0.0, 0.0, 0.0, (), (0.1, 0.9))
TAMPERED = dataclasses.replace(ACCEPTED, reject=True, reason="tampered", p_value=0.001)
REPAIRABLE = dataclasses.replace(TAMPERED, repaired=Repaired("dull", "BAD", 0.9, (0.9, 0.1)))


def read(tmp_path, content):
    (tmp_path / "policy.toml").write_bytes(content)
    return Policy.read(tmp_path / "policy.toml", "shadow", MODES)


@pytest.mark.parametrize(
    ("verdict", "actions"),
    [
        (ACCEPTED, ["accepted"] * 5),
        (TAMPERED, ["shadowed", "flagged", "refused", "refused", "reported"]),
        (REPAIRABLE, ["shadowed", "flagged", "refused", "repaired", "reported"]),
    ],
)
def test_what_each_mode_does(verdict, actions):
    assert [action(verdict, mode) for mode in (*MODES, REPORT)] == actions


def test_a_file_saved_on_windows_sets_modes_and_allows_exact_texts(tmp_path):
    lines = ['\ufeffallow = ["café"]', f'allow_sha256 = ["{sha256("b").upper()}"]', "[callers]"]
    policy = read(tmp_path, "\r\n".join([*lines, '"app.v2" = "repair"']).encode())
    assert [policy.mode_of(one) for one in ("app.v2", "app", None)] == ["repair", *["shadow"] * 2]
    assert policy.blocks_anyone
    for text in ("café", "b"):
        verdict, taken = policy.decide(text, REPAIRABLE, "repair")
        assert (verdict, taken) == (dataclasses.replace(ACCEPTED, p_value=0.001), "allowed")
    for text in ("Café", "café ", "caf\u200bé", "\ud800"):
        assert policy.decide(text, TAMPERED, "enforce") == (TAMPERED, "refused")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"callers: {}", "not TOML.*line 1"),
        (b'allow = ["caf\xe9"]', "UTF-8"),
        (b'mode = "enforce"', "--mode-file"),
        (b'allow = "a text"', "list of strings"),
        (b'allow_sha256 = ["abc"]', "64 hexadecimal"),
        (b'[callers]\nweb = "block"', "'web' must be: shadow"),
        (b'[callers]\napp.v2 = "repair"', "in quotes"),
        (b'[callers]\nweb = "repair"\nallow = ["a"]', "put `allow` above"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)
