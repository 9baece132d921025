"""The whole of a `cluster.yaml`."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from gitops.catalog.editions import EDITIONS, Edition
from gitops.catalog.releases import Version
from gitops.contracts import expectations
from gitops.contracts.base import Duration
from gitops.kube.kinds import Kind
from gitops.kube.paths import is_empty
from gitops.spec.models import values as v
from gitops.spec.models.delivery import Delivery
from gitops.spec.models.groups import NodeGroup
from gitops.spec.models.networks import Network
from gitops.spec.models.operators import MinorVersion, Operators
from gitops.spec.models.reconciler import Reconciler
from gitops.spec.models.values import ANY_CASE, DISTINCT, Model

# Each is checked against every other.
MAX_GROUPS = 200
MAX_NETWORKS = 1000

_ApiVersion = Annotated[str, v.shaped(r"(?:[a-z0-9.-]+/)?v\w+", "an API version")]
_FieldPath = Annotated[
    str,
    v.shaped(
        r"(?!(?:apiVersion|kind|metadata|metadata(?:\.name|\[name\]))$)\w+(?:\.[\w-]+|\[[^\]]+\])*",
        "the path of a field that an object can do without",
        1024,
    ),
]
_ConditionTypes = Annotated[
    list[Annotated[str, v.shaped(v.LABEL_KEY, "the type of a node condition", 316)]], DISTINCT
]


def version_of(text: str) -> Version:
    major, minor = text.split(".")
    return int(major), int(minor)


def object_key(kind: Kind, identity: str) -> str:
    """What `objects:` calls a rendered object, whatever its name."""
    return f"{kind.name}/{identity}"


def _edition(number: int) -> int:
    if number not in EDITIONS:
        hint = f"this release has {', '.join(map(str, EDITIONS))}; upgrade gpu-gitops"
        raise v.invalid(f"there is no edition {number}", hint)
    return number


def _empty(value: object) -> object:
    if not is_empty(value):
        raise v.invalid('should be {}, [], "" or null', "set a value with a patch")
    return value


def _step(name: str) -> str:
    if name.lower() not in expectations.DEFAULT_DEADLINES:
        raise v.invalid("is no step", "the steps are " + ", ".join(expectations.Step))
    return name.lower()


class ImageRegistry(Model):
    storage: Annotated[Literal["emptyDir", "pvc"], ANY_CASE] = Field(
        description="`emptyDir` loses built drivers whenever the registry's pod restarts."
    )
    claim: v.DottedName | None = Field(
        None, description="pvc: the claim. Absent creates one, which needs ReadWriteMany storage."
    )


class OpenShift(Model):
    version: MinorVersion = Field(description="The cluster's release. A patch number is ignored.")
    topology: Annotated[Literal["standard", "compact", "single-node", "hosted"], ANY_CASE] = Field(
        "standard",
        description="`compact` and `single-node` put host settings on `master`, and `hosted` in "
        "a file for each NodePool.",
    )
    image_registry: ImageRegistry | None = Field(
        None, description="Turn the internal registry on, for driver builds."
    )

    @property
    def is_hosted(self) -> bool:
        return self.topology == "hosted"

    @property
    def is_all_masters(self) -> bool:
        return self.topology in ("compact", "single-node")


class Disconnected(Model):
    mirror: v.Repository = Field(description="Registry, and path, that replaces each image's host.")
    catalogs: dict[v.DottedName, v.DottedName] = Field(
        {}, description="The CatalogSource that mirrors each catalog, by the catalog's own name."
    )
    reachable: list[v.DottedName] = Field(
        [], description="Registry and Git hosts inside the network. Their images are left alone."
    )


class ObjectChange(Model):
    name: v.DottedName | None = Field(None, description="Another name. References follow it.")
    namespace: v.Name | Literal[""] | None = Field(
        None, description='Another namespace, or `""` for none. References do not follow it.'
    )
    api_version: _ApiVersion | None = Field(None, description="Another API group or version.")
    unset: list[_FieldPath] = Field(
        [], description="Fields to leave out, as `spec.a.b` or `metadata.labels[a.b/c]`."
    )
    empty: dict[_FieldPath, Annotated[Any, AfterValidator(_empty)]] = Field(
        {}, description='Fields to write as `{}`, `[]`, `""` or `null` while nothing sets them.'
    )
    omit: bool = Field(False, description="Leave the object out.")
    labels: dict[v.LabelKey, v.LabelValue] = Field({}, description="Labels to add.")
    annotations: dict[v.LabelKey, Annotated[str, v.UNQUOTED]] = Field(
        {}, description="Annotations to add, or to use instead of ours."
    )


class SpecHealthConditions(Model, title="HealthConditions"):
    fail: _ConditionTypes = Field([], description="More types that fail a node while True.")
    ignore: _ConditionTypes = Field([], description="Types that never fail a node.")

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        if both := sorted(set(self.fail) & set(self.ignore)):
            raise v.invalid(f"has {both[0]} under both fail and ignore", "keep one")
        if "Ready" in (*self.fail, *self.ignore):
            raise v.invalid("Ready is the kubelet's own condition, and is always judged")
        return self


# The stored forms ignore unknown keys, so that old readers last. A spec must refuse them.
class SpecMaintenance(expectations.Maintenance, extra="forbid", title="Maintenance"):
    pass


class SpecIgnoreRule(expectations.IgnoreRule, extra="forbid", title="IgnoreRule"):
    pass


class Cluster(Model):
    api_version: Literal["gpu-gitops/v1"] = Field(description="The format.")
    kind: Annotated[Literal["Cluster"], ANY_CASE] = Field(description="The document's kind.")
    name: v.Name = Field(description="The cluster's name, which is also its folder's.")
    extends: list[str] | str = Field(
        [],
        description="Shared partial specs, relative to this file. Later ones win: maps merge, "
        "lists replace, null removes.",
    )
    defaults: Annotated[int, AfterValidator(_edition)] = Field(
        1,
        description="The frozen edition of defaults. `init` writes the newest.",
    )
    adopted: bool = Field(
        False,
        description="The groups need not cover the cluster. They may be only the selectors of "
        "imported manifests, which overlap and name no card.",
    )
    openshift: OpenShift = Field(description="The platform.")
    operators: Operators = Field(
        default_factory=Operators.blank,
        description="Operators follow from the groups. List one to change it, or to add it.",
    )
    node_groups: dict[v.Name, NodeGroup] = Field(
        {}, max_length=MAX_GROUPS, description="Like nodes, by a name for them."
    )
    networks: dict[v.Name, Network] = Field(
        {}, max_length=MAX_NETWORKS, description="Secondary networks, by name."
    )
    disconnected: Disconnected | None = Field(None, description="The cluster has no internet.")
    reconciler: Reconciler | None = Field(
        None, description="Run the reconciler in the cluster, to publish its verdict."
    )
    delivery: Delivery | None = Field(None, description="Have Argo CD or Flux apply the overlay.")
    objects: dict[str, ObjectChange] = Field(
        {}, description="Changes to rendered objects, by the key in each file's first lines."
    )
    maintenance: dict[v.DottedName, SpecMaintenance] = Field(
        {}, description="Nodes that stay out of the top state and the alerts for a time."
    )
    deadlines: dict[Annotated[str, AfterValidator(_step)], Duration] = Field(
        {},
        description="How long a step may be Progressing: " + ", ".join(expectations.Step) + ".",
    )
    ignore_drift: list[SpecIgnoreRule] = Field([], description="Drift that is no finding.")
    health_conditions: SpecHealthConditions = Field(
        default_factory=SpecHealthConditions.blank,
        description="Node conditions of your own health monitors, beside the built-in ones.",
    )

    @property
    def edition(self) -> Edition:
        return EDITIONS[self.defaults]

    @property
    def platform(self) -> Version:
        return version_of(self.openshift.version)

    @property
    def groups(self) -> dict[str, NodeGroup]:
        """The groups in order of name, so that nothing depends on the order in the file."""
        return dict(sorted(self.node_groups.items()))

    @property
    def present_groups(self) -> dict[str, NodeGroup]:
        return {name: group for name, group in self.groups.items() if group.present}

    @property
    def described_groups(self) -> dict[str, NodeGroup]:
        """The groups that say what their nodes hold: all, but for the selectors of an import."""
        return {n: g for n, g in self.groups.items() if not self.adopted or g.describes_its_nodes}

    def name_of(self, kind: Kind, identity: str, default: str = "") -> str:
        """A rendered object's name: the one under `objects:`, else its default or its identity."""
        change = self.objects.get(object_key(kind, identity))
        return (change.name if change else None) or default or identity

    def omits(self, kind: Kind, identity: str) -> bool:
        change = self.objects.get(object_key(kind, identity))
        return bool(change and change.omit)
