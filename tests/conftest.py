import os
from pathlib import Path

import pytest
from hypothesis import settings

from scad import Guard
from scad.fitting.job import FitJob, fit
from tests import tiny

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def demo_texts():
    return [row["text"] for row in tiny.reviews()]


@pytest.fixture(scope="session")
def kept(tmp_path_factory):
    """The folder of the fitted fixtures. Name one in SCAD_TEST_ARTIFACTS to reuse them."""
    folder = Path(os.environ.get("SCAD_TEST_ARTIFACTS") or tmp_path_factory.mktemp("artifacts"))
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture(scope="session")
def tiny_checkpoint(kept):
    folder = kept / "checkpoint"
    return folder if (folder / "tokenizer.json").exists() else tiny.make_checkpoint(folder)


@pytest.fixture(scope="session")
def tiny_traffic(kept, demo_texts):
    return tiny.write_texts(kept / "traffic.jsonl", demo_texts[:1000])


@pytest.fixture(scope="session")
def fit_once(kept, tiny_checkpoint, tiny_traffic):
    def run(name, **settings):
        if not (out := kept / name).exists():
            shared = {"model": str(tiny_checkpoint), "traffic": tiny_traffic, "threads": 1}
            fit(FitJob(out=out, false_alarm_rate=0.05, **shared, **settings))
        return out

    return run


@pytest.fixture(scope="session")
def tiny_artifact(fit_once):
    return fit_once("tiny", detector="scad")


@pytest.fixture(scope="session")
def tiny_guard(tiny_artifact):
    return Guard.load(tiny_artifact, "cpu", threads=1)


@pytest.fixture(scope="session")
def fused_artifact(fit_once):
    return fit_once("fused", max_tokens=200_000)


@pytest.fixture(scope="session")
def fused_guard(fused_artifact):
    return Guard.load(fused_artifact, "cpu", threads=2)


@pytest.fixture
def fit_tiny(tmp_path, tiny_checkpoint):
    """Fits `scad` on some texts at a rate of 0.05, unless the settings say otherwise."""

    def run(texts, **settings):
        defaults = {
            "model": str(tiny_checkpoint),
            "out": tmp_path / "out",
            "detector": "scad",
            "false_alarm_rate": 0.05,
            "threads": 1,
        }
        job = FitJob(
            traffic=tiny.write_texts(tmp_path / "traffic.jsonl", texts), **defaults | settings
        )
        fit(job)
        return Guard.load(job.out, "cpu", threads=1)

    return run
