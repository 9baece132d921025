"""The cluster's NodeDisruptionPolicy: what a node does in place of a reboot, by file and unit."""

from gitops.catalog import openshift, releases
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, text
from gitops.kube.objects import name_of
from gitops.plan.comparison import Comparison
from gitops.plan.versions import openshift_version

REBOOT, DRAIN, NOTHING = "Reboot", "Drain", "None"
#: A drain, unless the operator judges the edit of the registries safe.
SPECIAL = "Special"
LOGIN = "the login of user core"
_NAME = "cluster"


def _types(entry: Obj) -> set[str]:
    return {text(action, "type") for action in items(entry, "actions")}


def _table(policy: Obj) -> dict[str, set[str]]:
    """The actions by what they are for, in the words of `Merged`, with OpenShift's own."""
    table = {f"file {path}": {NOTHING} for path in openshift.FILES_WITHOUT_REBOOT}
    table[f"file {openshift.REGISTRIES_FILE}"] = {SPECIAL}
    table[LOGIN] = _types(mapping(policy, "sshkey")) or {NOTHING}
    table |= {f"file {text(f, 'path').rstrip('/')}": _types(f) for f in items(policy, "files")}
    return table | {f"unit {text(unit, 'name')}": _types(unit) for unit in items(policy, "units")}


def _actions(table: dict[str, set[str]], entry: str) -> set[str]:
    """The longest path wins, and a folder stands for all below it."""
    name = entry.rpartition(" of ")[2] if entry.startswith("drop-in ") else entry
    while name.startswith("file /") and name not in table:
        name = name.rpartition("/")[0]
    return table.get(name) or {REBOOT}


class DisruptionPolicy:
    """Where the sync edits the policy too, a node may meet either, so the worse one counts."""

    def __init__(self, change: Comparison) -> None:
        kind, version = kinds.MACHINE_CONFIGURATION, openshift_version(change)
        old, new = (
            mapping(revision.desired.get(kind, _NAME), "spec", "nodeDisruptionPolicy")
            for revision in (change.before, change.after)
        )
        live = [obj for obj in change.live(kind) if name_of(obj) == _NAME]
        policies = [
            mapping(obj, "status", "nodeDisruptionPolicyStatus", "clusterPolicies") for obj in live
        ]
        is_heeded = version is not None and version >= releases.OPENSHIFT_DISRUPTION_POLICY
        if not live:
            policies = [old if is_heeded and not change.snapshot else {}]
        if old != new:
            policies.append(new)
        self._tables = list(map(_table, policies))

    def actions(self, entry: str) -> set[str]:
        return set().union(*(_actions(table, entry) for table in self._tables))

    def spares(self, entry: str) -> bool:
        """Whether it saves a reboot that OpenShift's own rules would not."""
        return REBOOT not in self.actions(entry) and REBOOT in _actions(_table({}), entry)
