"""What an edit of a DeviceConfig does to the driver of a node that it keeps."""

from collections.abc import Iterator
from dataclasses import replace

from gitops.catalog import amd
from gitops.kube.fields import items, mapping, text
from gitops.kube.objects import key_of
from gitops.kube.selectors import describe_taint, untolerated
from gitops.plan import olm, rollouts, tolerations
from gitops.plan.comparison import Comparison
from gitops.plan.components import kmm
from gitops.plan.components.amd.image_lookup import ImageLookup
from gitops.plan.components.host.pools import NodeHosts
from gitops.plan.forecast import Impact
from gitops.plan.model import Action, NoteReason
from gitops.plan.nodes.node import PlannedNode
from gitops.stack.amd import DeviceConfig
from gitops.stack.field_effects import FieldEffect

_UPGRADING = {"key": amd.UPGRADE_TAINT_KEY, "operator": "Exists"}
#: The operator adds these to its Module.
_OWN_TOLERATIONS = [_UPGRADING, amd.PARTITION_TAINT]


class DriverEdit:
    def __init__(
        self, change: Comparison, hosts: NodeHosts, lookup: ImageLookup, node: PlannedNode
    ) -> None:
        self._change, self._hosts, self._lookup, self._node = change, hosts, lookup, node

    def _note(self, reason: NoteReason, message: str) -> None:
        self._change.forecast.note(reason, message, self._node)

    def impacts(self, old: DeviceConfig, new: DeviceConfig) -> Iterator[Impact]:
        key = key_of(new.manifest)
        if old.manages_driver and not new.manages_driver:
            left = f"{old.kernel_module} loaded" if old.kernel_module else "the GPUs on vfio-pci"
            message = f"{key} gives up the driver, and the operator goes on keeping {left}"
            self._note(NoteReason.ABSENT_FIRST, f"{message}. {olm.VIA_ABSENT}")
        elif new.manages_driver and (old.driver_type, True) != (
            new.driver_type,
            old.manages_driver,
        ):
            cause = f"{key}: the driver's type, or who loads it, changes"
            yield Impact(Action.DRIVER_RELOAD, cause)
        elif new.manages_driver:
            if new.is_passthrough and old.vfio_ids != new.vfio_ids:
                message = f"{key}: other deviceIDs are bound only at a node's next reboot"
                self._note(NoteReason.NOT_AUTOMATIC, message)
            for impact in self._module(old, new) if new.kernel_module else ():
                yield impact
                if impact.action is Action.DRIVER_RELOAD and new.is_passthrough:
                    self._remade_vfs(new)

    def _module(self, old: DeviceConfig, new: DeviceConfig) -> Iterator[Impact]:
        key, edits = key_of(new.manifest), self._change.edits
        was, now = (items(c.manifest, "spec", "driver", "tolerations") for c in (old, new))
        yield from tolerations.no_longer_tolerated(
            self._node, key, was + _OWN_TOLERATIONS, now + _OWN_TOLERATIONS
        )
        if old.driver_version != new.driver_version:
            # KMM leaves a node alone until its version label follows, so other edits wait too.
            versions = f"{old.driver_version} to {new.driver_version}"
            upgrade = self._upgrade(new, f"{key}: spec.driver.version goes from {versions}")
            yield from self._behind_claims(upgrade) if new.dra else [upgrade]
            if not new.upgrades_itself:
                kmm.note_held_nodes(self._change, self._node, key, now)
            return
        if cause := edits.cause(new.manifest, FieldEffect.DRIVER):
            cause += ", outside the upgrade policy and with no eviction"
            yield Impact(Action.DRIVER_RELOAD, cause)
        if new.upgrades_itself and not old.upgrades_itself:
            cause = f"{key}: the upgrade policy is now on, and moves any node on an older driver"
            yield replace(self._upgrade(new, cause), may=True)
        cause = edits.cause(new.manifest, FieldEffect.NEW_IMAGES)
        if cause and old.driver_image == new.driver_image:
            message = f"{cause}, and KMM builds only a missing image: the driver stays as it is"
            self._change.forecast.note(NoteReason.NOT_AUTOMATIC, message)

    def _upgrade(self, config: DeviceConfig, cause: str) -> Impact:
        """What a new version does. It is never a drain: only GPU pods and the operator's own go."""
        if not config.upgrades_itself:
            step = "each node's version label to be set by hand (no upgrade policy)"
            return Impact(Action.DRIVER_RELOAD, cause, (1,), waits_for=step)
        policy = mapping(config.manifest, "spec", "driver", "upgradePolicy")
        limits = rollouts.limits(policy, maxParallelUpgrades=1, maxUnavailableNodes="25%")
        reboots = config.reboots_to_upgrade
        taints = self._taints_against_reboot(config) if reboots else ""
        if reboots and not (taints and self._node.taints):
            action, cause = Action.REBOOT, f"{cause}, and rebootRequired is on"
            message = "the AMD operator evicts only GPU pods before it reboots a node"
            self._change.forecast.note(NoteReason.NO_DRAIN, message)
        else:
            action = Action.DRIVER_RELOAD
        if taints:
            message = (
                f"the operator's reboot pod does not tolerate {taints}. A node with that taint is"
                " not rebooted, and its upgrade is called complete all the same"
            )
            self._note(NoteReason.MANUAL_STEP, message)
        if config.dra:
            message = (
                "the AMD operator evicts no pod that holds a ResourceClaim. The node offers no GPU,"
                " and the upgrade waits, until those pods are stopped"
            )
            self._note(NoteReason.MANUAL_STEP, message)
        if config.is_passthrough:
            message = "the AMD operator evicts no VM that holds a VF: stop or move them first"
            self._note(NoteReason.NO_DRAIN, message)
        if rival := self._rival(config):
            cause += f". With {key_of(rival.manifest)} on another version, no limit holds"
            limits = ()
        self._lookup.taints(self._node, key_of(config.manifest), limits)
        return Impact(action, cause, limits, may=bool(taints) and action is Action.REBOOT)

    def _behind_claims(self, upgrade: Impact) -> Iterator[Impact]:
        """The operator evicts the kubelet plugin and no pod with a claim, which holds amdgpu."""
        snapshot, claims = self._change.snapshot, self._change.claims
        pods = snapshot.pods_on(self._node.name) if snapshot else []
        if upgrade.waits_for or not any(amd.DRA_DRIVER in claims.held_by(pod) for pod in pods):
            yield upgrade
            return
        cause = f"{upgrade.cause}. The kubelet plugin stops first"
        yield Impact(Action.POD_RESTART, cause, upgrade.limits)
        yield upgrade.after("the pods that hold claims to end")

    def _taints_against_reboot(self, config: DeviceConfig) -> str:
        stated = items(config.manifest, "spec", "driver", "tolerations")
        taints = tolerations.lasting(tolerations.likely_taints(self._node, stated))
        return ", ".join(map(describe_taint, untolerated(taints, [_UPGRADING])))

    def _rival(self, config: DeviceConfig) -> DeviceConfig | None:
        """The operator remembers one version, and forgets all upgrades under way at any other."""

        def version(each: DeviceConfig) -> str:
            return text(each.manifest, "spec", "driver", "version")

        others = (c for c in self._change.after.of(DeviceConfig) if version(c) != version(config))
        return next((c for c in others if c.manages_driver and c.upgrades_itself), None)

    def _remade_vfs(self, config: DeviceConfig) -> None:
        at_boot = self._hosts.after(self._node).vfio_ids
        if not (config.vfio_ids and at_boot.issuperset(config.vfio_ids)):
            label = amd.vfio_ready_label(config.namespace, config.name)
            message = f"GIM's reload leaves new VFs unbound. Then remove the node's label {label}"
            self._note(NoteReason.MANUAL_STEP, message)
