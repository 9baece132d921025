"""An example cluster, edited as a pull request would: in its spec, or by a patch."""

import base64
import copy
import functools
import json
from datetime import UTC, datetime

import yaml

from gitops.kube.snapshot import Coverage, Snapshot
from gitops.plan import plan
from gitops.spec.loading.loader import parse_spec
from gitops.stack.needs import PLAN_NEEDS
from gitops.workflows.render.compiling import compile_spec
from tests.lab.tools import CHECKOUT

ROLE = "machineconfiguration.openshift.io/role"
GONE = object()


def _copy(value):
    """Through JSON, so that what YAML anchors share can be edited apart."""
    return json.loads(json.dumps(value))


@functools.cache
def _rendered(text):
    return compile_spec(parse_spec(text)).rendering.objects


def rendered(spec):
    return _copy(_rendered(yaml.safe_dump(spec)))


def put(target, path, value):
    """`path` is dotted, or a tuple where a key has a dot in it."""
    *parents, last = path.split(".") if isinstance(path, str) else path
    for step in parents:
        target = target[int(step)] if isinstance(target, list) else target.setdefault(step, {})
    last = int(last) if isinstance(target, list) else last
    if value is GONE:
        del target[last]
    else:
        target[last] = copy.deepcopy(value)


class Example:
    """Each edit gives a new one. `group` is short for the first group of the spec."""

    def __init__(self, name, spec=None, patches=()):
        self.name, self._patches = name, patches
        self.spec = spec or _copy(
            yaml.safe_load((CHECKOUT / "overlays" / name / "cluster.yaml").read_text())
        )

    def set(self, path, value):
        spec = _copy(self.spec)
        put(spec, path, value)
        return Example(self.name, spec, self._patches)

    def group(self, path, value):
        return self.set(f"nodeGroups.{next(iter(self.spec['nodeGroups']))}.{path}", value)

    def _then(self, patch):
        return Example(self.name, self.spec, (*self._patches, patch))

    def patch(self, target, path, value):
        """`target` is `Kind`, or `Kind/name` where there are several."""
        return self._then(lambda objects: put(find(objects, target), path, value))

    def add(self, *extra):
        return self._then(lambda objects: objects.extend(_copy(extra)))

    def drop(self, target):
        return self._then(lambda objects: objects.remove(find(objects, target)))

    @property
    def objects(self):
        objects = rendered(self.spec)
        for patch in self._patches:
            patch(objects)
        return objects

    def to(self, other, snapshot=None):
        topology = other.spec["openshift"].get("topology", "standard")
        return plan(self.objects, other.objects, self.name, topology=topology, snapshot=snapshot)


def find(objects, target):
    kind, _, name = target.partition("/")
    (found,) = (o for o in objects if o["kind"] == kind and name in ("", o["metadata"]["name"]))
    return found


def file(path, text="on\n"):
    source = "data:text/plain;base64," + base64.b64encode(text.encode()).decode()
    return {"path": path, "mode": 0o644, "contents": {"source": source}}


def machine_config(name, role, *files, ignition=(), **spec):
    config = {"ignition": {"version": "3.2.0"}, "storage": {"files": list(files)}, **dict(ignition)}
    return {
        "apiVersion": "machineconfiguration.openshift.io/v1",
        "kind": "MachineConfig",
        "metadata": {"name": name, "labels": {ROLE: role}},
        "spec": {"config": config, **spec},
    }


def cluster_of(**spec):
    """A spec of its own, on OpenShift 4.20 unless it says otherwise."""
    head = {"apiVersion": "gpu-gitops/v1", "kind": "Cluster", "name": "c"}
    return Example("c", _copy(head | {"openshift": {"version": "4.20"}} | spec))


def manifest(kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **fields}


def worker(name, labels=(), annotations=(), **fields):
    known = {"kubernetes.io/hostname": name, "node-role.kubernetes.io/worker": ""}
    metadata = {"name": name, "labels": known | dict(labels), "annotations": dict(annotations)}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, **fields}


def live(*objects):
    """A cluster with a control plane node and these, of which only what the plan reads is kept."""
    master = worker("master")
    master["metadata"]["labels"] = {"node-role.kubernetes.io/master": ""}
    master["spec"] = {"taints": [{"key": "node-role.kubernetes.io/master", "effect": "NoSchedule"}]}
    needs = {need.kind.name: need for need in PLAN_NEEDS}
    kept = [needs[obj["kind"]].trim(obj) for obj in (master, *objects)]
    return Snapshot(kept, map(Coverage.of, PLAN_NEEDS), datetime(2030, 1, 1, tzinfo=UTC))


def paces(cluster):
    """As `lines`, each with how many nodes go at once."""
    found = zip(lines(cluster), cluster.disruptions, strict=True)
    return [f"{line} x{d.at_once}" if d.at_once and not d.resource else line for line, d in found]


def lines(cluster):
    """Each disruption as `Action where`. `?` marks the worse case, and `…` one that waits."""
    return [
        f"{d.action}{'?' * d.worst_case}{'…' * bool(d.waits_for)} "
        f"{d.resource or ','.join(d.nodes + d.other_nodes)}".strip()
        for d in cluster.disruptions
    ]


def notes(cluster):
    found = {}
    for note in cluster.notes:
        found[note.reason] = f"{found.get(note.reason, '')} {note.message}".strip()
    return found


AMD = Example("amd-containers")
VF = Example("amd-vf")
RDMA = Example("nvidia-rdma")
T4 = Example("t4-passthrough")
KMOD = Example("kernel-module")
MIXED = Example("mixed")
