"""What components add their objects to. It names, marks and omits them, all in one way."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gitops.catalog import marks, operators
from gitops.errors import did_you_mean
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.kinds import Kind
from gitops.kube.objects import Key
from gitops.kube.paths import steps_of, with_default, without
from gitops.kube.yaml.reader import FieldPath
from gitops.render.images import Images
from gitops.render.parts import manifest
from gitops.render.waves import Wave
from gitops.spec.findings import SpecFinding
from gitops.spec.models.cluster import Cluster, ObjectChange, object_key
from gitops.spec.origins import origin_of

# Pruning one of these reboots nodes, unloads drivers, or deletes what others own.
_PROTECTED = (
    kinds.NAMESPACE,
    kinds.MACHINE_CONFIG_POOL,
    kinds.NODE_FEATURE_DISCOVERY,
    kinds.NODE_FEATURE_RULE,
    *marks.PARTIAL_KINDS,
)
# Served before any operator is installed. Argo CD cannot dry-run the others on a first sync.
_PLATFORM_GROUPS = {
    kind.group
    for kind in (
        kinds.NAMESPACE,
        kinds.DEPLOYMENT,
        kinds.ROLE,
        kinds.SCC,
        kinds.SUBSCRIPTION,
        kinds.MACHINE_CONFIG,
        kinds.REGISTRY_CONFIG,
    )
}


@dataclass(frozen=True)
class Manifest:
    #: Such as `DeviceConfig/mi210`. A rename does not change it.
    key: str
    wave: Wave
    #: One sentence, for the head of its file.
    why: str
    obj: Obj

    @property
    def path(self) -> str:
        return f"{self.wave.stage}/{self.key.replace('/', '-').lower()}.yaml"


@dataclass
class Rendering:
    spec: Cluster
    findings: list[SpecFinding]
    #: The built overlay, where it is more than what is rendered and that matters.
    overlay: list[Obj] | None = None
    #: The other folders that the overlay takes in, relative to it.
    overlay_inputs: Sequence[str] = ()
    #: By key, in the order added.
    manifests: dict[str, Manifest] = field(default_factory=dict)
    #: YAML that lies beside the stages, outside the build, by path.
    side_files: dict[str, str] = field(default_factory=dict)
    #: What the spec omits, as it would have been.
    omitted: list[Obj] = field(default_factory=list)
    #: The key of every object, omitted or not.
    keys: set[str] = field(default_factory=set)
    #: The keys of objects that a later edit may bring.
    unneeded: set[str] = field(default_factory=set)
    _owners: dict[Key, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.images = Images(self.spec)

    @property
    def objects(self) -> list[Obj]:
        return [each.obj for each in self.manifests.values()]

    @property
    def mistakes(self) -> list[SpecFinding]:
        return [finding for finding in self.findings if not finding.warning]

    @property
    def warnings(self) -> list[SpecFinding]:
        return [finding for finding in self.findings if finding.warning]

    def add(
        self,
        kind: Kind,
        identity: str,
        wave: Wave,
        why: str,
        body: Obj,
        *,
        name: str = "",
        namespace: str = "",
        labels: dict[str, str] | None = None,
        fixed_name: bool = False,
        outlives_git: bool = False,
    ) -> str:
        """Adds an object whose name is `name` or else its identity, unless the spec renames it.

        Gives the name that it ends up with, also where the spec omits it. One that
        `outlives_git` is not pruned, and is no fault once its manifest is gone.
        """
        key = object_key(kind, identity)
        change = self.spec.objects.get(key) or ObjectChange.blank()
        final = self.spec.name_of(kind, identity, name)
        if fixed_name and final != (name or identity):
            self._refuse(key, f"cannot be renamed: it works only as {name or identity}")
        if key in self.keys:
            message, hint = f"two objects would have the key {key}", "rename a group or its entry"
            self.findings.append(SpecFinding(origin_of(self.spec, key), message, hint))
        self.keys.add(key)
        if change.omit:
            self.omitted.append(manifest(kind, final, namespace, body))
            return final
        api_version = change.api_version or kind.api_version
        namespace = namespace if change.namespace is None else change.namespace
        place = Key(kinds.split_api_version(api_version)[0], kind.name, namespace, final)
        if (owner := self._owners.setdefault(place, key)) != key:
            self._refuse(key, f"is {place}, and so is {owner}", "rename one under objects:")
        metadata: Obj = {"name": final} | ({"namespace": namespace} if namespace else {})
        metadata["labels"] = (labels or {}) | change.labels | {marks.STAGE_LABEL: wave.stage.value}
        metadata["annotations"] = _annotations(kind, wave, body, outlives_git) | change.annotations
        obj = {"apiVersion": api_version, "kind": kind.name, "metadata": metadata} | body
        for path in change.unset:
            obj = without(obj, steps_of(path))
        for path, value in change.empty.items():
            obj = with_default(obj, steps_of(path), value)
        self.manifests[key] = Manifest(key, wave, why, obj)
        return final

    def add_namespace(self, name: str, identity: str, why: str, **labels: str) -> None:
        """Does nothing for one that is rendered already, or that OpenShift comes with."""
        taken = Key("", kinds.NAMESPACE.name, "", name) in self._owners
        known = object_key(kinds.NAMESPACE, identity) in self.keys
        if not (taken or known or name in ("default", operators.SHARED_NAMESPACE)):
            kind, wave = kinds.NAMESPACE, Wave.NAMESPACES
            self.add(kind, identity, wave, why, {}, name=name, labels=labels, fixed_name=True)

    def origin(self, place: Key) -> FieldPath:
        """The part of the spec that a rendered object comes from."""
        return origin_of(self.spec, self._owners.get(place, ""))

    def check_object_changes(self) -> None:
        # An absent group's objects are gone, and its entries go when the group does.
        leaving = any(not group.present for group in self.spec.node_groups.values())
        for key in sorted(self.spec.objects.keys() - self.keys - self.unneeded):
            hint = did_you_mean(key, self.keys) or "each generated file gives its key"
            self.findings.append(SpecFinding(("objects", key), "names no object", hint, leaving))

    def _refuse(self, key: str, message: str, hint: str = "") -> None:
        self.findings.append(SpecFinding(("objects", key), message, hint))


def _annotations(kind: Kind, wave: Wave, body: Obj, outlives_git: bool) -> dict[str, str]:
    options: list[str] = []
    flux: dict[str, str] = {}
    if kind.group not in _PLATFORM_GROUPS:
        options.append("SkipDryRunOnMissingResource=true")
    if kind in marks.PARTIAL_KINDS:
        options += ["ServerSideApply=true", "Validate=false"]
        flux |= {marks.PARTIAL_ANNOTATION: "true", marks.FLUX_APPLY: "Merge"}
    if kind in _PROTECTED or outlives_git:
        options += ["Prune=false", "Delete=false"]
        flux[marks.FLUX_PRUNE] = "disabled"
    if "$" in repr(body):
        # Flux would blank or refuse variables that are meant for KMM or a shell.
        flux[marks.FLUX_SUBSTITUTE] = "disabled"
    argo = {marks.ARGO_OPTIONS: ",".join(options)} if options else {}
    if outlives_git:
        argo[marks.ARGO_COMPARE_OPTIONS] = marks.ARGO_IGNORE_EXTRANEOUS
    return {marks.ARGO_WAVE: str(wave.value)} | argo | flux
