"""The SR-IOV operator's configuration, each group's RDMA mode, and a policy for each resource."""

from gitops.catalog import openshift, operators, rdma, sriov
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.render.parts import given
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec import installation, usage
from gitops.spec.labels import labelling
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.groups import NodeGroup
from gitops.spec.nics import sriov_waits_for_doca
from gitops.spec.origins import entry_identity


def _operator_config(spec: Cluster) -> Obj:
    waits = sriov_waits_for_doca(spec)
    worker = openshift.WORKER_LABEL
    return given(
        enableInjector=True,
        enableOperatorWebhook=True,
        disableDrain=spec.openshift.topology == "single-node" or None,
        configDaemonNodeSelector={rdma.DRIVER_WAIT_LABEL: "false", worker: ""} if waits else None,
    )


def _at_once(group: NodeGroup) -> int:
    """Always a number: with none the operator takes every node, and it rounds a share to zero."""
    stated = group.host.max_unavailable or "1"
    if stated.isdecimal():
        return int(stated)
    return max((len(group.nodes or ()) or group.min_nodes) * int(stated[:-1]) // 100, 1)


def _pool_config(out: Rendering, name: str, namespace: str) -> None:
    group = out.spec.node_groups[name]
    spec = {
        "nodeSelector": {"matchLabels": labelling(out.spec, name).member_selector},
        "maxUnavailable": _at_once(group),
        "rdmaMode": group.rdma.mode,
    }
    why = f"Sets the RDMA mode of group {name}. A change reboots its nodes."
    # Beside the policies, so that one reboot sets both the mode and the NICs' firmware.
    wave = Wave.NIC_POLICIES
    out.add(kinds.SRIOV_POOL_CONFIG, name, wave, why, {"spec": spec}, namespace=namespace)


def render(out: Rendering) -> None:
    spec = out.spec
    if operators.SRIOV not in usage.used_operators(spec):
        return
    namespace = installation.namespace_of(spec, operators.SRIOV)
    if installation.renders_sriov_config(spec):
        out.add(
            kinds.SRIOV_OPERATOR_CONFIG,
            sriov.CONFIG_NAME,
            Wave.DRIVERS,
            "Starts the SR-IOV operator's daemons. The operator does not create this itself.",
            {"spec": _operator_config(spec)},
            namespace=namespace,
            fixed_name=True,
            # Pruning it would stop SR-IOV for everyone who shares the operator.
            outlives_git=not installation.is_installed(spec, operators.SRIOV),
        )
    for name, group in spec.present_groups.items():
        if group.rdma.mode:
            _pool_config(out, name, namespace)
        for resource, functions in sorted(group.rdma.sriov.items()):
            policy = given(
                resourceName=resource,
                nodeSelector=labelling(spec, name).member_selector,
                nicSelector=given(
                    vendor=functions.vendor,
                    pfNames=sorted(functions.interfaces),
                    rootDevices=sorted(functions.pci_addresses),
                ),
                numVfs=functions.vfs,
                deviceType=functions.device_type,
                isRdma=functions.has_rdma,
                linkType=functions.link_type,
                mtu=functions.mtu,
            )
            out.add(
                kinds.SRIOV_NODE_POLICY,
                entry_identity(name, resource),
                Wave.NIC_POLICIES,
                f"Makes the VFs of {resource} on group {name}. A change drains, and may reboot.",
                {"spec": policy},
                namespace=namespace,
            )
