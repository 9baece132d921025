"""Takes part in the election, and says whether this process may publish."""

import structlog

from gitops.errors import GitopsError
from gitops.reconciler.election import Election
from gitops.reconciler.lease import Lease
from gitops.reconciler.metrics import Metrics, Source
from gitops.reconciler.settings import Candidacy
from gitops.sources.api import CONNECT_TIMEOUT, ApiClient

# A leader that has failed to renew has only so much time left, and tries more often.
_RETRY_SECONDS = 5.0
_log = structlog.get_logger()


class Leadership:
    def __init__(self, client: ApiClient, candidacy: Candidacy, metrics: Metrics) -> None:
        lease = Lease(client, candidacy.namespace, min(CONNECT_TIMEOUT, candidacy.seconds / 2))
        self.election = Election(lease, candidacy.identity, candidacy.seconds)
        self._identity, self._metrics = candidacy.identity, metrics
        self._led = False
        #: While this is false, the Lease is left to others.
        self.is_candidate = True

    def step(self) -> float:
        pause = None
        try:
            if self.is_candidate:
                self.election.step()
            else:
                self.release()
        except GitopsError as error:
            self._failed(error)
            pause = min(self.election.interval, _RETRY_SECONDS)
        if self._led != self.election.leads:
            self._led = not self._led
            _log.info("leading" if self._led else "no longer leading", identity=self._identity)
        return pause or self.election.interval

    def release(self) -> None:
        """Lets a standby take over at once, and not when the Lease expires."""
        if self.election.leads:
            try:
                self.election.release()
            except GitopsError as error:
                self._failed(error)

    def _failed(self, error: GitopsError) -> None:
        self._metrics.error(Source.LEASE)
        _log.error("lease out of reach", cause=str(error))
