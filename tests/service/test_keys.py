import json
from pathlib import Path

import pytest

from scad.errors import InputError
from scad.service.keys import read_keys
from scad.service.settings import Settings
from tests.servers import serve, wait_until

OLD, NEW, THIRD = "old-key-0123456789", "new-key-0123456789", "third-key-0123456789"


def keys(address, **settings):
    return read_keys(Settings(directory=Path(), **settings), address)


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1"])
def test_off_loopback_scoring_needs_a_key_or_the_operators_word(address):
    with pytest.raises(InputError, match="--no-auth"):
        keys(address)
    assert not keys(address, no_auth=True).required


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_loopback_needs_none(address):
    assert not keys(address).required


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
            server.client.get("/metrics", headers=headers).status_code,
        }

    for right in (f"Bearer {OLD}", f"bearer {NEW}", f"Bearer {THIRD}"):
        assert statuses(right) == {200}
    for wrong in (None, "Bearer", OLD, f"Basic {OLD}", f"Bearer {OLD}x", "Bearer # rotated in May"):
        assert statuses(wrong) == {401}
    for path in ("/health/live", "/health/ready"):
        assert server.admin(path).status_code == 200
    assert server.admin("/openapi.json").json()["paths"]["/predict"]["post"]["security"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (NEW, "line 1: write a name, a space and a key"),
        (f"# clients\nmobile app {NEW}", "line 2"),
        ("mobile short", "shorter"),
        (f"mobile {NEW}\nweb {NEW}", "another name"),
        (f"mobile {OLD}", "also an API key"),
    ],
)
def test_a_doubtful_client_key_file_is_refused_without_its_keys(
    tmp_path, monkeypatch, content, message
):
    monkeypatch.setenv("SCAD_API_KEYS", OLD)
    (tmp_path / "clients").write_text(content)
    with pytest.raises(InputError, match=message) as raised:
        keys("127.0.0.1", client_key_file=tmp_path / "clients")
    assert "0123" not in str(raised.value)


@pytest.mark.parametrize("with_api_key", [False, True])
def test_a_client_can_get_no_score(start, tmp_path, monkeypatch, good, with_api_key):
    monkeypatch.setenv("SCAD_API_KEYS", OLD * with_api_key)
    (tmp_path / "clients").write_text(f"\ufeffmobile {NEW}  # since May\r\nmobile\t{THIRD}\r\n")
    server = start(client_key_file=tmp_path / "clients")

    def statuses():
        others = (server.admin("/v1/info"), server.admin("/metrics"), server.admin("/%6detrics"))
        return {response.status_code for response in (server.score(good), *others)}

    assert (server.predict(good).status_code, statuses()) == (401, {401})
    for key in (NEW, THIRD):
        server.client.headers["authorization"] = f"Bearer {key}"
        assert (server.predict(good).status_code, statuses()) == (200, {403})


def test_the_admin_port_takes_the_metrics_and_a_key_names_its_caller(fused_artifact, tmp_path, bad):
    clients, rejected = tmp_path / "clients", tmp_path / "rejected.jsonl"
    clients.write_text(f"mobile {NEW}")
    flags = ["--client-key-file", clients, "--rejected-file", rejected, "--access-log"]
    with serve(fused_artifact, *flags, "--admin-port", 0, "--caller-header", "X-Caller") as server:
        mobile = {"authorization": f"Bearer {NEW}", "x-caller": "forged"}
        assert server.predict(bad, mobile).json()[0]["label"] == "REJECTED"
        assert server.metric("scad_actions_total", caller="mobile", action="refused") == 1
        assert server.client.get("/metrics", headers=mobile).status_code == 404
        assert server.client.get("/health/ready").status_code == 200
        assert server.admin("/health/ready").status_code == 200
        assert server.admin("/v1/info").status_code == 404
        row = json.loads(wait_until(rejected.read_text))
        assert (row["caller"], row["action"], row["reason"]) == ("mobile", "refused", "tampered")

        clients.write_text(f"web {THIRD}")
        assert server.reload()
        assert server.predict(bad, mobile).status_code == 401
    assert server.events("request")[0]["caller"] == "mobile"
    assert NEW not in "".join(server.log_lines)
