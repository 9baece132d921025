"""A KMM Module on a new kernel: a mapping must take it, and name an image of its own."""

import re

from gitops.kube import kinds
from gitops.kube.fields import items, text
from gitops.kube.objects import key_of
from gitops.preflight.drivers.common import needs_prebuilt, rebuilt
from gitops.preflight.model import Outcome, Topic
from gitops.preflight.upgrade import Task, Upgrade
from gitops.stack import dockerfiles
from gitops.stack.kmm import COMPONENT as COMPONENT
from gitops.stack.kmm import Module

_TOOLKIT = re.compile(r"driver-toolkit|ocp-v4\.0-art-dev")
_WHOLE_KERNEL = re.compile(r"\$\{?KERNEL_(?:FULL_)?VERSION\b")


def _unmapped(upgrade: Upgrade, module: Module) -> None:
    """With only the form of the kernel's name, a mapping may still be for the very build."""
    series = upgrade.kernel_name.partition("*")[0]
    texts = (text(m, "literal") or text(m, "regexp").replace("\\", "") for m in module.mappings)
    candidates = [each for each in texts if series in each and each not in upgrade.running_kernels]
    if candidates and not upgrade.kernel:
        message = f"has a mapping for only some builds of {upgrade.kernel_name}: {candidates[0]}"
        upgrade.find(
            Topic.DRIVER, module.manifest, Outcome.UNKNOWN, message, "Give --kernel", is_vital=True
        )
        return
    action = f"Give {key_of(module.manifest)} a mapping and an image for {upgrade.kernel_name}"
    message = f"no kernel mapping takes {upgrade.kernel_name}, so the module would not load"
    upgrade.block(Topic.DRIVER, module.manifest, message, Task(action))


def _check_toolkit(upgrade: Upgrade, module: Module, kernel: str) -> None:
    builds = module.container, module.mapping_for(kernel) or {}
    arguments = {
        text(each, "name"): text(each, "value")
        for holder in builds
        for each in items(holder, "build", "buildArgs")
    }
    for name in dict.fromkeys(
        text(holder, "build", "dockerfileConfigMap", "name") for holder in builds
    ):
        config_map = upgrade.stack.desired.get(kinds.CONFIG_MAP, name, module.namespace)
        for image in dockerfiles.pulled_images(text(config_map, "data", "dockerfile"), arguments):
            if _TOOLKIT.search(image):
                message = f"builds in {image}, which has the headers of one kernel only"
                task = Task(f"Start the Dockerfile in ConfigMap {name} with FROM ${{DTK_AUTO}}")
                upgrade.block(Topic.PIN, module.manifest, message, task)


def _check(upgrade: Upgrade, module: Module) -> None:
    name = ", ".join(module.kernel_modules[:1]) or module.name
    if not upgrade.likely_kernels:
        message = f"{name} needs a mapping and an image for {upgrade.kernel_name}"
        upgrade.find(Topic.DRIVER, module.manifest, Outcome.UNKNOWN, message, "Give --kernel")
        return
    kernel = next((each for each in upgrade.likely_kernels if module.mapping_for(each)), "")
    if not kernel:
        _unmapped(upgrade, module)
        return
    entry = module.mapping_for(kernel) or {}
    image, is_built = (
        module.images[module.mappings.index(entry)],
        module.setting_for(kernel, "build"),
    )
    # A mapping for this kernel alone may name any image.
    is_exact = bool(text(entry, "literal"))
    if not (_WHOLE_KERNEL.search(image) or is_exact or upgrade.keeps_kernel):
        fate = "KMM finds it there and builds nothing" if is_built else "it is for one kernel"
        message = (
            f"its image {image} is the same for every kernel: {fate}, so {name} would not load"
        )
        action = f"Put ${{KERNEL_FULL_VERSION}} into the image of {key_of(module.manifest)}"
        upgrade.block(Topic.DRIVER, module.manifest, message, Task(action, may_disrupt=True))
    elif is_built:
        rebuilt(upgrade, module.manifest, name, "KMM builds it once the first node has rebooted")
    else:
        needs_prebuilt(
            upgrade, module.manifest, name, module.image_for(kernel) if upgrade.kernel else image
        )
    if is_built and not upgrade.keeps_kernel:
        _check_toolkit(upgrade, module, kernel)


def check(upgrade: Upgrade) -> None:
    for module in upgrade.stack.of(Module):
        if module.container:
            _check(upgrade, module)
