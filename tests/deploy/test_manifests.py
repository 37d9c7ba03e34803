"""The manifests and the compose file, held against the command line and a running service."""

import json
import re
from pathlib import Path

import click
import httpx
import pytest

from scad.cli import main
from tests.deploy.manifests import OVERLAYS, of_kind, pod_template, render
from tests.deploy.programs import ROOT, run
from tests.servers import serve

PROBES = ("startupProbe", "readinessProbe", "livenessProbe")


@pytest.fixture
def parse(monkeypatch):
    """A container's settings as `scad` parses them. An unknown flag or variable fails."""
    monkeypatch.setattr(click.Path, "convert", lambda self, value, param, ctx: Path(value))

    def parse(arguments, environment):
        name, *rest = (re.sub(r"\$\((\w+)\)", lambda m: environment[m[1]], a) for a in arguments)
        command = main.get_command(click.Context(main), name)
        known = {parameter.envvar for parameter in command.params}
        assert {variable for variable in environment if variable.startswith("SCAD_")} <= known
        with monkeypatch.context() as patch:
            for variable, value in environment.items():
                patch.setenv(variable, value)
            return command.make_context(name, rest).params

    return parse


class Workload:
    def __init__(self, folder, parse):
        self.objects = render(folder, monitored=True)
        template = pod_template(self.objects)
        self.labels, self.pod = template["metadata"]["labels"], template["spec"]
        self.guard, *self.others = self.pod["containers"]
        environment = {each["name"]: each["value"] for each in self.guard["env"]}
        self.settings = parse(self.guard["args"], environment)
        self.ports = {each["name"]: each["containerPort"] for each in self.guard.get("ports", [])}

    def admin(self, setting):
        return self.settings.get(f"admin_{setting}", self.settings[setting])

    def volume_at(self, path):
        (name,) = (
            m["name"] for m in self.guard["volumeMounts"] if path.is_relative_to(m["mountPath"])
        )
        return next(volume for volume in self.pod["volumes"] if volume["name"] == name)

    def selected_by(self, selector):
        excluded = selector.get("matchExpressions", [])
        assert all(each["operator"] == "NotIn" for each in excluded)
        return selector["matchLabels"].items() <= self.labels.items() and not any(
            self.labels.get(each["key"]) in each["values"] for each in excluded
        )


@pytest.fixture(params=OVERLAYS)
def overlay(request, parse):
    return Workload(f"overlays/{request.param}", parse)


@pytest.fixture(scope="module")
def service(tiny_artifact):
    with serve(tiny_artifact) as server:
        yield server


def test_the_service_reaches_the_port_that_scad_listens_on(overlay):
    (service,) = of_kind(overlay.objects, "Service")
    assert overlay.selected_by({"matchLabels": service["spec"]["selector"]})
    assert overlay.ports[service["spec"]["ports"][0]["targetPort"]] == overlay.settings["port"]
    assert overlay.settings["host"] == "0.0.0.0"
    assert overlay.pod["enableServiceLinks"] is False


def test_probes_and_scrapes_reach_real_routes(overlay, service):
    monitors = [each["spec"] for each in of_kind(overlay.objects, "PodMonitor")]
    (monitor,) = (each for each in monitors if overlay.selected_by(each["selector"]))
    assert overlay.labels[monitor["jobLabel"]].startswith("scad")
    requests = [overlay.guard[probe]["httpGet"] for probe in PROBES]
    for request in requests + monitor["podMetricsEndpoints"]:
        assert overlay.ports[request["port"]] == overlay.admin("port")
        assert httpx.get(service.url + request["path"]).status_code == 200
    assert overlay.admin("host") == "0.0.0.0"


def test_policies_select_the_pods_and_name_their_ports(overlay):
    policies = [each["spec"] for each in of_kind(overlay.objects, "NetworkPolicy")]
    assert all(overlay.selected_by(policy["podSelector"]) for policy in policies)
    opened = {port["port"] for p in policies for rule in p["ingress"] for port in rule["ports"]}
    assert set(overlay.ports) <= opened <= {"http", "admin"}
    (budget,) = of_kind(overlay.objects, "PodDisruptionBudget")
    assert overlay.selected_by(budget["spec"]["selector"])


def test_the_drain_fits_the_grace_period(overlay):
    settings, readiness = overlay.settings, overlay.guard["readinessProbe"]
    longest_request = sum(settings.get(f"{s}_timeout", 0) for s in ("body", "request", "upstream"))
    drain = settings["drain_delay"] + settings["drain_timeout"]
    assert readiness["periodSeconds"] * readiness["failureThreshold"] < settings["drain_delay"]
    assert longest_request < settings["drain_timeout"]
    assert drain < overlay.pod["terminationGracePeriodSeconds"]
    for api in overlay.others:
        pause = api["lifecycle"]["preStop"]["sleep"]["seconds"]
        assert drain <= pause < overlay.pod["terminationGracePeriodSeconds"]


def test_the_key_comes_from_a_secret(overlay):
    path = overlay.settings["api_key_file"]
    assert [item["path"] for item in overlay.volume_at(path)["secret"]["items"]] == [path.name]
    assert not overlay.settings["no_auth"]
    assert overlay.guard["securityContext"]["readOnlyRootFilesystem"]


def test_the_job_writes_what_the_deployment_serves(overlay, parse):
    job = Workload("fit", parse)
    folder = job.settings["out"]
    assert folder == overlay.settings["directory"]
    (claim,) = of_kind(overlay.objects, "PersistentVolumeClaim")
    for workload in (job, overlay):
        volume = workload.volume_at(folder)["persistentVolumeClaim"]
        assert volume["claimName"] == claim["metadata"]["name"]
    assert job.labels["app.kubernetes.io/name"] != overlay.labels["app.kubernetes.io/name"]


def test_the_gpu_overlay_is_pinned_to_cuda(parse):
    gpu = Workload("overlays/gpu", parse)
    assert gpu.settings["device"] == "cuda"
    assert gpu.guard["image"].endswith(":gpu")
    assert gpu.guard["resources"]["limits"]["nvidia.com/gpu"] == 1


def test_the_sidecar_forwards_to_the_api_beside_it(parse):
    gateway = Workload("overlays/gateway", parse)
    (api,) = gateway.others
    assert gateway.settings["upstream"] == f"http://127.0.0.1:{api['ports'][0]['containerPort']}"


def test_the_compose_services_fit_together(parse):
    compose = run("docker-compose", "-f", ROOT / "docker/compose.yaml", "config", "--format=json")
    services = json.loads(compose)["services"]
    fit, api, gateway = (parse(services[name]["command"], {}) for name in ("fit", "api", "gateway"))
    assert fit["out"] == api["directory"] == gateway["directory"]
    assert (ROOT / fit["traffic"].relative_to("/opt")).is_file()
    assert gateway["upstream"] == f"http://api:{api['port']}"
    assert [port["target"] for port in services["gateway"]["ports"]] == [gateway["port"]]
    for name, port in (("api", api["port"]), ("gateway", gateway["admin_port"])):
        assert f":{port}/health/ready" in services[name]["healthcheck"]["test"][-1]
    scrape = (ROOT / "docker/prometheus/prometheus.yml").read_text()
    assert f"gateway:{gateway['admin_port']}" in scrape
    published = [port for each in services.values() for port in each.get("ports", [])]
    assert {port["host_ip"] for port in published} == {"127.0.0.1"}
