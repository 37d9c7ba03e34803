"""The README's commands, as written, with tiny models in folders named like those on the hub."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

from tests import tiny

ROOT = Path(__file__).parents[1]
CLONED = ("app", "examples", "tests", "LICENSE", "README.md", "constraints.txt", "pyproject.toml")
SERVERS = ("make run", "scad serve")


def readme_commands():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    return "".join(blocks).replace("\\\n", "").splitlines()


def make_home(folder, checkpoint):
    for name in (*CLONED, "Makefile"):
        (folder / name).symlink_to(ROOT / name)
    (folder / ".venv").symlink_to(sys.prefix)
    for name in (tiny.DEFAULT_MODEL, "distilbert/distilbert-base-uncased", "my-org/my-classifier"):
        shutil.copytree(checkpoint, folder / name)
    rows = [json.dumps(row | {"text": row["text"][:60]}) + "\n" for row in tiny.reviews()]
    (folder / "traffic.jsonl").write_text("".join(rows[:550]))
    (folder / "labelled.jsonl").write_text("".join(rows[2000:2300]))


@contextlib.contextmanager
def serving(command, **options):
    """Yields once the server has printed its curl line."""
    with subprocess.Popen(command, start_new_session=True, **options) as server:
        try:
            assert any(line.startswith("curl ") for line in server.stdout), command
            yield
        finally:
            os.killpg(server.pid, signal.SIGINT)
            server.stdout.read()


def test_every_command_runs(tmp_path, tiny_checkpoint):
    make_home(tmp_path, tiny_checkpoint)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    settings = {
        "PATH": f"{sys.prefix}/bin:{os.environ['PATH']}",
        "PORT": port,
        "SCAD_PORT": port,
        "MAKEFLAGS": "",
        # These tests are running, so `make test` gets one small file of them.
        "PYTEST_ADDOPTS": "-p no:cacheprovider tests/evaluation/test_metrics.py",
    }
    options = {"shell": True, "cwd": tmp_path, "env": os.environ | settings, "text": True}

    outputs = {}
    with contextlib.ExitStack() as server:
        for command in readme_commands():
            typed = command.replace(":8000", f":{port}")
            # This environment is installed, and must stay as it is.
            typed = re.sub("^make ", "make --old-file=.venv/installed ", typed)
            typed = re.sub("^pip install ", "pip install --dry-run ", typed)
            if command.startswith(SERVERS):
                server.close()
                server.enter_context(serving(typed, stdout=subprocess.PIPE, **options))
            else:
                outputs[" ".join(command.split()[:2])] = subprocess.check_output(typed, **options)

    answer = json.loads(outputs["curl http://127.0.0.1:8000/v1/score"])
    assert [type(result["reject"]) for result in answer["results"]] == [bool, bool]
    assert " passed" in outputs["make test"]
    assert "Next: scad serve models/v1" in outputs["scad fit"]
    assert "scad fit" in outputs["scad finetune"]
