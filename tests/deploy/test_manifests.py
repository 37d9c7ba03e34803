"""The manifests and the compose file, held against the command line and a running service."""

import json
from pathlib import Path
from urllib.parse import urlsplit

import click
import httpx
import pytest
import valkey

from scad.cli import main
from scad.policy import Policy
from tests.deploy.manifests import (
    ADAPTER_RULE,
    OVERLAYS,
    documented_secrets,
    environment,
    expand,
    named,
    of_kind,
    pod_templates,
    render,
)
from tests.deploy.programs import ROOT, run
from tests.servers import serve, wait_until
from tests.valkey import valkey_server

PROBES = ("startupProbe", "readinessProbe", "livenessProbe")


@pytest.fixture
def parse(monkeypatch):
    """A container's settings as `scad` parses them. An unknown flag or variable fails."""
    monkeypatch.setattr(click.Path, "convert", lambda self, value, param, ctx: Path(value))

    def parse(arguments, variables):
        name, *rest = (expand(argument, variables) for argument in arguments)
        command = main.get_command(click.Context(main), name)
        known = {parameter.envvar for parameter in command.params} | {"SCAD_MEMORY_SECRET"}
        assert {variable for variable in variables if variable.startswith("SCAD_")} <= known
        with monkeypatch.context() as patch:
            for variable, value in variables.items():
                patch.setenv(variable, value)
            return command.make_context(name, rest).params

    return parse


class Workload:
    def __init__(self, folder, parse):
        self.objects = render(folder, monitored=True)
        templates = pod_templates(self.objects)
        self.store = templates.pop("scad-memory", None)
        (template,) = templates.values()
        self.labels, self.pod = template["metadata"]["labels"], template["spec"]
        self.guard, *self.others = self.pod["containers"]
        self.variables = environment(self.guard)
        self.settings = parse(self.guard["args"], self.variables)
        self.ports = {each["name"]: each["containerPort"] for each in self.guard.get("ports", [])}

    def volume_at(self, path):
        (name,) = (
            m["name"] for m in self.guard["volumeMounts"] if path.is_relative_to(m["mountPath"])
        )
        return next(volume for volume in self.pod["volumes"] if volume["name"] == name)

    def selected_by(self, selector):
        return selector["matchLabels"].items() <= self.labels.items()


@pytest.fixture(params=OVERLAYS)
def overlay(request, parse):
    return Workload(f"overlays/{request.param}", parse)


@pytest.fixture(scope="module")
def service(tiny_artifact):
    with serve(tiny_artifact, "--admin-port", 0) as server:
        yield server


def test_the_service_reaches_the_port_that_scad_listens_on(overlay):
    service = named(overlay.objects, "Service")
    assert overlay.selected_by({"matchLabels": service["spec"]["selector"]})
    assert overlay.ports[service["spec"]["ports"][0]["targetPort"]] == overlay.settings["port"]
    assert overlay.settings["host"] == "0.0.0.0"
    assert overlay.pod["enableServiceLinks"] is False


def test_probes_and_scrapes_reach_real_routes(overlay, service):
    (monitor,) = (each["spec"] for each in of_kind(overlay.objects, "PodMonitor"))
    assert overlay.selected_by(monitor["selector"])
    assert overlay.labels[monitor["jobLabel"]].startswith("scad")
    requests = [overlay.guard[probe]["httpGet"] for probe in PROBES]
    for request in requests + monitor["podMetricsEndpoints"]:
        assert overlay.ports[request["port"]] == overlay.settings["admin_port"]
        assert httpx.get(service.admin_url + request["path"]).status_code == 200
    assert overlay.settings["admin_host"] == "0.0.0.0"


def test_policies_select_the_pods_and_name_their_ports(overlay):
    for name, port in (("scad", "http"), ("scad-metrics", "admin")):
        policy = named(overlay.objects, "NetworkPolicy", name)["spec"]
        assert overlay.selected_by(policy["podSelector"])
        assert [rule["ports"] for rule in policy["ingress"]] == [[{"port": port}]]
        assert port in overlay.ports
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


def test_the_keys_come_from_secrets_that_the_guide_creates(overlay):
    # The gateway's clients bring the API's own credentials.
    for setting in ("api_key_file",) if overlay.others else ("api_key_file", "client_key_file"):
        path = overlay.settings[setting]
        secret = overlay.volume_at(path)["secret"]
        (item,) = secret["items"]
        assert item["path"] == path.name
        assert item["key"] in documented_secrets()[secret["secretName"]]
    assert not overlay.settings["no_auth"]
    assert overlay.guard["securityContext"]["readOnlyRootFilesystem"]


def test_the_policy_file_is_mounted_and_changes_nothing(overlay, tmp_path):
    path = overlay.settings["policy_file"]
    files = named(overlay.objects, "ConfigMap", overlay.volume_at(path)["configMap"]["name"])
    (tmp_path / path.name).write_text(files["data"][path.name])
    assert Policy.read(tmp_path / path.name, "shadow", []) == Policy("shadow")


def test_the_guard_and_nobody_else_reaches_the_store(overlay):
    url, labels = urlsplit(overlay.settings["memory_url"]), overlay.store["metadata"]["labels"]
    service = named(overlay.objects, "Service", url.hostname)["spec"]
    assert (service["selector"], service["ports"][0]["port"]) == (labels, url.port)

    policy = named(overlay.objects, "NetworkPolicy", "scad-memory")["spec"]
    assert policy["podSelector"]["matchLabels"] == labels
    assert "Egress" in policy["policyTypes"] and "egress" not in policy
    guards = [{"podSelector": {"matchLabels": overlay.labels}}]
    assert policy["ingress"] == [{"from": guards, "ports": [{"port": url.port}]}]

    own = named(overlay.objects, "NetworkPolicy")["spec"]
    if "Egress" in own["policyTypes"]:
        store, dns = own["egress"]
        assert store == {
            "to": [{"podSelector": policy["podSelector"]}],
            "ports": [{"port": url.port}],
        }
        assert {each["port"] for each in dns["ports"]} == {53}


def test_the_store_takes_the_guards_password_and_no_other(parse, tiny_artifact):
    cpu = Workload("overlays/cpu", parse)
    (store,) = cpu.store["spec"]["containers"]
    with valkey_server(*(expand(each, environment(store)) for each in store["args"])) as server:
        with pytest.raises(valkey.AuthenticationError):
            valkey.Valkey("127.0.0.1", server.port).ping()
        variables = {
            name: cpu.variables[name] for name in ("SCAD_MEMORY_URL", "SCAD_MEMORY_SECRET")
        }
        url = variables["SCAD_MEMORY_URL"].replace("@scad-memory:6379", f"@127.0.0.1:{server.port}")
        with serve(tiny_artifact, env=variables | {"SCAD_MEMORY_URL": url}) as guard:
            text = "the plot was thin but the acting was rather good"
            with valkey.from_url(url) as client:
                wait_until(lambda: guard.score(text).is_success and client.dbsize())


def test_the_autoscaler_reads_each_containers_own_load(overlay):
    metrics = named(overlay.objects, "HorizontalPodAutoscaler")["spec"]["metrics"]
    if "nvidia.com/gpu" in overlay.guard["resources"]["limits"]:
        assert [each["pods"]["metric"]["name"] for each in metrics] == [ADAPTER_RULE["name"]["as"]]
        return
    containers = {each["name"]: each for each in overlay.pod["containers"]}
    assert [each["containerResource"]["container"] for each in metrics] == list(containers)
    assert all("cpu" in each["resources"]["requests"] for each in containers.values())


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


@pytest.fixture(scope="module")
def compose():
    file = ROOT / "docker/compose.yaml"
    return json.loads(run("docker-compose", "-f", file, "config", "--format=json"))


def test_the_compose_services_fit_together(compose, parse):
    services = compose["services"]
    fit, api, gateway = (parse(services[name]["command"], {}) for name in ("fit", "api", "gateway"))
    assert fit["out"] == api["directory"] == gateway["directory"]
    assert (ROOT / fit["traffic"].relative_to("/opt")).is_file()
    assert gateway["upstream"] == f"http://api:{api['port']}"
    assert [port["target"] for port in services["gateway"]["ports"]] == [gateway["port"]]
    for name, port in (("api", api["admin_port"]), ("gateway", gateway["admin_port"])):
        assert f":{port}/health/ready" in services[name]["healthcheck"]["test"][-1]
    scrape = (ROOT / "docker/prometheus/prometheus.yml").read_text()
    assert f"gateway:{gateway['admin_port']}" in scrape
    published = [port for each in services.values() for port in each.get("ports", [])]
    assert {port["host_ip"] for port in published} == {"127.0.0.1"}


def test_the_compose_store_has_a_fresh_password_and_a_network_of_its_own(compose, tmp_path):
    services = compose["services"]
    assert compose["networks"]["memory"]["internal"]
    assert list(services["memory"]["networks"]) == ["memory"]
    joined = {name for name, each in services.items() if "memory" in each.get("networks", {})}
    assert joined == {"gateway", "memory"}

    def gateways_variables(folder):
        for name in ("memory", "gateway"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        run("sh", ROOT / "docker/make-secrets.sh", folder)
        script = services["gateway"]["entrypoint"][2].replace("/secrets", str(folder / "gateway"))
        script = script.replace("$$", "$").replace("exec scad", "exec printenv")
        return run("sh", "-c", script, "sh", "SCAD_MEMORY_URL", "SCAD_MEMORY_SECRET").split()

    url, secret = gateways_variables(tmp_path / "one")
    assert gateways_variables(tmp_path / "one") == [url, secret]
    assert not {url, secret} & set(gateways_variables(tmp_path / "two"))
    settings = (tmp_path / "one/memory/valkey.conf").read_text()
    assert settings == f"requirepass {urlsplit(url).password}\n"
    assert urlsplit(url).hostname == "memory"
    assert len(secret) == 48 and secret not in settings
