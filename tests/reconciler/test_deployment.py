"""What a `reconciler:` block renders."""

import shutil
from pathlib import Path

import pytest

from gitops.catalog.reconciler import NAME
from gitops.cli.reconcile import command
from gitops.sources.manifests import build_objects
from gitops.stack.desired import Desired
from gitops.stack.needs import needs
from tests.lab.api import new
from tests.lab.tools import CHECKOUT
from tests.reconciler.rig import EXAMPLE
from tests.support.cli import run

OVERLAY = Path("overlays", EXAMPLE)
EVERYTHING = """\
  branch: release/1.0
  path: ./site/overlays/reconciled/
  statusBranch: records
  loadRestrictor: none
  pullSecret: registry
  publish: pull-request
  commitStatus: false
  proposeDrift: true
  debounce: 10s
  poll: 2m
  heartbeat: 1h
  author: GPU Bot <bot@example.com>
  forge: github
  forgeUrl: https://git.example.com/api/v3
  proxy: http://proxy.example.com:3128
  gitUsername: bot
  githubAppId: 0123
  githubAppKey: {secret: git, key: app.pem}
  statusToken: {secret: git, key: status}
  sshKey: {secret: git, key: ssh}
  statusSshKey: {secret: git, key: status-ssh}
  signingKey: {secret: git, key: signing}
  knownHosts: {secret: git, key: hosts}
  ca: {configMap: trust, key: ca-bundle.crt}
  replicas: 2
"""
EXTRAS = """\
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
{apiVersion: batch/v1, kind: CronJob, metadata: {name: burn-in, namespace: team}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a, namespace: elsewhere}}
---
{apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: team}}
---
{apiVersion: v1, kind: secret, metadata: {name: misspelt}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: octopi.example.com}
spec: {group: example.com, names: {kind: Octopus, plural: octopi}}
---
{apiVersion: example.com/v1, kind: Octopus, metadata: {name: paul}}
"""


@pytest.fixture
def root(tmp_path):
    shutil.copytree(CHECKOUT / OVERLAY, tmp_path / OVERLAY)
    return tmp_path


def append(path, text):
    path.write_text(path.read_text() + text)


def add_to_block(root, text):
    spec = root / OVERLAY / "cluster.yaml"
    spec.write_text(spec.read_text().replace("\nreconciler:\n", f"\nreconciler:\n{text}"))


def rendered(root):
    outcome = run("render", cwd=root)
    assert outcome.code == 0, outcome.stderr
    return build_objects([root / OVERLAY])


def ours(objects, kind):
    return [o for o in objects if o["kind"] == kind and o["metadata"]["name"] == NAME]


def rights(objects):
    """Namespace, group, resource and verb."""
    return {
        (role["metadata"].get("namespace", ""), group, resource, verb)
        for role in ours(objects, "Role") + ours(objects, "ClusterRole")
        for rule in role["rules"]
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }


def wave(obj):
    return int(obj["metadata"].get("annotations", {}).get("argocd.argoproj.io/sync-wave", 0))


def test_the_rights_are_what_is_read_and_one_lease(root):
    objects = rendered(root)
    granted = rights(objects)
    read = {(n.namespace, n.kind.group, n.kind.plural) for n in needs(Desired(objects))}
    listable = {right[:3] for right in granted if right[3] == "watch"}
    # The namespace `openshift` is not sure to exist, and a Role there could fail the sync.
    assert listable - read == {("", "image.openshift.io", "imagestreams")}
    assert all(need in listable or ("", *need[1:]) in listable for need in read)
    assert {right for right in granted if right[:3] not in listable} == {
        ("gpu-gitops", "coordination.k8s.io", "leases", verb)
        for verb in ("create", "get", "update")
    }
    assert {right[3] for right in granted if right[:3] in listable} == {"get", "list", "watch"}
    assert ("", "", "pods") not in listable


def test_the_overlays_own_kinds_are_readable_and_secrets_never(root):
    before = rights(rendered(root))
    (root / "shared").mkdir()
    (root / "shared/extras.yaml").write_text(EXTRAS)
    (root / "shared/kustomization.yaml").write_text(
        "resources: [extras.yaml]\nlabels: [pairs: {}]\n"
    )
    append(root / OVERLAY / "kustomization.yaml", "- ../../shared\n")
    assert run("render --check", cwd=root).code == 1

    objects = rendered(root)
    assert {right[:3] for right in rights(objects) - before} == {
        ("team", "batch", "cronjobs"),
        ("", "policy", "poddisruptionbudgets"),
        ("", "apiextensions.k8s.io", "customresourcedefinitions"),
        ("", "example.com", "octopi"),
    }
    namespaces = {o["metadata"]["name"]: wave(o) for o in objects if o["kind"] == "Namespace"}
    assert all(wave(r) >= namespaces[r["metadata"]["namespace"]] for r in ours(objects, "Role"))
    assert run("render --check", cwd=root).code == 0


def test_an_overlay_that_does_not_build_is_refused_in_its_own_terms(root):
    append(root / OVERLAY / "kustomization.yaml", "- missing.yaml\n")
    outcome = run("render", cwd=root)
    assert (outcome.code, (root / "generated").exists()) == (2, False)
    assert f"error: {OVERLAY}/kustomization.yaml:6: missing.yaml does not exist" in outcome.stderr


def test_it_starts_before_the_operators_and_monitoring_comes_last(root):
    objects = rendered(root)
    first_operator = min(wave(obj) for obj in objects if obj["kind"] == "Subscription")
    for kind in ("Deployment", "ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Service"):
        assert wave(*ours(objects, kind)) < first_operator
    for kind in ("ServiceMonitor", "PrometheusRule"):
        assert wave(*ours(objects, kind)) == max(map(wave, objects))

    add_to_block(root, "  monitoring: false\n")
    assert not [obj for obj in rendered(root) if obj["apiVersion"].startswith("monitoring")]


def test_the_command_takes_every_rendered_argument_and_finds_each_file(root):
    add_to_block(root, EVERYTHING)
    pod = ours(rendered(root), "Deployment")[0]["spec"]["template"]["spec"]
    [container] = pod["containers"]
    values = command.make_context("reconcile", container["args"][1:]).params
    assert (values["paths"], values["poll"]) == (("site/overlays/reconciled",), 120)
    assert (values["github_app_id"], values["commit_status"]) == ("0123", False)
    assert values["propose_drift"]
    assert (values["load_restrictor"], pod["imagePullSecrets"]) == ("none", [{"name": "registry"}])
    assert pod["volumes"][0]["emptyDir"]["sizeLimit"]

    folder = container["volumeMounts"][-1]["mountPath"]
    sources = [
        each for source in pod["volumes"][-1]["projected"]["sources"] for each in source.values()
    ]
    mounted = {Path(folder, source["items"][0]["path"]) for source in sources}
    assert mounted == {value for name, value in values.items() if name.endswith("_file")}


def test_drift_is_proposed_only_when_asked_and_with_a_token(root):
    pod = ours(rendered(root), "Deployment")[0]["spec"]["template"]["spec"]
    assert "--propose-drift" not in pod["containers"][0]["args"]
    spec = root / OVERLAY / "cluster.yaml"
    spec.write_text(spec.read_text().replace("  token:", "  proposeDrift: true\n  statusToken:"))
    assert "needs token or githubAppId for proposeDrift" in run("render", cwd=root).stderr


def test_it_judges_the_branch_and_folder_that_are_synced(root):
    append(root / OVERLAY / "cluster.yaml", "  branch: release\n  folder: site\n")
    pod = ours(rendered(root), "Deployment")[0]["spec"]["template"]["spec"]
    wanted = {"--branch=release", f"--path=site/{OVERLAY}"}
    assert wanted <= set(pod["containers"][0]["args"])


def test_with_no_load_restrictor_the_overlay_renders_with_no_option(root):
    (root / "extras.yaml").write_text(EXTRAS)
    append(root / OVERLAY / "kustomization.yaml", "- ../../extras.yaml\n")
    assert run("render", cwd=root).code == 2
    add_to_block(root, "  loadRestrictor: none\n")
    assert run("render", cwd=root).code == 0


@pytest.mark.lab
def test_the_pod_passes_the_restricted_profile_and_names_no_uid(root, control_plane):
    api, labels = control_plane.api, {"pod-security.kubernetes.io/enforce": "restricted"}
    pod = ours(rendered(root), "Deployment")[0]["spec"]["template"]["spec"]
    api.create(new("Namespace", "gpu-gitops", labels=labels))
    stored = api.apply(new("Pod", NAME, "gpu-gitops", spec=pod))["spec"]
    assert stored["containers"][0]["securityContext"]["readOnlyRootFilesystem"]
    assert "runAsUser" not in str(stored)


@pytest.mark.parametrize(
    ("old", "new_text", "complaint"),
    [
        ("  statusRepo:", "  # statusRepo:", "statusRepo"),
        ("repo: https://", "repo: https://bot:hunter2@", "must hold no credentials"),
        ("repo: https://", "repo: https://hunter2@", "must hold no credentials"),
        ("repo: https://git.example.com/", "repo: git@git.example.com:", "needs knownHosts"),
        ("fleet.git", "$(POD_NAME)", "not an HTTPS or SSH address"),
        ("{secret: git-credentials, key: token}", "hunter2", "token"),
        ("  image:", "  # image:", "either image or build"),
        ("  image:", "  build: {git: 'https://example.com/a'}\n  image:", "either image or build"),
        ("  image:", "  build: {git: 'git@example.com:a'}\n  # image:", "needs secret"),
        ("  image:", "  build: {git: 'https://hunter2@a.example/a'}\n  #", "no credentials"),
        ("  token:", "  githubAppKey:", "githubAppId"),
        ("  token:", "  poll: 100ms\n  token:", "whole seconds"),
    ],
)
def test_a_block_that_cannot_work_is_refused(root, old, new_text, complaint):
    spec = root / OVERLAY / "cluster.yaml"
    spec.write_text(spec.read_text().replace(old, new_text))
    outcome = run("render", cwd=root)
    assert outcome.code == 2
    assert complaint in outcome.stderr
    assert "hunter2" not in outcome.stderr
