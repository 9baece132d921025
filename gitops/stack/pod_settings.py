"""What Git asks of an operand's pods, to compare with what a pod runs."""

from dataclasses import dataclass, field

from gitops.kube.fields import Obj, items, text


@dataclass(frozen=True)
class ImageSpec:
    #: Repository and name. Either field is empty where the operator picks.
    path: str
    version: str
    exact: bool = False

    def matches(self, reference: str) -> bool:
        """Whether a container's image is this one. Drivers get the OS appended to their tag."""
        path, version = _split(reference)
        has_suffix = not self.exact and version.startswith(self.version + "-")
        same_version = version == self.version or has_suffix
        return self.path in ("", path) and (same_version or not self.version)


def _split(reference: str) -> tuple[str, str]:
    path, separator, digest = reference.partition("@")
    if separator:
        return path, digest
    path, _, tag = reference.rpartition(":")
    # A colon before a slash is a registry's port.
    return (path, tag) if path and "/" not in tag else (reference, "")


def parse_image(reference: str) -> ImageSpec:
    return ImageSpec(*_split(reference), exact=True)


def read_image(component: Obj) -> ImageSpec:
    repository, image = text(component, "repository"), text(component, "image")
    path = f"{repository}/{image}" if repository and image else ""
    return ImageSpec(path, text(component, "version"))


@dataclass(frozen=True)
class PodSettings:
    #: Where in the owner's manifest they stand.
    paths: tuple[str, ...] = ()
    image: ImageSpec | None = None
    env: dict[str, str] = field(default_factory=dict)
    #: The names of those that it mounts.
    config_maps: tuple[str, ...] = ()
    #: Its `requests` and `limits`.
    resources: Obj = field(default_factory=dict)
    pull_secrets: tuple[str, ...] = ()


def stated_env(settings: Obj) -> dict[str, str]:
    """The variables in a block's `env` list that have a value of their own."""
    return {text(e, "name"): value for e in items(settings, "env") if (value := text(e, "value"))}
