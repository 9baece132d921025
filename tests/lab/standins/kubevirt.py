"""OpenShift Virtualization: HyperConverged's host devices reach KubeVirt, and virt-handler."""

from tests.lab.api import new
from tests.lab.containers import program
from tests.lab.daemon_sets import container, daemon_set
from tests.lab.objects import conditions, dig, name
from tests.lab.standins import olm

PACKAGE, NAMESPACE = "kubevirt-hyperconverged", "openshift-cnv"
HEALTHY = {
    "Available": (True, "ReconcileCompleted"),
    "Progressing": (False, "ReconcileCompleted"),
    "Degraded": (False, "ReconcileCompleted"),
}


def install(cluster):
    """As another team would, before our first sync."""
    cluster.ensure(new("Namespace", NAMESPACE))
    cluster.ensure(new("OperatorGroup", "cnv", NAMESPACE, spec={"targetNamespaces": [NAMESPACE]}))
    spec = {"name": PACKAGE, "source": olm.RED_HAT, "sourceNamespace": olm.MARKETPLACE}
    cluster.ensure(new("Subscription", PACKAGE, NAMESPACE, spec=spec))
    olm.step(cluster)
    theirs = {"liveMigrationConfig": {"parallelMigrationsPerCluster": 3}}
    cluster.api.create(new("HyperConverged", PACKAGE, NAMESPACE, spec=theirs), "kubectl-create")


def step(cluster):
    space = olm.running(cluster, PACKAGE)
    converged = space and cluster.get("HyperConverged", PACKAGE, space)
    if not converged:
        return
    devices = [
        {"pciVendorSelector": entry["pciDeviceSelector"]}
        | {
            key: entry[key]
            for key in ("resourceName", "externalResourceProvider")
            if entry.get(key)
        }
        for entry in dig(converged, "spec.permittedHostDevices.pciHostDevices", [])
        if not entry.get("disabled")
    ]
    permitted = {"pciHostDevices": devices}
    mediated = dig(converged, "spec.permittedHostDevices.mediatedDevices", [])
    permitted["mediatedDevices"] = [entry for entry in mediated if not entry.get("disabled")]
    spec = {"configuration": {"permittedHostDevices": permitted}}
    kubevirt = cluster.ensure(
        new("KubeVirt", f"kubevirt-{PACKAGE}", space, owner=converged, spec=spec)
    )
    cluster.set_status(kubevirt, phase="Deployed", conditions=conditions(kubevirt, **HEALTHY))
    handlers = daemon_set(
        kubevirt,
        "virt-handler",
        space,
        [container("virt-handler", KUBEVIRT=name(kubevirt))],
        pod_labels={"kubevirt.io": "virt-handler"},
        tolerations=dig(converged, "spec.workloads.nodePlacement.tolerations", []),
    )
    cluster.ensure(handlers)
    cluster.set_status(
        converged,
        observedGeneration=converged["metadata"]["generation"],
        conditions=conditions(converged, ReconcileComplete=HEALTHY["Available"], **HEALTHY),
    )


@program("virt-handler")
def _advertise(run):
    kubevirt = run.cluster.get("KubeVirt", run.env["KUBEVIRT"], run.pod["metadata"]["namespace"])
    if "stale-virt-handler" not in run.machine.faults:
        path = "spec.configuration.permittedHostDevices.pciHostDevices"
        run.memory["permitted"] = dig(kubevirt, path, [])
    run.cluster.label(run.node, {"kubevirt.io/schedulable": "true"})
    for entry in run.memory.get("permitted", []):
        vendor, _, device = entry["pciVendorSelector"].lower().partition(":")
        count = sum(found.id == device for found in run.machine.on_vfio(vendor))
        if count and not entry.get("externalResourceProvider"):
            run.advertise(entry["resourceName"], count)
