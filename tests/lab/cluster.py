"""What a stand-in sees: the API's objects through a cache, and the machines behind the nodes."""

from tests.lab.objects import (
    annotations,
    dig,
    digest,
    is_deleted,
    is_owned,
    name,
    namespace,
    now,
)
from tests.lab.upstream import SOURCES

APPLIED = "lab.example.com/applied"
# Where etcd keeps each kind that is read often. Any other is simply listed again.
BUILT_IN = (
    "ClusterRole ClusterRoleBinding ConfigMap ControllerRevision DaemonSet Deployment Namespace "
    "Pod ResourceClaim ResourceClaimTemplate ResourceSlice Role RoleBinding Secret ServiceAccount"
)
FOLDERS = {kind: f"{kind.lower()}s" for kind in BUILT_IN.split()}
FOLDERS |= {"Node": "minions", "DeviceClass": "deviceclasses", "Build": "build.openshift.io/builds"}
for _row in SOURCES:
    _plural, _, _group = _row["name"].partition(".")
    FOLDERS[_row["kind"]] = FOLDERS[f"{_row['kind']}.{_group}"] = f"{_group}/{_plural}"


class Cluster:
    """Every write is skipped if it would change nothing, so a settled cluster costs no request."""

    def __init__(self, api, etcd):
        self.api = api
        self._etcd = etcd
        self.machines = {}
        self.faults = set()
        self.memory = {}
        self.manager = "lab"
        self.writes = 0
        self._cache = {}
        self._doubted = set()
        self._versions = None

    def forget(self, *kinds):
        """Has the next read of these kinds, or of any, see what others have written."""
        self._doubted.update(kinds or self._cache)
        self._versions = None

    def remembered(self, topic):
        """An operator's own memory, which its restart loses."""
        return self.memory.setdefault("operators", {}).setdefault(topic, {})

    def all(self, kind, in_namespace=None):
        return [o for o in self._of(kind).values() if in_namespace in (None, namespace(o))]

    def cached(self):
        return [obj for kind in list(self._cache) for obj in self.all(kind)]

    def get(self, kind, called, in_namespace=None):
        return self._of(kind).get((in_namespace, called))

    def owned(self, kind, owner):
        return [obj for obj in self.all(kind) if is_owned(obj, owner)]

    def nodes(self):
        return [node for node in self.all("Node") if name(node) in self.machines]

    def pods(self, node_name, container=None):
        """The node's pods that are not on their way out, or those of them with a container."""
        return [
            pod
            for pod in self.all("Pod")
            if pod["spec"].get("nodeName") == node_name
            and not is_deleted(pod)
            and (not container or any(c["name"] == container for c in pod["spec"]["containers"]))
        ]

    def ensure(self, obj):
        """Creates the object, or replaces it if we last wrote something else."""
        mark = {APPLIED: digest(obj, 16)}
        live = self._cached(obj)
        if live is None:
            metadata = obj["metadata"] | {"annotations": annotations(obj) | mark}
            return self._keep(self.api.create(obj | {"metadata": metadata}, self.manager))
        if annotations(live).get(APPLIED) == mark[APPLIED]:
            return live
        merged = {"annotations": annotations(live) | annotations(obj) | mark}
        metadata = live["metadata"] | obj["metadata"] | merged
        return self._keep(self.api.replace(obj | {"metadata": metadata}, self.manager))

    def own(self, owner, kind, objects):
        """Makes `objects` all that `owner` has of a kind."""
        kept = [self.ensure(obj) for obj in objects]
        for obj in self.owned(kind, owner):
            if not any(obj is other for other in kept):
                self.delete(obj)
        return kept

    def patch(self, obj, changes, subresource=""):
        if _alters(obj, changes):
            self._keep(self.api.patch(obj, changes, self.manager, subresource))

    def set_status(self, obj, **status):
        """Replaces the top-level keys given."""
        live = obj.get("status", {})
        changes = {key: _replacing(live.get(key), value) for key, value in status.items()}
        self.patch(obj, {"status": changes}, "status")

    def label(self, obj, changes):
        self.patch(obj, {"metadata": {"labels": changes}})

    def annotate(self, obj, changes):
        self.patch(obj, {"metadata": {"annotations": changes}})

    def cordon(self, node, on=True):
        self.patch(node, {"spec": {"unschedulable": on or None}})

    def taint(self, node, taint, on=True):
        taints = dig(node, "spec.taints", [])
        others = [t for t in taints if (t["key"], t["effect"]) != (taint["key"], taint["effect"])]
        if on != (others != taints):
            # The node controller stamps the taints that it sets.
            stamp = {"timeAdded": now()} if taint["key"].startswith("node.kubernetes.io/") else {}
            wanted = [*others, taint | stamp] if on else others or None
            self.patch(node, {"spec": {"taints": wanted}})

    def finalizer(self, obj, finalizer, on=True):
        held = dig(obj, "metadata.finalizers", [])
        if on != (finalizer in held):
            wanted = [*held, finalizer] if on else [f for f in held if f != finalizer]
            self.patch(obj, {"metadata": {"finalizers": wanted}})
            self.forget(_kind(obj))

    def delete(self, obj, force=False):
        if force or not is_deleted(obj):
            self.api.delete(obj)
            self.writes += 1
            self.forget(_kind(obj))

    def _of(self, kind):
        if kind not in self._cache or (kind in self._doubted and not self._catch_up(kind)):
            self._cache[kind] = {(namespace(o), name(o)): o for o in self.api.list(kind)}
        self._doubted.discard(kind)
        return self._cache[kind]

    def _catch_up(self, kind):
        """Reads only the objects that changed, if they are few. Lists are most of a run's cost."""
        if kind not in FOLDERS:
            return False
        self._versions = self._versions or self._etcd.versions()
        stored = {}
        for path, version in self._versions.get(FOLDERS[kind], {}).items():
            space, _, called = path.rpartition("/")
            stored[space or None, called] = version
        held = self._cache[kind]
        changed = [k for k in stored if dig(held.get(k), "metadata.resourceVersion") != stored[k]]
        if len(changed) > max(2, len(stored) // 4):
            return False
        held |= {key: self.api.get(kind, key[1], key[0]) for key in changed}
        self._cache[kind] = {key: held[key] for key in stored if held[key]}
        return True

    def _cached(self, obj):
        return self.get(_kind(obj), name(obj), namespace(obj))

    def _keep(self, written):
        """Updates the cached object in place, so that a caller's reference stays current."""
        live = self._of(_kind(written)).setdefault((namespace(written), name(written)), {})
        self.writes += live != written
        live.clear()
        live.update(written)
        return live


def _kind(obj):
    group = obj["apiVersion"].partition("/")[0]
    is_ambiguous = obj["kind"] in ("NodeFeature", "NodeFeatureRule")
    return f"{obj['kind']}.{group}" if is_ambiguous else obj["kind"]


def _alters(live, changes):
    if not isinstance(changes, dict):
        return live != changes
    known = live if isinstance(live, dict) else {}
    return any(_alters(known.get(key), value) for key, value in changes.items())


def _replacing(live, wanted):
    """The merge patch that turns `live` into `wanted`."""
    if not (isinstance(live, dict) and isinstance(wanted, dict)):
        return wanted
    return dict.fromkeys(live) | {key: _replacing(live.get(key), v) for key, v in wanted.items()}
