"""The Kubernetes objects as kustomize renders them."""

import functools
import os
import re
import tempfile
from pathlib import Path

import yaml

from tests.deploy.programs import ROOT, run

K8S = ROOT / "k8s"
OVERLAYS = sorted(path.name for path in (K8S / "overlays").iterdir())
(ADAPTER_RULE,) = yaml.safe_load((K8S / "overlays/gpu/prometheus-adapter.yaml").read_text())[
    "rules"
]["custom"]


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


def named(objects: list[dict], kind: str, name: str = "scad") -> dict:
    (found,) = (each for each in of_kind(objects, kind) if each["metadata"]["name"] == name)
    return found


def pod_templates(objects: list[dict]) -> dict[str, dict]:
    workloads = of_kind(objects, "Deployment") + of_kind(objects, "Job")
    return {each["metadata"]["name"]: each["spec"]["template"] for each in workloads}


def documented_secrets() -> dict[str, set[str]]:
    """The keys of each Secret that the deployment guide creates."""
    guide = (ROOT / "docs/deployment.md").read_text().replace("\\\n", "")
    commands = re.findall(r"^kubectl create secret generic (\S+)(.*)", guide, re.M)
    return {name: set(re.findall(r"--from-literal=(\w+)=", flags)) for name, flags in commands}


def environment(container: dict) -> dict[str, str]:
    """As the kubelet sets it: `$(NAME)` stands only for a variable that comes earlier."""
    values: dict[str, str] = {}
    for each in container["env"]:
        if source := each.get("valueFrom", {}).get("secretKeyRef"):
            assert source["key"] in documented_secrets()[source["name"]]
            values[each["name"]] = f"the-{source['key']}-in-{source['name']}"
        else:
            values[each["name"]] = expand(each["value"], values)
    return values


def expand(value: str, variables: dict[str, str]) -> str:
    return re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], value)
