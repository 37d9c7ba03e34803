import subprocess
import sys


def test_schemathesis_finds_no_fault(start, tmp_path):
    server = start()
    # Its own list of refusals lacks 413, and would let a 5xx pass.
    config = "[checks.negative_data_rejection]\nexpected-statuses = [400, 413, 415, 422]\n"
    (tmp_path / "schemathesis.toml").write_text(config)
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    options = ["--checks", "all", "--seed", "0", "--max-examples", "40", "--no-color"]
    run = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert server.metric("scad_requests_total", route="/v1/score", status="200") > 10
    assert server.metric("scad_requests_total", route="/predict", status="422") > 10
