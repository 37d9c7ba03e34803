import json
import shutil
import signal

import psutil
import pytest

from scad.errors import ArtifactError
from scad.service.queue.workers import automatic_workers, load_backend
from scad.service.settings import Settings
from tests import tiny
from tests.servers import PATIENCE, serve, wait_until
from tests.service.test_api import assert_same


def workers_of(server):
    return psutil.Process(server.process.pid).children()


def have_ended(processes):
    try:
        return all(not one.is_running() or one.status() == "zombie" for one in processes)
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("device", "cores", "count"),
    [("cpu", 64, 0), ("cuda", 2, 0), ("cuda", 4, 2), ("cuda", 16, 8), ("cuda", 96, 8)],
)
def test_a_gpu_gets_workers_by_itself(device, cores, count):
    assert automatic_workers(device, cores) == count


def test_workers_give_the_guards_verdicts_and_whole_metrics_through_a_reload_and_a_drain(
    fused_artifact, fused_guard, demo_texts, typo, tmp_path
):
    current, texts = tmp_path / "current", [*demo_texts[:200], typo]
    current.symlink_to(fused_artifact)
    with serve(current, "--workers", 2, "--drain-delay", PATIENCE) as server:
        first = workers_of(server)
        assert len(first) == server.metric("scad_workers") == 2
        results = server.score(*texts).json()["results"]
        for result, verdict in zip(results, fused_guard.score(texts), strict=True):
            assert_same(result, verdict)
        assert server.metric("scad_texts_total") == len(texts)
        assert server.metric("scad_batch_windows_sum") >= len(texts)

        assert server.reload()
        assert workers_of(server) == first
        current.unlink()
        current.symlink_to(tiny.reseal(fused_artifact, tmp_path / "new", false_alarm_rate=0.1))
        assert server.reload()
        wait_until(lambda: have_ended(first))
        second = workers_of(server)

        for process in (server.process, *second):
            process.terminate()
        wait_until(lambda: server.admin("/health/ready").status_code == 503)
        assert server.score(*texts).status_code == 200
    assert server.process.returncode == 0
    assert have_ended(second)
    assert all(json.loads(line)["level"] == "info" for line in server.log_lines)


def test_a_dead_worker_fails_closed_until_a_reload_and_none_outlives_the_server(fused_artifact):
    with serve(fused_artifact, "--workers", 1) as server:
        workers_of(server)[0].kill()
        assert server.predict("fine").status_code == 503
        assert server.admin("/health/live").status_code == 503
        assert server.reload()
        assert server.predict("fine").status_code == 200
        workers = workers_of(server)
        server.process.send_signal(signal.SIGKILL)
        wait_until(lambda: have_ended(workers))


def test_a_workers_failure_to_load_is_the_servers(fused_artifact, tmp_path):
    broken = shutil.copytree(fused_artifact, tmp_path / "broken")
    (broken / "subspaces.npz").write_bytes(b"truncated")
    with pytest.raises(ArtifactError, match=r"subspaces\.npz"):
        load_backend(broken, Settings(directory=broken, workers=1), None)
