import json
import shutil
import subprocess
import sys

import faiss
import numpy as np
import pytest

from scad import Guard
from scad.artifact.manifest import read_manifest, write_manifest
from scad.artifact.staging import staged
from scad.errors import ArtifactError, InputError


@pytest.fixture
def copy(tiny_artifact, tmp_path):
    return shutil.copytree(tiny_artifact, tmp_path / "copy")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_any_truncated_or_missing_file_is_named(copy):
    for name, whole in contents(copy).items():
        (copy / name).write_bytes(whole[: len(whole) // 2])
        with pytest.raises(ArtifactError, match=name):
            Guard.load(copy)
        (copy / name).unlink()
        with pytest.raises(ArtifactError, match=name):
            Guard.load(copy)
        (copy / name).write_bytes(whole)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99, "new": 1}, "format version 99"),
        ({"false_alarm_rate": 0.5}, "was edited"),
    ],
)
def test_a_newer_or_edited_manifest_is_refused(copy, change, message):
    path = copy / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ArtifactError, match=message):
        Guard.load(copy)


def test_a_fit_killed_halfway_leaves_the_old_artifact(
    copy, tiny_checkpoint, tiny_traffic, fit_tiny, demo_texts
):
    before = contents(copy)
    flags = ["--model", tiny_checkpoint, "--traffic", tiny_traffic, "--out", copy]
    with subprocess.Popen(
        [sys.executable, "-m", "scad", "fit", *flags], stderr=subprocess.PIPE
    ) as job:
        assert any(line.startswith(b"Fitting on") for line in job.stderr)
        job.kill()
    assert contents(copy) == before
    assert fit_tiny(demo_texts[:120], out=copy).info()["calibration_texts"] == 120
    assert not list(copy.parent.glob(".*"))


def test_files_that_are_not_the_artifacts_are_never_replaced(copy):
    (copy / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"), staged(copy):
        pass
    assert (copy / "notes.txt").read_text() == "mine"


def test_a_detector_that_lacks_an_array_is_named(fused_artifact, tmp_path):
    folder = shutil.copytree(fused_artifact, tmp_path / "lacking")
    manifest = read_manifest(folder)
    arrays = dict(np.load(folder / "detector.npz"))
    del arrays["gates"]
    np.savez(folder / "detector.npz", **arrays)
    (folder / "manifest.json").unlink()
    write_manifest(folder, manifest)
    with pytest.raises(ArtifactError, match=r"detector\.npz has no array 'gates'"):
        Guard.load(folder)


def test_two_jobs_cannot_write_one_target(tmp_path):
    with staged(tmp_path / "out") as folder:
        (folder / "first").touch()
        with pytest.raises(InputError, match="another job"), staged(tmp_path / "out"):
            pass
    assert list(contents(tmp_path / "out")) == ["first"]


def test_it_holds_plain_arrays_and_no_text_of_the_users(fit_tiny, demo_texts):
    secret = "Zyxqvorn"
    guard = fit_tiny(
        [f"{text} {secret}" for text in demo_texts[:150]], detector="fused", max_tokens=10_000
    )
    folder = guard.artifact.folder
    for content in contents(folder).values():
        assert secret.lower().encode() not in content.lower()
        assert demo_texts[0].encode() not in content
    for path in folder.glob("*.npz"):
        assert all(
            array.dtype.kind in "fiu" for array in np.load(path, allow_pickle=False).values()
        )
    assert faiss.read_index(str(folder / "features.faiss")).ntotal == 150
