"""Every fault that the lab can inject is blamed on the right nodes, live and from a dump."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.end_to_end.overlay import EXAMPLES, Verdict, check, on
from tests.lab.faults import FAULTS, inject
from tests.support.cli import run

pytestmark = pytest.mark.lab

# The fault's own node alone leaves Ready, with this state and first reason.
ON_ONE_NODE = {
    "node-lost": "NotReady NodeNotReady",
    "node-deleted": "NotReady NodeMissing",
    "node-cordoned": "NotReady Cordoned",
    "taint-not-tolerated": "NotReady TaintNotTolerated",
    "file-edited-on-disk": "NotReady ConfigDegraded",
    "reboot-pending": "Progressing ConfigUpdating",
    "pool-paused": "NotReady PoolPaused",
    "drain-blocked": "NotReady DrainBlocked",
    "node-in-two-pools": "NotReady PoolConflict",
    "no-gpu": "NotReady DevicesDiffer",
    "gpu-off-the-bus": "NotReady DevicesDiffer",
    "gpu-unhealthy": "NotReady CountMismatch",
    "module-load-failed": "NotReady PodCrashing",
    "reboot-missed": "Progressing ModuleNotLoaded",
    "inbox-driver-loaded": "Unknown InboxDriverSuspected",
    "plugin-crashing": "NotReady PodCrashing",
    "plugin-image-missing": "NotReady ImagePullFailed",
    "plugin-denied-by-scc": "NotReady SccDenied",
    "no-virtual-functions": "Progressing VfioNotBound",
    "vfio-worker-failed": "NotReady PodCrashing",
    "host-device-not-permitted": "NotReady NotPermitted",
    "device-outlives-permission": "NotReady NotPermitted",
    "virt-handler-crashing": "Progressing NotAdvertised",
    "module-image-missing": "NotReady ImagePullFailed",
    "loader-account-deleted": "Progressing ModuleNotLoaded",
    "operands-disabled": "NotReady LabelMissing",
    "driver-crashing": "NotReady PodCrashing",
    "storage-image-missing": "NotReady ImagePullFailed",
    "peermem-crashing": "NotReady PodCrashing",
    "toolkit-crashing": "NotReady PodCrashing",
    "validation-failed": "NotReady PodCrashing",
    "doca-driver-crashing": "NotReady PodCrashing",
    "rdma-port-renamed": "Progressing RdmaResourceEmpty",
    "partition-not-applied": "NotReady LayoutFailed",
    "mig-failed": "NotReady LayoutFailed",
    "mig-not-applied": "Progressing LayoutPending",
    "driver-selector-edited": "Progressing OperandMissing",
    "too-few-vfs": "NotReady VfCountWrong",
    "sriov-off-in-firmware": "NotReady SriovOffInFirmware",
}
# Both nodes of the example depend on what broke.
ON_BOTH_NODES = {
    "config-overridden": "NotReady ConfigOverridden",
    "two-operator-groups": "NotReady OperatorGroupConflict",
    "operator-crashing": "NotReady OperatorFailed",
    "build-running": "Progressing ImageBuilding",
    "build-failed": "NotReady BuildFailed",
    "registry-removed": "NotReady RegistryUnavailable",
    "nfd-blinded": "NotReady NotApplied",
    "os-label-stale": "Progressing OsLabelStale",
    "attachment-missing": "NotReady AttachmentMissing",
}
ON_THE_CLUSTER = {"cluster-operator-down": "ClusterOperatorDown"}
# These touch an object that Git holds.
DRIFTED = {
    "registry-removed": {"Config"},
    "host-device-not-permitted": {"HyperConverged"},
    "device-outlives-permission": {"HyperConverged"},
    "loader-account-deleted": {"ServiceAccount"},
    "nfd-blinded": {"NodeFeatureDiscovery", "NodeFeatureRule"},
    "driver-selector-edited": {"NVIDIADriver"},
    "pool-paused": {"MachineConfigPool"},
}


# What a real API server and its controllers add to the constructed scenarios shows in these.
IN_CI = (
    *("node-deleted", "reboot-pending", "drain-blocked", "reboot-missed"),
    *("plugin-denied-by-scc", "vfio-worker-failed", "device-outlives-permission"),
    *("module-image-missing", "driver-crashing", "rdma-port-renamed"),
)


def faults(*names):
    return [
        pytest.param(
            name, marks=[on(FAULTS[name].example), *[pytest.mark.extended] * (name not in IN_CI)]
        )
        for name in names
    ]


def timeless(value):
    return {key: item for key, item in value.items() if key != "observedAt"}


@pytest.mark.parametrize("name", faults(*FAULTS))
def test_a_fault_is_named_on_the_nodes_it_affects(converged, tmp_path, name):
    fault = FAULTS[name]
    lab, path, dump = converged(fault.example), EXAMPLES / fault.example, tmp_path / "dump.json"
    inject(lab, name)
    verdict = check(lab, path)

    if name in ON_ONE_NODE:
        assert verdict.broken == {fault.node: ON_ONE_NODE[name]}
    elif name in ON_BOTH_NODES:
        assert verdict.broken == dict.fromkeys(("gpu-0", "gpu-1"), ON_BOTH_NODES[name])
    else:
        assert (verdict.broken, verdict.cluster_causes) == ({}, [ON_THE_CLUSTER[name]])
    assert {entry["kind"] for entry in verdict.drift} == DRIFTED.get(name, set())
    assert verdict.code == 1

    assert run("collect -o json", path, "--kubeconfig", lab.kubeconfig, "--file", dump).code == 0
    assert timeless(Verdict(path, "--dump", dump).json) == timeless(verdict.json)

    if verdict.state == "Progressing":
        tomorrow = f"{datetime.now(UTC) + timedelta(days=1):%Y-%m-%dT%H:%M:%SZ}"
        dump.write_text(json.dumps(json.loads(dump.read_text()) | {"collectedAt": tomorrow}))
        overdue = {n: why.replace("Progressing", "NotReady") for n, why in verdict.broken.items()}
        assert Verdict(path, "--dump", dump).broken == overdue


@pytest.mark.extended
@pytest.mark.parametrize("name", faults("node-lost", "drain-blocked", "driver-crashing"))
def test_a_mended_fault_leaves_no_trace(converged, name):
    example = FAULTS[name].example
    lab = converged(example)
    mend = inject(lab, name)
    mend()
    check(lab, EXAMPLES / example).assert_fine()
