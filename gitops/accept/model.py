"""What `accept` found and did, as every view of it has it."""

from dataclasses import dataclass, field
from enum import Enum

from gitops.contracts.verdict import Drift, Limit
from gitops.plan.model import ClusterPlan


class Why(Enum):
    """Why a piece of drift is not accepted."""

    MISSING = "The cluster lacks these. Let the syncer apply them, or take them out of Git"
    ORPHANED = "Git lacks these. Delete them, or add their manifests"
    DELETING = "These are being deleted"
    NOT_CHOSEN = "These were not named by --only"
    NOT_SYNCED = "Git changed these, and the cluster has yet to follow. To undo that, use --only"
    SUBSTITUTED = "Flux fills in a variable here, which Git should keep"
    WITHHELD = "These values may be secret. Run gpu-gitops accept to take them"
    DIGEST_ONLY = "The dump holds only a digest of these values. Read the cluster itself"
    MALFORMED = "With these values, the manifests could no longer be judged"
    NO_PLACE = "No edit of this cluster's own files gives these values and changes nothing else"

    @property
    def is_failure(self) -> bool:
        """Whether the drift was asked for, and could not be removed."""
        return self in (Why.DIGEST_ONLY, Why.MALFORMED, Why.NO_PLACE)


@dataclass(frozen=True)
class Left:
    why: Why
    drift: Drift
    #: What stood in the way of a failure. It may quote a live value.
    cause: str = ""


@dataclass(frozen=True)
class Taken:
    drift: Drift
    #: The files that now say it, each with the spec's field if it is a spec.
    places: list[str]


@dataclass(frozen=True)
class FileChange:
    #: From the top of the repository.
    path: str
    #: None where the file does not exist.
    old: bytes | None
    new: bytes | None
    is_generated: bool = False


@dataclass(frozen=True)
class Acceptance:
    cluster: str
    taken: list[Taken] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)
    files: list[FileChange] = field(default_factory=list)
    #: From the manifests as they were to those with `files`.
    plan: ClusterPlan | None = None
    warnings: list[str] = field(default_factory=list)
    not_checked: list[Limit] = field(default_factory=list)

    @property
    def has_failed(self) -> bool:
        return any(left.why.is_failure for left in self.left)
