"""The chart against a real kube-apiserver. There is no node, so no pod runs."""

import json
import secrets
import ssl
from contextlib import ExitStack

import httpx
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from tests.deployment.chart import CHART, PROFILES, pods, run, values_file
from tests.servers import Process, eventually, free_port


class Cluster:
    def __init__(self, helm, folder, url, token):
        self._helm = [helm, "--kubeconfig", folder / "kubeconfig"]
        certificate = str(folder / "apiserver.crt")
        config = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [
                {"name": "test", "cluster": {"server": url, "certificate-authority": certificate}}
            ],
            "users": [{"name": "test", "user": {"token": token}}],
        }
        (folder / "kubeconfig").touch(mode=0o600)
        (folder / "kubeconfig").write_text(json.dumps(config))
        self._env = {"HOME": str(folder)}
        self.http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=certificate),
            timeout=60,
            trust_env=False,
        )

    def helm(self, namespace, *arguments):
        return run(*self._helm, "--namespace", namespace, *arguments, env=self._env)

    def create(self, path, resource):
        # Otherwise a misspelt field is dropped, with a mere warning.
        return self.http.post(path, params={"fieldValidation": "Strict"}, json=resource)

    def restricted_namespace(self, name):
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        made = self.create("/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        assert made.status_code == 201, made.text
        return name

    def create_pod(self, namespace, template):
        """The profile is enforced on pods alone, and no controller is here to make them."""
        metadata = {**template["metadata"], "name": f"pod-{secrets.token_hex(4)}"}
        return self.create(
            f"/api/v1/namespaces/{namespace}/pods", {**template, "metadata": metadata}
        )

    def define(self, kind):
        """A stand-in for one of the Prometheus Operator's kinds, which takes any fields."""
        group, plural = "monitoring.coreos.com", f"{kind.lower()}s"
        schema = {
            "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        }
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        }
        definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
        self.create(
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition
        ).raise_for_status()
        eventually(lambda: plural in self.http.get(f"/apis/{group}/v1").text)


def start_etcd(program, folder):
    port, peers = free_port(), f"http://127.0.0.1:{free_port()}"
    url = f"http://127.0.0.1:{port}"
    command = [program("etcd"), f"--listen-client-urls={url}", f"--advertise-client-urls={url}"]
    command += [f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"]
    return Process([*command, f"--initial-cluster=default={peers}"], folder, port)


def start_apiserver(program, folder, etcd, token):
    key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()
    )
    (folder / "signing.key").write_bytes(key)
    (folder / "tokens.csv").write_text(f"{token},test,1,system:masters\n")
    port = free_port()
    options = {
        "etcd-servers": f"http://127.0.0.1:{etcd.port}",
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",  # The usual one refuses a loopback address.
        "secure-port": port,
        "cert-dir": folder,
        "token-auth-file": "tokens.csv",
        "authorization-mode": "RBAC",
        "service-cluster-ip-range": "192.0.2.0/24",
        "service-account-issuer": f"https://127.0.0.1:{port}",
        "service-account-key-file": "signing.key",
        "service-account-signing-key-file": "signing.key",
    }
    command = [program("kube-apiserver"), *(f"--{name}={value}" for name, value in options.items())]
    return Process(command, folder, port)


@pytest.fixture(scope="module")
def cluster(program, tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("apiserver"), secrets.token_hex()
    with ExitStack() as stack:
        etcd = stack.enter_context(start_etcd(program, tmp_path_factory.mktemp("etcd")))
        etcd.wait_for_port()
        server = stack.enter_context(start_apiserver(program, folder, etcd, token))
        server.wait_for_port()
        server.wait_until((folder / "apiserver.key").exists)
        cluster = Cluster(program("helm"), folder, f"https://127.0.0.1:{server.port}", token)
        stack.callback(cluster.http.close)
        server.wait_until(lambda: cluster.http.get("/readyz").is_success)
        cluster.define("ServiceMonitor")
        cluster.define("PrometheusRule")
        yield cluster


@pytest.mark.parametrize("profile", PROFILES)
def test_installs_and_every_pod_is_admitted(cluster, render, profile):
    namespace = cluster.restricted_namespace(f"{profile}-values")
    release = "r" * 53 if profile == "everything" else "visitscore"  # Helm allows no longer name.
    cluster.helm(namespace, "install", release, CHART, "--values", values_file(profile))
    for template in pods(render(profile, release)).values():
        made = cluster.create_pod(namespace, template)
        assert made.status_code == 201, made.text
        assert "warning" not in made.headers


def test_a_pod_that_may_run_as_root_is_refused(cluster, render):
    namespace = cluster.restricted_namespace("root")
    cluster.create(
        f"/api/v1/namespaces/{namespace}/serviceaccounts", {"metadata": {"name": "visitscore"}}
    )
    for template in pods(render("everything", podSecurityContext={"runAsNonRoot": False})).values():
        refused = cluster.create_pod(namespace, template)
        assert refused.status_code == 403
        assert 'violates PodSecurity "restricted' in refused.json()["message"]


def test_a_misspelt_field_is_refused(cluster):
    values = ["--values", values_file("default"), "--set", "resources.limit.memory=1Gi"]
    with pytest.raises(AssertionError, match=r"resources\.limit"):
        cluster.helm(cluster.restricted_namespace("misspelt"), "install", "x", CHART, *values)


def test_the_audit_claim_outlives_an_upgrade_and_the_release(cluster):
    namespace = cluster.restricted_namespace("life-cycle")
    release = ["visitscore", CHART, "--values", values_file("default")]
    cluster.helm(namespace, "install", *release)
    cluster.helm(namespace, "upgrade", *release, "--set", "image.tag=next,autoscaling.enabled=true")
    cluster.helm(namespace, "uninstall", "visitscore")
    left = f"/api/v1/namespaces/{namespace}"
    assert cluster.http.get(f"{left}/services").json()["items"] == []
    [claim] = cluster.http.get(f"{left}/persistentvolumeclaims").json()["items"]
    assert "deletionTimestamp" not in claim["metadata"]
