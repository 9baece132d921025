"""Dynamic resource allocation: what a vendor's DRA driver is called, and what it needs."""

from dataclasses import dataclass

from gitops.catalog.releases import Version, dotted

#: The first OpenShift that serves `resource.k8s.io/v1`.
LEAST_OPENSHIFT: Version = (4, 21)


@dataclass(frozen=True)
class DraDriver:
    #: As its ResourceSlices give it. It has no slash, so it is the name of no extended resource.
    name: str
    #: The first release of the vendor's operator that runs it.
    least_release: Version
    #: The attribute `type` of a device that is a whole GPU.
    whole_type: str
    #: Those of devices that are only another way to hand out a GPU.
    other_types: tuple[str, ...] = ()

    def operator_too_old(self, release: Version | None) -> str:
        if release and release < self.least_release:
            return f"the operator has DRA from release {dotted(self.least_release)}"
        return ""


def platform_too_old(openshift: Version | None) -> str:
    if openshift and openshift < LEAST_OPENSHIFT:
        return f"DRA needs OpenShift {dotted(LEAST_OPENSHIFT)} or later"
    return ""
