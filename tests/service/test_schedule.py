from hypothesis import given
from hypothesis import strategies as st

from scad.service.queue.schedule import Job, Schedule

BUDGET = 512
SHORT = ["a short text"]
LONG = ["word " * 24] * 256
HUGE = ["word " * 4000] * 10


def scheduled(*requests):
    schedule, jobs = Schedule(BUDGET), [Job(texts) for texts in requests]
    for job in jobs:
        schedule.add(job)
    return schedule, jobs


def test_a_short_request_is_next_however_many_long_ones_wait():
    schedule, _ = scheduled(*[HUGE] * 20)
    schedule.take()
    schedule.add(short := Job(SHORT))
    assert [piece.job for piece in schedule.take()] == [short]


def test_a_flood_of_short_requests_leaves_the_others_their_turns():
    schedule, (short, long, huge, *_) = scheduled(SHORT, LONG, HUGE, *[SHORT] * 2000)
    served = [schedule.take()[0].job.texts for _ in range(9)]
    assert served == [short.texts, long.texts, huge.texts] * 3


def test_long_requests_share_a_batch_and_the_longest_take_turns():
    schedule, _ = scheduled(LONG, LONG)
    assert [len(piece.texts) for piece in schedule.take()] == [8, 8]
    schedule, jobs = scheduled(HUGE, HUGE, HUGE)
    assert [schedule.take()[0].job for _ in range(9)] == jobs * 3


def test_short_requests_keep_their_order_and_fill_batches():
    schedule, jobs = scheduled(*[LONG[:1]] * 100)
    served = list(iter(schedule.take, []))
    assert [piece.job for batch in served for piece in batch] == jobs
    assert [len(batch) for batch in served] == [32, 32, 32, 4]


def test_batches_grow_with_the_requests_that_wait_and_not_with_their_size():
    sizes = [len(scheduled(*[LONG[:1]] * waiting)[0].take()) for waiting in (16, 24, 1000)]
    assert sizes == [16, 24, 32]
    assert sum(piece.tokens for piece in scheduled(*[LONG] * 8)[0].take()) <= BUDGET


def test_idle_lanes_share_what_waits():
    schedule, _ = scheduled(*[SHORT] * 10)
    assert [len(schedule.take(lanes)) for lanes in (2, 1)] == [5, 5]


def test_the_spare_lane_takes_no_text_over_the_budget():
    schedule, _ = scheduled(HUGE, [*SHORT, *HUGE, *SHORT])
    assert [piece.texts for piece in schedule.take(oversize=False)] == [SHORT]
    assert schedule.take(oversize=False) == []


@given(st.lists(st.lists(st.integers(0, 4000), min_size=1, max_size=20), max_size=20))
def test_every_text_is_served_once_in_order_and_within_the_budget(requests):
    schedule, jobs = scheduled(*[["a" * length for length in lengths] for lengths in requests])
    served = {job: [] for job in jobs}
    for batch in iter(schedule.take, []):
        alone = len(batch) == len(batch[0].texts) == 1
        assert alone or sum(piece.tokens for piece in batch) <= BUDGET
        for piece in batch:
            assert piece.start == len(served[piece.job])
            served[piece.job] += piece.texts
    assert all(texts == job.texts for job, texts in served.items())
