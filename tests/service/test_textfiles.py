import json
import resource
import stat

import psutil
import pytest
from prometheus_client import Counter

from scad.corpus import read_rows
from scad.service.textfiles import CappedFile
from tests.servers import serve, wait_until

DROPPED = Counter("dropped", "", registry=None)


def test_the_sample_ignores_verdicts_and_reads_as_traffic(start, tmp_path, good, bad):
    sample, rejected = tmp_path / "sample.jsonl", tmp_path / "rejected.jsonl"
    server = start(sample_file=sample, sample_rate=1, rejected_file=rejected)
    texts = [good, bad, 'two\nlines\u2028 "quoted" \u202e']
    response = server.score(*texts)
    results = response.json()["results"]
    count = sum(result["reject"] for result in results)
    wait_until(lambda: (sample.read_text() + rejected.read_text()).count("\n") == 3 + count)

    assert [row.text for row in read_rows(sample)] == texts
    first = json.loads(rejected.read_text().splitlines()[0])
    assert (first["text"], first["score"]) == (bad, results[1]["score"])
    assert first["request_id"] == response.headers["x-request-id"]
    assert stat.S_IMODE(sample.stat().st_mode) == 0o600


def test_the_sample_takes_its_share(start, tmp_path):
    server = start(sample_file=tmp_path / "sample.jsonl", sample_rate=0.25)
    for _ in range(4):
        server.score(*["a"] * 250)
    server.close()
    assert 150 < len(list(read_rows(tmp_path / "sample.jsonl"))) < 350


def test_a_file_stops_at_its_cap_and_restarts_when_moved(tmp_path, caplog):
    path = tmp_path / "texts.jsonl"
    file = CappedFile(path, 500, DROPPED)
    for _ in range(10):
        file.add(text="x" * 10)
    wait_until(lambda: "drops rows" in caplog.text)
    full = path.rename(tmp_path / "full.jsonl")
    file.add(text="fresh")
    file.close()
    assert 400 < full.stat().st_size <= 500
    assert {row.text for row in read_rows(full)} == {"x" * 10}
    assert [row.text for row in read_rows(path)][-1] == "fresh"


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux")
def test_a_disk_that_fills_leaves_whole_rows(fused_artifact, tmp_path):
    sample = tmp_path / "sample.jsonl"
    with serve(fused_artifact, "--sample-file", sample, "--sample-rate", 1) as server:
        limit = psutil.Process(server.process.pid).rlimit
        server.score("first")
        wait_until(sample.read_text)
        limit(resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))
        server.score("cut off " * 50)
        wait_until(lambda: server.metric("scad_dropped_rows_total", file="sample") == 1)
        limit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        server.score("last")
    assert [json.loads(line)["text"] for line in sample.read_text().splitlines()] == [
        "first",
        "last",
    ]


def test_half_a_row_from_a_crash_does_not_swallow_the_next(tmp_path):
    path = tmp_path / "texts.jsonl"
    path.write_text('{"text": "ha')
    file = CappedFile(path, 500, DROPPED)
    file.add(text="whole")
    file.close()
    assert json.loads(path.read_text().splitlines()[1])["text"] == "whole"
