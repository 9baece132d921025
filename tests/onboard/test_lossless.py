"""Each kind that the renderer knows comes out of the spec, and every object stays as it was."""

from pathlib import Path

import pytest
import yaml

from tests import reference
from tests.lab import syncer
from tests.onboard.importing import Imported, import_text, objects_in
from tests.support import upstream
from tests.support.cli import run

CONSTRUCTED = sorted((Path(__file__).parent / "manifests").glob("*.yaml"))


def assert_converted(imported, originals):
    assert imported.carried_kinds == []
    patches = "".join(imported.files("patches").values())
    assert len(patches) < 0.7 * len(yaml.safe_dump_all(originals))
    assert "nodeGroups" not in imported.expectations
    assert "The plan is empty" in imported.outcome.stdout


@pytest.mark.parametrize("source", CONSTRUCTED, ids=lambda path: path.stem)
def test_constructed_manifests(tmp_path, source):
    originals = objects_in(source.read_text())
    assert_converted(Imported(tmp_path, source, originals), originals)


@pytest.mark.parametrize("site", ["amd-pool", "catalog", "passthrough", "roce"])
def test_public_sites(tmp_path, site):
    source = upstream.sites() / site
    originals = objects_in(*(path.read_text() for path in source.glob("*.yaml")))
    assert_converted(Imported(tmp_path, source, originals), originals)


@pytest.mark.parametrize("with_expectations", [True, False])
@pytest.mark.parametrize("cluster", ["amd-vf", "nvidia-rdma"])
def test_a_healthy_cluster_stays_ready(tmp_path, cluster, with_expectations):
    folder = reference.CLUSTERS / cluster
    originals = [
        obj
        for obj in syncer.build(folder / "git")
        if with_expectations or obj["metadata"]["name"] != "gpu-gitops-expectations"
    ]
    (source := tmp_path / "manifests.yaml").write_text(yaml.safe_dump_all(originals))
    imported = Imported(tmp_path / "new", source, originals, f"--name {cluster} --openshift 4.19")
    verdict = run("check -o json --dump", folder / "cluster.yaml", imported.overlay).json
    assert imported.carried_kinds == []
    assert verdict["state"] == "Ready"
    assert {"gpu-0", "gpu-1"} <= {node["name"] for node in verdict["nodes"]}


def test_the_spec_says_what_the_manifests_mean(tmp_path):
    (source,) = (path for path in CONSTRUCTED if path.stem == "amd-from-helm")
    gpu = import_text(tmp_path, source.read_text()).spec["nodeGroups"]["virtual"]["gpu"]
    assert gpu == {"model": "MI300X", "mode": "vf-passthrough", "driver": {"version": "8.1.0.K"}}


@pytest.mark.parametrize(
    "fields",
    [
        "{driver: {version: null}, extra: [null, {a: null}]}",
        "{driver: {version: '1.10', enabled: 'true', image: '0644'}, gfd: {enabled: 1}}",
        "{extra: {$patch: delete, a/b~c: {}}, toolkit: [], gfd: text, mig: {strategy: '~'}}",
        "{driver: {upgradePolicy: 3, env: [{name: 1}], rdma: x}, daemonsets: {tolerations: [7]}}",
    ],
    ids=["nulls", "types", "directives", "malformed"],
)
def test_values_that_a_merge_would_change(tmp_path, fields):
    head = "apiVersion: nvidia.com/v1\nkind: ClusterPolicy\nmetadata: {name: a.b}\n"
    assert import_text(tmp_path, f"{head}spec: {fields}\n").carried_kinds == []


def test_objects_whose_keys_would_collide_are_still_imported(tmp_path):
    imported = import_text(
        tmp_path,
        """
        apiVersion: machineconfiguration.openshift.io/v1
        kind: MachineConfig
        metadata: {name: worker}
        ---
        apiVersion: amd.com/v1alpha1
        kind: DeviceConfig
        metadata: {name: gpus}
        spec: {driver: {enable: true}}
        """,
    )
    assert imported.carried_kinds == ["MachineConfig"]


def test_what_no_spec_can_render_is_carried(tmp_path):
    imported = import_text(
        tmp_path,
        """
        apiVersion: mellanox.com/v1alpha1
        kind: NicClusterPolicy
        metadata: {name: ignored-by-the-operator}
        spec: {psp: {enabled: false}}
        ---
        apiVersion: machineconfiguration.openshift.io/v1
        kind: MachineConfigPool
        metadata: {name: worker}
        spec: {maxUnavailable: 2}
        ---
        apiVersion: example.com/v1
        kind: Widget
        metadata: {name: ../../escape, creationTimestamp: null}
        """,
    )
    assert imported.carried_kinds == ["MachineConfigPool", "NicClusterPolicy", "Widget"]


@pytest.mark.parametrize(
    ("api_version", "kind", "fields"),
    [
        ("amd.com/v1alpha1", "DeviceConfig", "{driver: {vfioConfig: {deviceIDs: [7410]}}}"),
        ("nvidia.com/v1alpha1", "NVIDIADriver", "{env: [{name: A, value: true}]}"),
        ("kmm.sigs.x-k8s.io/v1beta1", "Module", "{tolerations: all}"),
        ("sriovnetwork.openshift.io/v1", "SriovNetworkNodePolicy", "{linkType: [ib]}"),
    ],
)
def test_a_field_of_the_wrong_type_costs_only_its_own_object(tmp_path, api_version, kind, fields):
    imported = import_text(
        tmp_path,
        f"""
        apiVersion: {api_version}
        kind: {kind}
        metadata: {{name: odd}}
        spec: {fields}
        ---
        apiVersion: amd.com/v1alpha1
        kind: DeviceConfig
        metadata: {{name: sound}}
        spec: {{selector: {{rack: a}}, driver: {{enable: true, version: "6.4"}}}}
        """,
    )
    assert imported.carried_kinds == [kind]
    assert list(imported.spec["nodeGroups"]) == ["sound"]


def test_keys_and_types_that_a_loose_comparison_would_miss(tmp_path):
    head = "apiVersion: nvidia.com/v1\nkind: ClusterPolicy\nmetadata: {name: a}\n"
    imported = import_text(tmp_path, head + 'spec: {__a: 1, toolkit: {enabled: 1}, "it\'s": [[]]}')
    assert imported.carried_kinds == []
