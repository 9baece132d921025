"""The ConfigMaps from which operators read YAML or JSON."""

from collections.abc import Iterator

from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, mapping, text
from gitops.kube.objects import Key, key_of
from gitops.stack.desired import Desired
from gitops.stack.embedded import embedded, require_json
from gitops.stack.known_components import COMPONENTS

# What names it, the block of that object's spec, and the one key that is read, if not all are.
_READERS = [(c.kinds[0], block, key) for c in COMPONENTS for block, key in c.documents.items()]


def _parse(config_map: Obj, only: str) -> None:
    data = mapping(config_map, "data")
    if only and only not in data:
        raise MalformedError(f"it has no key {only}, which is the one that the operator reads")
    for key in [only] if only else data:
        if only.endswith(".json"):
            require_json(config_map, "data", key)
        embedded(config_map, "data", key)


def unparsable(desired: Desired) -> Iterator[tuple[Key, MalformedError]]:
    for kind, block, only in _READERS:
        for obj in desired.of(kind):
            try:
                name = text(obj, "spec", block, "config", "name")
            except MalformedError as error:
                yield key_of(obj), error
                continue
            if config_map := desired.get(kinds.CONFIG_MAP, name):
                try:
                    _parse(config_map, only)
                except MalformedError as error:
                    yield key_of(config_map), error
