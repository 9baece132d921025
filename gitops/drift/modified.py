"""The fields in which one live object has drifted from its manifest."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gitops.catalog import marks
from gitops.contracts import reasons
from gitops.contracts.reasons import Reason
from gitops.contracts.verdict import FieldDrift
from gitops.drift.canonical import LAST_APPLIED, is_comparable_across_versions
from gitops.drift.changes import Change, diff
from gitops.drift.embedded import parse_json
from gitops.drift.managers import Claim, Manager, Managers
from gitops.drift.paths import Entry, Path, field_names
from gitops.drift.values import ORDERED_LISTS, in_free_map
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig
from gitops.kube.objects import annotation, key_of
from gitops.stack.desired import is_partial

# A syncer or the server writes these, over whatever Git says.
_MARKS = frozenset(
    {marks.ARGO_TRACKING, marks.ARGO_PREFIX + "installation-id", marks.ARGO_INSTANCE_LABEL}
    | {marks.FLUX_NAME_LABEL, marks.FLUX_NAMESPACE_LABEL, "kubernetes.io/metadata.name"}
)
# Git leaves these empty for the server or a controller to fill.
_FILLED_IN = frozenset({"clusterIP", "caBundle", "apiGroup"})
#: Defaults that the kinds we know put inside a list or a mapping that is owned as one value.
#: There they pass for the work of whoever owns it.
NESTED_DEFAULTS: dict[str, tuple[Any, ...]] = {
    "action": ("replace",),
    "apiGroup": ("rbac.authorization.k8s.io",),
    "apiVersion": ("v1",),
    "divisor": ("0",),
    "expirationSeconds": (3600,),
    "optional": (False,),
    "protocol": ("TCP",),
}
#: What the server puts into a workload or a Service where it is sent a null, as a Helm chart does
#: for a value that is not set. Whoever sent the null then owns the default.
_DEFAULTS_FOR_NULL: dict[str, tuple[Any, ...]] = {
    "dnsPolicy": ("ClusterFirst",),
    "imagePullPolicy": ("Always", "IfNotPresent"),
    "progressDeadlineSeconds": (600,),
    "protocol": ("TCP",),
    "replicas": (1,),
    "restartPolicy": ("Always",),
    "revisionHistoryLimit": (10,),
    "schedulerName": ("default-scheduler",),
    "sessionAffinity": ("None",),
    "terminationGracePeriodSeconds": (30,),
    "type": ("ClusterIP", "RollingUpdate"),
}


@dataclass(frozen=True)
class ModifiedFields:
    fields: list[FieldDrift]
    #: What the comparison could not show.
    limits: list[Reason]
    #: Each of `fields` that is a difference from the manifest, with its place.
    changes: list[tuple[Change, FieldDrift]]


class _Additions:
    """Tells a live field that somebody added, or that left Git, from one that is a default."""

    def __init__(self, manifest: Obj, live: Obj, managers: Managers) -> None:
        self._manifest, self._live, self._managers = manifest, live, managers
        self._partial = is_partial(manifest)
        self._key = key_of(manifest)
        #: Set once a field is met that may be a default and may be somebody's.
        self.undecided = False

    def is_drift(self, path: Path, value: Any) -> bool:
        """Whether a field or list entry that only the live object has is drift.

        Every entry on the way to it is one that Git holds.
        """
        is_default = value in _DEFAULTS_FOR_NULL.get(field_names(path)[-1], ())
        if is_default and _is_null(self._manifest, path):
            return False
        claims = self._managers.claims(path)
        if self._partial and not any(isinstance(step, Entry) for step in path[:-1]):
            claims = [claim for claim in claims if claim.manager in self._our_syncers]
            return any(self._was_sent(claim, path, value) for claim in claims)
        if isinstance(path[-1], Entry) and self._changes_a_list(path, claims):
            return True
        if not self._managers.all:
            return self._was_applied(path) is True
        return any(
            self._was_sent(claim, path, value)
            for claim in claims
            if claim.manager.is_person or claim.manager.is_syncer or _wrote_entry(claim, path)
        )

    @cached_property
    def _our_syncers(self) -> list[Manager]:
        """The syncers that own fields of this manifest.

        Another team may sync its part of a shared object with another tool.
        """
        bare = {name: self._manifest[name] for name in ("apiVersion", "kind")}
        held = (change.place for change in diff(bare, self._manifest, leaves=True))
        owners = [claim.manager for place in held for claim in self._managers.claims(place)]
        syncers = [manager for manager in self._managers.all if manager.is_syncer]
        return [manager for manager in syncers if manager in owners] or syncers

    def _changes_a_list(self, path: Path, claims: list[Claim]) -> bool:
        """Whether an entry alters a list that Git holds, which controllers do not add to."""
        if self._key.is_a(kinds.SERVICE_ACCOUNT) or path[0] == "metadata":
            return False
        is_one_value = not self._managers.all or any(claim.depth < len(path) for claim in claims)
        return is_one_value and _holds(self._manifest, field_names(path))

    def _was_sent(self, claim: Claim, path: Path, value: Any) -> bool:
        """Whether the owner of a field asked for it, or only came to own it as a default."""
        manager, names = claim.manager, field_names(path)
        if manager.applies_client_side and (applied := self._was_applied(path)) is not None:
            return applied
        if in_free_map(names) or (isinstance(path[-1], Entry) and _holds(self._manifest, names)):
            return True
        if claim.depth < len(path):
            if value in NESTED_DEFAULTS.get(names[-1], ()):
                return False
            is_known = (self._key.group, self._key.kind) in kinds.KNOWN
            if not is_known and (manager.server_side or manager.is_syncer):
                self.undecided = True
                return False
        if manager.applies_client_side or manager.created_the_object:
            # A MachineConfig has no defaults, and the syncer's earlier apply caused any other's.
            if self._key.is_a(kinds.MACHINE_CONFIG) or self._follows_a_sync(manager):
                return True
            self.undecided = True
            return False
        return True

    def _follows_a_sync(self, manager: Manager) -> bool:
        """Whether a person's client-side apply, whose record was stripped, came after a sync."""
        is_edit = manager.is_person and not manager.created_the_object
        return is_edit and any(m.is_syncer and m.server_side for m in self._managers.all)

    def _was_applied(self, path: Path) -> bool | None:
        """Whether the last client-side apply sent the field, or None if none is on record."""
        if (changed := self._changed_since_applied) is None:
            return None
        if isinstance(entry := path[-1], Entry) and isinstance(changed.get(path[:-1]), list):
            return entry.value in changed[path[:-1]]
        return all(changed.get(path[: end + 1], True) is not None for end in range(len(path)))

    @cached_property
    def _changed_since_applied(self) -> dict[Path, Any] | None:
        """What was sent for each field that now differs: None for one that was not sent."""
        applied = parse_json(annotation(self._live, LAST_APPLIED))
        if not isinstance(applied, dict):
            return None
        identity = {name: self._manifest[name] for name in ("apiVersion", "kind")}
        return {change.place: change.old for change in diff(applied | identity, self._live)}


def modified_fields(manifest: Obj, live: Obj) -> ModifiedFields:
    managers = Managers(live)
    additions = _Additions(manifest, live, managers)
    # Down to the leaves, since each field of an added mapping has its own owner.
    changes = diff(manifest, live, leaves=True)
    changes = [change for change in changes if not _is_expected(change, manifest, managers)]
    has_gained_metadata = any(change.steps[0] == "metadata" for change in changes)
    is_accounted_for = managers.all or (_is_bare(manifest) and not has_gained_metadata)
    limits = [] if is_accounted_for else [reasons.drift.NO_MANAGED_FIELDS]
    is_converted = manifest["apiVersion"] != live["apiVersion"]
    if is_converted and key_of(manifest).is_a(kinds.HYPER_CONVERGED):
        if any(c.old is not None and not is_comparable_across_versions(c.steps) for c in changes):
            limits.append(reasons.drift.OTHER_API_VERSION)
        changes = [c for c in changes if is_comparable_across_versions(c.steps)]
    drifted = [(c, _field(c, managers)) for c in changes if _is_drift(c, additions)]
    fields = [field for _, field in drifted]
    if (deleted := dig(live, "metadata", "deletionTimestamp")) is not None:
        fields.insert(0, FieldDrift(path="metadata.deletionTimestamp", live=deleted))
    if additions.undecided:
        limits.append(reasons.drift.DEFAULTS_UNCLEAR)
    return ModifiedFields(fields, limits, drifted)


def _is_bare(manifest: Obj) -> bool:
    """Whether a manifest has nothing but its name.

    An object that is only a name has no field to manage, so the server records no manager.
    """
    return not diff(manifest, {"apiVersion": manifest["apiVersion"], "kind": manifest["kind"]})


def _is_expected(change: Change, manifest: Obj, managers: Managers) -> bool:
    steps = change.steps
    if steps[0] == "metadata":
        by_syncer = any(claim.manager.is_syncer for claim in managers.claims(change.place))
        return steps[-1] in _MARKS and (change.old is None or by_syncer or not managers.all)
    if steps == ("spec", "paused") and key_of(manifest).is_a(kinds.MACHINE_CONFIG_POOL):
        # The SR-IOV operator pauses a pool while it works on one of its nodes.
        return any("sriov" in claim.manager.name for claim in managers.claims(change.place))
    if steps[0] == "rules":
        return "aggregationRule" in manifest
    return change.old == "" and steps[-1] in _FILLED_IN


def _is_drift(change: Change, additions: _Additions) -> bool:
    if change.embedded:
        return True
    if change.old is None:
        return additions.is_drift(change.place, change.new)
    extras = _extra_members(change)
    return not extras or any(additions.is_drift((*change.place, e), e.value) for e in extras)


def _extra_members(change: Change) -> list[Entry]:
    """What a set has gained, if it has lost nothing."""
    old, new = change.old, change.new
    if not (isinstance(old, list) and isinstance(new, list)) or change.steps[-1] in ORDERED_LISTS:
        return []
    if any(value not in new for value in old):
        return []
    return [Entry(index, "", value) for index, value in enumerate(new) if value not in old]


def _field(change: Change, managers: Managers) -> FieldDrift:
    # A deleted field has no author, unless it was part of a value that is owned as one.
    author = next((claim.manager for claim in managers.claims(change.place)), None)
    return FieldDrift(
        path=change.path,
        desired=change.old,
        live=change.new,
        manager=author.name if author else None,
        time=author.time if author else None,
    )


def _wrote_entry(claim: Claim, path: Path) -> bool:
    """Whether a claim is on a whole list that the path goes through.

    Whoever holds Git's list as one value has rewritten its entries, even if a program did.
    """
    return claim.depth < len(path) - 1 and isinstance(path[claim.depth], Entry)


def _is_null(value: Any, path: Path) -> bool:
    """Whether a manifest states a null at this very place."""
    for step in path:
        if isinstance(step, Entry) and isinstance(value, list) and step.position >= 0:
            value = value[step.position]
        elif isinstance(value, dict) and step in value:
            value = value[step]
        else:
            return False
    return value is None


def _holds(value: Any, names: tuple[str, ...]) -> bool:
    if not names:
        return value is not None
    if isinstance(value, list):
        return any(_holds(entry, names) for entry in value)
    return isinstance(value, dict) and _holds(value.get(names[0]), names[1:])
