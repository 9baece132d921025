"""A group of like nodes as a spec says it, with a comment for all that cannot be known."""

from gitops.catalog import amd, cards, nvidia, openshift
from gitops.catalog.modes import Mode
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping
from gitops.kube.objects import labels_of, name_of
from gitops.kube.selectors import has_labels
from gitops.kube.snapshot import Snapshot
from gitops.onboard.init.hardware import DetectedCards, card_fields
from gitops.onboard.init.survey import LikeNodes, permitted_devices
from gitops.render.parts import given
from gitops.stack.amd import read_device_config
from gitops.stack.nvidia import drivers_for, read_cluster_policy, read_driver


def _describe(found: DetectedCards) -> str:
    count = f"{found.count} of " if found.count else ""
    return f"{count}{found.vendor_id}:{found.device_id or '?'} {found.product}".rstrip()


def _card(found: DetectedCards) -> Obj:
    if found.device_id:
        return card_fields(found.vendor_id, [found.device_id])
    named = cards.named(found.product) if found.product else []
    return {"model": named[0].name} if len(named) == 1 else {}


def _amd_use(snapshot: Snapshot, labels: dict[str, str]) -> Obj:
    for config in map(read_device_config, snapshot.known(kinds.DEVICE_CONFIG)):
        if has_labels(config.selector, labels):
            loaded = given(version=config.kernel_module and config.driver_version)
            return given(
                mode=config.driver_type,
                driver=loaded if config.manages_driver else {"source": "inbox"},
                devicePlugin=given(enabled=config.plugin, image=config.plugin_image),
                partition=labels.get(amd.PARTITION_LABEL),
            )
    return {}


def _nvidia_use(snapshot: Snapshot, node: Obj, found: DetectedCards) -> Obj:
    labels, advertised = labels_of(node), mapping(node, "status", "allocatable")
    for device in permitted_devices(snapshot):
        is_there = advertised.get(device.resource, "0") != "0"
        if is_there and device.pci_id == f"{found.vendor_id}:{found.device_id}":
            plugin = {"devicePlugin": {"enabled": device.external}}
            return {"mode": Mode.PF_PASSTHROUGH, "resourceName": device.resource} | plugin
    for policy in map(read_cluster_policy, snapshot.known(kinds.CLUSTER_POLICY)):
        separate = drivers_for(labels, map(read_driver, snapshot.known(kinds.NVIDIA_DRIVER)))
        driver = separate[0] if separate and policy.uses_driver_objects else policy.driver
        layout = labels.get(nvidia.MIG_CONFIG_LABEL, nvidia.MIG_DISABLED)
        mig = given(profile=layout, strategy=policy.mig_strategy)
        return given(
            mode=Mode.CONTAINER,
            driver=given(version=mapping(driver.manifest, *driver.path).get("version")),
            mig=None if layout == nvidia.MIG_DISABLED else mig,
        )
    return {}


def first_group(snapshot: Snapshot, like: LikeNodes) -> tuple[Obj, list[str]]:
    """The group's fields, and what is left for its owner to say."""
    hardware, node = like.hardware, like.nodes[0]
    main, *others = hardware.gpus
    is_amd = main.vendor_id == amd.VENDOR_ID
    use = _amd_use(snapshot, labels_of(node)) if is_amd else _nvidia_use(snapshot, node, main)
    open_points = []
    if not (card := _card(main)):
        open_points.append(f"The card is not known ({_describe(main)}). Add gpu: {{model: ...}}.")
    elif not main.count:
        open_points.append("The number of cards in a node is not known. Add gpu.count.")
    mode = use.get("mode")
    if mode is None:
        open_points.append("The cards go to pods. For VMs, set gpu.mode.")
    elif mode != Mode.CONTAINER and not hardware.cpu:
        open_points.append(f"The cards are in {mode} now. Set gpu.mode, which needs cpu.")
        use = {}
    if not hardware.cpu:
        open_points.append("The CPU's vendor is not known. Passthrough and SR-IOV need cpu.")
    if others:
        listed = ", ".join(map(_describe, others))
        open_points.append(f"A group has one model, and these nodes also hold {listed}.")
    if hardware.nics:
        listed = ", ".join(map(_describe, hardware.nics))
        open_points.append(f"Mellanox NICs: {listed}. For RDMA, name their interfaces under rdma.")
    fields = given(
        nodes=[name_of(each) for each in like.nodes],
        pool=None if like.pool == openshift.WORKER_POOL else like.pool,
        cpu=hardware.cpu,
        tolerateTaints=list(hardware.taints),
        gpu=card and card | given(count=main.count or None) | use,
    )
    return fields, open_points
