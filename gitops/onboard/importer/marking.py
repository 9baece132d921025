"""The labels, annotations and objects that `import` adds. It changes none that are there."""

from gitops.catalog import marks
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping
from gitops.kube.objects import Key, key_of, labels_of
from gitops.onboard.draft import is_rendered
from gitops.render.waves import Wave

ADDED = (
    Key("", kinds.NAMESPACE.name, "", marks.NAMESPACE),
    Key("", kinds.CONFIG_MAP.name, marks.NAMESPACE, marks.EXPECTATIONS_NAME),
)
#: Flux's `substitute` is not among them: a site's variables must go on being filled in.
ANNOTATIONS = (
    *(marks.ARGO_WAVE, marks.ARGO_OPTIONS),
    *(marks.PARTIAL_ANNOTATION, marks.FLUX_APPLY, marks.FLUX_PRUNE),
)
# What rendered objects may need. Left in the last wave, these would stall a first install.
_EARLY = {
    Wave.NAMESPACES: (kinds.NAMESPACE,),
    Wave.OPERATOR_GROUPS: (kinds.OPERATOR_GROUP, kinds.CATALOG_SOURCE),
    Wave.DRIVER_INPUTS: (
        *(kinds.CONFIG_MAP, kinds.SECRET, kinds.SERVICE_ACCOUNT, kinds.SCC),
        *(kinds.ROLE, kinds.ROLE_BINDING, kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE_BINDING),
    ),
}
_ORDERING = {marks.ARGO_WAVE, marks.ARGO_PREFIX + "hook", "helm.sh/hook"}


def has_own_order(objects: list[Obj]) -> bool:
    """Whether a site has waves, hooks or CRDs of its own, whose order our waves would upset."""
    return not any(map(is_rendered, objects)) and any(
        key_of(obj).is_a(kinds.CUSTOM_RESOURCE_DEFINITION)
        or _ORDERING.intersection(mapping(obj, "metadata", "annotations"))
        for obj in objects
    )


def _adding(obj: Obj, stage: str, annotations: Obj) -> Obj:
    marked = {
        "labels": {marks.STAGE_LABEL: stage} | labels_of(obj),
        "annotations": annotations | mapping(obj, "metadata", "annotations"),
    }
    return obj | {"metadata": obj["metadata"] | marked}


def marked_like(obj: Obj, rendered: Obj, keeps_order: bool) -> Obj:
    """The object with the rendered one's marks. Under a site's own order, no wave means 0."""
    ours = {k: v for k, v in rendered["metadata"]["annotations"].items() if k in ANNOTATIONS}
    order = {marks.ARGO_WAVE: "0"} if keeps_order else {}
    return _adding(obj, labels_of(rendered)[marks.STAGE_LABEL], ours | order)


def with_marks(obj: Obj) -> Obj:
    """A carried object, with an early wave if rendered ones may need it."""
    for wave, early in _EARLY.items():
        if key_of(obj).is_a(*early):
            return _adding(obj, wave.stage.value, {marks.ARGO_WAVE: str(wave.value)})
    return obj


def without_marks(built: Obj, original: Obj) -> Obj:
    """The built object less those of our marks that the original lacks."""
    metadata = dict(built["metadata"])
    for field, ours in (("labels", (marks.STAGE_LABEL,)), ("annotations", ANNOTATIONS)):
        had = mapping(original, "metadata", field)
        kept = {k: v for k, v in mapping(metadata, field).items() if k in had or k not in ours}
        metadata.pop(field, None)
        metadata |= {field: kept} if kept else {}
    return built | {"metadata": metadata}
