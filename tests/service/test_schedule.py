from scad.service.schedule import Job, Schedule, fill

BUDGET = 512
SHORT = ["a short text"]
HUGE = ["word " * 4000] * 10


def batches(schedule):
    """Serves the schedule as one lane does, with a token for each word."""
    while jobs := schedule.take(BUDGET, len(schedule)):
        for job in jobs:
            for text in job.texts_to_split(BUDGET // len(jobs)):
                words = text.split()
                job.add_windows([words[at : at + BUDGET] for at in range(0, len(words), BUDGET)])
        batch = fill(jobs, BUDGET)
        for piece in batch:
            piece.job.queued_at = None
        schedule.give_back(jobs, batch)
        yield batch


def scheduled(*requests):
    schedule, jobs = Schedule(), [Job(texts) for texts in requests]
    for job in jobs:
        schedule.add(job)
    return schedule, jobs


def test_a_short_request_is_next_however_many_long_ones_wait():
    schedule, _ = scheduled(*[HUGE] * 20)
    served = batches(schedule)
    next(served)
    schedule.add(short := Job(SHORT))
    assert [piece.job for piece in next(served)] == [short]


def test_a_flood_of_short_requests_leaves_long_ones_half_the_batches():
    schedule, (huge, *_) = scheduled(HUGE, *[SHORT] * 2000)
    served = batches(schedule)
    assert [next(served)[0].job is huge for _ in range(8)] == [False, True] * 4


def test_long_requests_take_turns():
    schedule, jobs = scheduled(HUGE, HUGE, HUGE)
    served = batches(schedule)
    assert [next(served)[0].job for _ in range(9)] == jobs * 3


def test_short_requests_keep_their_order_and_fill_batches():
    schedule, jobs = scheduled(*[["a " * 30]] * 100)
    served = list(batches(schedule))
    assert [piece.job for batch in served for piece in batch] == jobs
    assert [len(batch) for batch in served] == [17] * 5 + [15]


def test_every_window_is_served_once():
    schedule, jobs = scheduled(SHORT * 256, HUGE, SHORT, ["a " * 600, "b"])
    served = [piece[:3] for batch in batches(schedule) for piece in batch]
    assert len(served) == len(set(served)) == 256 + 80 + 1 + 3
    assert not any(job.has_work for job in jobs)
