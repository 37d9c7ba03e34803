from pathlib import Path

import pytest

from scad.errors import InputError
from scad.service.auth import read_keys
from scad.service.settings import Settings

OLD, NEW, THIRD = "old-key-0123456789", "new-key-0123456789", "third-key-0123456789"


def keys(address, **settings):
    return read_keys(Settings(directory=Path(), **settings), address)


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1"])
def test_off_loopback_scoring_needs_a_key_or_the_operators_word(address):
    with pytest.raises(InputError, match="--no-auth"):
        keys(address)
    assert not keys(address, no_auth=True).digests


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_loopback_needs_none(address):
    assert not keys(address).digests


@pytest.mark.parametrize(
    ("content", "no_auth", "message"),
    [("# none\n", False, "holds no API key"), ("short", False, "shorter"), (OLD, True, "choose")],
)
def test_doubtful_settings_are_refused(tmp_path, content, no_auth, message):
    (tmp_path / "keys").write_text(content)
    with pytest.raises(InputError, match=message):
        keys("127.0.0.1", api_key_file=tmp_path / "keys", no_auth=no_auth)


def test_any_listed_key_opens_scoring_and_probes_need_none(start, tmp_path, monkeypatch):
    monkeypatch.setenv("SCAD_API_KEYS", f"{OLD}, {NEW}")
    (tmp_path / "keys").write_text(f"# rotated in May\r\n{THIRD}\r\n")
    server = start(api_key_file=tmp_path / "keys")

    def statuses(authorization):
        headers = {"authorization": authorization} if authorization else {}
        return {
            server.client.post("/v1/score", json={"texts": []}, headers=headers).status_code,
            server.client.post("/predict", json={"inputs": []}, headers=headers).status_code,
            server.client.get("/v1/info", headers=headers).status_code,
        }

    for right in (f"Bearer {OLD}", f"bearer {NEW}", f"Bearer {THIRD}"):
        assert statuses(right) == {200}
    for wrong in (None, "Bearer", OLD, f"Basic {OLD}", f"Bearer {OLD}x", "Bearer # rotated in May"):
        assert statuses(wrong) == {401}
    for path in ("/health/live", "/health/ready", "/metrics"):
        assert server.admin(path).status_code == 200
    assert server.admin("/openapi.json").json()["paths"]["/predict"]["post"]["security"]
