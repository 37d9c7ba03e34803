import contextlib
import re

import onnxruntime
import pytest

from tests.service.threaded import Threaded, WatchedGuard


@pytest.fixture
def start(fused_guard):
    """Starts a server with the given settings."""
    with contextlib.ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            contextlib.closing(Threaded(WatchedGuard(fused_guard), **settings))
        )


@pytest.fixture(scope="session")
def shared(fused_guard):
    """A server for tests that disturb and count nothing. With no memory, their order is free."""
    with contextlib.closing(Threaded(WatchedGuard(fused_guard), no_memory=True)) as server:
        yield server


@pytest.fixture(scope="session")
def by_score(fused_guard, demo_texts):
    texts = list(dict.fromkeys(demo_texts[1000:1400]))
    return sorted(
        zip(fused_guard.score(texts), texts, strict=True), key=lambda pair: pair[0].p_value
    )


@pytest.fixture(scope="session")
def bad(by_score):
    """A text that the guard rejects and cannot repair."""
    return next(text for verdict, text in by_score if verdict.reject and not verdict.repaired)


@pytest.fixture(scope="session")
def good(by_score):
    """A text that the guard accepts."""
    verdict, text = by_score[-1]
    assert not verdict.reject
    return text


@pytest.fixture(scope="session")
def typo(fused_guard, demo_texts):
    """A misspelled text that the guard rejects, and whose repair has another label."""
    texts = [re.sub(r"(\w\w)(\w)(\w)\b", r"\1\3\2", text) for text in demo_texts[1000:1300]]
    texts += [
        re.sub(r"\b(\w\w)(\w)(\w\w+)", r"\1\2\2\3", text, count=2) for text in demo_texts[1000:1300]
    ]
    return next(
        text
        for text, verdict in zip(texts, fused_guard.score(texts), strict=True)
        if verdict.repaired and verdict.repaired.label != verdict.label
    )


@pytest.fixture(scope="session")
def repaired(fused_guard, typo):
    return fused_guard.score([typo])[0].repaired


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
