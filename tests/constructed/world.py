"""A cluster as values: what Git holds and what is live, with ways to change one fact."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import orjson

from gitops.kube import kinds
from gitops.kube.fields import dig
from gitops.kube.objects import key_of
from gitops.kube.snapshot import Coverage, Outcome, Snapshot
from gitops.kube.units import format_time
from gitops.stack.desired import Desired
from gitops.stack.needs import needs
from gitops.workflows.judging import judge_with_lint
from tests.constructed.consistency import require_possible

NOW = datetime(2027, 3, 1, 12, tzinfo=UTC)
LONG_AGO = format_time(NOW - timedelta(days=30))
JUST_NOW = format_time(NOW - timedelta(seconds=30))
API_VERSIONS = {kind.name: kind.api_version for kind in reversed(kinds.KNOWN.values())}
API_VERSIONS["NodeFeature"] = kinds.UPSTREAM_NODE_FEATURE.api_version


def clone(value):
    return orjson.loads(orjson.dumps(value))


def merge(target, patch):
    """A JSON merge patch, in place."""
    for key, value in patch.items():
        if value is None:
            target.pop(key, None)
        elif isinstance(value, dict) and isinstance(target.get(key), dict):
            merge(target[key], value)
        else:
            target[key] = clone(value)
    return target


def nested(path, value):
    for step in reversed(path.split(".")):
        value = {step: value}
    return value


def manifest(kind, name, namespace="", labels=None, **body):
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    metadata = {key: value for key, value in metadata.items() if value}
    return clone({"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": metadata, **body})


def conditions(at=LONG_AGO, **states):
    """A state is a bool, or a tuple of a bool, a reason and perhaps a message."""
    rows = {name: s if isinstance(s, tuple) else (s,) for name, s in states.items()}
    return [
        {"type": name, "status": str(status), "lastTransitionTime": at}
        | dict(zip(("reason", "message"), rest, strict=False))
        for name, (status, *rest) in rows.items()
    ]


def _has_label(obj, term):
    key, is_equality, value = term.partition("=")
    labels = obj["metadata"].get("labels", {})
    return key in labels and (not is_equality or labels[key] == value)


def _selected(need, obj):
    key = key_of(obj)
    label, (field_name, _, value) = need.label_selector, need.field_selector.partition("=")
    return (
        key.is_a(need.kind)
        and need.namespace in ("", key.namespace)
        and all(_has_label(obj, term) for term in filter(None, label.split(",")))
        and (not field_name or dig(obj, *field_name.split(".")) == value)
    )


def _depends_on(obj, parent):
    if parent["kind"] == "Node" and obj["kind"] == "Pod":
        return obj.get("spec", {}).get("nodeName") == parent["metadata"]["name"]
    owners = obj["metadata"].get("ownerReferences", [])
    return any(owner["uid"] == parent["metadata"]["uid"] for owner in owners)


@dataclass
class World:
    git: list = field(default_factory=list)
    live: list = field(default_factory=list)
    #: The expectations, less their header. With None, Git holds none.
    expect: dict | None = None
    unread: set = field(default_factory=set)
    unserved: set = field(default_factory=set)
    #: Kinds that a dump does not hold, where `unread` are those whose list failed.
    uncollected: set = field(default_factory=set)
    #: The rules of `consistency` that this world breaks on purpose.
    allowed: set = field(default_factory=set)

    def copy(self):
        sets = (self.unread, self.unserved, self.uncollected, self.allowed)
        return World(*clone([self.git, self.live, self.expect]), *map(set, sets))

    def allow(self, *rules):
        self.allowed.update(rules)

    def store(self, obj, owner=None, at=LONG_AGO, **extra):
        """Makes an object live, as an API server would."""
        stored = clone(obj | extra)
        uid = f"{key_of(obj)}"
        stored["metadata"] |= {"uid": uid, "generation": 1, "creationTimestamp": at}
        if owner:
            reference = {"kind": owner["kind"], "name": owner["metadata"]["name"]}
            reference |= {"uid": owner["metadata"]["uid"], "controller": True}
            stored["metadata"]["ownerReferences"] = [reference]
        self.live.append(stored)
        return stored

    def sync(self, obj, **extra):
        self.git.append(clone(obj))
        return self.store(obj, **extra)

    def get(self, kind, name="", among=None):
        """The one object of a kind whose name ends so."""
        objects = self.live if among is None else among
        found = [o for o in objects if o["kind"] == kind and o["metadata"]["name"].endswith(name)]
        assert len(found) == 1, f"{len(found)} objects are {kind} *{name}"
        return found[0]

    def set(self, kind, name, path, value):
        merge(self.get(kind, name), nested(path, value))

    def edit_git(self, kind, name, path, value):
        merge(self.get(kind, name, self.git), nested(path, value))

    def commit(self, kind, name, path, value):
        """An edit in Git that the syncer has applied."""
        self.edit_git(kind, name, path, value)
        self.set(kind, name, path, value)

    def delete(self, kind, name=""):
        """Deletes an object, and what the garbage collectors would delete after it."""
        gone = [self.get(kind, name)]
        while gone:
            parent = gone.pop()
            self.live.remove(parent)
            gone += [obj for obj in self.live if _depends_on(obj, parent) and obj not in gone]

    def forget(self, *gone):
        """Takes kinds out of Git."""
        self.git = [obj for obj in self.git if obj["kind"] not in gone]

    def touch(self, kind, name="", at=JUST_NOW):
        self.set(kind, name, "metadata.managedFields", [{"manager": "syncer", "time": at}])

    def label(self, key, value, node="gpu-1"):
        self.set("Node", node, "metadata.labels", {key: value})

    def annotate(self, node="gpu-1", **values):
        prefixed = {f"machineconfiguration.openshift.io/{k}": v for k, v in values.items()}
        self.set("Node", node, "metadata.annotations", prefixed)

    def advertise(self, resource, count, capacity=None, node="gpu-1"):
        self.set("Node", node, "status.allocatable", {resource: str(count)})
        self.set("Node", node, "status.capacity", {resource: str(capacity or count)})

    @property
    def group(self):
        return self.expect["nodeGroups"]["gpu"]

    def _expectations(self):
        if self.expect is None:
            return []
        data = {"expectations.yaml": orjson.dumps({"cluster": "test"} | self.expect).decode()}
        return [manifest("ConfigMap", "gpu-gitops-expectations", "gpu-gitops", data=data)]

    def desired(self):
        return Desired([*self.git, *self._expectations()])

    def snapshot(self):
        """Only what `needs` declares, trimmed as it says: an undeclared read fails a test."""
        require_possible(self.live, self.allowed)
        live = [*self.live]
        for obj in self._expectations():
            stamp = self.expect.get("appliedAt", LONG_AGO)
            live.append(merge(obj, {"metadata": {"creationTimestamp": stamp}}))
        objects, coverage = [], []
        for need in needs(self.desired()):
            if need.kind.name in self.unread:
                coverage.append(Coverage.of(need, Outcome.UNREAD, "forbidden"))
            elif need.kind.name in self.unserved:
                coverage.append(Coverage.of(need, Outcome.NOT_SERVED))
            elif need.kind.name not in self.uncollected:
                coverage.append(Coverage.of(need))
                same_kind = (obj for obj in live if obj["kind"] == need.kind.name)
                objects += [need.steadied(need.trim(o)) for o in same_kind if _selected(need, o)]
        return Snapshot(objects, coverage, NOW)

    def judge(self, now=NOW):
        return judge_with_lint(self.desired(), self.snapshot(), now)

    def verdict(self, now=NOW):
        return self.judge(now).verdict


def node_of(verdict, name="gpu-1"):
    return next(node for node in verdict.nodes if node.name == name)


def minutes_ago(minutes):
    return format_time(NOW - timedelta(minutes=minutes))
