"""A rolling restart behind a real nginx, with the shipped configuration."""

import contextlib
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.deploy.programs import ROOT, daemon, free_ports, program
from tests.servers import PATIENCE, serve, wait_until

CLIENTS = 4


@contextlib.contextmanager
def nginx(folder, front, replicas):
    site = (ROOT / "docker/nginx.conf").read_text()
    for shipped, port in zip((8000, 8010, 8020), (front, *replicas), strict=True):
        assert f"127.0.0.1:{shipped}" in site
        site = site.replace(f"127.0.0.1:{shipped}", f"127.0.0.1:{port}")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {kind};\n" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; pid nginx.pid; error_log stderr; events {}\n"
        f"http {{\naccess_log off;\n{scratch}{site}}}"
    )
    with (
        httpx.Client(
            base_url=f"http://127.0.0.1:{front}", timeout=PATIENCE, trust_env=False
        ) as client,
        daemon("nginx", "-p", folder, "-c", "nginx.conf", client=client, path="/health/ready"),
    ):
        yield client


def test_restarting_two_replicas_in_turn_loses_no_request(tiny_artifact, demo_texts, tmp_path):
    program("nginx")
    front, *ports = free_ports(3)
    done = threading.Event()

    def load(client, count):
        outcomes = Counter()
        while not done.is_set():
            body, forged = {"texts": demo_texts[:count]}, {"X-Caller": "someone else"}
            response = client.post("/v1/score", json=body, headers=forged)
            whole = response.is_success and len(response.json()["results"]) == count
            outcomes["answered" if whole else response.status_code] += 1
        return outcomes

    def wait_for_load(replica):
        wait_until(lambda: replica.metric("scad_requests_total", status="200") >= 100)
        metrics = replica.admin("/metrics").text
        assert 'caller="127.0.0.1"' in metrics and "someone" not in metrics

    with contextlib.ExitStack() as stack:

        def start(port):
            flags = "--port", port, "--admin-port", 0, "--caller-header", "X-Caller"
            return stack.enter_context(serve(tiny_artifact, *flags, "--drain-delay", 0.2))

        replicas = [start(port) for port in ports]
        client = stack.enter_context(nginx(tmp_path, front, ports))
        assert client.get("/metrics").status_code == 404
        pool = stack.enter_context(ThreadPoolExecutor(CLIENTS))
        stack.callback(done.set)
        clients = [pool.submit(load, client, count + 1) for count in range(CLIENTS)]
        for replica, port in zip(replicas, ports, strict=True):
            wait_for_load(replica)
            replica.process.terminate()
            assert replica.process.wait(PATIENCE) == 0
            wait_for_load(start(port))
        done.set()
        outcomes = sum((each.result() for each in clients), Counter())

    print(dict(outcomes))
    assert set(outcomes) == {"answered"}
