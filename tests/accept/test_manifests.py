"""Repositories that people wrote."""

import json
import os
import shutil

import pytest

from gitops.drift import withhold
from gitops.kube.yaml.writer import write_yaml
from gitops.workflows import writing
from tests.accept.repository import GONE, Repository, owned
from tests.lab.tools import CHECKOUT
from tests.support.cli import run
from tests.support.git import git

POLICY = """
# The policy
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: gpu
spec:
  driver:
    version: "550.90"   # pinned
    env:
    - name: A
      value: '1'
    # Needed since May
    - name: B
      value: '2'
  dcgm: {enabled: true}
"""
AGENT = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: agent, namespace: gpu}
spec:
  replicas: 1
  template:
    spec:
      containers:
        - name: main
          image: example.com/agent:1
          args: [--a]
"""
KUSTOMIZATION = "overlays/prod/kustomization.yaml"
PATCH = "overlays/prod/patches/clusterpolicy-gpu.yaml"
VERSION = {"spec.driver.version": "570.1"}
NEW_VERSION = ['-version: "550.90"   # pinned', '+version: "570.1"   # pinned']


def plain(tmp_path, content=POLICY + "---" + AGENT):
    return Repository(tmp_path, {"gpu/all.yaml": content}, "gpu")


def fleet(tmp_path, settings="", files=(), others=("staging",)):
    overlays = {f"overlays/{n}/kustomization.yaml": "resources:\n- ../../base\n" for n in others}
    base = {
        "base/kustomization.yaml": "resources: [all.yaml]",
        "base/all.yaml": POLICY + "---" + AGENT,
    }
    own = {KUSTOMIZATION: "resources:\n- ../../base\n" + settings}
    return Repository(tmp_path, base | overlays | own | dict(files))


@pytest.mark.parametrize(
    ("name", "edits", "lines"),
    [
        ("ClusterPolicy", VERSION, NEW_VERSION),
        ("ClusterPolicy", {"spec.driver.env.1.value": "3"}, ["-value: '2'", "+value: '3'"]),
        ("ClusterPolicy", {"spec.driver.env.0": GONE}, ["-- name: A", "-value: '1'"]),
        ("ClusterPolicy", {"spec.dcgm": GONE}, ["-dcgm: {enabled: true}"]),
        ("ClusterPolicy", {"spec.mig.strategy": "on"}, ["+mig:", '+strategy: "on"']),
        (
            *("Deployment", {"spec.template.spec.containers.0.args": ["--a", "--b"]}),
            ["-args: [--a]", "+args: [--a, --b]"],
        ),
    ],
)
def test_a_plain_folder_is_edited_in_the_changed_lines_alone(tmp_path, name, edits, lines):
    repository = plain(tmp_path)
    repository.hot_fix(name, edits)
    assert repository.accept() == {"gpu/all.yaml": lines}


def test_an_item_of_a_json_list_is_edited(tmp_path):
    items = plain(tmp_path / "source").build()
    listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=2)
    repository = Repository(tmp_path, {"gpu/all.json": listing}, "gpu/all.json")
    repository.hot_fix("Deployment", {"spec.replicas": 2})
    assert repository.accept() == {"gpu/all.json": ['-"replicas": 1,', '+"replicas": 2,']}


def test_a_base_that_no_other_cluster_uses_is_edited(tmp_path):
    repository = fleet(tmp_path, others=())
    repository.hot_fix("ClusterPolicy", VERSION)
    assert repository.accept() == {"base/all.yaml": NEW_VERSION}


@pytest.mark.extended
def test_a_shared_base_gets_one_small_patch_which_goes_when_it_is_spent(tmp_path):
    repository = fleet(tmp_path)
    before = repository.files()
    repository.hot_fix("ClusterPolicy", {"spec.mig.strategy": "mixed"})
    assert list(repository.accept()) == [KUSTOMIZATION, PATCH]
    repository.hot_fix("ClusterPolicy", {"spec.dcgm": GONE})
    assert repository.accept() == {PATCH: ["+dcgm: null"]}
    repository.hot_fix("ClusterPolicy", {"spec.dcgm.enabled": True, "spec.mig": GONE})
    repository.accept()
    assert repository.files() == before


def test_one_entry_of_a_shared_list_is_patched_with_a_guard(tmp_path):
    repository = fleet(tmp_path)
    repository.hot_fix("ClusterPolicy", {"spec.driver.env.1.value": "3"})
    repository.accept()
    assert repository.files()[PATCH].decode() == write_yaml(
        [
            {"op": "test", "path": "/spec/driver/env/1/name", "value": "B"},
            {"op": "replace", "path": "/spec/driver/env/1/value", "value": "3"},
        ]
    )
    repository.hot_fix("ClusterPolicy", {"spec.driver.env.1.value": "4"})
    assert repository.accept() == {PATCH: ['-value: "3"', '+value: "4"']}


SET_BY_THE_OVERLAY = {
    "an inline merge": (
        "patches:\n- patch: |-\n    apiVersion: apps/v1\n    kind: Deployment\n"
        "    metadata: {name: agent, namespace: gpu}\n    spec:\n      replicas: 2 # two\n",
        {"spec.replicas": 3},
        ["-replicas: 2 # two", "+replicas: 3 # two"],
    ),
    "an inline JSON patch": (
        "patches:\n- target: {kind: Deployment}\n  patch: |\n"
        "    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --b}\n"
        "    - {op: replace, path: /spec/replicas, value: 2}\n",
        {"spec.template.spec.containers.0.args": ["--a"]},
        ["-- {op: add, path: /spec/template/spec/containers/0/args/-, value: --b}"],
    ),
    "a merge into one container": (
        "patches:\n- patch: |\n    apiVersion: apps/v1\n    kind: Deployment\n"
        "    metadata: {name: agent, namespace: gpu}\n    spec:\n      template:\n        spec:\n"
        "          containers:\n          - name: main\n            image: mine:1\n",
        {"spec.template.spec.containers.0.image": "mine:2"},
        ["-image: mine:1", "+image: mine:2"],
    ),
    "a JSON patch on one line": (
        "patches:\n- target: {kind: Deployment}\n"
        """  patch: '[{"op": "add", "path": "/spec/paused", "value": true}]'\n""",
        {"spec.paused": GONE},
        [
            *("-patches:", "-- target: {kind: Deployment}"),
            """-patch: '[{"op": "add", "path": "/spec/paused", "value": true}]'""",
        ],
    ),
    "images": (
        "images:\n- name: example.com/agent\n  newTag: v2\n",
        {"spec.template.spec.containers.0.image": "example.com/agent:v3"},
        ["-newTag: v2", "+newTag: v3"],
    ),
    "replicas": (
        "replicas:\n- name: agent\n  count: 2\n",
        {"spec.replicas": 5},
        ["-count: 2", "+count: 5"],
    ),
}


@pytest.mark.parametrize("case", SET_BY_THE_OVERLAY)
def test_a_field_that_the_overlay_sets_is_changed_there(tmp_path, case):
    settings, edits, lines = SET_BY_THE_OVERLAY[case]
    repository = fleet(tmp_path, settings, others=())
    repository.hot_fix("Deployment", edits)
    assert repository.accept() == {KUSTOMIZATION: lines}


def test_a_generators_literal_and_file_are_edited(tmp_path):
    generator = (
        "configMapGenerator:\n- name: c\n  options: {disableNameSuffixHash: true}\n"
        "  literals: [a=1]\n  files: [b.txt]\n"
    )
    repository = fleet(tmp_path, generator, {"overlays/prod/b.txt": "old\n"})
    repository.hot_fix("ConfigMap", {("data", "a"): "2", ("data", "b.txt"): "new\n"})
    assert repository.accept() == {
        "overlays/prod/b.txt": ["-old", "+new"],
        KUSTOMIZATION: ["-literals: [a=1]", "+literals: [a=2]"],
    }


@pytest.mark.extended
def test_a_patch_finds_an_object_that_the_overlay_renames_and_labels(tmp_path):
    settings = "namePrefix: prod-\nnamespace: other\nlabels: [{pairs: {team: ml}}]\n"
    repository = fleet(tmp_path, settings)
    staging = repository.build("overlays/staging")
    repository.hot_fix("Deployment", {"spec.replicas": 2, "metadata.labels.team": "hpc"})
    assert all(name.startswith("overlays/prod/") for name in repository.accept())
    assert repository.build("overlays/staging") == staging


def test_a_value_that_a_merge_would_obey_stays_a_value(tmp_path):
    repository = fleet(tmp_path)
    repository.hot_fix("ClusterPolicy", {("spec", "dcgm", "$patch"): "delete"})
    assert "+- op: add" in repository.accept()[PATCH]


def test_a_file_outside_the_overlay_needs_the_option_and_is_patched(tmp_path):
    files = {KUSTOMIZATION: "resources: [../../common/policy.yaml]\n", "common/policy.yaml": POLICY}
    repository = Repository(tmp_path, files, flags="--load-restrictor none")
    repository.hot_fix("ClusterPolicy", VERSION)
    assert "pass --load-restrictor none" in run("accept prod --dump x", cwd=repository.root).stderr
    assert list(repository.accept()) == [KUSTOMIZATION, PATCH]


@pytest.mark.extended
def test_a_base_that_flux_applies_to_another_cluster_as_it_is_stays(tmp_path):
    synced = (
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec:\n  path: ./base\n"
    )
    repository = fleet(tmp_path, files={"clusters/lab/gpu.yaml": synced}, others=())
    repository.hot_fix("ClusterPolicy", VERSION)
    assert list(repository.accept()) == [KUSTOMIZATION, PATCH]


def test_a_patch_that_cannot_be_built_is_refused_with_the_cause(tmp_path, monkeypatch):
    repository = fleet(tmp_path)
    repository.hot_fix("ClusterPolicy", VERSION)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Cause: " in (said := repository.refused(1))
    assert "needs Kustomize, which is not on the PATH" in said


def test_the_cluster_that_a_canary_builds_on_is_never_edited(tmp_path):
    files = {"overlays/canary/kustomization.yaml": "resources: [../prod]\n"}
    repository = fleet(tmp_path, files=files, others=())
    repository.hot_fix("ClusterPolicy", VERSION)
    assert "overlays/canary builds on it" in repository.refused(2)
    repository.path = "overlays/canary"
    assert all(name.startswith("overlays/canary/") for name in repository.accept())


@pytest.mark.parametrize("path", ["east", "west"])
def test_nothing_is_written_if_one_field_has_no_place(tmp_path, path):
    files = {"east/policy.yaml": POLICY, "east/agent.yaml": AGENT, "west/agent.yaml": AGENT}
    repository = Repository(tmp_path, files, path)
    (repository.root / "west/policy.yaml").symlink_to("../east/policy.yaml")
    repository.hot_fix("ClusterPolicy", VERSION)
    repository.hot_fix("Deployment", {"spec.replicas": 2})
    assert "nothing else: Modified ClusterPolicy gpu spec.driver.version" in repository.refused(1)

    assert repository.against_dump("accept --only deployment/gpu/agent").code == 0
    assert [drift["kind"] for drift in repository.drift()] == ["ClusterPolicy"]


def test_a_change_of_git_that_is_not_synced_yet_stays_unless_it_is_named(tmp_path):
    repository = plain(tmp_path).sync()
    git(repository.root, "init", "--quiet")
    for content in (POLICY, POLICY.replace("550.90", "560.1")):
        repository.write({"gpu/all.yaml": content + "---" + AGENT})
        git(repository.root, "add", ".")
        git(repository.root, "commit", "--quiet", "--message=Change")
    repository.write(
        {"gpu/all.yaml": content + "---" + AGENT.replace("replicas: 1", "replicas: 4")}
    )
    for obj in repository.live:
        obj["metadata"]["managedFields"][0]["fieldsV1"] = owned({}, {"spec": obj["spec"]})
    said = repository.refused(0)
    assert "yet to follow" in said
    assert ("spec.replicas" in said, "spec.driver.version" in said) == (True, True)

    assert repository.against_dump("accept --only Deployment/agent").code == 0
    assert [drift["kind"] for drift in repository.drift()] == ["ClusterPolicy"]


def test_missing_orphaned_and_deleted_objects_are_listed(tmp_path):
    repository = plain(tmp_path).sync()
    policy, _ = repository.live
    orphan = json.loads(json.dumps(policy))
    orphan["metadata"] |= {"name": "old", "labels": {"gpu-gitops/stage": "drivers"}}
    other = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "x", "namespace": "gpu"},
    }
    repository.live = [policy, orphan, other]
    repository.hot_fix(
        "ClusterPolicy/gpu", VERSION | {"metadata.deletionTimestamp": "2027-01-01T00:00:00Z"}
    )
    said = repository.refused(0)
    assert "Missing Deployment gpu/agent" in said
    assert "Orphaned ClusterPolicy old" in said
    assert "being deleted: Modified ClusterPolicy gpu" in said


def test_a_digest_in_a_dump_is_not_taken_for_the_value(tmp_path):
    repository = plain(tmp_path)
    repository.hot_fix("ClusterPolicy", {"spec.driver.env.0.value": "new"})
    repository.live = list(map(withhold, repository.live, repository.build()))
    assert "holds only a digest" in repository.refused(1)


def test_an_images_digest_is_a_value(tmp_path):
    repository = plain(tmp_path)
    repository.hot_fix("ClusterPolicy", {"spec.driver.version": "sha256:" + "a" * 64})
    assert list(repository.accept()) == ["gpu/all.yaml"]


def test_a_variable_that_flux_fills_in_stays(tmp_path):
    repository = plain(tmp_path, POLICY.replace("550.90", "${driver}"))
    repository.hot_fix("ClusterPolicy", VERSION, "kustomize-controller")
    assert "fills in a variable" in repository.refused(0)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("accept prdo", "no cluster 'prdo' (did you mean prod?)"),
        ("accept prod --only ClusterPolicy/gup", "(did you mean ClusterPolicy/gpu?)"),
        ("accept empty", "empty: holds no manifests"),
    ],
)
def test_bad_input_is_named(tmp_path, line, said):
    repository = fleet(tmp_path, files={"empty/README.md": ""}).sync()
    repository.against_dump("accept")
    outcome = repository.run(line, "--dump", repository.dump)
    assert (outcome.code, said in outcome.stderr) == (2, True), outcome.stderr


def test_a_failed_write_leaves_every_file_as_it_was(tmp_path, monkeypatch):
    repository = fleet(tmp_path)
    repository.hot_fix("ClusterPolicy", VERSION)
    rename = os.rename

    def failing(source, target):
        if str(source).endswith(".patches.new"):
            raise OSError(28, "No space left on device")
        rename(source, target)

    monkeypatch.setattr(writing.os, "rename", failing)
    assert "No space left on device" in repository.refused(2)


@pytest.mark.parametrize("name", ["amd-vf", "nvidia-rdma"])
def test_the_reference_clusters_have_nothing_to_accept(tmp_path, name):
    source = CHECKOUT / "tests/reference/clusters" / name
    repository = Repository(tmp_path)
    shutil.copytree(source / "git", repository.root / "git")
    outcome = repository.run("accept git --dump", source / "cluster.yaml")
    assert (outcome.code, outcome.stdout.splitlines()[-1]) == (0, f"{name}: nothing to accept")
