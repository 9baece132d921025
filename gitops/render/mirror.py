"""What must be mirrored for some clusters, as a list or as oc-mirror's configuration."""

from collections import defaultdict
from collections.abc import Sequence

from gitops.catalog import operators
from gitops.kube.fields import Obj
from gitops.kube.yaml.writer import write_yaml
from gitops.render.parts import given
from gitops.render.rendering import Rendering
from gitops.spec import installation, usage

Channels = dict[str, dict[str, set[str]]]


def _channels(renderings: Sequence[Rendering]) -> Channels:
    """The channels in use, by index image and package. A site's catalog counts as the public."""
    found: Channels = defaultdict(lambda: defaultdict(set))
    for spec in (rendering.spec for rendering in renderings):
        for operator in usage.used_operators(spec):
            if installation.is_installed(spec, operator):
                stated = installation.settings_of(spec, operator).catalog or ""
                index = operators.INDEX_IMAGES.get(stated, operators.INDEX_IMAGES[operator.catalog])
                packages = found[f"{index}:v{spec.openshift.version}"]
                packages[operator.package].add(installation.channel_of(spec, operator))
    return found


def _sources(renderings: Sequence[Rendering]) -> list[str]:
    return sorted({image for rendering in renderings for image in rendering.images.sources})


def _images(renderings: Sequence[Rendering]) -> list[str]:
    return [image for image in _sources(renderings) if "$" not in image]


def unnamed_images(renderings: Sequence[Rendering]) -> list[str]:
    """The images whose tags depend on the nodes' kernels, and so stand in no list."""
    return [image for image in _sources(renderings) if "$" in image]


def as_list(renderings: Sequence[Rendering]) -> str:
    return "\n".join(sorted([*_channels(renderings), *_images(renderings)]))


def _package(name: str, channels: set[str]) -> Obj:
    # oc-mirror refuses a filtered package whose default channel is not among those kept.
    ordered = sorted(channels)
    return {"name": name, "defaultChannel": ordered[-1], "channels": [{"name": c} for c in ordered]}


def as_image_set(renderings: Sequence[Rendering]) -> str:
    images = _images(renderings)
    catalogs = [
        {"catalog": index, "packages": [_package(*entry) for entry in sorted(packages.items())]}
        for index, packages in sorted(_channels(renderings).items())
    ]
    document = {
        "apiVersion": "mirror.openshift.io/v2alpha1",
        "kind": "ImageSetConfiguration",
        "mirror": given(operators=catalogs, additionalImages=[{"name": name} for name in images]),
    }
    return write_yaml(document)
