"""What Git asks of an operand that shows in its pods' template."""

from dataclasses import dataclass, field

from gitops.kube.fields import Obj, items, text
from gitops.stack.images import ImageSpec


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
    """Of an `env` list, the variables with a value of their own."""
    return {text(e, "name"): value for e in items(settings, "env") if (value := text(e, "value"))}
