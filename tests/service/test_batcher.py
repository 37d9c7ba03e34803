import random
import threading

import psutil
import pytest

from scad.service.queue.schedule import estimate_tokens
from tests.servers import PATIENCE, serve, wait_until
from tests.service import wire

FILLER = wire.score_request("fine")


def queue_up(server, requests):
    """Sends the requests while every lane is held, and returns their connections."""
    waiting = server.occupy_lanes(FILLER)
    connections = []
    for request in requests:
        connections.append(server.send(request))
        waiting += 1
        wait_until(lambda waiting=waiting: server.queued() == waiting)
    return connections


def test_callers_share_batches_and_get_their_own_verdicts(start, fused_guard, demo_texts):
    server = start(no_memory=True)
    texts = [*demo_texts[:30], " ".join(demo_texts[:60])]
    connections = queue_up(server, map(wire.score_request, texts))
    server.guard.release()
    for connection, text in zip(connections, texts, strict=True):
        (result,) = wire.reply(connection).json()["results"]
        (alone,) = fused_guard.score([text])
        assert result["reject"] == alone.reject
        assert result["score"] == pytest.approx(alone.score, abs=1e-3)
    assert max(map(len, server.guard.batches)) > 4
    budget = 2 * fused_guard.classifier.batch_tokens
    assert all(
        sum(map(estimate_tokens, batch)) <= budget for batch in server.guard.batches if batch[1:]
    )


def test_a_lone_surrogate_fails_only_its_caller(start):
    server = start()
    others = queue_up(server, [wire.score_request("good"), wire.score_request("bad")])
    assert wire.reply(server.send(wire.score_request("ok\ud800bad"))).status == 400
    server.guard.release()
    assert [wire.reply(other).status for other in others] == [200, 200]


def test_other_requests_are_served_while_the_longest_texts_hold_every_lane(start, demo_texts):
    server, finish = start(), threading.Event()
    longest = " ".join(demo_texts[:300])[:20_000]
    server.guard.before = lambda texts: longest in texts and finish.wait(PATIENCE)
    huge = [server.send(wire.score_request(longest, longest)) for _ in range(2)]
    wait_until(lambda: len(server.guard.batches) == server.guard.classifier.lanes)
    assert server.score("overtaker").status_code == 200
    assert len(server.score(*demo_texts[:100]).json()["results"]) == 100
    assert server.guard.scored.count(longest) == server.guard.classifier.lanes
    finish.set()
    assert [wire.reply(one).status for one in huge] == [200, 200]


def test_one_large_request_uses_every_lane(start, demo_texts):
    server = start()
    server.guard.hold()
    connection = server.send(wire.score_request(*demo_texts[:200]))
    wait_until(lambda: len(server.guard.batches) == server.guard.classifier.lanes)
    server.guard.release()
    assert wire.reply(connection).status == 200
    assert sorted(server.guard.scored) == sorted(demo_texts[:200])


def test_texts_of_clients_that_left_are_not_computed(start):
    server = start()
    for connection in queue_up(server, [wire.score_request("gone")] * 50):
        connection.close()
    wait_until(lambda: server.metric("scad_requests_total", status="499") == 50)
    server.guard.release()
    assert server.score("fine").status_code == 200
    assert "gone" not in server.guard.scored


def test_a_full_queue_answers_429(start, fused_guard):
    server = start(max_queue_requests=fused_guard.classifier.lanes + 1)
    (last,) = queue_up(server, [FILLER])
    response = server.score("one too many")
    assert (response.status_code, response.headers["retry-after"]) == (429, "1")
    server.guard.release()
    assert wire.reply(last).status == 200


def test_large_requests_leave_room_for_small_ones(start):
    server = start(max_queue_chars=10_000)
    assert server.score("a " * 8000).status_code == 200
    queue_up(server, [wire.score_request("a " * 2000)])
    assert server.score("a " * 2000).status_code == 429
    small = server.send(FILLER)
    wait_until(lambda: server.queued() == server.guard.classifier.lanes + 2)
    server.guard.release()
    assert wire.reply(small).status == 200


def test_a_deadline_ends_the_request_and_frees_its_place(start):
    server = start(request_timeout=0.2)
    server.guard.hold()
    response = server.score("fine")
    assert (response.status_code, response.json()["code"]) == (504, "deadline")
    assert server.metric("scad_queue_size") == 0


def test_a_hung_model_fails_liveness(start, monkeypatch):
    monkeypatch.setattr("scad.service.checker.MIN_HANG_SECONDS", 0)
    server = start(request_timeout=0.2)
    server.occupy_lanes(FILLER)
    wait_until(lambda: server.admin("/health/live").status_code == 503)


def test_after_the_model_raises_the_next_request_succeeds(start):
    server = start()
    faults = [RuntimeError("boom")]

    def raise_once(texts):
        if faults:
            raise faults.pop()

    server.guard.before = raise_once
    response = server.score("fine")
    assert (response.status_code, response.json()["code"]) == (500, "scoring_failed")
    assert server.score("fine").status_code == 200
    assert server.admin("/health/live").status_code == 200


def test_a_text_that_breaks_a_batch_fails_only_its_caller(start):
    server, poison = start(), "poison"

    def choke(texts):
        if poison in texts:
            raise RuntimeError("boom")

    server.guard.before = choke
    connections = queue_up(server, map(wire.score_request, ["a", poison, "a", "a", "a", "a"]))
    server.guard.release()
    assert [wire.reply(one).status for one in connections] == [200, 500, 200, 200, 200, 200]
    assert any(len(batch) > 1 and poison in batch for batch in server.guard.batches)


def test_a_dead_batcher_fails_its_callers_and_liveness(start):
    server = start()

    def die(texts):
        raise SystemExit

    server.guard.before = die
    assert [server.score("fine").status_code for _ in range(2)] == [503, 503]
    assert server.admin("/health/live").status_code == 503
    assert server.admin("/health/ready").status_code == 503


def test_nan_from_the_encoder_is_an_error(start, nan_encoder):
    server = start()
    with nan_encoder():
        response = server.score("never scored before")
        predicted = server.predict("never scored before")
    assert (response.status_code, response.json()["code"]) == (500, "scoring_failed")
    assert predicted.status_code == 500
    assert server.metric("scad_texts_total") == 0


def test_memory_levels_off_over_random_shapes(tiny_artifact, demo_texts):
    words, rng = " ".join(demo_texts[:200]).split(), random.Random(0)
    with serve(tiny_artifact, "--no-memory") as server:

        def memory_after(requests):
            for _ in range(requests):
                lengths = [int(2 ** rng.uniform(0, 8)) for _ in range(rng.randint(1, 3))]
                texts = [" ".join(rng.choices(words, k=length)) for length in lengths]
                server.score(*texts).raise_for_status()
            return psutil.Process(server.process.pid).memory_info().rss

        warm = memory_after(200)
        assert memory_after(1000) - warm < 16 * 2**20
