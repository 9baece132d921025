"""Images that name a release of OpenShift or of RHEL, and so stay behind."""

import re
from collections.abc import Iterator

from gitops.catalog import channels, releases
from gitops.catalog.releases import dotted
from gitops.kube import kinds
from gitops.kube.fields import Obj, text
from gitops.kube.objects import key_of
from gitops.kube.paths import dotted_path, nested_values
from gitops.preflight.model import Outcome, Topic
from gitops.preflight.upgrade import Edit, Task, Upgrade
from gitops.stack.nfd import OPERAND_IMAGE

_OF_OPENSHIFT = re.compile(r"(?:/ose-[\w-]+|-index|/origin-[\w-]+):v?(4\.\d+)")
_OF_AN_OS = re.compile(r"(?<![a-z])(?:rhcos(4\.\d+)|(?:rhel|coreos-|\.el)(\d+)[._](\d+))")


def _images(obj: Obj) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """Each field that names an image or its tag, but for a Module's kernel mappings."""
    for path, value in nested_values(obj.get("spec"), ("spec",)):
        is_image = isinstance(value, str) and str(path[-1]).lower().endswith(("image", "version"))
        if is_image and "moduleLoader" not in path:
            yield path, value


def _check_release(upgrade: Upgrade, obj: Obj, path: tuple[str | int, ...], image: str) -> None:
    named = _OF_OPENSHIFT.search(image)
    is_nfd = key_of(obj).is_a(kinds.NODE_FEATURE_DISCOVERY) and path == OPERAND_IMAGE
    pinned = channels.release_named(named[1]) if named else None
    if pinned == upgrade.target or not (pinned or is_nfd):
        return
    place, target = f"{dotted_path(path)} of {key_of(obj)}", dotted(upgrade.target)
    task = Task(f"Set {place} to the image of OpenShift {target}", upgrade.target, may_disrupt=True)
    if is_nfd and upgrade.target >= releases.OPENSHIFT_NFD_FINDS_ITS_IMAGE:
        action = f"Take out {place}: the operator finds its own"
        task = Task(action, upgrade.target, [Edit(obj, OPERAND_IMAGE, None)])
    if pinned:
        message = f"{dotted_path(path)} is {image}, of OpenShift {dotted(pinned)}"
        upgrade.block(Topic.PIN, obj, message, task)
    else:
        message = f"{dotted_path(path)} is {image}, and nothing says which OpenShift that is for"
        upgrade.find(Topic.PIN, obj, Outcome.UNKNOWN, message, task.action)


def _check_system(upgrade: Upgrade, obj: Obj, path: tuple[str | int, ...], image: str) -> None:
    named = _OF_AN_OS.search(image.rpartition(":")[2])
    if not (named and upgrade.is_charted):
        return
    rhel = releases.rhel_of(upgrade.target)
    if named[1] != dotted(upgrade.target) and f"{named[2]}.{named[3]}" != rhel:
        action = f"Set {dotted_path(path)} of {key_of(obj)} to the image for RHEL {rhel}"
        message = f"{dotted_path(path)} is {image}, and the nodes will run RHEL {rhel}"
        upgrade.find(Topic.PIN, obj, Outcome.UNKNOWN, message, action)


def check(upgrade: Upgrade, objects: list[Obj]) -> None:
    for obj in objects:
        for path, image in _images(obj):
            _check_release(upgrade, obj, path, image)
            _check_system(upgrade, obj, path, image)
    for config in upgrade.stack.machine_configs:
        if image := text(config, "spec", "osImageURL"):
            action = f"Build the OS image of {key_of(config)} anew, on {dotted(upgrade.target)}"
            message = f"osImageURL holds its pool's nodes on {image}"
            task = Task(
                action, upgrade.target, [Edit(config, ("spec", "osImageURL"), f"{image}-new")]
            )
            upgrade.block(Topic.PIN, config, message, task)
