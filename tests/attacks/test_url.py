import contextlib
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from scad.cli import main
from scad.memory import shared
from scad.service.settings import GatewaySettings
from tests import tiny
from tests.servers import wait_until
from tests.service.gateway.sentiment_api import SentimentApi
from tests.service.threaded import Threaded, WatchedGuard
from tests.valkey import valkey_server


@pytest.fixture
def start(tiny_guard, monkeypatch):
    monkeypatch.setenv("SCAD_MEMORY_SECRET", "a secret for the tests")
    monkeypatch.setattr(shared, "_PATIENCE_SECONDS", 30)
    with contextlib.ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            contextlib.closing(Threaded(WatchedGuard(tiny_guard), **settings))
        )


@pytest.fixture
def attack(tmp_path):
    source, out = tmp_path / "texts.jsonl", tmp_path / "attacks.jsonl"
    rows = [row for row in tiny.reviews()[1000:] if 12 <= len(row["text"].split()) <= 25][:30]
    source.write_text("".join(json.dumps(row) + "\n" for row in rows))

    def run(urls, *flags, folder=()):
        arguments = [*folder, source, "--recipe", "deepwordbug", "--out", out, "--threads", 1]
        arguments += [*(f"--url={url}" for url in urls), *flags]
        result = CliRunner().invoke(main, ["attack", *map(str, arguments)])
        lines = out.read_text().splitlines() if result.exit_code == 0 else []
        return result, [json.loads(line) for line in lines]

    return run


def test_the_memory_stops_most_searches_that_fool_a_server_without_one(attack, start):
    forgetful, server = start(no_memory=True), start()
    _, alone = attack([forgetful.url], "--batch-size", 32)
    assert len(alone) >= 8
    for record in alone:
        best, *_ = forgetful.predict(record["text"]).json()
        assert best["label"] == tiny.SENTIMENTS[1 - record["label"]]
    result, remembered = attack([server.url + "/predict"], "--batch-size", 32)
    assert "deepwordbug-adaptive-verdict: " in result.stdout
    assert len(remembered) <= len(alone) / 3


def test_three_replicas_in_turn_match_one(attack, start):
    flags, single = ("--keep-failed", "--max-texts", 8, "--search", "narrow"), start()
    _, one = attack([single.url], *flags)
    with valkey_server() as store:
        replicas = [start(memory_url=store.url) for _ in range(3)]
        _, three = attack([replica.url for replica in replicas], *flags)
    searches = sum(replica.metric("scad_searches_total") for replica in replicas)
    assert searches == single.metric("scad_searches_total") > 0
    assert all(replica.guard.scored for replica in replicas)
    assert one
    assert three == one


def test_killing_the_store_under_load_loses_no_request(start, demo_texts):
    with valkey_server() as store, ThreadPoolExecutor(4) as pool:
        server, stop, statuses = start(memory_url=store.url), threading.Event(), []

        def load(texts):
            while not stop.is_set():
                statuses.append(server.predict(texts[len(statuses) % len(texts)]).status_code)

        clients = [pool.submit(load, demo_texts[number::4]) for number in range(4)]
        try:
            wait_until(lambda: len(statuses) > 50)
            assert server.metric("scad_memory_store_errors_total") == 0
            store.kill()
            wait_until(lambda: server.metric("scad_memory_store_errors_total") > 50)
        finally:
            stop.set()
    assert [client.exception() for client in clients] == [None] * 4
    assert set(statuses) == {200}


def test_with_the_artifact_the_server_never_sees_the_originals(attack, start, tiny_artifact):
    server = start()
    flags = "--search", "blind", "--search", "words", "--keep-failed", "--max-texts", 10
    _, records = attack([server.url], *flags, folder=[tiny_artifact])
    originals = [record["original"] for record in records]
    assert len({record["attack"] for record in records}) == 2
    assert len(set(originals)) == len(originals)
    assert not set(originals) & set(server.guard.scored)


def test_a_gateway_that_refuses_whole_batches_and_gives_bare_labels(attack, start, tiny_guard):
    with contextlib.closing(SentimentApi(tiny_guard.classifier)) as api:
        gateway = GatewaySettings(upstream=api.url, routes=("/predict",))
        server = start(gateway=gateway, mode="enforce", no_memory=True)
        _, records = attack([server.url], "--search", "blind", "--batch-size", 32)
    assert server.metric("scad_texts_total", verdict="reject") > 0
    assert records
    for record in records:
        (verdict,) = tiny_guard.score([record["text"]])
        assert (verdict.reject, verdict.label) == (False, tiny.SENTIMENTS[1 - record["label"]])


def test_a_key_comes_from_the_environment(attack, start, tmp_path, monkeypatch):
    (keys := tmp_path / "keys").write_text("a-key-for-the-tests\n")
    server = start(api_key_file=keys)
    assert "SCAD_ATTACK_KEY" in attack([server.url])[0].stderr
    monkeypatch.setenv("SCAD_ATTACK_KEY", "a-key-for-the-tests")
    assert attack([server.url], "--max-texts", 1)[0].exit_code == 0


def test_a_wrong_address_is_named(attack, start):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert "did not answer" in attack([closed])[0].stderr
    assert "answered 404" in attack([start().url + "/nowhere"])[0].stderr
    assert "must look like" in attack(["models/mine"])[0].stderr
    assert "DIR before FILE, or --url" in attack([])[0].stderr
