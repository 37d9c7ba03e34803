import json
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import click
import psutil
import pytest

from scad.cli import gateway as gateway_cli
from scad.cli import serve as serve_cli
from tests import tiny
from tests.servers import PATIENCE, serve, wait_until
from tests.service import wire

OLD, NEW = "old-key-0123456789", "new-key-0123456789"


def failure(*arguments):
    command = [sys.executable, "-m", "scad", *map(str, arguments)]
    run = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert run.returncode == 1
    assert "Traceback" not in run.stderr
    return run.stderr


def test_it_says_what_it_took_and_prints_a_working_curl_line(fused_artifact):
    with serve(fused_artifact, "--device", "cpu", env={"SCAD_MAX_TEXTS": "7"}) as server:
        banner = [server.process.stdout.readline() for _ in range(4)]
        info = server.admin("/v1/info").json()
        assert f"on cpu with the {info['graph']} graph" in banner[1]
        assert server.url.startswith("http://127.0.0.1:")
        assert info["limits"]["max_texts"] == 7
        curl = subprocess.run(banner[3], shell=True, capture_output=True, check=True)
        assert len(json.loads(curl.stdout)["results"]) == 2


def test_logs_are_json_with_request_ids_and_no_text(fused_artifact):
    with serve(fused_artifact, "--access-log") as server:
        responses = [
            server.score("secret"),
            server.client.post("/v1/score", json={"secret": "secret"}),
            server.client.get("/secret?secret", headers={"x-request-id": "a secret"}),
        ]
    assert all(json.loads(line)["event"] for line in server.log_lines)
    assert "secret" not in "".join(server.log_lines)
    assert [(entry["request_id"], entry["status"]) for entry in server.events("request")] == [
        (response.headers["x-request-id"], response.status_code) for response in responses
    ]


def test_sigterm_fails_readiness_first_and_answers_every_accepted_request(
    fused_artifact, demo_texts
):
    request = wire.score_request(*demo_texts[:200])
    with serve(fused_artifact, "--drain-delay", PATIENCE) as server:
        address = ("127.0.0.1", urlsplit(server.url).port)
        connections = [socket.create_connection(address, PATIENCE) for _ in range(12)]
        for connection in connections:
            connection.sendall(request[:-1])
        server.process.terminate()
        wait_until(lambda: server.admin("/health/ready").status_code == 503)
        assert server.admin("/health/live").status_code == 200
        late = server.score("still served")
        assert (late.status_code, late.headers["connection"]) == (200, "close")

        server.process.terminate()
        for connection in connections:
            connection.sendall(request[-1:])
        for connection in connections:
            with connection:
                assert len(wire.reply(connection).json()["results"]) == 200
        assert server.process.wait(PATIENCE) == 0


def test_connections_still_in_the_backlog_are_answered(fused_artifact):
    with serve(fused_artifact, "--drain-delay", 0) as server:
        address = ("127.0.0.1", urlsplit(server.url).port)
        server.process.send_signal(signal.SIGSTOP)
        connections = [socket.create_connection(address, PATIENCE) for _ in range(600)]
        for connection in connections:
            connection.sendall(wire.score_request("fine"))
        server.process.terminate()
        server.process.send_signal(signal.SIGCONT)
        for connection in connections:
            with connection:
                assert wire.reply(connection).status == 200


def test_past_the_drain_timeout_a_request_gets_503(fused_artifact):
    flags = ("--drain-delay", 0, "--drain-timeout", 1, "--body-timeout", PATIENCE)
    with (
        serve(fused_artifact, *flags) as server,
        socket.create_connection(("127.0.0.1", urlsplit(server.url).port), PATIENCE) as slow,
    ):
        slow.sendall(wire.score_request("never finished")[:-1])
        server.score("fine")
        server.process.send_signal(signal.SIGTERM)
        assert wire.reply(slow).json()["code"] == "unavailable"
        assert server.process.wait(PATIENCE) == 0


def test_sighup_takes_all_that_is_new_or_nothing(fused_artifact, demo_texts, tmp_path, bad):
    current, mode, keys = tmp_path / "current", tmp_path / "mode", tmp_path / "keys"
    policy, newer = tmp_path / "policy.toml", tmp_path / "newer"
    tiny.reseal(fused_artifact, newer, false_alarm_rate=0.1)
    broken = shutil.copytree(newer, tmp_path / "broken")
    (broken / "subspaces.npz").write_bytes(b"truncated")

    def configure(artifact, new_mode, key, callers='[callers]\nweb = "repair"'):
        current.unlink(missing_ok=True)
        current.symlink_to(artifact)
        mode.write_text(f"{new_mode}\n")
        keys.write_text(key)
        policy.write_text(callers)

    configure(fused_artifact, "shadow", OLD)
    with serve(
        current, "--mode-file", mode, "--api-key-file", keys, "--policy-file", policy
    ) as server:
        server.client.headers["authorization"] = f"Bearer {OLD}"
        old = server.score().json()["artifact"]
        for spoiled in [
            (broken, "enforce", NEW),
            (newer, "flag", NEW),
            (newer, "shadow", ""),
            (newer, "enforce", NEW, '[callers]\nweb = "flag"'),
        ]:
            configure(*spoiled)
            assert not server.reload()
            assert server.score("fine").json()["artifact"] == old
            assert server.metric("scad_info", mode="shadow") == 1
            assert server.admin("/v1/info").json()["callers"] == {"web": "repair"}
        assert "subspaces.npz" in "".join(server.log_lines)

        configure(newer, "enforce", f"{OLD}\n{NEW}")
        with ThreadPoolExecutor(4) as pool:
            during = [pool.submit(server.score, *demo_texts[:100]) for _ in range(20)]
            assert server.reload()
            assert {response.result().status_code for response in during} == {200}
        server.client.headers["authorization"] = f"Bearer {NEW}"
        new = server.score("fine").json()["artifact"]
        assert new != old
        assert server.metric("scad_info") == server.metric("scad_info", artifact=new) == 1
        assert server.metric("scad_false_alarm_rate") == 0.1
        assert server.client.post("/predict", json={"inputs": bad}).json()[0]["label"] == "REJECTED"


def test_memory_levels_off_over_reloads(fused_artifact, tmp_path, good):
    current = tmp_path / "current"
    current.symlink_to(fused_artifact)
    other = tiny.reseal(fused_artifact, tmp_path / "other", false_alarm_rate=0.1)
    with serve(current) as server:
        process = psutil.Process(server.process.pid)

        def least_memory(reloads):
            sizes = []
            for artifact in [other, fused_artifact] * (reloads // 2):
                current.unlink()
                current.symlink_to(artifact)
                assert server.reload()
                server.score(good).raise_for_status()
                sizes.append(process.memory_info().rss)
            return min(sizes[-4:])

        warm = least_memory(8)
        assert least_memory(16) - warm < 16 * 2**20


def test_cuda_that_does_not_work_stops_the_start(fused_artifact, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "CUDA" in failure("serve", fused_artifact, "--port", 0, "--device", "cuda")


def test_a_public_address_without_a_key_stops_the_start(fused_artifact):
    assert "needs an API key" in failure("serve", fused_artifact, "--port", 0, "--host", "0.0.0.0")


def test_a_port_in_use_stops_the_start(fused_artifact):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in failure("serve", fused_artifact, "--port", taken.getsockname()[1])


@pytest.mark.parametrize("command", [serve_cli.command, gateway_cli.command])
def test_every_flag_is_an_environment_variable(command):
    for option in command.params:
        if isinstance(option, click.Option):
            assert option.envvar == "SCAD_" + option.opts[0][2:].upper().replace("-", "_")
