"""A real Prometheus on loopback, with the shipped rules."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import httpx
import yaml

from tests.deploy.programs import RULES, daemon, free_ports
from tests.servers import wait_until


class Prometheus:
    def __init__(self, client: httpx.Client) -> None:
        self.client = client

    def query(self, expression: str) -> list[tuple[dict[str, str], float]]:
        answer = self.client.post("/api/v1/query", data={"query": expression}).json()
        assert answer["status"] == "success", (expression, answer)
        return [(each["metric"], float(each["value"][1])) for each in answer["data"]["result"]]

    def total(self, expression: str) -> float:
        return sum(value for _, value in self.query(expression))


@contextlib.contextmanager
def prometheus(jobs: Mapping[str, Sequence[str]], interval: str) -> Iterator[Prometheus]:
    """Scrapes each job's URLs. It has seen them all once when the block starts."""
    config = {
        "global": {"scrape_interval": interval, "evaluation_interval": interval},
        "rule_files": [str(RULES)],
        "scrape_configs": [
            {
                "job_name": job,
                "static_configs": [{"targets": [url.removeprefix("http://") for url in urls]}],
            }
            for job, urls in jobs.items()
        ],
    }
    (port,) = free_ports(1)
    with (
        tempfile.TemporaryDirectory() as folder,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
    ):
        Path(folder, "prometheus.yml").write_text(yaml.safe_dump(config))
        flags = [
            f"--config.file={folder}/prometheus.yml",
            f"--storage.tsdb.path={folder}/data",
            f"--web.listen-address=127.0.0.1:{port}",
            f"--web.external-url=http://127.0.0.1:{port}",
        ]
        with daemon("prometheus", *flags, client=client, path="/-/ready"):
            server = Prometheus(client)
            wait_until(lambda: server.total("up") == sum(map(len, jobs.values())))
            yield server
