"""What a link concludes, before deadlines and earlier links are taken into account."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from gitops.contracts.reasons import Effect, Reason, common
from gitops.kube.fields import MalformedError, Obj
from gitops.kube.objects import kind_of, name_of, namespace_of
from gitops.kube.selectors import Labels
from gitops.kube.snapshot import UnreadError
from gitops.stack.pod_settings import PodSettings


@dataclass(frozen=True)
class Subject:
    """What a result is about, for the rules that look for its cause."""

    pod: Obj | None = None
    daemon_set: Obj | None = None
    #: The one of a track's objects in Git that it concerns.
    manifest: Obj | None = None
    #: Those that were asked for, and that the node lacks.
    labels: Labels | None = None
    resource: str = ""
    #: How many were expected, where a number is stated.
    count: int | None = None
    #: An operator's or the API server's own words.
    said: str = ""
    #: What Git asks of the pod.
    settings: PodSettings | None = None


@dataclass(frozen=True)
class LinkResult:
    reason: Reason
    message: str
    #: What a Progressing reason counts from. With none, it is NotReady at once.
    since: datetime | None
    #: What the reason's next step names.
    names: dict[str, str]
    #: When it began, where the link has seen a timestamp of that. See `onsets.py` for the rest.
    began: datetime | None = None

    subject: Subject = Subject()
    #: A next step that fits better than the reason's own, with the same placeholders.
    advice: str = ""

    def advising(self, advice: str) -> "LinkResult":
        return replace(self, advice=advice)

    def told_to(self, has_spec: bool) -> Reason:
        """Its reason, with the next step that fits it and its reader."""
        reason = self.reason.for_reader(has_spec)
        return replace(reason, advice=self.advice, in_spec="") if self.advice else reason

    def about(self, subject: Subject) -> "LinkResult":
        return replace(self, subject=subject)

    def dated(self, began: datetime | None) -> "LinkResult":
        return replace(self, began=began)

    @property
    def is_proof(self) -> bool:
        return self.reason is common.PROVED

    @property
    def falls_short(self) -> bool:
        """Neither proved nor unknown."""
        return self.reason.effect in (Effect.NOT_READY, Effect.PROGRESSING)


def found(
    reason: Reason, message: str, since: datetime | None = None, /, **names: str
) -> LinkResult:
    return LinkResult(reason, message, since, names)


def proved(message: str) -> LinkResult:
    return LinkResult(common.PROVED, message, None, {})


def naming(obj: Obj) -> dict[str, str]:
    """The names for a command that shows an object. `oc` ignores a needless namespace."""
    namespace = namespace_of(obj) or "default"
    return {"resource": kind_of(obj).resource, "name": name_of(obj), "namespace": namespace}


def inconclusive(error: UnreadError | MalformedError) -> LinkResult:
    if isinstance(error, UnreadError):
        return found(common.UNREAD, str(error), resource=error.kind.resource)
    return found(common.MALFORMED, str(error))


def conclude(link: Callable[[], LinkResult | None]) -> LinkResult | None:
    """Runs a link. Evidence that is unread or unreadable gives Unknown, and never a crash."""
    try:
        return link()
    except (UnreadError, MalformedError) as error:
        return inconclusive(error)
