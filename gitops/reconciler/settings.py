"""What the reconciler judges, and how it runs. The command line fills these in by field name."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gitops.kube.load_restrictor import LoadRestrictor

if TYPE_CHECKING:
    from gitops.publish.settings import PublishSettings
    from gitops.sources.git.access import GitAccess


@dataclass(frozen=True)
class Target:
    """The manifests that the cluster is judged by."""

    #: From the top of the repository.
    paths: tuple[str, ...]
    gpu_only: bool = False
    #: The name to publish under, whatever the manifests say.
    cluster: str | None = None
    load_restrictor: LoadRestrictor = LoadRestrictor.ROOT_ONLY


@dataclass(frozen=True)
class Timings:
    """The intervals of the service, in seconds."""

    debounce: float
    #: Between two looks at the Git remotes.
    poll: float
    #: How long a fault in reading the cluster may last before it is published.
    grace: float
    #: How long one watch request lasts, which bounds how long a dead one goes unnoticed.
    watch: float
    flap_window: float


@dataclass(frozen=True)
class ElectionSettings:
    """One process's part in a leader election."""

    namespace: str
    identity: str
    seconds: float


@dataclass(frozen=True)
class ReconcileSettings:
    """What one pass needs: where to read the manifests and the cluster, and where to publish."""

    repo: str
    status_repo: str | None
    #: None for the remote's HEAD.
    branch: str | None
    access: "GitAccess"
    kubeconfig: Path | None
    context: str | None
    target: Target
    publishing: "PublishSettings"


@dataclass(frozen=True)
class ServiceSettings:
    """What a reconciler that keeps running needs besides."""

    timings: Timings
    metrics_address: tuple[str, int] | None
    leader_elect: bool
    election: ElectionSettings
