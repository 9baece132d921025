"""Whether an operator's object is in the cluster as Git has it, and has been acted on."""

from gitops.contracts.reasons import common
from gitops.drift.paths import is_under
from gitops.judge import timestamps
from gitops.judge.context import Context
from gitops.judge.results import LinkResult, Subject, found, naming
from gitops.kube.fields import Obj
from gitops.kube.objects import holds, is_terminating, key_of, kind_of


def unapplied(context: Context, manifest: Obj, *paths: str) -> LinkResult | None:
    """Finds the object absent, or different at one of these paths.

    Drift alone changes no state. So a link names paths only to explain an effect that is wrong,
    or for a setting whose effect the API cannot show.
    """
    live, key = context.live(manifest), key_of(manifest)
    if live is None:
        if not context.snapshot.serves(kind_of(manifest)):
            message = f"the cluster has no API for {key}"
            return found(common.API_NOT_SERVED, message, **naming(manifest))
        return found(common.NOT_APPLIED, f"{key} is not in the cluster")
    if is_terminating(live):
        return found(common.NOT_APPLIED, f"{key} is being deleted").dated(timestamps.deleted(live))
    modified = context.modified.get(key_of(live), ()) if paths else ()
    for path in paths:
        if any(is_under(field, path) or is_under(path, field) for field in modified):
            return found(common.NOT_APPLIED, f"{key}: {path} is not as in Git")
    return None


def not_reconciled(live: Obj, shortfall: str) -> LinkResult:
    message = f"{key_of(live)}: {shortfall}"
    return found(common.NOT_RECONCILED, message, timestamps.asked(live), **naming(live)).about(
        Subject(said=shortfall)
    )


def rejected(live: Obj, cause: str) -> LinkResult:
    began = timestamps.transition(live, "Error") if holds(live, "Error") else None
    finding = found(common.REJECTED, f"{key_of(live)}: {cause}", **naming(live))
    return finding.dated(began).about(Subject(said=cause))
