"""What `allocation: dra` needs, whatever the vendor."""

from collections.abc import Iterator

from gitops.catalog import dra
from gitops.catalog.modes import Mode
from gitops.kube.yaml.reader import FieldPath
from gitops.spec import installation
from gitops.spec.checks.fields import unread
from gitops.spec.findings import SpecFinding, in_group
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.gpu import Gpu
from gitops.spec.vendors import vendor_of


def _group(spec: Cluster, gpu: Gpu, path: FieldPath, is_present: bool) -> Iterator[SpecFinding]:
    vendor, place = vendor_of(gpu), (*path, "allocation")
    if (driver := vendor.names.dra) is None:
        return
    if gpu.mode is not Mode.CONTAINER:
        yield SpecFinding(place, f"hands devices to pods, and the mode is {gpu.mode}")
        return
    # The check of every vendor's fields has refused those that this one never reads.
    ours = {field.partition(".")[0] for field in vendor.fields} - set(vendor.dra_fields)
    others = [key for f in Gpu.model_fields.values() if (key := f.alias or "") not in ours]
    for finding in unread(gpu, path, others, "under DRA"):
        message = "needs the device plugin, which DRA replaces"
        yield SpecFinding(finding.path, message, "leave it out, or leave allocation out")
    if is_present and (limit := dra.platform_too_old(spec.platform)):
        yield SpecFinding(place, f"{limit}, and openshift.version is {spec.openshift.version}")
    release = installation.release_of(spec, vendor.names.operator).version
    if is_present and (limit := driver.operator_too_old(release)):
        yield SpecFinding(place, limit, f"change operators.{vendor.names.operator.key}")


def check(spec: Cluster) -> Iterator[SpecFinding]:
    for name, group in spec.groups.items():
        if group.gpu and group.gpu.uses_dra:
            yield from _group(spec, group.gpu, in_group(name, "gpu"), group.present)
