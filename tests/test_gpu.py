"""`make test-gpu`: the CUDA path on the default model."""

import subprocess
import time

import faiss
import numpy as np
import pytest

from scad import Guard
from scad.fitting.clustering import nearest_neighbours
from scad.fitting.job import FitJob, fit
from tests import tiny

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def cuda(tmp_path_factory, tiny_traffic):
    out = tmp_path_factory.mktemp("gpu") / "guard"
    fit(
        FitJob(
            model=tiny.DEFAULT_MODEL,
            traffic=tiny_traffic,
            out=out,
            false_alarm_rate=0.05,
            device="cuda",
        )
    )
    return Guard.load(out, "auto")


def megabytes_used():
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return sum(map(int, subprocess.check_output(query).split()))


def test_fp16_on_cuda_follows_fp32_on_the_cpu(cuda, demo_texts):
    assert (cuda.classifier.device, cuda.classifier.graph) == ("cuda", "fp16")
    texts = demo_texts[1000:2000]
    exact = Guard.load(cuda.artifact.folder, "cpu", graph="fp32").score(texts)
    pairs = list(zip(cuda.score(texts), exact, strict=True))
    assert np.mean([half.label == full.label for half, full in pairs]) >= 0.995
    assert np.mean([half.reject == full.reject for half, full in pairs]) >= 0.99
    assert 0.025 <= np.mean([half.reject for half, _ in pairs]) <= 0.08


def test_a_verdict_does_not_depend_on_the_batch(cuda, demo_texts):
    texts = [*demo_texts[1000:1300], " ".join(demo_texts[:40])]
    pairs = list(zip(cuda.score(texts), (cuda.score([text])[0] for text in texts), strict=True))
    print("largest score difference:", max(abs(a.score - b.score) for a, b in pairs))
    assert np.mean([batched.reject == alone.reject for batched, alone in pairs]) >= 0.995


def test_faiss_finds_the_same_neighbours_on_the_gpu():
    assert faiss.get_num_gpus()
    points = np.random.default_rng(0).normal(size=(2000, 64)).astype(np.float32)
    assert np.mean(nearest_neighbours(points, "cuda") == nearest_neighbours(points, "cpu")) > 0.99


def test_cuda_outruns_the_cpu(cuda, demo_texts):
    rates = {}
    for guard in (cuda, Guard.load(cuda.artifact.folder, "cpu")):
        start = time.perf_counter()
        guard.score(demo_texts)
        rates[guard.classifier.device] = len(demo_texts) / (time.perf_counter() - start)
    print("texts a second:", rates)
    assert rates["cuda"] > rates["cpu"]


def test_memory_levels_off_over_random_shapes(cuda):
    rng = np.random.default_rng(0)
    used = []
    for _ in range(2):
        for _ in range(500):
            cuda.score(["good " * rng.integers(1, 500)] * rng.integers(1, 32))
        used.append(megabytes_used())
    print("GPU megabytes after 500 and 1,000 batches:", used)
    assert used[1] <= 1.1 * used[0]
