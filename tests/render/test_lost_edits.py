"""`render` says when a patch, `omit` or `unset` takes back what the spec says."""

from textwrap import dedent

import pytest
import yaml

from tests.lab import syncer
from tests.onboard.importing import import_text
from tests.support.cli import run
from tests.support.objects import write_tree
from tests.support.rendering import groups, spec_text

POLICY = "apiVersion: nvidia.com/v1\nkind: ClusterPolicy\nmetadata: {name: gpu-cluster-policy}\n"
VERSION = "gpu: {model: A30, driver: {version: 580.1.2}}"
SPEC, PATCH = "overlays/a/cluster.yaml", "overlays/a/patch.yaml"
TARGETED = "patches:\n- path: patch.yaml\n  target: {kind: ClusterPolicy}\n"
PROVIDER = "spec.permittedHostDevices.pciHostDevices.externalResourceProvider"
REPLACE = (
    "- op: test\n  path: /kind\n  value: ClusterPolicy\n- op: replace\n  path: %s\n  value: x\n"
)


def rendered(tmp_path, group, objects="", listed="", **files):
    """The group is on line 6, and `objects:` on line 7."""
    files = {f"overlays/a/{name.replace('_', '/')}.yaml": text for name, text in files.items()}
    listed = listed or ("patches: [{path: patch.yaml}]" if PATCH in files else "")
    files["overlays/a/kustomization.yaml"] = f"resources: [../../generated/a]\n{listed}"
    files[SPEC] = spec_text(groups(g=group) + f"objects: {{{objects}}}\n", name="a")
    outcome = run("render", cwd=write_tree(tmp_path, files))
    assert outcome.code == 0, outcome.stderr
    return [line for line in outcome.stderr.splitlines() if "cancel" in line or "build" in line]


def unset(path):
    return f"ClusterPolicy/gpu-cluster-policy: {{unset: [{path}]}}"


@pytest.mark.parametrize(
    ("group", "objects", "statement"),
    [
        (VERSION, unset("spec.driver"), "gpu.driver.version"),
        # It restates the spec's default, which is not the operator's.
        (
            "gpu: {model: A30, driver: {rollout: automatic}}",
            unset("spec.driver.upgradePolicy"),
            "gpu.driver.rollout",
        ),
        (
            "gpu: {model: A30, timeSlicing: 2}",
            unset("spec.devicePlugin.config"),
            "gpu.timeSlicing.replicas",
        ),
        (
            "gpu: {model: A30, mig: 1g.6gb}",
            "NodeFeatureRule/gpu-gitops-groups: {omit: true}",
            "gpu.mig.profile",
        ),
        ("gpu: {model: A30}, tolerateTaints: [a]", unset("spec.daemonsets"), "tolerateTaints"),
        ("gpu: {model: A30}", "NodeFeatureRule/gpu-gitops-groups: {omit: true}", "nodes"),
        (
            "host: {files: {/a: {content: b}}}",
            "MachineConfig/g: {omit: true}",
            "host.files./a.content",
        ),
    ],
)
def test_an_entry_of_objects_is_named_with_what_it_cancels(tmp_path, group, objects, statement):
    (said,) = rendered(tmp_path, group, objects)
    word = "omit" if "omit" in objects else "unset"
    assert f"{SPEC}:6: " in said and f"nodeGroups.g.{statement}" in said
    assert f"is cancelled by `{word}` at {SPEC}:7," in said


@pytest.mark.parametrize(
    ("place", "how"),
    [
        (f"{PATCH}:6", {"patch": POLICY + "spec:\n  driver:\n    version: other\n"}),
        (f"{PATCH}:5", {"patch": POLICY + "spec:\n  driver: null\n"}),
        (f"{PATCH}:1", {"patch": POLICY + "$patch: delete\n"}),
        (f"{PATCH}:4", {"patch": REPLACE % "/spec/driver/version", "listed": TARGETED}),
        (
            "overlays/a/kustomization.yaml:3",
            {
                "listed": f"patches:\n- patch: {POLICY + 'spec: {driver: {version: x}}'!r}".replace(
                    "'", '"'
                )
            },
        ),
        (
            "overlays/a/part/patch.yaml:4",
            {
                "listed": "components: [part]",
                "part_kustomization": "apiVersion: kustomize.config.k8s.io/v1alpha1\n"
                "kind: Component\npatches: [{path: patch.yaml}]",
                "part_patch": POLICY + "spec: {driver: {version: x}}",
            },
        ),
    ],
)
def test_a_patch_is_named_with_its_line(tmp_path, place, how):
    (said,) = rendered(tmp_path, VERSION, **how)
    assert f"is cancelled by the patch at {place}," in said
    assert f"{SPEC}:6: " in said and "nodeGroups.g.gpu.driver.version" in said


@pytest.mark.parametrize(
    ("group", "how"),
    [
        (VERSION, {"objects": unset("spec.driver.upgradePolicy")}),
        (VERSION, {"objects": "OperatorGroup/nvidiaGpu: {omit: true}"}),
        (VERSION, {"patch": POLICY + "spec: {driver: {version: 580.1.2}, gfd: {enabled: false}}"}),
        (
            "cpu: intel, gpu: {model: T4, mode: pf-passthrough, devicePlugin: {enabled: false}}",
            {"objects": f"HyperConverged/kubevirt-hyperconverged: {{unset: [{PROVIDER}]}}"},
        ),
        (
            "gpu: {model: A30, driver: {parameters: [a=1]}}",
            {
                "listed": "patches: [{path: patch.yaml, target: {name: nvidia-module-.*}}]",
                "patch": '- {op: add, path: /data/nvidia.conf, value: "# Why.\\na=1"}',
            },
        ),
        (VERSION, {"listed": "labels: [{pairs: {team: a}}]"}),
        (
            "gpu: {model: A30}, tolerateTaints: [gpu]",
            {
                "patch": POLICY
                + "spec: {daemonsets: {tolerations: [{key: b}, {key: gpu, operator: Exists}]}}"
            },
        ),
    ],
)
def test_what_changes_only_a_default_or_says_the_same_is_no_loss(tmp_path, group, how):
    assert rendered(tmp_path, group, **how) == []


def test_a_patch_of_another_object_or_a_test_is_not_blamed(tmp_path):
    later = "- {path: other.yaml, target: {kind: ClusterPolicy, name: %s}}\n"
    check = "- {op: test, path: /spec/driver/version, value: x}\n"
    listed = TARGETED.replace("ClusterPolicy", "Cluster.*") + later % "other" + later % "gpu-.*"
    patch = REPLACE % "/spec/driver/version"
    (said,) = rendered(tmp_path, VERSION, listed=listed, patch=patch, other=check)
    assert f"the patch at {PATCH}:4," in said


def test_a_second_driver_cancels_a_patch_of_the_policys(tmp_path):
    patch = POLICY + "spec:\n  driver:\n    certConfig: {name: ''}\n    repoConfig:\n"
    files = {
        PATCH: patch + "      configMapName: mirror\n",
        "overlays/a/kustomization.yaml": f"resources: [../../generated/a]\n{TARGETED}",
        SPEC: spec_text(groups(g=VERSION, h="gpu: {model: L4}"), name="a"),
    }
    said = run("render", cwd=write_tree(tmp_path, files)).stderr
    assert f"cancels the patch at {PATCH}:7: spec.driver.repoConfig of ClusterPolicy" in said
    assert "certConfig" not in said


def test_an_overlay_that_does_not_build_still_renders(tmp_path):
    (said,) = rendered(tmp_path, VERSION, listed="patches: [{path: gone.yaml}]")
    assert "its patches are not checked" in said


SITE = """
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata: {name: gpu-cluster-policy}
spec:
  daemonsets: {tolerations: [{key: z, operator: Exists}, {key: a, tolerationSeconds: 9}]}
  driver: {enabled: true}
  mig: {strategy: mixed}
"""
ADDED = dedent("""
    nodeGroups:
      h200:
        nodes: [n1]
        tolerateTaints: ["gpu=h200:NoSchedule"]
        gpu: {model: H200-SXM, count: 8, mig: 1g.18gb}
    """)


def with_added_group(tmp_path, objects=""):
    imported = import_text(tmp_path, SITE)
    root, spec = tmp_path / "repository", imported.overlay / "cluster.yaml"
    assert "cancel" not in run("render", cwd=root).stderr
    spec.write_text(spec.read_text().replace("\nobjects:\n", f"\nobjects:\n{objects}") + ADDED)
    return imported, run("render", cwd=root)


def test_a_group_that_is_added_to_an_import_gets_all_that_it_needs(tmp_path):
    imported, outcome = with_added_group(tmp_path)
    assert (outcome.code, "cancel" in outcome.stderr) == (0, False)
    built = syncer.build(imported.overlay)
    assert "Subscription" not in {obj["kind"] for obj in built}
    for needed in ("nvidia.com/mig.config: all-1g.18gb", "gpu-gitops/group: h200", "value: h200"):
        assert needed in yaml.safe_dump_all(built)


def test_one_that_would_get_no_labels_is_refused(tmp_path):
    _, outcome = with_added_group(tmp_path, "  NodeFeatureRule/gpu-gitops-groups: {omit: true}\n")
    assert outcome.code == 2
    assert "nodeGroups.h200.nodes: is cancelled by `omit` at" in outcome.stderr
