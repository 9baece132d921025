"""A group of like nodes as a spec says it, with a comment for all that cannot be known."""

from gitops.catalog import cards, openshift
from gitops.catalog.modes import Mode
from gitops.kube.fields import Obj
from gitops.kube.objects import name_of
from gitops.kube.snapshot import Snapshot
from gitops.onboard.init.rails import first_rails
from gitops.onboard.init.survey import LikeNodes
from gitops.onboard.vendors import vendor_readers
from gitops.onboard.vendors.vendor import DetectedCards, card_fields
from gitops.render.parts import given


def _describe(found: DetectedCards) -> str:
    count = f"{found.count} of " if found.count else ""
    return f"{count}{found.vendor_id}:{found.device_id or '?'} {found.product}".rstrip()


def _card(found: DetectedCards) -> Obj:
    if found.device_id:
        return card_fields(found.vendor_id, [found.device_id])
    named = cards.named(found.product) if found.product else []
    return {"model": named[0].name} if len(named) == 1 else {}


def first_group(snapshot: Snapshot, like: LikeNodes) -> tuple[Obj, list[str]]:
    """The group's fields, and what is left for its owner to say."""
    hardware, node = like.hardware, like.nodes[0]
    main, *others = hardware.gpus
    use = vendor_readers()[main.vendor_id].running_setup(snapshot, node, main)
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
    elif mode == Mode.VGPU and "vgpu" not in use:
        open_points.append("The cards serve vGPUs now. Set gpu.mode, gpu.vgpu and gpu.count.")
        use = {"count": None}
    if not hardware.cpu:
        open_points.append("The CPU's vendor is not known. Passthrough and SR-IOV need cpu.")
    if others:
        listed = ", ".join(map(_describe, others))
        open_points.append(f"A group has one model, and these nodes also hold {listed}.")
    rails, about_rails = first_rails(snapshot, like.nodes, bool(hardware.nics))
    open_points += about_rails
    if hardware.nics and not rails:
        listed = ", ".join(map(_describe, hardware.nics))
        open_points.append(f"Mellanox NICs: {listed}. For RDMA, name their interfaces under rdma.")
    fields = given(
        nodes=[name_of(each) for each in like.nodes],
        pool=None if like.pool == openshift.WORKER_POOL else like.pool,
        cpu=hardware.cpu,
        tolerateTaints=list(hardware.taints),
        gpu=card and given(**card | {"count": main.count or None} | use),
        rdma=rails,
    )
    return fields, open_points
