"""One way to read a cluster, whether it is live or dumped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from gitops.errors import BadInputError
from gitops.kube.needs import Need
from gitops.kube.snapshot import Snapshot

if TYPE_CHECKING:
    from gitops.sources.cluster.api import ApiClient
    from gitops.sources.cluster.sparse import Guess

_T = TypeVar("_T")


@dataclass(frozen=True)
class ClusterSource:
    """Where a cluster is read from: a kubeconfig or a dump.

    With nothing given, the cluster is the one that kubectl would talk to.
    """

    kubeconfig: Path | None = None
    context: str | None = None
    dump: Path | None = None

    def __post_init__(self) -> None:
        if self.dump and (self.kubeconfig or self.context):
            raise BadInputError("--dump cannot be combined with --kubeconfig or --context")

    @property
    def given(self) -> bool:
        return bool(self.kubeconfig or self.context or self.dump)

    @cached_property
    def _client(self) -> "ApiClient":
        from gitops.sources.cluster.api import ApiClient

        return ApiClient.connect(self.kubeconfig, self.context)

    @property
    def reading(self) -> str:
        """What to show while `read` runs."""
        return "Reading the dump" if self.dump else "Reading the cluster"

    def read(self, needs: Sequence[Need]) -> Snapshot:
        if self.dump:
            from gitops.sources.dumps.reader import read_dump

            return read_dump(self.dump, needs)
        from gitops.sources.cluster.live import read_cluster

        return read_cluster(self._client, needs)

    def examine(self, needs: Sequence[Need], guess: "Guess", work: Callable[[Snapshot], _T]) -> _T:
        """`work(self.read(needs))`, sooner where `guess` names all the nodes that it looks into.

        The snapshot must not outlive the work, which may be started twice.
        """
        if self.dump:
            return work(self.read(needs))
        from gitops.sources.cluster.sparse import WithheldError, read_sparsely

        snapshot = read_sparsely(self._client, needs, guess)
        try:
            return work(snapshot)
        except WithheldError:
            return work(snapshot.completed(self._client))
