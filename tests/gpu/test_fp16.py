"""`make test-gpu` runs these on CUDA with a model of DistilBERT's size.

The usual suite runs the same checks on the CPU with a small one. Nothing here may import torch at
the top, or use the fixtures of tests/conftest.py.
"""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from scad.classifier.batches import pad, plan_batches
from scad.classifier.session import Session, choose_device
from tests.gpu import generated

SIZES = {"cpu": generated.SMALL, "cuda": generated.DISTILBERT}
BATCH_TOKENS = {"cpu": 512, "cuda": 16_384}


class Subject:
    def __init__(self, folder, device):
        self.device, self.size = choose_device(device), SIZES[device]
        self.projection = generated.write_graphs(folder, self.size)
        self.half = Session(folder, generated.SPEC, "fp16", device, 1)
        self.exact = Session(folder, generated.SPEC, "fp32", "cpu", 0)

    def run(self, batch):
        return self.half.run(batch, self.projection)

    def megabytes(self):
        if self.device == "cpu":
            return psutil.Process().memory_info().rss / 2**20
        query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
        return sum(map(int, subprocess.check_output(query).split()))


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def subject(request, tmp_path_factory):
    return Subject(tmp_path_factory.mktemp("generated"), request.param)


def relative_error(found, expected):
    return np.sqrt(np.mean((found - expected) ** 2) / expected.var(axis=0).mean())


def with_extremes(batch):
    return [*batch, np.arange(1, 513) % 400 + 1, np.array([1, 2])]


def test_fp16_follows_fp32_on_the_cpu(subject):
    texts = generated.sentences(subject.size, 200)
    for batch in (texts, with_extremes(texts[:6])):
        pairs = zip(subject.run(batch), subject.exact.run(batch, subject.projection), strict=True)
        errors = [relative_error(*pair) for pair in pairs]
        print("relative errors of logits, features, Z and projected states:", errors)
        assert max(errors) < 0.03


def test_outputs_hardly_depend_on_the_batch(subject):
    batch = with_extremes(generated.sentences(subject.size, 28))
    alone = [np.concatenate(each) for each in zip(*(subject.run([t]) for t in batch), strict=True)]
    errors = [relative_error(*pair) for pair in zip(subject.run(batch), alone, strict=True)]
    print("relative differences between batched and alone:", errors)
    assert max(errors) < 0.03


def test_two_lanes_share_a_session(subject):
    batches = [generated.sentences(subject.size, 1 + seed, seed) for seed in range(40)]
    with ThreadPoolExecutor(2) as lanes:
        together = list(lanes.map(subject.run, batches))
    for batch, outputs in zip(batches, together, strict=True):
        np.testing.assert_allclose(outputs[0], subject.run(batch)[0], atol=1e-3)


def test_memory_levels_off_over_random_shapes(subject):
    rng, used = np.random.default_rng(0), []
    for _ in range(2):
        for length in rng.integers(2, 513, 500 if subject.device == "cuda" else 40):
            count = rng.integers(BATCH_TOKENS[subject.device] // length) + 1
            subject.run([np.ones(length, np.int64)] * count)
        used.append(subject.megabytes())
    print("megabytes after the first and the second half:", used)
    assert used[1] <= 1.1 * used[0]


def texts_a_second(run, texts, batches, lanes):
    """Of the second pass, when every shape has been seen."""
    grouped = [[texts[index] for index in batch] for batch in batches]
    with ThreadPoolExecutor(lanes) as pool:
        for _ in range(2):
            start = time.perf_counter()
            assert sum(map(len, pool.map(run, grouped))) == len(texts)
    return len(texts) / (time.perf_counter() - start)


def test_throughput_beside_pytorch_in_half_precision(subject):
    """PyTorch gets its own fused encoder, texts sorted by length and its best batch size."""
    torch = pytest.importorskip("torch")
    size, device = subject.size, subject.device
    texts = generated.sentences(size, 20_000 if device == "cuda" else 100)
    lengths = [len(text) for text in texts]
    layer = torch.nn.TransformerEncoderLayer(
        size.width, size.heads, 4 * size.width, activation="gelu", batch_first=True
    )
    parts = [
        torch.nn.Embedding(size.words, size.width),
        torch.nn.TransformerEncoder(layer, size.layers, enable_nested_tensor=False),
        torch.nn.Linear(size.width, 2),
    ]
    embed, encode, classify = torch.nn.ModuleList(parts).to(device, torch.float16).eval()

    @torch.inference_mode()
    def bare(batch):
        grid, mask = (torch.from_numpy(each).to(device) for each in pad(batch, 0))
        return classify(encode(embed(grid), src_key_padding_mask=~mask)[:, 0]).cpu()

    budget = BATCH_TOKENS[device]
    ours = texts_a_second(
        lambda b: subject.run(b)[0], texts, plan_batches(lengths, budget, True), 2
    )
    theirs = {
        tokens: texts_a_second(bare, texts, plan_batches(lengths, tokens, True), 1)
        for tokens in (budget // 8, budget // 4, budget // 2, budget, 2 * budget)
    }
    print(f"texts a second: {ours:.0f}; PyTorch, by tokens a batch: {theirs}")
    if device == "cuda":
        assert ours > max(theirs.values())
