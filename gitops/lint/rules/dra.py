"""What DRA needs, whatever the vendor."""

from gitops.catalog import dra
from gitops.catalog.vendors import DRA_DRIVERS
from gitops.contracts.reasons import symptoms
from gitops.kube.fields import Obj
from gitops.lint.findings import error
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.stack.components import Scope
from gitops.stack.known_components import GPU_COMPONENTS

CANNOT_WORK = error(
    "dra-cannot-work",
    "DRA on too old an OpenShift, operator or driver, or beside what needs a device plugin.",
    "Upgrade first, or use the device plugin",
)


@checks(
    CANNOT_WORK,
    *(kind for component in GPU_COMPONENTS for kind in component.readers),
    shows_as=symptoms.IGNORED | symptoms.REFUSED | symptoms.POD_FAILS.at("Plugin"),
)
def too_old(obj: Obj, manifests: ManifestSet) -> Faults:
    placement = manifests.placement(obj)
    if placement is None or placement.scope is Scope.PART:
        return
    for name in sorted(placement.offer(manifests.stack, None).names & DRA_DRIVERS.keys()):
        vendor = DRA_DRIVERS[name]
        assert vendor.dra
        for limit in (
            dra.platform_too_old(manifests.openshift),
            vendor.dra.operator_too_old(manifests.release_of(vendor.operator)),
        ):
            if limit:
                yield Fault(limit, ("spec", "draDriver"))
