"""Our entries in the HyperConverged, which others own."""

from gitops.catalog import kubevirt, operators
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.render.parts import tolerations
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec import hosts, installation, usage
from gitops.spec.resources import permits_of


def render(out: Rendering) -> None:
    spec = out.spec
    if operators.VIRTUALIZATION not in usage.used_operators(spec):
        return
    permits = {permit for group in spec.present_groups.values() for permit in permits_of(group)}
    # The list stays even when empty: dropping the manifest would leave our entries behind.
    devices = [
        {
            "pciDeviceSelector": permit.pci_id.upper(),
            "resourceName": permit.resource,
            "externalResourceProvider": permit.external,
        }
        for permit in sorted(permits)
        if permit.pci_id
    ]
    fields: Obj = {"permittedHostDevices": {"pciHostDevices": devices}}
    mediated = [
        {
            "mdevNameSelector": permit.mdev_name,
            "resourceName": permit.resource,
            "externalResourceProvider": permit.external,
        }
        for permit in sorted(permits)
        if permit.mdev_name
    ]
    if mediated:
        fields["permittedHostDevices"]["mediatedDevices"] = mediated
        # Else virt-handler removes the mediated devices that it did not make.
        fields["featureGates"] = {"disableMDevConfiguration": True}
    if taints := hosts.virt_handler_taints(spec):
        fields["workloads"] = {"nodePlacement": {"tolerations": tolerations(taints)}}
    out.add(
        kinds.HYPER_CONVERGED,
        kubevirt.HYPER_CONVERGED_NAME,
        Wave.CONSUMERS,
        f"Lets VMs request these {'' if mediated else 'PCI '}devices. Only these entries are ours.",
        {"spec": fields},
        namespace=installation.namespace_of(spec, operators.VIRTUALIZATION),
        fixed_name=True,
    )
