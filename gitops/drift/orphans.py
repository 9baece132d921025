"""Live objects that this application made and that Git no longer holds."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from gitops.catalog import marks
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, items, text
from gitops.kube.objects import Key, annotation, is_hook, key_of, labels_of
from gitops.stack.desired import is_partial
from gitops.stack.kubevirt import host_devices

# Endpoints take a Service's labels, and OLM copies a CSV, with no owner reference to tell.
_NEVER_FROM_GIT = (kinds.ENDPOINTS, kinds.EVENT, kinds.NODE, kinds.CSV, kinds.SECRET)
_MARKING_LABELS = (marks.STAGE_LABEL, marks.FLUX_NAME_LABEL, marks.ARGO_INSTANCE_LABEL)


class Application(NamedTuple):
    """One Argo CD Application or Flux Kustomization, with the mark that names it."""

    mark: str
    name: str


def applications_of(held: Iterable[tuple[Obj, Obj]]) -> set[Application]:
    """Whatever tracks the live objects that Git holds. Takes pairs of manifest and live object."""
    certain: set[Application] = set()
    shared: set[Application] = set()
    for manifest, live in held:
        with suppress(MalformedError):
            found = _application(live)
            if found is None or found == _application(manifest) or is_partial(manifest):
                continue
            # Several applications often hold one Namespace, and the last to sync marks it.
            (shared if key_of(manifest).is_a(kinds.NAMESPACE) else certain).add(found)
    return certain or shared


def is_tracked(live: Obj) -> bool:
    return _application(live) is not None


def is_orphan(live: Obj, ours: set[Application]) -> bool:
    """Whether a live object that Git does not hold was made by one of our applications."""
    try:
        return _is_orphan(live, ours)
    except MalformedError:
        return False


def _is_orphan(live: Obj, ours: set[Application]) -> bool:
    tracking = annotation(live, marks.ARGO_TRACKING)
    if not tracking and labels_of(live).keys().isdisjoint(_MARKING_LABELS):
        return False
    stage, application = _label(live, marks.STAGE_LABEL), _application(live)
    if not (stage or application in ours) or key_of(live).is_a(*_NEVER_FROM_GIT):
        return False
    if marks.ARGO_IGNORE_EXTRANEOUS in annotation(live, marks.ARGO_COMPARE_OPTIONS):
        return False
    # Others own it, and it must stay. Only our devices in it could be left over.
    if key_of(live).is_a(kinds.HYPER_CONVERGED) and not host_devices(live):
        return False
    # Argo CD never prunes a hook, and one with a generated name is not in Git under that name.
    if is_hook(live) and not _label(live, marks.FLUX_NAME_LABEL):
        return False
    # Operators pass labels and annotations on to what they make.
    if tracking and not _names_itself(tracking, key_of(live)):
        return False
    if not tracking and items(live, "metadata", "ownerReferences"):
        return False
    rivals = {other for other in ours if application and other.mark == application.mark}
    return not rivals or application in ours


def _application(obj: Obj) -> Application | None:
    if tracking := annotation(obj, marks.ARGO_TRACKING):
        return Application(marks.ARGO_TRACKING, tracking.partition(":")[0])
    if name := _label(obj, marks.FLUX_NAME_LABEL):
        # Our Kustomizations, one a stage, are one application even if a stage is now empty.
        stage = _label(obj, marks.STAGE_LABEL) or marks.Stage.CONSUMERS
        name = name.removesuffix(stage)
        namespace = _label(obj, marks.FLUX_NAMESPACE_LABEL)
        return Application(marks.FLUX_NAME_LABEL, f"{namespace}/{name}")
    instance = _label(obj, marks.ARGO_INSTANCE_LABEL)
    return Application(marks.ARGO_INSTANCE_LABEL, instance) if instance else None


def _label(obj: Obj, key: str) -> str:
    return text(obj, "metadata", "labels", key)


def _names_itself(tracking: str, key: Key) -> bool:
    """Whether Argo CD's tracking id names the object that has it.

    Reads `app:group/Kind:namespace/name`, where a cluster-scoped object has any namespace.
    """
    _, _, rest = tracking.partition(":")
    kind, _, place = rest.partition(":")
    namespace, _, name = place.partition("/")
    return (kind, name) == (f"{key.group}/{key.kind}", key.name) and key.namespace in (
        "",
        namespace,
    )
