"""Finds each manifest's live object, and reports what is missing, modified or left over."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from gitops.catalog import marks
from gitops.contracts import reasons
from gitops.contracts.reasons import Reason
from gitops.contracts.verdict import Drift, DriftType, FieldDrift, Limit
from gitops.drift.ignoring import split_by_rule
from gitops.drift.modified import modified_fields
from gitops.drift.orphans import applications_of, is_orphan, is_tracked
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj
from gitops.kube.objects import Key, is_hook, key_of, kind_of, labels_of, name_of, namespace_of
from gitops.kube.snapshot import Snapshot, UnreadError
from gitops.stack.desired import Desired

_NAMES_SHOWN = 5


@dataclass(frozen=True)
class DriftReport:
    drift: list[Drift]
    ignored: list[Drift]
    not_checked: list[Limit]
    #: The live object of each manifest that is modified, by the manifest's key.
    live: dict[Key, Obj] = field(default_factory=dict, compare=False)


def find_drift(desired: Desired, snapshot: Snapshot) -> DriftReport:
    """The cluster's drift from the manifests, in order of API group, kind, namespace and name."""
    search = _Search(desired, snapshot)
    for key, manifest in desired.by_key.items():
        search.look_for(key, manifest)
    search.look_for_orphans()
    rules = desired.expectations.ignore_drift
    parts = [p for _, drift in sorted(search.found.items()) for p in split_by_rule(drift, rules)]
    limits = sorted(search.limits.items(), key=lambda item: item[0].code)
    return DriftReport(
        [part for part in parts if part.ignored_because is None],
        [part for part in parts if part.ignored_because is not None],
        [_limit(reason, list(subjects)) for reason, subjects in limits],
        search.modified,
    )


def _limit(reason: Reason, subjects: list[str]) -> Limit:
    more = len(subjects) - _NAMES_SHOWN
    named = "; ".join(subjects[:_NAMES_SHOWN]) + (f"; and {more} more" if more > 0 else "")
    return reason.limit(f"{reason.meaning} ({named})")


class _Search:
    def __init__(self, desired: Desired, snapshot: Snapshot) -> None:
        self._desired, self._snapshot = desired, snapshot
        self._namespaces = Counter(key.namespace for key in desired.by_key)
        self._held: dict[Key, tuple[Obj, Obj]] = {}
        self.found: dict[Key, Drift] = {}
        self.modified: dict[Key, Obj] = {}
        #: For each reason, what it concerns: in order, and each once.
        self.limits: dict[Reason, dict[str, None]] = defaultdict(dict)

    def look_for(self, key: Key, manifest: Obj) -> None:
        if key.is_a(kinds.SECRET):
            self.limits[reasons.drift.SECRETS_NOT_READ][str(key)] = None
            return
        try:
            live = self._counterpart(key, manifest)
            if live is not None:
                self._held[key_of(live)] = manifest, live
                # Argo CD leaves a hook as it last ran. To Flux it is an object like any other.
                if not is_hook(manifest) or marks.FLUX_NAME_LABEL in labels_of(live):
                    self._compare(manifest, live)
            elif not is_hook(manifest):
                self._report(manifest, key, DriftType.MISSING, [])
        except UnreadError as error:
            self.limits[reasons.drift.DRIFT_UNREAD][str(error)] = None
        except MalformedError as error:
            self.limits[reasons.drift.DRIFT_UNREAD][f"{key}: {error}"] = None

    def look_for_orphans(self) -> None:
        ours = applications_of(self._held.values())
        orphans = {key_of(live): live for live in self._snapshot.objects if is_orphan(live, ours)}
        orphans = {key: live for key, live in orphans.items() if not self._is_in_git(key)}
        if any(k.is_a(kinds.CONFIG_MAP) and k.name == marks.EXPECTATIONS_NAME for k in orphans):
            # Every whole build of a generated cluster holds the expectations.
            self.limits[reasons.drift.PART_OF_APPLICATION][f"{len(orphans)} objects"] = None
            return
        for key, live in orphans.items():
            self._report(live, key, DriftType.ORPHANED, [])

    def _is_in_git(self, key: Key) -> bool:
        spellings = {key, key._replace(namespace="")}
        return key in self._held or not spellings.isdisjoint(self._desired.left_out)

    def _counterpart(self, key: Key, manifest: Obj) -> Obj | None:
        """The live object of a manifest.

        Where the manifest's scope is a guess, or it names no namespace, the name decides.
        """
        kind = kind_of(manifest)
        if key.namespace and (live := self._snapshot.peek(kind, key.name, key.namespace)):
            return live
        candidates = [
            live
            for live in self._snapshot.known(kind)
            if name_of(live) == key.name
            and not (key.namespace and namespace_of(live))
            and (key_of(live) == key or key_of(live) not in self._desired.by_key)
        ]
        if not candidates:
            self._snapshot.require(kind, key.namespace)
        return max(candidates, key=self._likelihood, default=None)

    def _likelihood(self, live: Obj) -> tuple[bool, int]:
        """How likely a live object is the manifest's own.

        Of namesakes, the syncer most likely put ours beside the rest.
        """
        return is_tracked(live), self._namespaces[namespace_of(live)]

    def _compare(self, manifest: Obj, live: Obj) -> None:
        modified, key = modified_fields(manifest, live), key_of(live)
        for reason in modified.limits:
            self.limits[reason][str(key)] = None
        if modified.fields:
            self.modified[key_of(manifest)] = live
            self._report(manifest, key, DriftType.MODIFIED, modified.fields)

    def _report(self, obj: Obj, key: Key, type_: DriftType, fields: list[FieldDrift]) -> None:
        self.found[key] = Drift(
            api_version=obj["apiVersion"],
            kind=key.kind,
            namespace=key.namespace,
            name=key.name,
            type=type_,
            fields=fields,
        )
