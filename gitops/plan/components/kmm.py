"""What Kernel Module Management does to each node when a Module, or the node's labels, change."""

from collections.abc import Iterator

from gitops.kube.fields import Obj, flag, text
from gitops.kube.objects import Key, key_of
from gitops.kube.selectors import Labels, untolerated
from gitops.plan import rollouts, tolerations
from gitops.plan.comparison import Comparison
from gitops.plan.forecast import Impact
from gitops.plan.model import Action, NoteReason
from gitops.plan.nodes.node import PlannedNode
from gitops.plan.revision import Revision
from gitops.stack.field_effects import FieldEffect
from gitops.stack.kmm import Module

_IN_TREE = ("inTreeModulesToRemove", "inTreeModuleToRemove")


def modules_for(revision: Revision, labels: Labels) -> dict[Key, Module]:
    return {key_of(m.manifest): m for m in revision.selecting(Module, labels)}


def forecast(change: Comparison) -> None:
    for node in change.nodes:
        for impact in _impacts(change, node):
            change.forecast.add(impact, node)
    images = {key_of(module.manifest): module.images for module in change.before.of(Module)}
    for module in change.after.of(Module):
        if images.get(key_of(module.manifest)) == module.images:
            _unbuilt_images(change, module)


def note_held_nodes(
    change: Comparison, node: PlannedNode, owner: Key, tolerated: list[Obj]
) -> None:
    """KMM drops a tainted node's module, and restores none of another version than the Module's."""
    if untolerated([tolerations.CORDON], tolerated):
        message = (
            f"until its version label is set, a node that reboots or is cordoned has no driver:"
            f" {owner} does not tolerate {tolerations.CORDON['key']}"
        )
        change.forecast.note(NoteReason.MANUAL_STEP, message, node)


def _impacts(change: Comparison, node: PlannedNode) -> Iterator[Impact]:
    old, new = modules_for(change.before, node.before), modules_for(change.after, node.after)
    for key, module in (old | new).items():
        names = ", ".join(module.kernel_modules) or "its module"
        was, now = (key in revision and bool(revision[key].container) for revision in (old, new))
        cause = ""
        if key not in new:
            cause = change.why_left(node, module.manifest, module.selector)
        if was and now:
            yield from _reloads(change, node, old[key], module)
        elif was:
            cause = cause or f"{key} drops its moduleLoader"
            yield Impact(Action.DRIVER_RELOAD, f"{cause}, so KMM unloads {names}")
        elif now:
            yield Impact(Action.DRIVER_RELOAD, f"{key} takes the nodes, and loads {names}")
        elif cause:
            yield Impact(Action.POD_RESTART, f"{cause}, so its pods stop")
        has_plugin = key in old and key in new and old[key].has_plugin
        if has_plugin and (cause := change.edits.cause(module.manifest, FieldEffect.PODS)):
            yield rollouts.operand_pods(cause)


def _reloads(change: Comparison, node: PlannedNode, old: Module, new: Module) -> Iterator[Impact]:
    key = key_of(new.manifest)
    yield from tolerations.no_longer_tolerated(node, key, old.tolerations, new.tolerations)
    cause = change.edits.cause(new.manifest, FieldEffect.DRIVER)
    if old.version != new.version:
        step = "each node's version label to be set by hand"
        yield Impact(Action.DRIVER_RELOAD, cause, (1,), waits_for=step)
        note_held_nodes(change, node, key, new.tolerations)
    elif cause:
        yield Impact(Action.DRIVER_RELOAD, cause)
    elif cause := change.edits.cause(new.manifest, FieldEffect.READ, "moduleLoader"):
        differs = list(_mappings_differ(node, old, new))
        if any(differs):
            yield Impact(Action.DRIVER_RELOAD, cause, may=not all(differs))


def _loads(module: Module, entry: Obj | None) -> object:
    """What KMM compares with what is loaded. How an image is built is no part of it."""
    if entry is None:
        return None

    def setting(*names: str) -> object:
        values = (each.get(name) for each in (entry, module.container) for name in names)
        return next(filter(None, values), None)

    tls = entry if entry.get("registryTLS") else module.container
    is_insecure = any(flag(tls, "registryTLS", n) for n in ("insecure", "insecureSkipTLSVerify"))
    return setting("containerImage"), setting(*_IN_TREE), is_insecure


def _mappings_differ(node: PlannedNode, old: Module, new: Module) -> Iterator[bool]:
    """For each kernel that the node may run, whether it gets something else."""

    def differs(kernel: str) -> bool:
        return _loads(old, old.mapping_for(kernel)) != _loads(new, new.mapping_for(kernel))

    if node.kernel:
        yield differs(node.kernel)
        return
    literals = {text(entry, "literal") for entry in (*old.mappings, *new.mappings)} - {""}
    yield from (differs(kernel) for kernel in literals if old.mapping_for(kernel))
    was, now = ([m for m in module.mappings if text(m, "regexp")] for module in (old, new))
    if [m["regexp"] for m in was] == [m["regexp"] for m in now[: len(was)]]:
        yield from (_loads(old, a) != _loads(new, b) for a, b in zip(was, now, strict=False))
    else:
        # Which kernels another pattern takes, only the nodes can tell.
        yield from (True, False)


def _unbuilt_images(change: Comparison, module: Module) -> None:
    key = key_of(module.manifest)
    causes = [change.edits.cause(module.manifest, FieldEffect.NEW_IMAGES)]
    for holder in module.config_maps():
        causes += change.edited_data(holder, module.namespace)
    for cause in filter(None, causes):
        message = f"{cause}, and KMM builds only a missing image: give {key} another tag"
        change.forecast.note(NoteReason.NOT_AUTOMATIC, message)
