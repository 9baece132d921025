"""The chain of a KMM Module that Git holds."""

from collections.abc import Iterable
from functools import partial

from gitops.catalog import kmm, operators
from gitops.contracts.reasons import devices
from gitops.contracts.reasons import drivers as reasons
from gitops.contracts.verdict import Installed
from gitops.drift import diff
from gitops.judge import labels, timestamps
from gitops.judge.applied import unapplied
from gitops.judge.chain import Link, Role, Track
from gitops.judge.components.checks import ComponentChecks
from gitops.judge.components.kmm.modules import (
    WantedModule,
    build_record,
    check_image,
    check_module,
    loaded_entry,
    upgrade_command,
)
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.daemon_sets import OperandRef, pod_of
from gitops.judge.operands.driver_versions import short_version
from gitops.judge.operands.running import check_operand
from gitops.judge.results import LinkResult, found
from gitops.judge.selection import meant_for_group, selecting
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping, strings, text
from gitops.kube.objects import key_of, namespace_of
from gitops.kube.quoting import some
from gitops.stack.components import Stack
from gitops.stack.kmm import COMPONENT, Module, read_module, tag_kernel
from gitops.stack.pod_settings import parse_image

_IN_TREE = "inTreeModulesToRemove"


def _is_loaded_as(wanted: Obj, loaded: Obj) -> bool:
    """Whether KMM's record has Git's modprobe settings. It may add defaults, but no list."""
    head = {"apiVersion": kinds.MODULE.api_version, "kind": kinds.MODULE.name}
    changes = () if wanted == loaded else diff(head | {"spec": wanted}, head | {"spec": loaded})
    return not any(change.old is not None or isinstance(change.new, list) for change in changes)


def _plain_loader(context: Context, node: JudgedNode, module: Module) -> WantedModule:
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

    def holdup() -> LinkResult | None:
        problem = unapplied(
            context, module.manifest, "spec.selector", "spec.moduleLoader.container"
        )
        ordered = node.labels.get(kmm.version_label(module.namespace, module.name), "")
        if problem or module.version in ("", ordered):
            return problem
        message = (
            f"{module.name} {module.version} loads only after: {upgrade_command(node, loader)}"
        )
        return found(reasons.DRIVER_OUTDATED, message)

    loader = WantedModule(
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


def _edited_dockerfile(
    context: Context, module: Module, loader: WantedModule, kernel: str
) -> LinkResult | None:
    """An edit of the Module that came with it may have gone back to an image that fits it."""
    name = text(module.setting_for(kernel, "build"), "dockerfileConfigMap", "name")
    manifest = context.desired.get(kinds.CONFIG_MAP, name, module.namespace) if name else None
    image = module.image_for(kernel)
    if not manifest or unapplied(context, module.manifest, "spec.moduleLoader.container"):
        return None
    source, built = (
        context.peek(manifest),
        timestamps.reported(build_record(context, loader, image)),
    )
    written, ordered = (
        timestamps.data_written(source),
        timestamps.changed(context.peek(module.manifest)),
    )
    is_edited = written != timestamps.created(source)
    if is_edited and written and built and ordered and max(built, ordered) < written:
        message = f"{image} was built before the last edit of {key_of(manifest)}"
        return found(reasons.IMAGE_OUTDATED, message)
    return None


def _plain_image(
    context: Context, node: JudgedNode, module: Module, loader: WantedModule
) -> LinkResult | None:
    kernel = node.info("kernelVersion")
    if not (image := module.image_for(kernel)):
        mapped = [text(entry, "literal") or text(entry, "regexp") for entry in module.mappings]
        message = f"{key_of(module.manifest)} has no mapping for kernel {kernel}"
        message += f", only for {some(mapped, 3)}" if mapped else ""
        return found(reasons.NO_KERNEL_MAPPING, message)
    finding = check_image(context, node, loader, image)
    if finding and finding.reason is reasons.IMAGE_BUILDING:
        return unapplied(context, module.manifest, "spec.moduleLoader.container") or finding
    if finding and finding.is_proof:
        return _edited_dockerfile(context, module, loader, kernel) or finding
    return finding


def _placed(context: Context, module: Module) -> Module:
    """A manifest may leave its namespace to the syncer, and the image's name depends on it."""
    if module.namespace:
        return module
    metadata = {"name": module.name, "namespace": namespace_of(context.peek(module.manifest) or {})}
    return read_module(module.manifest | {"metadata": metadata})


def _track(context: Context, node: JudgedNode, module: Module) -> Track:
    loader = _plain_loader(context, node, module)
    links: list[Link] = [
        ("Hardware", partial(labels.missing_labels, context, node, module.selector)),
        ("Accepted", partial(unapplied, context, module.manifest)),
    ]
    if module.container:
        links.append(("Image", partial(_plain_image, context, node, module, loader)))
        links.append(("Module", partial(check_module, context, node, loader)))
    track = Track(Role.KERNEL_MODULE, links, (operators.KMM,), module.name, placements=[module])
    if module.has_plugin:
        plugin = OperandRef(f"{module.name}'s device plugin", module.namespace, module.manifest)
        links.append(("Plugin", partial(check_operand, context, node, plugin)))
        track.plugin_pod = partial(pod_of, context, node, plugin)
        # Nothing in the Module says what its plugin advertises.
        track.provides = lambda _: True
        if not node.group.resources:
            context.cannot_see(devices.RESOURCE_UNNAMED)
    return track


def _image_version(image: str, kernel: str) -> str:
    """What an image's tag says beside the kernel. Many tags say nothing more."""
    tag = parse_image(image).version.replace(tag_kernel(kernel), "")
    return short_version(tag).strip("-_.") or "unversioned"


def _installed(context: Context, node: JudgedNode, module: Module) -> Installed:
    kernel = node.info("kernelVersion")
    entry = loaded_entry(context, node, module.namespace, module.name)
    image, wanted_image = text(entry, "config", "containerImage"), module.image_for(kernel)
    version = (text(entry, "version") or _image_version(image, kernel)) if entry else None
    wanted = module.version or (wanted_image and _image_version(wanted_image, kernel))
    if entry and image == wanted_image and text(entry, "version") in ("", module.version):
        wanted = ""
    elif wanted == version:
        wanted = wanted_image
    name = next(iter(module.kernel_modules), module.name)
    return Installed(name=name, version=version, in_git=wanted or None)


class KmmChecks(ComponentChecks):
    component = COMPONENT

    def tracks(self, context: Context, node: JudgedNode, earlier: list[Track]) -> list[Track]:
        modules = selecting(node, context.stack.of(Module))
        if not modules and not (node.group.labels or node.group.resources):
            modules = meant_for_group(context, node, context.stack.of(Module))
        return [_track(context, node, _placed(context, module)) for module in modules]

    def drivers(self, context: Context, node: JudgedNode, git: Stack) -> Iterable[Installed]:
        modules = (module for module in selecting(node, git.of(Module)) if module.container)
        return [_installed(context, node, _placed(context, module)) for module in modules]
