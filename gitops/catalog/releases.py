"""Operator releases: the OpenShift versions that each declares, its images and its fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gitops.catalog import operators

Version = tuple[int, int]

OLDEST_OPENSHIFT: Version = (4, 14)
NEWEST_OPENSHIFT: Version = (4, 22)


def dotted(version: Version) -> str:
    return f"{version[0]}.{version[1]}"


@dataclass(frozen=True)
class Release:
    version: Version
    oldest_openshift: Version
    newest_openshift: Version
    #: By component. A row never changes once released: a driver's tag here is a default.
    images: Mapping[str, str] = field(default_factory=dict)

    def supports(self, openshift: Version) -> bool:
        return self.oldest_openshift <= openshift <= self.newest_openshift

    def tag(self, component: str) -> str:
        return self.images[component].rpartition(":")[2]


def _amd(version: Version, oldest: int, newest: int, tag: str, base: str) -> Release:
    images = {
        "devicePlugin": "docker.io/rocm/k8s-device-plugin:rhubi-latest",
        "nodeLabeller": "docker.io/rocm/k8s-node-labeller:rhubi-latest",
        "metricsExporter": f"docker.io/rocm/device-metrics-exporter:{tag}",
        "configManager": f"docker.io/rocm/device-config-manager:{tag}",
        "utils": "docker.io/rocm/gpu-operator-utils:rhubi-latest",
        "draDriver": "docker.io/rocm/k8s-gpu-dra-driver:v1.0.1",
        "init": "docker.io/library/busybox:1.36",
        # Fixed in the operator's Dockerfiles, whatever the RHEL of the nodes.
        "buildBase": f"registry.redhat.io/ubi9/ubi-minimal:{base}",
    }
    return Release(version, (4, oldest), (4, newest), images)


def _gpu(version: Version, oldest: int, newest: int, driver: str, gds: str, gdr: str) -> Release:
    images = {
        "driver": f"nvcr.io/nvidia/driver:{driver}",
        "gds": f"nvcr.io/nvidia/cloud-native/nvidia-fs:{gds}",
        "gdrcopy": f"nvcr.io/nvidia/cloud-native/gdrdrv:{gdr}",
    }
    return Release(version, (4, oldest), (4, newest), images)


def _network(
    version: Version, oldest: int, newest: int, driver: str, telemetry: str, tags: str
) -> Release:
    """`tags` is one for every component, as from 25.7, or one for each."""
    names = {
        "rdmaSharedDevicePlugin": "mellanox/k8s-rdma-shared-dev-plugin",
        "sriovDevicePlugin": "k8snetworkplumbingwg/sriov-network-device-plugin",
        "ipoib": "mellanox/ipoib-cni",
        "nvIpam": "mellanox/nvidia-k8s-ipam",
        "nicFeatureDiscovery": "mellanox/nic-feature-discovery",
    }
    if " " in tags:
        tagged = zip(names.items(), tags.split(), strict=True)
        images = {key: f"ghcr.io/{name}:{tag}" for (key, name), tag in tagged}
    else:
        images = {
            key: f"nvcr.io/nvidia/mellanox/{name.partition('/')[2]}:network-operator-{tags}"
            for key, name in names.items()
        }
    images["driver"] = f"nvcr.io/nvidia/mellanox/doca-driver:{driver}"
    images["docaTelemetryService"] = f"nvcr.io/nvidia/doca/doca_telemetry:{telemetry}-host"
    return Release(version, (4, oldest), (4, newest), images)


#: By operator key, oldest first.
RELEASES = {
    operators.AMD_GPU.key: (
        _amd((1, 4), 16, 19, "v1.4.1", "latest"),
        _amd((1, 5), 16, 22, "v1.5.1", "9.8"),
    ),
    operators.NVIDIA_GPU.key: (
        _gpu((24, 9), 12, 17, "550.144.03", "2.20.5", "v2.4.1-2"),
        _gpu((25, 3), 14, 19, "580.82.07", "2.20.5", "v2.5.1"),
        _gpu((25, 10), 14, 20, "580.105.08", "2.26.6", "v2.5.1"),
        _gpu((26, 3), 14, 22, "580.126.20", "2.27.3", "v2.5.2"),
        _gpu((26, 7), 18, 22, "595.91.07", "2.29.4", "v2.6"),
    ),
    operators.NVIDIA_NETWORK.key: (
        _network(
            (24, 10), 14, 16, "24.10-0.7.0.0-0", "1.16.5-doca2.6.0",
            "v1.5.2 v3.8.0 v1.2.0 v0.2.0 v0.0.1",
        ),
        _network(
            (25, 1), 14, 17, "25.01-0.6.0.0-0", "1.16.5-doca2.6.0",
            "v1.5.2 v3.9.0 v1.2.1 v0.2.0 v0.0.1",
        ),
        _network(
            (25, 4), 14, 18, "25.04-0.6.1.0-2", "1.16.5-doca2.6.0",
            "v1.5.3 v3.9.0 v1.2.2 v0.3.7 v0.0.2",
        ),
        _network((25, 10), 17, 20, "doca3.2.0-25.10-1.2.8.0-2", "1.22.5-doca3.1.0", "v25.10.0"),
        _network((26, 1), 17, 20, "doca3.3.0-26.01-1.0.0.0-0", "1.23.4-doca3.2.0", "v26.1.2"),
        _network((26, 4), 17, 20, "doca3.4.1-26.04-1.1.0.0-1", "1.25.5-doca3.4.0", "v26.4.1"),
    ),
}  # fmt: skip


class Failure(NamedTuple):
    #: Completes "<component> <version> ...".
    symptom: str
    #: A version that is reported to work.
    way_out: str


#: By component and version, from reports on OpenShift.
FAILING = {
    ("doca", "24.10-0.7.0.0-0"): Failure("is reported to fail to pull", "25.04-0.6.1.0-2"),
    ("doca", "25.01-0.6.0.0-0"): Failure(
        "is reported to leave shared Ethernet resources at 0, as a plugin before v1.5.2 does",
        "25.04-0.6.1.0-2",
    ),
    ("gds", "2.20.5"): Failure("is reported to fail to pull", "2.26.6"),
}

# The first release with each field or behaviour.
AMD_PLUGIN_SWITCH: Version = (1, 5)
NVIDIA_MODULE_TYPE: Version = (25, 3)
NVIDIA_DRIVER_UPGRADE_POLICY: Version = (26, 7)
#: An NVIDIADriver runs only where the owner label names it, and must state `default`.
NVIDIA_DRIVER_OWNERS: Version = (26, 7)
OPENSHIFT_NFD_FINDS_ITS_IMAGE: Version = (4, 17)
OPENSHIFT_DISRUPTION_POLICY: Version = (4, 17)
OPENSHIFT_RDMA_MODE: Version = (4, 18)
OPENSHIFT_NFD_KEEPS_LABELS: Version = (4, 18)
OPENSHIFT_NFD_TOLERATIONS: Version = (4, 19)
OPENSHIFT_INFINIBAND_ON_VFIO: Version = (4, 22)


def nfd_image(openshift: Version) -> str:
    suffix = "-rhel9" if openshift >= (4, 15) else ""
    return f"registry.redhat.io/openshift4/ose-node-feature-discovery{suffix}:v{dotted(openshift)}"


def rhel_of(openshift: Version) -> str:
    """The RHEL release under a node's CoreOS."""
    firsts = (((4, 22), "9.8"), ((4, 19), "9.6"), ((4, 16), "9.4"))
    return next((rhel for first, rhel in firsts if openshift >= first), "9.2")


def kernel_of(openshift: Version, build: str, architecture: str) -> str:
    """A kernel's name. Each release of RHEL keeps one series, and numbers its builds."""
    rhel = rhel_of(openshift)
    series = {"9.2": 284, "9.4": 427, "9.6": 570, "9.8": 687}[rhel]
    return f"5.14.0-{series}.{build}.el{rhel.replace('.', '_')}.{architecture}"


def os_tag(openshift: Version) -> str:
    """A node's OS as driver images are tagged. From 4.19, CoreOS calls itself RHEL."""
    return f"rhel{rhel_of(openshift)}" if openshift >= (4, 19) else f"rhcos{dotted(openshift)}"


def nvidia_tag_suffix(openshift: Version, release: Version) -> str:
    """The OS in a driver's tag. From 26.7, the GPU operator leaves RHEL's minor version out."""
    tag = os_tag(openshift)
    return tag.partition(".")[0] if tag.startswith("rhel") and release >= (26, 7) else tag
