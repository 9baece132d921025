"""What a file's path says in the tree that `oc adm inspect` and must-gather write."""

import re
from datetime import datetime
from typing import NamedTuple

from gitops.kube import kinds
from gitops.kube.units import parse_time

_GROUP = r"(?P<group>core|apps|batch|autoscaling|policy|[^/]+\.[^/]+)"
_FILES = r"(?P<plural>[^/.]+)(?P<single>/[^/]+)?\.yaml"
_RESOURCES = re.compile(
    rf"(?:^|/)(?:cluster-scoped-resources|namespaces/(?P<namespace>[^/]+))/{_GROUP}/{_FILES}$"
)
_POD = re.compile(r"(?:^|/)namespaces/([^/]+)/pods/([^/]+)/\2\.yaml$")
_NAMESPACE = re.compile(r"(?:^|/)namespaces/([^/]+)/\1\.yaml$")
_SECRETS = re.compile(r"(?:^|/)(?:secrets?/[^/]+|secrets?\.\w+)$", re.IGNORECASE)
_GO_TIME = re.compile(r"^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\S* ([+-]\d{4})", re.MULTILINE)

#: must-gather takes only those that a cluster operator names as related. So one of them in a
#: file of its own says nothing about the others.
PICKED_BY_NAME = (
    kinds.NAMESPACE,
    kinds.CLUSTER_ROLE,
    kinds.CLUSTER_ROLE_BINDING,
    kinds.ROLE,
    kinds.ROLE_BINDING,
    kinds.SERVICE_ACCOUNT,
    kinds.CONFIG_MAP,
    kinds.CUSTOM_RESOURCE_DEFINITION,
    kinds.SCC,
    kinds.PROMETHEUS_RULE,
    kinds.SERVICE_MONITOR,
)


class Slot(NamedTuple):
    group: str
    plural: str
    namespace: str
    #: Whether the file holds one object, and not a whole list.
    single: bool

    def holds(self, kind: kinds.Kind) -> bool:
        """Whether the file is for this kind. A script may name it by the singular."""
        name = kind.name.lower()
        return self.group == kind.group and self.plural in (kind.plural, name, f"{name}s")


def slot_of(path: str) -> Slot | None:
    if found := _POD.search(path):
        return Slot("", kinds.POD.plural, found[1], single=True)
    if _NAMESPACE.search(path):
        return Slot("", kinds.NAMESPACE.plural, "", single=True)
    if found := _RESOURCES.search(path):
        group = "" if found["group"] == "core" else found["group"]
        return Slot(group, found["plural"], found["namespace"] or "", bool(found["single"]))
    return None


def holds_secrets(path: str) -> bool:
    return _SECRETS.search(path) is not None


def is_timestamp(path: str) -> bool:
    return path.rpartition("/")[2] == "timestamp"


def recorded_times(content: str) -> list[datetime]:
    """Returns the start and the end of the gathering, from the text of a `timestamp` file."""
    moments = (parse_time(moment + zone) for moment, zone in _GO_TIME.findall(content))
    return [moment for moment in moments if moment]
