import contextlib

import onnxruntime
import pytest

from scad import Guard
from tests.service.threaded import Threaded, WatchedGuard


@pytest.fixture(scope="session")
def two_lanes(tiny_artifact):
    return Guard.load(tiny_artifact, "cpu", threads=2)


@pytest.fixture
def start(two_lanes):
    """Starts a server with the given settings."""
    with contextlib.ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            contextlib.closing(Threaded(WatchedGuard(two_lanes), **settings))
        )


@pytest.fixture(scope="session")
def shared(two_lanes):
    """A server with the default settings, for tests that disturb and count nothing."""
    with contextlib.closing(Threaded(WatchedGuard(two_lanes))) as server:
        yield server


@pytest.fixture(scope="session")
def by_score(tiny_guard, demo_texts):
    texts = list(dict.fromkeys(demo_texts[1000:1400]))
    return sorted(
        zip(tiny_guard.score(texts), texts, strict=True), key=lambda pair: pair[0].p_value
    )


@pytest.fixture(scope="session")
def bad(by_score):
    """A text that the tiny guard rejects."""
    verdict, text = by_score[0]
    assert verdict.reject
    return text


@pytest.fixture(scope="session")
def good(by_score):
    """A text that the tiny guard accepts."""
    verdict, text = by_score[-1]
    assert not verdict.reject
    return text


@pytest.fixture
def nan_encoder(monkeypatch):
    """Within it, every number that ONNX Runtime returns is NaN."""
    run = onnxruntime.InferenceSession.run

    def run_to_nan(*args, **kwargs):
        return [output * float("nan") for output in run(*args, **kwargs)]

    @contextlib.contextmanager
    def patched():
        with monkeypatch.context() as patch:
            patch.setattr(onnxruntime.InferenceSession, "run", run_to_nan)
            yield

    return patched
