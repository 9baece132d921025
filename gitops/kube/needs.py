"""One list to read from a cluster, and the fields to keep of it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gitops.kube.fields import MalformedError, Obj, items, mapping
from gitops.kube.kinds import Kind
from gitops.kube.objects import label_writes
from gitops.kube.paths import steps_of

_Tree = dict[str, "_Tree | None"]


@dataclass(frozen=True)
class Need:
    kind: Kind
    #: Empty for the whole cluster.
    namespace: str = ""
    label_selector: str = ""
    field_selector: str = ""
    #: Paths such as `status.conditions.type` or `metadata.annotations[a.b/c]`. A path goes
    #: through lists. With none, objects are kept whole.
    fields: tuple[str, ...] = ()
    #: Names of objects that are kept whole in any case, since Git holds them.
    whole: frozenset[str] = frozenset()
    #: Labels for which the time of their manager's last write is kept. The kubelet's own entry
    #: changes with every heartbeat, so `fields` cannot ask for them all.
    dated_labels: tuple[str, ...] = ()
    #: Whether it serves only to name the cause of a failure, and so decides no state.
    only_explains: bool = False
    #: Whether each node has one, which is large, and is looked up by the node's name.
    is_one_a_node: bool = False
    #: If given, the object is shared by many nodes, and these keys of its status count them.
    tallies: tuple[str, ...] | None = None

    @cached_property
    def _tree(self) -> _Tree:
        root: _Tree = {}
        for path in sorted(self.fields, key=len, reverse=True):
            *parents, leaf = steps_of(path)
            branch: Any = root
            for step in parents:
                branch = branch.setdefault(step, {})
            branch[leaf] = None
        return root

    def trim(self, obj: Obj) -> Obj:
        """What is kept of an object. The type is filled in, as items of built-in lists lack it."""
        typed = {"apiVersion": obj.get("apiVersion", self.kind.api_version), "kind": self.kind.name}
        if not self.fields or obj["metadata"]["name"] in self.whole:
            return typed | obj
        kept: Obj = _prune(obj, self._tree)
        for label in self.dated_labels:
            owned: Obj = {"f:metadata": {"f:labels": {f"f:{label}": {}}}}
            # What cannot be read dates nothing.
            with suppress(MalformedError):
                for write in label_writes(obj, label):
                    entry = {"time": write.get("time"), "fieldsV1": owned}
                    kept["metadata"].setdefault("managedFields", []).append(entry)
        return typed | kept

    def steadied(self, kept: Obj) -> Obj:
        """A trimmed object without what changes by itself, so that copies compare equal."""
        metadata = {k: v for k, v in kept["metadata"].items() if k != "resourceVersion"}
        steady = kept | {"metadata": metadata}
        if self.tallies is not None:
            with suppress(MalformedError):
                if writes := items(metadata, "managedFields"):
                    # An empty entry still tells that the server records writes.
                    edits = [write for write in writes if not write.get("subresource")]
                    metadata["managedFields"] = edits or [{}]
                if status := mapping(kept, "status"):
                    steady["status"] = {k: v for k, v in status.items() if k not in self.tallies}
        return steady


def _prune(value: Any, tree: _Tree) -> Any:
    if type(value) is dict:
        return {
            key: value[key] if branch is None else _prune(value[key], branch)
            for key, branch in tree.items()
            if key in value
        }
    return [_prune(item, tree) for item in value] if type(value) is list else value
