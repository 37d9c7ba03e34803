import pytest

from tests import tiny


@pytest.fixture
def calibrate(tmp_path):
    """Runs `scad calibrate` on some texts, and writes to tmp_path / "new"."""

    def run(artifact, texts, *flags):
        traffic = tiny.write_texts(tmp_path / "new.jsonl", texts)
        return tiny.scad(
            "calibrate", artifact, "--traffic", traffic, "--out", tmp_path / "new", *flags
        )

    return run
