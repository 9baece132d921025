"""Gathers a dump's objects into a snapshot, and works out what the dump proves absent."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, dig, text
from gitops.kube.needs import Need
from gitops.kube.objects import Key, key_of
from gitops.kube.snapshot import Coverage, Outcome, Snapshot
from gitops.kube.units import parse_time
from gitops.sources import documents
from gitops.sources.dumps import layout, recorded
from gitops.sources.dumps.layout import Slot
from gitops.sources.dumps.selection import covers, selects

_KindName = tuple[str, str]
# By name, since other times lie ahead: a certificate's expiry, or the end of a grace period.
_PAST = frozenset(
    {
        *("creationTimestamp", "time", "renewTime", "eventTime", "lastTimestamp"),
        *("lastTransitionTime", "lastHeartbeatTime", "lastProbeTime", "lastUpdateTime"),
        *("lastUpdated", "startTime", "startedAt", "finishedAt", "completionTime"),
    }
)
_BULK = frozenset({"labels", "annotations", "fieldsV1", "images", "data", "spec"})


def _version(obj: Obj) -> int:
    """Returns the resourceVersion, which is higher in a later copy, or -1 for a manifest."""
    version = str(dig(obj, "metadata", "resourceVersion"))
    return int(version[:30]) if version.isdecimal() else -1


class Contents:
    def __init__(self, needs: Sequence[Need]) -> None:
        self._needs: dict[_KindName, list[Need]] = defaultdict(list)
        for need in needs:
            self._needs[need.kind.group, need.kind.name].append(need)
        self._objects: dict[Key, tuple[int, Obj]] = {}
        self._coverage: dict[Coverage, None] = {}
        self._empty_somewhere: set[_KindName] = set()
        self._newest: datetime | None = None
        self.recorded_times: list[datetime] = []

    def _wanting(self, key: Key, obj: Obj) -> Need | None:
        needs = self._needs.get((key.group, key.kind), ())
        return next((n for n in needs if covers(n, key.namespace) and selects(n, obj)), None)

    def add_document(self, value: Any, slot: Slot | None) -> None:
        if recorded.is_record(value):
            self._add_record(recorded.read(value))
            return
        if isinstance(value, dict) and "items" in value and "kind" not in value:
            raise MalformedError("a list with no kind, so it was cut short: dump it again")
        is_list = documents.is_list(value)
        is_page = is_list and bool(dig(value, "metadata", "continue"))
        if is_list and not value["items"] and not is_page:
            self._add_empty_list(documents.item_type(value), slot)
        keys = [self._add_object(obj) for _, obj in documents.members(value)]
        for key in dict.fromkeys(key._replace(name="") for key in keys):
            picked = slot and slot.single and key.is_a(*layout.PICKED_BY_NAME)
            if not (picked or is_page):
                self._cover(Coverage(key.group, key.kind, key.namespace))

    def _add_object(self, obj: Any) -> Key:
        documents.check_identity(obj)
        key = key_of(obj)
        if (time := newest_time(obj)) and (self._newest is None or time > self._newest):
            self._newest = time
        need = self._wanting(key, obj)
        if need and (key not in self._objects or _version(obj) >= self._objects[key][0]):
            self._objects[key] = _version(obj), need.trim(obj)
        return key

    def _cover(self, entry: Coverage) -> None:
        """Records that a list was read, narrowed to the needs: only their objects are kept."""
        for need in self._needs.get((entry.group, entry.kind), ()):
            asked = Coverage.of(need, entry.outcome, entry.cause)
            if covers(need, entry.namespace) and entry.selector in ("", asked.selector):
                self._coverage[replace(asked, namespace=entry.namespace or need.namespace)] = None

    def _add_empty_list(self, implied: Obj, slot: Slot | None) -> None:
        if slot:
            self.cover_slot(slot)
        elif implied:
            group, _ = kinds.split_api_version(text(implied, "apiVersion"))
            self._empty_somewhere.add((group, implied["kind"]))

    def _add_record(self, record: recorded.Record) -> None:
        self.recorded_times.append(record.time)
        cut: set[_KindName] = set()
        for obj in record.objects:
            key = self._add_object(obj)
            kind = key.group, key.kind
            need = self._wanting(key, obj)
            wanted_whole = need and (not need.fields or key.name in need.whole)
            if wanted_whole and key.name not in record.whole.get(kind, [key.name]):
                # The fields that were left out would read as drift.
                self._objects.pop(key, None)
                cut.add(kind)
        for entry in record.coverage:
            if (entry.group, entry.kind) in cut:
                cause = "the dump was collected for other manifests"
                entry = replace(entry, outcome=Outcome.UNREAD, cause=cause)
            self._cover(entry)

    def cover_slot(self, slot: Slot, outcome: Outcome = Outcome.LISTED, cause: str = "") -> None:
        for (group, name), needs in self._needs.items():
            if slot.holds(needs[0].kind):
                self._cover(Coverage(group, name, slot.namespace, "", outcome, cause))

    def snapshot(self) -> Snapshot:
        # An empty list does not name its namespace. It speaks for all if nothing contradicts it.
        for kind in sorted(self._empty_somewhere - {(c.group, c.kind) for c in self._coverage}):
            self._cover(Coverage(*kind))
        # One unreadable file spoils the list that it is a part of.
        spoilt = {
            Coverage(c.group, c.kind, c.namespace, c.selector)
            for c in self._coverage
            if c.outcome is Outcome.UNREAD
        }
        time = max(self.recorded_times, default=self._newest) or datetime.now(UTC)
        return Snapshot(
            (obj for _, obj in self._objects.values()),
            (entry for entry in self._coverage if entry not in spoilt),
            time.replace(microsecond=0),
        )


def _times(value: Any) -> Iterator[str]:
    if type(value) is list:
        for item in value:
            yield from _times(item)
    elif type(value) is dict:
        for key, child in value.items():
            if type(child) is str:
                if key in _PAST:
                    yield child
            elif key not in _BULK:
                yield from _times(child)


def newest_time(obj: Obj) -> datetime | None:
    found = set(_times([obj, obj.get("spec")] if obj.get("kind") == "Lease" else obj))
    return max(filter(None, map(parse_time, found)), default=None)
