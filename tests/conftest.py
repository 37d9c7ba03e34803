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
def tiny_checkpoint(tmp_path_factory):
    return tiny.make_checkpoint(tmp_path_factory.mktemp("checkpoint"))


@pytest.fixture(scope="session")
def tiny_traffic(tmp_path_factory, demo_texts):
    return tiny.write_texts(tmp_path_factory.mktemp("texts") / "traffic.jsonl", demo_texts[:1000])


@pytest.fixture(scope="session")
def tiny_artifact(tmp_path_factory, tiny_checkpoint, tiny_traffic):
    out = tmp_path_factory.mktemp("artifacts") / "tiny"
    fit(
        FitJob(
            model=str(tiny_checkpoint),
            traffic=tiny_traffic,
            out=out,
            detector="scad",
            false_alarm_rate=0.05,
            threads=1,
        )
    )
    return out


@pytest.fixture(scope="session")
def tiny_guard(tiny_artifact):
    return Guard.load(tiny_artifact, "cpu", threads=1)


@pytest.fixture(scope="session")
def fused_artifact(tmp_path_factory, tiny_checkpoint, tiny_traffic):
    out = tmp_path_factory.mktemp("artifacts") / "fused"
    fit(
        FitJob(
            model=str(tiny_checkpoint),
            traffic=tiny_traffic,
            out=out,
            false_alarm_rate=0.05,
            max_tokens=200_000,
            threads=1,
        )
    )
    return out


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
