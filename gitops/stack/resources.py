"""The extended resources that one device plugin advertises, as far as the manifests tell."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Offer:
    """What one device plugin advertises."""

    #: As far as the manifests tell.
    names: frozenset[str] = frozenset()
    #: Where the hardware or something outside Git has a say: whether a name can appear in their
    #: place. None where the manifests settle it.
    alternative: Callable[[str], bool] | None = None

    def allows(self, resource: str) -> bool:
        return resource in self.names or bool(self.alternative and self.alternative(resource))

    def due(self, advertised: Iterable[str]) -> list[str]:
        """What a node must advertise. What it does advertise settles what is open."""
        chosen = list(filter(self.allows, advertised)) if self.alternative else []
        return sorted(chosen or self.names)
