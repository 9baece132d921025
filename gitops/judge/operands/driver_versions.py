"""The version of a driver that a pod holds, for the inventory."""

import re
from collections.abc import Iterator

from gitops.contracts.verdict import Installed
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.pods import holds_driver, images_of
from gitops.kube.fields import flag, items, mapping, text
from gitops.stack.components import Component
from gitops.stack.pod_settings import ImageSpec, parse_image

# Operators add the OS to a driver's tag, and for a precompiled one the kernel before that.
_PLATFORM = re.compile(r"(-\d+\.\d+\.\d+-[\w.]*\.el\d.*|-(rhcos|rhel|ubuntu|sles)\d.*)$")
_DIGEST_LENGTH = len("sha256:") + 12


def short_version(version: str) -> str:
    """An image's tag without its platform, or the start of its digest."""
    return version[:_DIGEST_LENGTH] if ":" in version else _PLATFORM.sub("", version)


def running_image(context: Context, node: JudgedNode, component: Component, container: str) -> str:
    """The image of the driver's container on the node, if that has passed its probe."""
    images = (
        images_of(mapping(pod, "spec")).get(container, "")
        for pod in context.snapshot.unnoted.pods_on(node.name)
        if holds_driver(pod, [component])
        for status in items(pod, "status", "containerStatuses")
        if text(status, "name") == container and flag(status, "ready")
    )
    return max(images, default="")


def installed_by_pod(
    name: str, image: str, wanted: ImageSpec | None, reported: str = ""
) -> Iterator[Installed]:
    """`reported` is the driver's own word, for a tag that names only a branch, or a digest."""
    if not image:
        if wanted:
            yield Installed(name=name, version=None, in_git=short_version(wanted.version) or None)
        return
    tag, in_git = short_version(parse_image(image).version), None
    if wanted and not wanted.matches(image):
        stated = short_version(wanted.version)
        in_git = stated if stated not in ("", tag) else f"{wanted.path}:{stated}".strip(":")
    is_vague = ":" in tag or reported.startswith(f"{tag}.")
    yield Installed(name=name, version=(is_vague and reported) or tag or None, in_git=in_git)
