"""Specs that render, with a warning that names the way out."""

import pytest

from gitops.errors import BadInputError
from tests.support.rendering import Rendered, groups

SHARED = "shared: {eth: {interfaces: [e0]}}"
OLD_PLUGIN = "rdmaSharedDevicePlugin: 'ghcr.io/mellanox/k8s-rdma-shared-dev-plugin:v1.5.1'"
A_T4 = groups(a="gpu: {model: T4}")
T4_TO_VMS = "cpu: amd, gpu: {model: T4, mode: pf-passthrough}"
IB_TO_VMS = "interfaces: [e0], vfs: 2, deviceType: vfio-pci, linkType: ib"
AMD_TO_VMS = "cpu: amd, gpu: {model: MI210, mode: pf-passthrough, devicePlugin: {enabled: false}}"


def gpu_operator(settings):
    return f"operators: {{nvidiaGpu: {{{settings}}}}}\n"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (groups(a="rdma: {driver: {version: 24.10-0.7.0.0-0}}"), "version: 25.04-0.6.1.0-2"),
        (groups(a="rdma: {driver: {version: 25.01-0.6.0.0-0}}"), "Ethernet resources at 0"),
        (
            "operators: {nvidiaGpu: {gdsVersion: 2.20.5}}\n"
            + groups(a="gpu: {model: L4, gpuDirect: [storage]}"),
            "say gdsVersion: 2.26.6",
        ),
        (
            f"operators: {{nvidiaNetwork: {{images: {{{OLD_PLUGIN}}}}}}}\n"
            + groups(a=f"rdma: {{{SHARED}}}"),
            "use v1.5.2 or later",
        ),
        (
            groups(a="rdma: {driver: {}}", b=f"rdma: {{{SHARED}}}"),
            "b.rdma: gets the cluster's DOCA",
        ),
        ("operators: {nvidiaGpu: {channel: v25.3}}", "declares OpenShift 4.14 to 4.19"),
        ("operators: {nvidiaNetwork: {channel: v25.4}}", "no channel v25.4"),
        (groups(a="gpu: {model: B200, driver: {version: 570.124.06}}"), "570.133.20 or later"),
        (groups(a="gpu: {model: MI350P}"), "MI350P from OpenShift 4.21"),
        (gpu_operator("channel: v25.3") + groups(a="gpu: {model: B300}"), "from release 25.10"),
        (groups(a="tolerateTaints: [gpu], gpu: {model: MI210}"), "an upgrade reboots no node"),
        (groups(a=f"state: absent, {AMD_TO_VMS}"), "DeviceConfig/a: {omit: true}"),
        (groups(a="gpu: {model: T4}", b=T4_TO_VMS), "rolls no new driver out by itself"),
        (
            gpu_operator("channel: stable, release: 26.3, driverPerGroup: true") + A_T4,
            "by its own defaults",
        ),
        (gpu_operator("operands: {devicePlugin: {enabled: false}}") + A_T4, "still expected"),
        (groups(a=f"rdma: {{sriov: {{x: {{{IB_TO_VMS}}}}}}}"), "turns RDMA on for InfiniBand"),
        (groups(a="rdma: {hostDevice: {x: {interfaces: [e0]}}}"), "give pciAddresses"),
        (
            groups(
                a=f"rdma: {{{SHARED}, sriov: {{x: {{interfaces: [e0], vfs: 2, vendor: 8086}}}}}}"
            ),
            "only on nodes with a Mellanox NIC",
        ),
        (
            "operators: {sriov: {}}\n"
            + groups(a="host: {kernelArguments: [ib_core.netns_mode=0]}"),
            "SriovNetworkPoolConfig",
        ),
        (groups(a=f"host: {{kernelArguments: [iommu=nopt]}}, {T4_TO_VMS}"), "overrides iommu=pt"),
        (groups(a="selector: {x: a}, gpu: {model: A30}"), "destroys any other MIG layout"),
        (groups(a="host: {files: {/usr/bin/a: {content: x}}}"), "is read-only on CoreOS"),
        (groups(a="selector: {x: a}, gpu: {model: A30, mig: 1g.6gb}"), "say nodeLabels: admin"),
        (
            groups(a="gpu: {model: L4}") + "maintenance: {a0: {reason: x, until: 2030-01-01}}",
            "a-0?",
        ),
    ],
)
def test_warns(body, expected):
    warnings = Rendered(body).warnings
    assert expected in warnings
    # Lint finds many of these too, and says nothing that the spec's own check has said.
    assert "breaks the rule" not in warnings


@pytest.mark.parametrize(
    ("body", "openshift"),
    [
        (groups(a="rdma: {driver: {}}"), 22),
        (gpu_operator("channel: v26.3"), 22),
        (groups(a=f"rdma: {{sriov: {{x: {{{IB_TO_VMS}}}}}}}"), 22),
        ("operators: {nvidiaNetwork: {channel: v26.1, install: false, release: 26.4}}", 22),
        (gpu_operator("driverPerGroup: true") + groups(a="gpu: {model: T4}", b=T4_TO_VMS), 20),
        (groups(a="tolerateTaints: ['gpu:PreferNoSchedule'], gpu: {model: MI210}"), 20),
        (groups(a=f"host: {{kernelArguments: [iommu=on]}}, {T4_TO_VMS}"), 20),
        (
            groups(
                a="host: {blacklistModules: [amdgpu]}, "
                "gpu: {model: MI210, driver: {source: inbox}}, "
                "kernelModules: {m: {modules: [amdgpu], image: 'a.b/m:1'}}"
            ),
            20,
        ),
    ],
)
def test_what_works_is_not_warned_of(body, openshift):
    assert Rendered(body, f"{{version: 4.{openshift}}}").warnings == ""


def test_an_empty_dir_registry_loses_drivers():
    rendered = Rendered(openshift="{version: 4.20, imageRegistry: {storage: emptyDir}}")
    assert "emptyDir loses built drivers" in rendered.warnings


@pytest.mark.parametrize(
    ("version", "labels", "warns"), [(17, "nfd", True), (17, "admin", False), (18, "nfd", False)]
)
def test_labels_from_nfd_are_unsafe_before_4_18(version, labels, warns):
    body = groups(a=f"nodeLabels: {labels}, gpu: {{model: MI210}}")
    warnings = Rendered(body, f"{{version: 4.{version}}}").warnings
    assert ("say nodeLabels: admin and gpu-gitops/group=a" in warnings) is warns


def test_omitting_an_operator_group_is_no_fault():
    assert (
        Rendered("operators: {nfd: {}}\nobjects: {OperatorGroup/nfd: {omit: true}}").warnings == ""
    )


@pytest.mark.parametrize(
    "pair",
    [("a-b=1", "a_b=2"), ("iommu=off", "intel_iommu=on"), ("pci=realloc", "pci=realloc=off")],
)
def test_kernel_arguments_that_the_first_release_took_are_refused_only_by_edition_2(pair):
    a, b = (f"pool: worker, host: {{kernelArguments: [{argument}]}}" for argument in pair)
    assert Rendered(groups(a=a, b=b)).warnings.count("contradicts group a") == 1
    with pytest.raises(BadInputError, match="contradicts group a"):
        Rendered("defaults: 2\n" + groups(a=a, b=b))
