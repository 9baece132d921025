"""The SR-IOV operator's configuration, and a node policy for each resource of each group."""

from gitops.catalog import openshift, operators, rdma, sriov
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.render.parts import given
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec import installation, usage
from gitops.spec.labels import labelling
from gitops.spec.models.cluster import Cluster
from gitops.spec.nics import sriov_waits_for_doca
from gitops.spec.origins import entry_identity


def _operator_config(spec: Cluster) -> Obj:
    waits = sriov_waits_for_doca(spec)
    worker = openshift.NODE_ROLE_PREFIX + openshift.WORKER_POOL
    return given(
        enableInjector=True,
        enableOperatorWebhook=True,
        disableDrain=spec.openshift.topology == "single-node" or None,
        configDaemonNodeSelector={rdma.DRIVER_WAIT_LABEL: "false", worker: ""} if waits else None,
    )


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
        for resource, functions in sorted(group.rdma.sriov.items()):
            policy = given(
                resourceName=resource,
                nodeSelector=labelling(spec, name).member_selector,
                nicSelector=given(vendor=functions.vendor, pfNames=sorted(functions.interfaces)),
                numVfs=functions.vfs,
                deviceType=functions.device_type,
                isRdma=functions.device_type == "netdevice" and functions.rdma is not False,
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
