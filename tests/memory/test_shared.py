import asyncio
import signal

import pytest
import valkey

from scad.errors import InputError
from scad.memory import Memory, shared
from scad.memory import memory as memory_module
from tests.memory.traffic import ATTACK, ORIGINAL, ranking, review, sent, swapped, unrelated
from tests.valkey import PASSWORD, valkey_server

SECRET = "a secret for the tests"


@pytest.fixture
def store(monkeypatch):
    monkeypatch.setattr(shared, "_PATIENCE_SECONDS", 30)
    monkeypatch.setattr(shared, "_REST_SECONDS", 0)
    with valkey_server() as server:
        yield server


def with_replicas(url, count, scenario):
    async def run():
        replicas = [Memory(url=url, secret=SECRET) for _ in range(count)]
        try:
            return await scenario(*replicas)
        finally:
            for replica in replicas:
                await replica.close()

    return asyncio.run(run())


async def ask(replica, *queries):
    return await replica.review(*zip(*queries, strict=True))


def test_replicas_that_take_turns_answer_as_one_does(store):
    votes = [(f"{ATTACK[0]} {'so ' * n}", ATTACK[1]) for n in range(30)]
    queries = [*ranking(), *unrelated(20), sent(""), ATTACK, *votes, ATTACK]

    async def in_turn(*replicas):
        return [(await ask(replicas[n % 3], query))[0] for n, query in enumerate(queries)]

    verdicts = with_replicas(store.url, 3, in_turn)
    assert verdicts == review(Memory(secret=SECRET), queries)
    assert verdicts[-1].reason == "search"


def test_a_new_replica_knows_a_search_and_what_was_accepted(store):
    victim = sent(swapped(3), 0, 0.02)
    with_replicas(store.url, 1, lambda first: ask(first, victim, *ranking(), ATTACK))
    verdicts = with_replicas(store.url, 1, lambda later: ask(later, ATTACK, victim))
    assert [verdict.reason for verdict in verdicts] == ["search", None]


def test_an_idle_replica_passes_on_what_it_accepted(store, monkeypatch):
    monkeypatch.setattr(memory_module, "_IDLE_SECONDS", 0)
    victim = sent(swapped(3), 0, 0.02)

    async def scenario(idle, busy):
        await ask(idle, victim)
        await idle._sending
        return await ask(busy, *ranking(), ATTACK, victim)

    assert with_replicas(store.url, 2, scenario)[-1].reason is None


def test_a_batch_is_one_command_and_the_store_holds_no_text_in_a_fixed_size(store):
    client = valkey.from_url(store.url)

    async def scenario(replica):
        replica._sending = asyncio.get_running_loop().create_future()
        await ask(replica, sent(ORIGINAL))
        size = client.strlen(*client.keys())
        for seed in range(5):
            await ask(replica, *unrelated(32, seed))
        return size, client.info("commandstats")["cmdstat_eval"]["calls"]

    size, calls = with_replicas(store.url, 1, scenario)
    (key,) = client.keys()
    assert (calls, client.strlen(key)) == (6, size)
    assert size < 300e6
    search = "return string.find(redis.call('GET', KEYS[1]), 'friends', 1, true)"
    assert client.eval(search, 1, key) is None
    client.close()


def test_without_the_store_a_replica_goes_on_alone_and_then_returns(store, caplog):
    async def scenario(replica):
        await ask(replica, *ranking())
        store.kill()
        assert (await ask(replica, ATTACK))[0].reason == "search"
        assert (replica.counts.store_faults, replica.counts.store_up) == (1, False)
        store.start()
        assert (await ask(replica, sent(swapped(3), 0, 0.1)))[0].reason == "search"
        assert (replica.counts.store_faults, replica.counts.store_up) == (1, True)

    with_replicas(store.url, 1, scenario)
    assert caplog.messages.count("memory_store_down") == 1
    assert with_replicas(store.url, 1, lambda other: ask(other, ATTACK))[0].reason == "search"


def test_a_store_that_hangs_is_not_waited_for_and_its_late_answer_is_not_taken(store, monkeypatch):
    async def scenario(replica):
        await ask(replica, *ranking())
        store.process.send_signal(signal.SIGSTOP)
        with monkeypatch.context() as hurried:
            hurried.setattr(shared, "_PATIENCE_SECONDS", 0.05)
            assert (await ask(replica, ATTACK))[0].reason == "search"
        store.process.send_signal(signal.SIGCONT)
        assert not any(verdict.reject for verdict in await ask(replica, *unrelated(3)))
        assert (replica.counts.store_faults, replica.counts.store_up) == (1, True)

    with_replicas(store.url, 1, scenario)


def test_a_wrong_password_is_a_fault_that_does_not_show_it(store, caplog):
    async def scenario(replica):
        await ask(replica, ATTACK)
        return replica.counts.store_faults

    assert with_replicas(store.url.replace(PASSWORD, "hunter2"), 1, scenario) == 1
    (record,) = caplog.records
    assert "password" in record.fields["problem"]
    assert "hunter2" not in str(vars(record))


@pytest.mark.parametrize(
    ("url", "secret", "cause"),
    [
        ("redis://127.0.0.1", None, "SCAD_MEMORY_SECRET"),
        ("redis://127.0.0.1", "short", "16 characters"),
        ("127.0.0.1:6379", SECRET, "must look like"),
        ("redis://:hunter2/x@127.0.0.1", SECRET, "percent-encoded"),
    ],
)
def test_bad_settings_are_named(url, secret, cause):
    with pytest.raises(InputError, match=cause) as error:
        Memory(url=url, secret=secret)
    assert "hunter2" not in str(error.value)
