"""What the reconciler judges, and how it runs."""

from dataclasses import dataclass

from gitops.kube.load_restrictor import LoadRestrictor


@dataclass(frozen=True)
class Target:
    #: From the top of the repository.
    paths: tuple[str, ...]
    gpu_only: bool = False
    #: The name to publish under, whatever the manifests say.
    cluster: str | None = None
    load_restrictor: LoadRestrictor = LoadRestrictor.ROOT_ONLY


@dataclass(frozen=True)
class Timings:
    """In seconds."""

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
