"""The manifests and the documented commands, on a real kube-apiserver. No pod runs."""

import itertools
import json
import re
import secrets
import shlex

import httpx
import pytest
import yaml

from tests.deploy.manifests import OVERLAYS, pod_templates, render
from tests.deploy.programs import ROOT, daemon, free_ports, run
from tests.servers import wait_until

NAMESPACES = (f"test-{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def kubeconfig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    store, peer, api, manager = (f"127.0.0.1:{port}" for port in free_ports(4))
    token = secrets.token_hex()
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    run("openssl", "genrsa", "-out", folder / "accounts.key", 2048)
    config = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "clusters": [
            {
                "name": "test",
                "cluster": {"server": f"https://{api}", "certificate-authority": "apiserver.crt"},
            }
        ],
    }
    (folder / "config").write_text(yaml.safe_dump(config))
    etcd = [
        f"--data-dir={folder / 'etcd'}",
        f"--listen-client-urls=http://{store}",
        f"--advertise-client-urls=http://{store}",
        f"--listen-peer-urls=http://{peer}",
        f"--initial-advertise-peer-urls=http://{peer}",
        f"--initial-cluster=default=http://{peer}",
    ]
    apiserver = [
        f"--etcd-servers=http://{store}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--secure-port={api.partition(':')[2]}",
        f"--cert-dir={folder}",
        f"--token-auth-file={folder / 'tokens'}",
        f"--service-account-key-file={folder / 'accounts.key'}",
        f"--service-account-signing-key-file={folder / 'accounts.key'}",
        f"--service-account-issuer=https://{api}",
        "--service-cluster-ip-range=10.0.0.0/24",
        "--disable-admission-plugins=ServiceAccount",  # no controller creates the default account
    ]
    # The deployment controller keeps the history that a rollback needs.
    controllers = [
        f"--kubeconfig={folder / 'config'}",
        "--controllers=deployment",
        "--leader-elect=false",
        "--bind-address=127.0.0.1",
        f"--secure-port={manager.partition(':')[2]}",
    ]
    headers = {"Authorization": f"Bearer {token}"}
    with (
        httpx.Client(base_url=f"http://{store}") as store_client,
        httpx.Client(base_url=f"https://{api}", verify=False, headers=headers) as api_client,
        httpx.Client(base_url=f"https://{manager}", verify=False) as manager_client,
        daemon("etcd", *etcd, client=store_client, path="/health"),
        daemon("kube-apiserver", *apiserver, client=api_client, path="/readyz"),
        daemon("kube-controller-manager", *controllers, client=manager_client, path="/healthz"),
    ):
        yield folder / "config"


@pytest.fixture
def kubectl(kubeconfig):
    """kubectl in a new namespace that enforces the `restricted` Pod Security level."""
    name = next(NAMESPACES)

    def kubectl(*arguments, objects=()):
        return run(
            "kubectl",
            f"--kubeconfig={kubeconfig}",
            f"--cache-dir={kubeconfig.with_name('cache')}",
            f"--namespace={name}",
            "--warnings-as-errors",
            *arguments,
            stdin=yaml.safe_dump_all(objects),
        )

    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    metadata = {"name": name, "labels": labels}
    kubectl(
        "create", "-f-", objects=[{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}]
    )
    return kubectl


def as_pod(name, template):
    """Pod Security only warns about a Deployment; it refuses the pod."""
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": template["spec"],
    }


def dry_run(kubectl, objects):
    return kubectl("apply", "--dry-run=server", "--validate=strict", "-f-", objects=objects)


@pytest.mark.parametrize("folder", ["fit", *(f"overlays/{name}" for name in OVERLAYS)])
def test_a_server_side_dry_run_passes(kubectl, folder):
    # The Prometheus Operator's kinds are unknown to a bare API server.
    objects = [
        each
        for each in render(folder, monitored=True)
        if not each["apiVersion"].startswith("monitoring.coreos.com")
    ]
    objects += [as_pod(*each) for each in pod_templates(objects).items()]
    assert dry_run(kubectl, objects).count("created (server dry run)") == len(objects)


def test_the_dry_run_does_refuse_a_root_pod(kubectl):
    pod = as_pod("root", pod_templates(render("overlays/cpu"))["scad"])
    pod["spec"] = pod["spec"] | {"securityContext": {"runAsUser": 0}}
    with pytest.raises(AssertionError, match="violates PodSecurity"):
        dry_run(kubectl, [pod])


def documented(task):
    """The arguments of the command in a row of the deployment guide's table."""
    guide = (ROOT / "docs/deployment.md").read_text()
    (command,) = re.findall(rf"^\| {task}[^|]*\| `kubectl ([^`]+)`", guide, re.M)
    return shlex.split(command.replace("k8s/", f"{shlex.quote(str(ROOT))}/k8s/"))


def containers(kubectl):
    deployment = json.loads(kubectl("get", "deployment/scad", "--output=json"))
    return {each["name"]: each for each in deployment["spec"]["template"]["spec"]["containers"]}


def test_the_rollout_command_changes_the_artifact(kubectl):
    kubectl("apply", "-f-", objects=render("overlays/gateway"))
    kubectl(*documented("Roll out"))
    after = containers(kubectl)
    assert "/models/$(ARTIFACT)" in after["scad"]["args"]
    assert {"name": "ARTIFACT", "value": "v2"} in after["scad"]["env"]
    assert "env" not in after["api"]


def test_the_emergency_command_stops_rejections(kubectl):
    kubectl("apply", "-f-", objects=render("overlays/cpu"))
    kubectl(*documented("Stop rejecting"))
    variables = {each["name"]: each.get("value") for each in containers(kubectl)["scad"]["env"]}
    assert variables["SCAD_MODE"] == "shadow"
    assert "SCAD_POLICY_FILE" not in variables  # it could keep a caller in enforce


def test_the_bypass_command_hands_the_service_to_the_api(kubectl):
    kubectl("apply", "-f-", objects=render("overlays/gateway"))
    kubectl(*documented("Take the gateway out"))
    (api,) = containers(kubectl).values()
    target = kubectl("get", "service/scad", "--output=jsonpath={.spec.ports[0].targetPort}")
    assert api["ports"] == [{"name": target, "containerPort": 8080, "protocol": "TCP"}]


@pytest.mark.parametrize("task", ["Roll out", "Take the gateway out"])
def test_the_rollback_command_undoes_a_change(kubectl, task):
    def wait_for_revisions(count):
        listing = "get", "replicasets", "--selector=app.kubernetes.io/name=scad", "--output=name"
        wait_until(lambda: len(kubectl(*listing).split()) == count)

    kubectl("apply", "-f-", objects=render("overlays/gateway"))
    before = containers(kubectl)
    wait_for_revisions(1)
    kubectl(*documented(task))
    wait_for_revisions(2)
    assert containers(kubectl) != before
    kubectl(*documented("Roll back"))
    assert containers(kubectl) == before
