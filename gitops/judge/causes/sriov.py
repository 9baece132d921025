"""Why the SR-IOV operator makes no virtual functions on a node."""

from collections.abc import Iterator
from itertools import product

from gitops.catalog import rdma, sriov
from gitops.contracts.reasons import host, networking, symptoms
from gitops.contracts.reasons.symptoms import IGNORED, NO_POD, NO_VFS, WRONG_COUNT
from gitops.judge.causes import sources
from gitops.judge.causes.case import Case, command, setting
from gitops.judge.causes.rules import Diagnosis, Table
from gitops.judge.operands.containers import quotable
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, items, mapping, number, strings, text
from gitops.kube.objects import annotation, key_of, name_of
from gitops.kube.quoting import some
from gitops.kube.selectors import describe, lacking
from gitops.stack.sriov import SriovPolicy

rule = Table()
_CONFIG_API = sources.SRIOV + ":doc/api/operator-config-api.md"
_NO_PORT = symptoms.of(networking.NIC_NOT_FOUND)


def _state(case: Case) -> Obj:
    policy = case.of(SriovPolicy)
    namespace = policy.namespace if policy else ""
    return (policy and case.snapshot.peek(kinds.SRIOV_NODE_STATE, case.node.name, namespace)) or {}


def _ports(case: Case) -> list[tuple[SriovPolicy, Obj]]:
    """The node's ports that the link's policy selects."""
    policy, reported = case.of(SriovPolicy), items(_state(case), "status", "interfaces")
    return [(policy, port) for port in reported if policy and policy.takes(port)]


@rule(
    "SriovConfigMissing",
    IGNORED.at("SriovDaemon"),
    "The SR-IOV operator starts no daemon until there is a SriovOperatorConfig named default.",
    sources.SRIOV + "#584",
)
def config_missing(case: Case) -> Diagnosis | None:
    policy = case.of(SriovPolicy)
    if not (
        policy and case.lacks(kinds.SRIOV_OPERATOR_CONFIG, sriov.CONFIG_NAME, policy.namespace)
    ):
        return None
    others = [str(key_of(each)) for each in case.snapshot.known(kinds.SRIOV_OPERATOR_CONFIG)]
    return Diagnosis(
        f"{policy.namespace} has no SriovOperatorConfig {sriov.CONFIG_NAME}"
        + (f", and the cluster has {some(others, 2)}" if others else ""),
        f"Add a SriovOperatorConfig named {sriov.CONFIG_NAME} to {policy.namespace}",
    )


@rule(
    "SriovDaemonNotSelected",
    NO_POD.at("SriovDaemon", "SriovPlugin"),
    "The SriovOperatorConfig keeps the daemon off a node that a policy selects.",
    _CONFIG_API,
)
def daemon_not_selected(case: Case) -> Diagnosis | None:
    for config in case.snapshot.known(kinds.SRIOV_OPERATOR_CONFIG):
        field = "configDaemonNodeSelector"
        missing = lacking(mapping(config, "spec", field), case.node.labels)
        if missing and name_of(config) == sriov.CONFIG_NAME:
            return Diagnosis(
                f"the {field} of {key_of(config)} asks for {describe(missing)}",
                f"Widen {setting(config, f'spec.{field}')}, or give the node that label",
            )
    return None


@rule(
    "MoreVfsThanPortHas",
    NO_VFS,
    "The policy asks for more virtual functions than the port can have.",
    sources.SRIOV + "#304",
    late=True,
)
def too_many_vfs(case: Case) -> Diagnosis | None:
    for policy, port in _ports(case):
        is_external = flag(policy.manifest, "spec", "externallyManaged")
        most = number(port, "numVfs" if is_external else "totalvfs")
        # The operator raises the limit of a ConnectX by itself, unless that has failed.
        may_grow = text(port, "vendor") == rdma.VENDOR_ID and not is_external
        has_failed = case.finding.reason is networking.SRIOV_SYNC_FAILED
        if (most or is_external) and policy.vfs > most and (has_failed or not may_grow):
            limit = "is externallyManaged with" if is_external else "has totalvfs"
            where = setting(policy.manifest, "spec.numVfs", "vfs under rdma.sriov")
            return Diagnosis(
                f"{policy.name} asks for {policy.vfs} VFs, and {text(port, 'name')} {limit} {most}",
                f"Lower {where} to {most}, or give the port more",
            )
    return None


def _sync_error(case: Case, words: str) -> bool:
    return words in text(_state(case), "status", "lastSyncError").lower()


@rule(
    "FirmwareLockedDown",
    NO_VFS,
    "Under Secure Boot the kernel is locked down, and the operator cannot set up a ConnectX.",
    sources.SRIOV + ":pkg/plugins/mellanox/mellanox_plugin.go",
)
def locked_down(case: Case) -> Diagnosis | None:
    if not _sync_error(case, "lockdown mode"):
        return None
    return Diagnosis(
        "Secure Boot locks the kernel down, so the NIC's firmware cannot be written",
        "Set the VFs in the firmware yourself, and list mellanox under spec.disablePlugins of the "
        "SriovOperatorConfig; or turn Secure Boot off",
    )


@rule(
    "NoRoomForVfs",
    NO_VFS,
    "The BIOS has left no PCI address space for virtual functions.",
    "openshift/openshift-docs#32619",
)
def no_room(case: Case) -> Diagnosis | None:
    if not _sync_error(case, "cannot allocate memory"):
        return None
    return Diagnosis(
        "the kernel finds no PCI address space for the VFs, as when the BIOS has SR-IOV off",
        "Enable SR-IOV in the server's BIOS, and reboot the node",
    )


@rule(
    "NicModelUnsupported",
    _NO_PORT | NO_VFS,
    "NFD sees the NIC, and the SR-IOV daemon leaves it out, as it does a model that is not listed.",
    sources.SRIOV + ":doc/supported-hardware.md",
    late=True,
)
def model_unsupported(case: Case) -> Diagnosis | None:
    policy, state = case.of(SriovPolicy), _state(case)
    if not policy or text(state, "status", "syncStatus") != "Succeeded" or _ports(case):
        return None
    vendor, device = (text(policy.nic_selector, key).lower() for key in ("vendor", "deviceID"))
    reported = items(state, "status", "interfaces")
    listed = {f"{text(port, 'vendor')}:{text(port, 'deviceID')}" for port in reported}
    left_out = [
        pci_id
        for pci_id in case.seen.of_vendor(vendor)
        if pci_id not in listed
        and (
            pci_id.endswith(f":{device}")
            if device
            else case.seen.classes.get(pci_id, "")[:2] == "02"
        )
    ]
    names = {name.partition("#")[0] for name in strings(policy.nic_selector, "pfNames")}
    left_out += sorted(names.intersection(case.seen.ports) - {text(p, "name") for p in reported})
    if not left_out:
        return None
    return Diagnosis(
        f"NFD sees {some(left_out, 4)}, which the node's SR-IOV state leaves out",
        f"Check that the ConfigMap supported-nic-ids in {policy.namespace} lists its model, and "
        f"that "
        "it is a physical function with a driver",
    )


@rule(
    "NicSelectorMisses",
    _NO_PORT,
    "The policy's nicSelector matches none of the ports that the node reports.",
    sources.SRIOV_TROUBLESHOOTING,
)
def selector_misses(case: Case) -> Diagnosis | None:
    if not (policy := case.of(SriovPolicy)):
        return None
    asked = (
        f"{key} {', '.join(map(str, value)) if isinstance(value, list) else value}"
        for key, value in sorted(policy.nic_selector.items())
        if value
    )
    ports = [
        " ".join(
            filter(
                None,
                (
                    text(p, "name"),
                    f"{text(p, 'vendor')}:{text(p, 'deviceID')}".strip(":"),
                    text(p, "pciAddress"),
                ),
            )
        )
        for p in items(_state(case), "status", "interfaces")
    ]
    return Diagnosis(
        f"it asks for {'; '.join(asked)}, and the node has {some(ports, 4)}",
        f"Correct {setting(policy.manifest, 'spec.nicSelector', 'interfaces under rdma.sriov')}",
    )


@rule(
    "PortTakenByOtherPolicy",
    NO_VFS | WRONG_COUNT,
    "Another policy, of a higher priority, has the port's virtual functions.",
    sources.SRIOV_TROUBLESHOOTING,
    late=True,
)
def port_taken(case: Case) -> Diagnosis | None:
    orders = {text(o, "pciAddress"): o for o in items(_state(case), "spec", "interfaces")}
    for policy, port in _ports(case):
        groups = items(orders.get(text(port, "pciAddress")), "vfGroups")
        is_its_own = any(group.get("resourceName") == policy.resource_name for group in groups)
        others = sorted({text(group, "policyName") for group in groups} - {"", policy.name})
        if others and not is_its_own and case.subject.resource in ("", policy.resource):
            return Diagnosis(
                f"the VFs of {text(port, 'name')} go to the policy {some(others, 2)}, not "
                f"{policy.name}",
                f"Give each its own range, as {text(port, 'name')}#0-3 under "
                f"spec.nicSelector.pfNames, "
                "or delete one of the two",
            )
    return None


@rule(
    "SriovDrainStuck",
    NO_VFS | symptoms.of(host.OPERATOR_AT_WORK),
    "The SR-IOV operator waits for a drain that does not end.",
    sources.SRIOV + "#306",
    late=True,
)
def drain_stuck(case: Case) -> Diagnosis | None:
    state = _state(case)
    if not state or annotation(state, sriov.CURRENT_STATE) != "Draining":
        return None
    if len(case.snapshot.all(kinds.NODE)) == 1:
        step = "Set spec.disableDrain of the SriovOperatorConfig to true"
        return Diagnosis("the operator is still draining the cluster's only node", step)
    return Diagnosis(
        "the SR-IOV operator is still draining the node",
        "Find the pod that cannot be evicted: oc get poddisruptionbudgets --all-namespaces",
    )


@rule(
    "VfOnWrongDriver",
    WRONG_COUNT,
    "The plugin leaves out a virtual function that is on no driver, or on another than the "
    "policy's.",
    sources.SRIOV_TROUBLESHOOTING,
)
def wrong_driver(case: Case) -> Diagnosis | None:
    policies = (p for p in case.placements if isinstance(p, SriovPolicy))
    served = [policy for policy in policies if policy.resource == case.subject.resource]
    for policy, port in product(served, items(_state(case), "status", "interfaces")):
        functions = items(port, "Vfs") if policy.takes(port) else []
        spans = [span for name, span in policy.ranges() if name == text(port, "name")]
        is_for_vms = policy.device_type == "vfio-pci"
        astray = [
            f"{text(vf, 'pciAddress')} ({text(vf, 'driver') or 'no driver'})"
            for vf in functions
            if (not spans or number(vf, "vfID") in spans[0])
            and (not vf.get("driver") or (vf["driver"] == "vfio-pci") != is_for_vms)
        ]
        # An entry with no driver says nothing where none has one.
        if astray and any(vf.get("driver") for vf in functions):
            return Diagnosis(
                f"{policy.name} asks for {policy.device_type}, and {text(port, 'name')} has "
                f"{some(astray, 3)}",
                case.fill("Find why it did not bind: oc debug node/{node} -- chroot /host dmesg"),
            )
    return None


@rule(
    "SriovRetriesAnError",
    symptoms.of(networking.SRIOV_SYNCING),
    "The daemon says InProgress each time that it tries again, and keeps the last error.",
    sources.SRIOV + "#265",
    late=True,
)
def retries_an_error(case: Case) -> Diagnosis | None:
    policy, said = case.of(SriovPolicy), text(_state(case), "status", "lastSyncError")
    if not (policy and said):
        return None
    pods = case.snapshot.pods_on(case.node.name)
    own = (name_of(pod) for pod in pods if name_of(pod).startswith(sriov.CONFIG_DAEMON))
    pod = next(own, f"daemonset/{sriov.CONFIG_DAEMON}")
    return Diagnosis(
        f'the daemon\'s last try failed: "{quotable(said)}"',
        command("oc -n {namespace} logs {pod}", namespace=policy.namespace, pod=pod),
    )


def _listed(obj: Obj, *keys: str) -> str:
    return ", ".join(f"{key} {str(obj[key]).lower()}" for key in keys if obj.get(key))


def ports_asked(case: Case) -> Iterator[str]:
    """What the policy asks, beside the ports that it takes."""
    policies = [each for each in case.placements if isinstance(each, SriovPolicy)]
    served = (each for each in policies if each.resource == case.subject.resource)
    named = (each for each in policies if each.manifest is case.subject.manifest)
    if not (policy := next(served, None) or next(named, None)):
        return
    keys = ("numVfs", "deviceType", "isRdma", "linkType", "mtu", "eSwitchMode", "needVhostNet")
    yield f"{key_of(policy.manifest)} asks for {_listed(policy.manifest['spec'], *keys)}"
    keys = ("driver", "numVfs", "totalvfs", "linkType", "linkSpeed", "mtu", "eSwitchMode")
    ports = filter(policy.takes, items(_state(case), "status", "interfaces"))
    if has := [f"{text(port, 'name')} ({_listed(port, *keys)})" for port in ports]:
        yield f"the node has {some(has, 2)}"
    if flag(policy.manifest, "spec", "isRdma") and _is_exclusive(case):
        yield "RDMA is exclusive, where a plugin that restarts does not see the VFs that pods hold"


def _is_exclusive(case: Case) -> bool:
    mode = text(_state(case), "status", "system", "rdmaMode")
    return mode == "exclusive" or case.booted.boots_with(sriov.RDMA_ARGUMENTS["exclusive"])
