import os

import onnxruntime
import pytest

from scad import Guard
from scad.classifier import session
from scad.classifier.device import cpu_limit
from scad.errors import DeviceError

without_cuda = pytest.mark.skipif(not session.cuda_fault(), reason="CUDA works here")


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({}, 64),
        ({"sys/fs/cgroup/cpu.max": "200000 100000"}, 2),
        ({"sys/fs/cgroup/cpu.max": "50000 100000"}, 1),
        ({"sys/fs/cgroup/cpu.max": "max 100000"}, 64),
        (
            {
                "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "200000",
                "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
            },
            2,
        ),
        (
            {
                "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1",
                "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
            },
            64,
        ),
        (
            {
                "proc/self/cgroup": "0::/pod/container",
                "sys/fs/cgroup/pod/cpu.max": "300000 100000",
                "sys/fs/cgroup/pod/container/cpu.max": "max 100000",
            },
            3,
        ),
    ],
)
def test_threads_follow_the_container_limit_on_a_64_core_host(
    tmp_path, monkeypatch, files, threads
):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    assert cpu_limit(tmp_path) == threads


@without_cuda
def test_cuda_is_refused_with_the_reason_and_auto_takes_the_cpu(tiny_artifact):
    with pytest.raises(DeviceError, match=r"CUDA does not work here: .+"):
        Guard.load(tiny_artifact, "cuda")
    assert Guard.load(tiny_artifact).info()["device"] == "cpu"


@without_cuda
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_silent_fall_back_to_the_cpu_counts_as_no_cuda(monkeypatch):
    providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers)
    assert "could not load CUDA" in session.cuda_fault.__wrapped__()
