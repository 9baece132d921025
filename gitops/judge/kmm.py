"""The chain of a KMM Module that Git holds."""

from functools import partial

from gitops.catalog import kmm, operators
from gitops.contracts.reasons import devices
from gitops.contracts.reasons import drivers as reasons
from gitops.drift import diff
from gitops.judge import clocks, labels
from gitops.judge.applied import unapplied
from gitops.judge.case import Case
from gitops.judge.chain import Link, Track
from gitops.judge.daemon_sets import Operand, pod_of
from gitops.judge.findings import Finding, found
from gitops.judge.modules import Loader, build_record, check_image, check_module, upgrade_command
from gitops.judge.nodes import Node
from gitops.judge.operands import check_operand
from gitops.judge.selection import meant_for_group, selecting
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping, strings, text
from gitops.kube.objects import key_of, namespace_of
from gitops.stack.kmm import Module, read_module

_IN_TREE = "inTreeModulesToRemove"


def _is_loaded_as(wanted: Obj, loaded: Obj) -> bool:
    """Of what Git does not state, KMM's record has defaults, but for these lists."""
    head = {"apiVersion": kinds.MODULE.api_version, "kind": kinds.MODULE.name}
    changes = () if wanted == loaded else diff(head | {"spec": wanted}, head | {"spec": loaded})
    return not any(change.old is not None or isinstance(change.new, list) for change in changes)


def _plain_loader(case: Case, node: Node, module: Module) -> Loader:
    setting = partial(module.setting_for, node.info("kernelVersion"))

    def difference(entry: Obj) -> str:
        image, modprobe = (
            text(entry, "config", "containerImage"),
            mapping(entry, "config", "modprobe"),
        )
        if image != module.image_for(node.info("kernelVersion")):
            return f"runs {image}, which is not Git's image"
        if module.version and text(entry, "version") not in ("", module.version):
            return f"runs {text(entry, 'version')}, Git has {module.version}"
        in_tree = {_IN_TREE: setting(_IN_TREE)}
        if left := set(strings(in_tree, _IN_TREE)) - set(strings(entry, "config", _IN_TREE)):
            return f"was loaded without first removing {', '.join(sorted(left))}"
        same = _is_loaded_as(module.modprobe, modprobe)
        return "" if same else "was loaded with other modules or parameters than Git's"

    def holdup() -> Finding | None:
        problem = unapplied(case, module.manifest, "spec.selector", "spec.moduleLoader.container")
        ordered = node.labels.get(kmm.version_label(module.namespace, module.name), "")
        if problem or module.version in ("", ordered):
            return problem
        message = (
            f"{module.name} {module.version} loads only after: {upgrade_command(node, loader)}"
        )
        return found(reasons.DRIVER_OUTDATED, message)

    loader = Loader(
        module.namespace,
        module.name,
        module.version,
        module.kernel_modules,
        module.tolerations,
        difference,
        holdup,
        text(setting("sign"), "keySecret", "name"),
    )
    return loader


def _edited_dockerfile(case: Case, module: Module, loader: Loader, kernel: str) -> Finding | None:
    """An edit of the Module that came with it may have gone back to an image that fits it."""
    name = text(module.setting_for(kernel, "build"), "dockerfileConfigMap", "name")
    manifest = case.desired.get(kinds.CONFIG_MAP, name, module.namespace) if name else None
    image = module.image_for(kernel)
    if not manifest or unapplied(case, module.manifest, "spec.moduleLoader.container"):
        return None
    source, built = case.peek(manifest), clocks.reported(build_record(case, loader, image))
    written, ordered = clocks.data_written(source), clocks.changed(case.peek(module.manifest))
    is_edited = written != clocks.created(source)
    if is_edited and written and built and ordered and max(built, ordered) < written:
        message = f"{image} was built before the last edit of {key_of(manifest)}"
        return found(reasons.IMAGE_OUTDATED, message)
    return None


def _plain_image(case: Case, node: Node, module: Module, loader: Loader) -> Finding | None:
    kernel = node.info("kernelVersion")
    if not (image := module.image_for(kernel)):
        message = f"{key_of(module.manifest)} has no mapping for kernel {kernel}"
        return found(reasons.NO_KERNEL_MAPPING, message)
    finding = check_image(case, node, loader, image)
    if finding and finding.reason is reasons.IMAGE_BUILDING:
        return unapplied(case, module.manifest, "spec.moduleLoader.container") or finding
    if finding and finding.is_proof:
        return _edited_dockerfile(case, module, loader, kernel) or finding
    return finding


def _placed(case: Case, module: Module) -> Module:
    """A manifest may leave its namespace to the syncer, and the image's name depends on it."""
    if module.namespace:
        return module
    metadata = {"name": module.name, "namespace": namespace_of(case.peek(module.manifest) or {})}
    return read_module(module.manifest | {"metadata": metadata})


def _track(case: Case, node: Node, module: Module) -> Track:
    loader = _plain_loader(case, node, module)
    links: list[Link] = [
        ("Hardware", partial(labels.missing_labels, case, node, module.selector)),
        ("Accepted", partial(unapplied, case, module.manifest)),
    ]
    if module.container:
        links.append(("Image", partial(_plain_image, case, node, module, loader)))
        links.append(("Module", partial(check_module, case, node, loader)))
    track = Track(f"Module {module.name}", links, (operators.KMM,))
    if module.has_plugin:
        plugin = Operand(f"{module.name}'s device plugin", module.namespace, module.manifest)
        links.append(("Plugin", partial(check_operand, case, node, plugin)))
        track.plugin_pod = partial(pod_of, case, node, plugin)
        # Nothing in the Module says what its plugin advertises.
        track.provides = lambda _: True
        if not node.group.resources:
            case.cannot_see(devices.RESOURCE_UNNAMED)
    return track


def tracks(case: Case, node: Node) -> list[Track]:
    modules = selecting(node, case.stack.modules)
    if not modules and not (node.group.labels or node.group.resources):
        modules = meant_for_group(case, node, case.stack.modules)
    return [_track(case, node, _placed(case, module)) for module in modules]
