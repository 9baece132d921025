"""Who set a field of a live object, as far as `managedFields` knows."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from gitops.drift.canonical import VIRTUALIZATION
from gitops.drift.embedded import parse_json
from gitops.drift.paths import Entry, Path
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, text
from gitops.kube.objects import key_of
from gitops.kube.units import parse_time

# A manager's name is the client's own word. The web console gives the browser's.
_PEOPLE = re.compile(r"(kubectl|Mozilla|k9s).*|oc(\.exe|-.*)?|openshift-console")
FLUX = "kustomize-controller"
_SYNCERS = re.compile(rf"argocd.*|{FLUX}")
_ATOMIC_MAPPING = re.compile(r"([sS]elector|Ref)$")
_CLIENT_SIDE_APPLY = "kubectl-client-side-apply"


def is_syncer(manager: str | None) -> bool:
    return _SYNCERS.fullmatch(manager or "") is not None


@dataclass(frozen=True)
class Manager:
    name: str
    time: datetime | None
    #: A server-side apply owns what it sent. Any other write also owns the defaults it caused.
    server_side: bool
    fields: Obj

    @property
    def is_person(self) -> bool:
        return _PEOPLE.fullmatch(self.name) is not None

    @property
    def is_syncer(self) -> bool:
        return is_syncer(self.name)

    @property
    def applies_client_side(self) -> bool:
        return not self.server_side and (self.is_syncer or self.name == _CLIENT_SIDE_APPLY)

    @property
    def created_the_object(self) -> bool:
        made_spec = "." in mapping(self.fields, "f:spec")
        return not self.server_side and (made_spec or self.name == "kubectl-create")


@dataclass(frozen=True)
class Claim:
    manager: Manager
    #: How many steps of the path it owns. Fewer than all means a value that is owned as one.
    depth: int


class Managers:
    def __init__(self, live: Obj) -> None:
        entries = items(live, "metadata", "managedFields")
        self._has_two_shapes = key_of(live).is_a(kinds.HYPER_CONVERGED)
        self.all = [
            Manager(
                text(entry, "manager"),
                parse_time(entry.get("time")),
                entry.get("operation") == "Apply",
                mapping(entry, "fieldsV1"),
            )
            for entry in entries
            if entry.get("subresource") != "status" and entry.get("fieldsV1")
        ]

    def claims(self, path: Path) -> list[Claim]:
        """Those who own a field or something in it: people first, then the latest."""
        found = []
        for manager in self.all:
            for spelling in self._spellings(path):
                if (left := _steps_left(manager.fields, spelling)) is not None:
                    found.append(Claim(manager, len(path) - left))
                    break
        deepest = max((claim.depth for claim in found), default=0)
        owners = (c for c in found if c.depth == deepest and not _is_of_empty_mapping(c, path))
        return sorted(owners, key=_precedence)

    def _spellings(self, path: Path) -> list[Path]:
        """Each manager's fields are recorded in the API version that it wrote."""
        if not self._has_two_shapes or path[0] != "spec":
            return [path]
        rest = path[2:] if path[1:2] == (VIRTUALIZATION,) else path[1:]
        return [("spec", *rest), ("spec", VIRTUALIZATION, *rest)] if rest else [path]


def _is_of_empty_mapping(claim: Claim, path: Path) -> bool:
    """Whether a claim comes only from having applied `{}`.

    Applying `{}` is recorded like owning a mapping as one value, and owns no default in it.
    """
    if claim.depth == len(path) or isinstance(path[claim.depth], Entry):
        return False
    return claim.manager.server_side and not _ATOMIC_MAPPING.search(str(path[claim.depth - 1]))


def _precedence(claim: Claim) -> tuple[bool, float, str]:
    manager = claim.manager
    return not manager.is_person, -manager.time.timestamp() if manager.time else 0, manager.name


def _steps_left(fields: Any, path: Path) -> int | None:
    for depth, step in enumerate(path):
        if not fields:
            return len(path) - depth
        fields = _entry(fields, step) if isinstance(step, Entry) else fields.get(f"f:{step}")
        if not isinstance(fields, dict):
            return None
    return 0


def _entry(fields: Obj, entry: Entry) -> Any:
    for name, inner in fields.items():
        match name[:2], _decoded(name[2:]):
            case "v:", [value] if value == entry.value:
                return inner
            case "k:", [dict() as key] if isinstance(entry.value, dict):
                if key.items() <= entry.value.items():
                    return inner
    return None


def _decoded(value: str) -> Any:
    return parse_json(f"[{value}]")
