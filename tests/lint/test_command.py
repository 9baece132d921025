"""`lint` as a user runs it."""

import json
from xml.etree import ElementTree

import pytest
import yaml

from tests import reference
from tests.lab.api import new
from tests.lab.tools import CHECKOUT
from tests.lint import objects as o
from tests.lint.test_schemas import CRD, widget
from tests.support import upstream
from tests.support.cli import run

UNQUOTED = """\
apiVersion: amd.com/v1alpha1
kind: DeviceConfig
metadata:
  name: gpu
spec:
  driver:
    enable: false
    driverType: pf-passthrough
    vfioConfig:
      deviceIDs:
        - 74e1
"""
AMD_WORKER_CONFIG = """\
sources:
  pci: {deviceClassWhitelist: ["0200", "03", "12"], deviceLabelFields: [vendor, device]}
  custom:
    - name: amd-gpu
      labels: {feature.node.kubernetes.io/amd-gpu: "true"}
      matchAny:
        - matchFeatures:
            - feature: pci.device
              matchExpressions: {vendor: {op: In, value: ["1002"]}}
"""


def write(path, *objects):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump_all(objects))


def rules(outcome):
    return sorted(finding["rule"] for finding in outcome.json["findings"])


@pytest.fixture
def faulty(tmp_path):
    (tmp_path / "gpu.yaml").write_text(UNQUOTED)
    return tmp_path


def test_a_finding_has_a_rule_a_place_and_a_fix(faulty):
    outcome = run("lint . -o json", cwd=faulty)
    assert (outcome.code, outcome.json["notValidated"]) == (1, ["DeviceConfig"])
    assert outcome.json["findings"] == [
        {
            "rule": "number-for-text",
            "severity": "error",
            "file": "gpu.yaml",
            "line": 11,
            "kind": "DeviceConfig",
            "namespace": "",
            "name": "gpu",
            "path": "spec.driver.vfioConfig.deviceIDs[0]",
            "message": "spec.driver.vfioConfig.deviceIDs[0] reads as the number 740, "
            "and should be text",
            "fix": "Put the value in quotes",
        }
    ]
    assert run("lint .", cwd=faulty).stdout.startswith("gpu.yaml:11: error [number-for-text] ")
    assert (
        "| error | `number-for-text` | `gpu.yaml:11` |"
        in run("lint . -o markdown", cwd=faulty).stdout
    )


def test_the_schema_does_not_repeat_a_finding(faulty):
    assert rules(run("lint -o json", faulty, "--crds", upstream.crds())) == ["number-for-text"]


@pytest.mark.parametrize(("content", "failures"), [(UNQUOTED, 1), (json.dumps(o.pool()), 0)])
def test_junit_fails_when_the_command_does(tmp_path, content, failures):
    (tmp_path / "a.yaml").write_text(content)
    outcome = run("lint -o junit", tmp_path)
    assert outcome.code == len(ElementTree.fromstring(outcome.stdout).findall(".//failure"))
    assert outcome.code == failures


def test_github_gets_escaped_annotations_named_from_its_checkout(tmp_path):
    write(tmp_path / "site/a,b:%.yaml", o.with_file(path="100%\n::stop-commands::x"))
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(tmp_path)}
    lines = run("lint .", cwd=tmp_path / "site", env=env).stdout.splitlines()
    (annotation,) = [line for line in lines if line.startswith("::")]
    assert annotation.startswith("::error file=site/a%2Cb%3A%25.yaml,line=")
    assert "100%25" in annotation and annotation.endswith("%0AFix: Start it with /")
    as_json = run("lint . -o json", cwd=tmp_path / "site", env=env)
    assert (rules(as_json), as_json.stderr) == (["bad-ignition"], annotation + "\n")
    assert "::error" in run("lint . -o github", cwd=tmp_path).stdout


def test_both_vendors_guides_in_one_cluster(tmp_path):
    amd = o.device_config(spec={"devicePlugin": None})
    write(tmp_path / "amd/all.yaml", o.discovery("amd", config=AMD_WORKER_CONFIG), amd)
    write(
        tmp_path / "nvidia/all.yaml",
        o.discovery(deviceLabelFields=["vendor"], deviceClassWhitelist=["02", "03"]),
        o.nic_policy(version="v1.5.1", port="ibp129s0", ofedDriver={"version": "25.04"}),
        o.policy(driver={"useOpenKernelModules": True, "rdma": {"enabled": True}}),
    )
    assert rules(run("lint amd -o json", cwd=tmp_path)) == ["no-device-plugin"]
    assert rules(run("lint amd nvidia -o json", cwd=tmp_path)) == [
        *("duplicate-singleton", "ignored-field", "known-bad-version"),
        *("nfd-blinds-operator", "nfd-blinds-operator", "nfd-misses-infiniband"),
        "no-device-plugin",
    ]


def test_an_overlay_is_checked_as_built(tmp_path):
    write(tmp_path / "pool.yaml", o.pool())
    patch = json.dumps(new("MachineConfigPool", "gpu", spec={"paused": True}))
    write(
        tmp_path / "kustomization.yaml", {"resources": ["pool.yaml"], "patches": [{"patch": patch}]}
    )
    assert rules(run("lint -o json", tmp_path)) == ["pool-paused"]


def test_folders_that_repeat_an_object_are_separate_clusters(tmp_path):
    write(tmp_path / "a/all.yaml", o.policy(), o.discovery())
    write(tmp_path / "b/all.yaml", o.discovery(deviceLabelFields=["device"]))
    outcome = run("lint", tmp_path)
    assert outcome.code == 0
    assert "2 separate sets" in outcome.stdout


def test_crds_come_from_a_folder_or_from_the_manifests(tmp_path):
    write(tmp_path / "crds/widgets.yaml", CRD)
    write(tmp_path / "site/a.yaml", widget({"size": 1, "stray": 1}))
    assert rules(run("lint site -o json", cwd=tmp_path)) == []
    assert rules(run("lint site --crds crds -o json", cwd=tmp_path)) == ["unknown-field"]
    assert rules(run("lint . -o json", cwd=tmp_path)) == ["unknown-field"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lint nowhere", "does not exist"),
        ("lint empty", "no manifests"),
        ("lint gpu.yaml --crds empty", "holds no CustomResourceDefinition"),
        ("lint gpu.yaml --crds nowhere", "cannot be read"),
    ],
)
def test_bad_input_is_never_a_pass(faulty, line, cause):
    (faulty / "empty").mkdir()
    outcome = run(line, cwd=faulty)
    assert (outcome.code, outcome.stdout) == (2, "")
    assert cause in outcome.stderr


@pytest.mark.lab
def test_crds_come_from_a_cluster_that_is_named(control_plane, tmp_path):
    write(
        tmp_path / "a.yaml",
        o.pool() | {"apiVersion": "machineconfiguration.openshift.io/v9"},
        widget({}),
    )
    outcome = run("lint -o json", tmp_path, "--kubeconfig", control_plane.kubeconfig)
    assert (rules(outcome), outcome.json["notValidated"]) == (["schema"], ["Widget"])
    unasked = run("lint -o json", tmp_path, env={"KUBECONFIG": str(control_plane.kubeconfig)})
    assert rules(unasked) == []
    for obj in (new("Namespace", "a"), new("ServiceAccount", "b", "a")):
        control_plane.api.create(obj)
    refused = run("lint", tmp_path, "--kubeconfig", control_plane.account_kubeconfig("a", "b"))
    assert refused.code == 3


def test_nothing_is_found_in_working_manifests():
    folders = [*upstream.sites().iterdir(), *reference.CLUSTERS.glob("*/git")]
    outcome = run("lint -o json", *folders, "--crds", upstream.crds())
    assert (outcome.json["findings"], outcome.json["notValidated"]) == ([], [])


def test_nothing_is_found_in_our_own_output():
    outcome = run("lint -o json overlays --crds", upstream.crds(), cwd=CHECKOUT)
    assert (outcome.json["findings"], outcome.json["notValidated"]) == ([], [])
