#!/usr/bin/env bash
# Builds the CPU image with buildah, and checks that it serves an artifact as a non-root user with no
# torch and nothing writable. It needs root, but no Docker engine and no registry.
# Usage: docker/check-image.sh BASE_IMAGE ARTIFACT_DIR
set -euo pipefail

base=$1
artifact=$(realpath "$2")
cd "$(dirname "$0")/.."
export BUILDAH_ISOLATION=chroot

buildah bud --pull-never --build-arg "BASE=$base" --target cpu --tag scad-guard:cpu .
container=$(buildah from --pull-never scad-guard:cpu)
trap 'buildah rm "$container" >/dev/null' EXIT
root=$(buildah mount "$container")
du --summarize --human-readable "$root"

# buildah has no --read-only, so the folders that any user may write to are closed instead.
find "$root" -xdev -type d \( -perm -o+w -o -uid 10001 \) -exec chmod a-w {} +

buildah run --volume "$artifact:/models/checked:ro" "$container" python - <<'PYTHON'
import importlib.util, json, os, secrets, subprocess, urllib.request

assert os.getuid() != 0
assert importlib.util.find_spec("torch") is None
assert not any(os.access(folder, os.W_OK) for folder in ("/", "/tmp", "/models", "/opt/scad"))

key = secrets.token_hex()
command = ["scad", "serve", "/models/checked", "--host=127.0.0.1", "--port=0", "--drain-delay=0"]
environment = os.environ | {"SCAD_API_KEYS": key}
with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
    try:
        for line in server.stderr:
            print(line, end="")
            if line.startswith("{") and (entry := json.loads(line))["event"] == "ready":
                break
        else:
            raise SystemExit("the server did not start")
        request = urllib.request.Request(
            entry["url"] + "/v1/score",
            json.dumps({"texts": ["A warm and funny film."]}).encode(),
            {"Content-Type": "application/json", "Authorization": f"Bearer {key}"},
        )
        (verdict,) = json.load(urllib.request.urlopen(request, timeout=60))["results"]
        print(f"user {os.getuid()}: {verdict}")
    finally:
        server.terminate()
    assert server.wait(60) == 0
PYTHON
