"""Editions of defaults. One that has been released never changes: a change is a new edition.

An edition also holds each fix that would reboot a node, reload a driver or take an object away.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from gitops.catalog import channels, operators
from gitops.catalog.modes import Mode
from gitops.catalog.releases import RELEASES, Release, Version


@dataclass(frozen=True)
class Edition:
    #: By operator key. A later row of the catalogue never becomes this edition's default.
    newest_releases: Mapping[str, Version]
    #: By the AMD operator's driver type.
    amd_drivers: Mapping[str, str]
    doca_env: Mapping[str, str]
    #: A default release is one whose channel the OpenShift version's catalog has.
    follows_catalogs: bool = False
    #: A MachineConfig binds what AMD's operator passes through, and not its worker alone.
    binds_amd_at_boot: bool = False
    #: AMD's driver rolls out by hand on a single node, where the operator's upgrade deadlocks.
    holds_amd_on_single_node: bool = False
    #: The name of NVIDIA's module parameters changes with them, which is all that it notices.
    names_parameters_by_content: bool = False
    #: An NVIDIA upgrade evicts GPU pods that have an emptyDir, instead of failing on them.
    evicts_empty_dirs: bool = False
    #: The SriovOperatorConfig is left to whoever installs that operator.
    leaves_sriov_config: bool = False
    #: The registry runs as a ReadWriteOnce claim needs, also where there are several nodes.
    fits_registry_to_claim: bool = False
    #: An OpenShift Virtualization that we install tolerates the passthrough groups' taints.
    places_virt_handler: bool = False
    #: Groups of one pool may not undo each other's kernel arguments in any way. Else only two
    #: values under one spelling are refused.
    refuses_undone_arguments: bool = False
    #: A default driver for hardware that no group has does not install its operator.
    skips_unused_driver_defaults: bool = False
    #: An adopted spec renders NFD's rules only once a group needs them, so that none is omitted.
    labels_only_added_groups: bool = False
    #: Every pool has the label by which KubeletConfigs choose it. One that a site has written
    #: for that label would then take effect, and reboot the nodes.
    labels_pools: bool = False

    def releases(self, operator_key: str) -> list[Release]:
        newest = self.newest_releases[operator_key]
        return [release for release in RELEASES[operator_key] if release.version <= newest]

    def release_for(self, operator_key: str, openshift: Version) -> Release:
        """The newest release that is not too new for this OpenShift."""
        known = self.releases(operator_key)
        fitting = [r for r in known if r.oldest_openshift <= openshift] or known[:1]
        if self.follows_catalogs:
            offered = channels.offered_releases(operator_key, openshift)
            fitting = [r for r in fitting if r.version in offered] or fitting
        return fitting[-1]


EDITIONS = {
    1: Edition(
        newest_releases={
            operators.AMD_GPU.key: (1, 5),
            operators.NVIDIA_GPU.key: (26, 7),
            operators.NVIDIA_NETWORK.key: (26, 4),
        },
        amd_drivers={Mode.CONTAINER: "30.20.1", Mode.VF_PASSTHROUGH: "8.1.0.K"},
        doca_env={
            "CREATE_IFNAMES_UDEV": "true",
            "RESTORE_DRIVER_ON_POD_TERMINATION": "true",
            "UNLOAD_STORAGE_MODULES": "true",
        },
    ),
}
EDITIONS[2] = replace(
    EDITIONS[1],
    follows_catalogs=True,
    binds_amd_at_boot=True,
    holds_amd_on_single_node=True,
    names_parameters_by_content=True,
    evicts_empty_dirs=True,
    leaves_sriov_config=True,
    fits_registry_to_claim=True,
    places_virt_handler=True,
    refuses_undone_arguments=True,
    skips_unused_driver_defaults=True,
    labels_only_added_groups=True,
    labels_pools=True,
)
NEWEST_EDITION = max(EDITIONS)
