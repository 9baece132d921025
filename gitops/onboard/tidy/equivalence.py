"""Whether an edited object is the same to its cluster as the one that runs there now."""

from collections.abc import Iterator, Mapping
from typing import Any

from gitops.catalog.releases import RELEASES, Version
from gitops.kube.fields import Obj, items, mapping, text
from gitops.kube.objects import Key, key_of, kind_of
from gitops.kube.paths import ABSENT, value_at
from gitops.kube.yaml.editing import with_value
from gitops.lint.schemas import Schemas
from gitops.onboard.tidy.fields import exactly, leaves, paths
from gitops.onboard.tidy.worker_config import without_sample
from gitops.plan import plan
from gitops.plan.defaults import as_read, defaults_of
from gitops.spec import installation
from gitops.spec.models.cluster import Cluster
from gitops.stack.defaults.table import filled
from gitops.stack.field_effects import Steps
from gitops.stack.known_components import COMPONENTS
from gitops.stack.nfd import WORKER_CONFIG


def _defaults_in(schema: Obj, above: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    for name, field in mapping(schema, "properties").items():
        if "default" in field:
            yield (*above, name), field["default"]
        yield from _defaults_in(mapping(field, "items") or field, (*above, name))


class Crds:
    """The CRDs that the user gave. They may be of any release, and of kinds that we do not know."""

    def __init__(self, crds: list[Obj]) -> None:
        self.schemas = Schemas(crds)
        self._defaults = {
            (
                f"{text(crd, 'spec', 'group')}/{text(version, 'name')}",
                text(crd, "spec", "names", "kind"),
            ): dict(
                _defaults_in(mapping(version, "schema", "openAPIV3Schema", "properties", "spec"))
            )
            for crd in crds
            for version in items(crd, "spec", "versions")
        }

    def as_stored(self, obj: Obj) -> Obj:
        defaults = self._defaults.get((obj["apiVersion"], obj["kind"]))
        return obj | {"spec": filled(obj["spec"], defaults)} if defaults and "spec" in obj else obj

    def meaning_of(self, obj: Obj) -> bytes:
        """What is the same for all objects that their operator reads alike."""
        if isinstance(config := value_at(obj, WORKER_CONFIG), str):
            obj = with_value(obj, WORKER_CONFIG, without_sample(config))
        return exactly(as_read(self.as_stored(obj)))


def _oldest_release(spec: Cluster, key: Key) -> Version:
    """The oldest release of the kind's operator that the cluster may run."""
    operator = next((c.operator for c in COMPONENTS if key.is_a(*c.kinds)), None)
    if operator is None:
        return 0, 0
    known = RELEASES.get(operator.key, ())
    supported = [release.version for release in known if release.supports(spec.platform)]
    return installation.stated_release(spec, operator) or min(supported, default=(0, 0))


def empties_a_block(old: Obj, new: Obj) -> bool:
    """Under server-side apply a block whose last field goes becomes a null, which is refused."""
    return any(
        value_at(new, path) == {} and value_at(old, path) not in ({}, ABSENT) for path in paths(new)
    )


def distance(first: Obj, second: Obj) -> int:
    """The number of fields by which two objects differ in meaning."""
    if exactly(first) == exactly(second):
        return 0
    one, other = ({p: exactly(v) for p, v in leaves(as_read(obj))} for obj in (first, second))
    return sum(one.get(path) != other.get(path) for path in one.keys() | other.keys())


class Equivalence:
    def __init__(self, spec: Cluster, objects: Mapping[Key, Obj], crds: Crds) -> None:
        self._spec, self.objects, self._crds = spec, objects, crds
        #: The objects that restate a default of their CRD, of which the plan does not know.
        self.unforeseen: dict[Key, None] = {}
        self._admitted: dict[bytes, bool] = {}

    def holds_for(self, objects: Mapping[Key, Obj]) -> bool:
        return objects.keys() == self.objects.keys() and all(map(self.admits, objects.values()))

    def admits(self, new: Obj) -> bool:
        key = key_of(new)
        old = self.objects[key]
        if exactly(old) == exactly(new):
            return True
        # An edit that is kept is in every later candidate.
        if (seen := exactly(new)) not in self._admitted:
            self._admitted[seen] = self._admits(key, old, new)
        return self._admitted[seen]

    def _admits(self, key: Key, old: Obj, new: Obj) -> bool:
        is_alike = self._crds.meaning_of(old) == self._crds.meaning_of(new)
        if not (is_alike and self._can_be_applied(old, new)):
            return False
        if (
            distance(old, new)
            and plan(self.objects.values(), {**self.objects, key: new}.values()).disruptions
        ):
            self.unforeseen[key] = None
            return False
        return True

    def _can_be_applied(self, old: Obj, new: Obj) -> bool:
        if empties_a_block(old, new):
            return False
        schemas = self._crds.schemas
        if schemas.knows(kind_of(new)):
            had, has = ({found.message for found in schemas.validate(obj)} for obj in (old, new))
            return has <= had
        table, oldest = defaults_of(key_of(new)), _oldest_release(self._spec, key_of(new))
        too_new = (
            ("spec", *p) for p, since in (table.since if table else {}).items() if since > oldest
        )
        return all(
            value_at(new, path) is ABSENT or value_at(old, path) is not ABSENT for path in too_new
        )
