"""The Kubernetes objects as kustomize renders them."""

import functools
import os
import tempfile
from pathlib import Path

import yaml

from tests.deploy.programs import ROOT, run

K8S = ROOT / "k8s"
OVERLAYS = sorted(path.name for path in (K8S / "overlays").iterdir())


@functools.cache
def render(folder: str, *, monitored: bool = False) -> list[dict]:
    with tempfile.TemporaryDirectory() as scratch:
        k8s = os.path.relpath(K8S, Path(scratch).resolve())
        kustomization = {
            "resources": [f"{k8s}/{folder}"],
            "components": [f"{k8s}/components/monitoring"] if monitored else [],
        }
        Path(scratch, "kustomization.yaml").write_text(yaml.safe_dump(kustomization))
        return list(yaml.safe_load_all(run("kubectl", "kustomize", scratch)))


def of_kind(objects: list[dict], kind: str) -> list[dict]:
    return [each for each in objects if each["kind"] == kind]


def pod_template(objects: list[dict]) -> dict:
    (workload,) = of_kind(objects, "Deployment") + of_kind(objects, "Job")
    return workload["spec"]["template"]
