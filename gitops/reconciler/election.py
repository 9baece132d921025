"""Leader election on a Lease, by the rules of client-go.

The client library's own elector sets no timeouts, never releases, and lets the work go on after
a loss. No clock is compared with another machine's: a Lease has expired once we have seen it
stay unchanged for its whole duration.
"""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from http import HTTPStatus
from math import ceil, inf
from typing import Protocol

import structlog
from urllib3.exceptions import HTTPError

from gitops.catalog.reconciler import NAME
from gitops.errors import GitopsError
from gitops.kube.fields import Obj, mapping, number, text
from gitops.kube.kinds import LEASE
from gitops.reconciler.metrics import Metrics, Source
from gitops.reconciler.settings import ElectionSettings
from gitops.sources.cluster.api import CONNECT_TIMEOUT, ApiClient, ApiError, collection_path

# OpenShift's proportions. At its 137 s, a leader outlasts 78 s without the API server.
_TRUSTED_SHARE = 107 / 137
_RENEW_SHARE = 26 / 137
# A standby only reads, so it can look often and take a released Lease at once.
_STANDBY_INTERVAL = 5.0
# What the server answers when another has created or changed the Lease first.
_LOST_RACE = (HTTPStatus.CONFLICT, HTTPStatus.UNPROCESSABLE_ENTITY)
# A leader that has failed to renew has only so much time left, and tries more often.
_RETRY_SECONDS = 5.0
_log = structlog.get_logger()


class LeaseStore(Protocol):
    def read(self) -> Obj | None: ...

    def write(self, spec: Obj, over: Obj | None) -> bool:
        """Stores `spec` unless the Lease has changed since it was read as `over`."""


class Election:
    """Takes, renews and releases the Lease."""

    def __init__(
        self,
        store: LeaseStore,
        identity: str,
        duration: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._store, self._identity = store, identity
        self._duration, self._clock = duration, clock
        self._leads_until = -inf
        self._seen: Obj | None = None
        self._seen_at = -inf

    @property
    def leads(self) -> bool:
        """Whether this process holds the Lease.

        Lapses by itself well before another may take over, even if a renewal hangs.
        """
        return self._clock() < self._leads_until

    @property
    def has_seen_lease(self) -> bool:
        return self._seen is not None

    @property
    def interval(self) -> float:
        renewal = self._duration * _RENEW_SHARE
        return renewal if self.leads else min(renewal, _STANDBY_INTERVAL)

    def step(self) -> None:
        """Renews the Lease, or takes it if it is free."""
        started = self._clock()
        lease = self._store.read()
        spec = mapping(lease, "spec")
        # A deleted Lease leaves its last holder leading, so that one's time must still run out.
        if self._seen is None or (lease and spec != self._seen):
            self._seen, self._seen_at = spec, self._clock()
        if self._is_anothers(self._seen):
            self._leads_until = -inf
        elif self._store.write(self._claim(spec), lease):
            self._leads_until = started + self._duration * _TRUSTED_SHARE

    def release(self) -> None:
        self._leads_until = -inf
        lease = self._store.read()
        if text(lease, "spec", "holderIdentity") == self._identity:
            self._store.write(mapping(lease, "spec") | {"holderIdentity": ""}, lease)

    def _is_anothers(self, spec: Obj) -> bool:
        expiry = self._seen_at + number(spec, "leaseDurationSeconds")
        return text(spec, "holderIdentity") not in ("", self._identity) and self._clock() < expiry

    def _claim(self, spec: Obj) -> Obj:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        claim = spec | {"renewTime": now, "leaseDurationSeconds": ceil(self._duration)}
        if text(spec, "holderIdentity") != self._identity:
            transitions = number(spec, "leaseTransitions") + bool(spec)
            claim |= {"acquireTime": now, "leaseTransitions": transitions}
        return claim | {"holderIdentity": self._identity}


class Lease:
    """The Lease on the API server: the one object that the reconciler ever writes."""

    def __init__(self, client: ApiClient, namespace: str, timeout: float) -> None:
        self._client, self._timeout = client, timeout
        self._path = f"{collection_path(LEASE, namespace)}/{NAME}"

    def read(self) -> Obj | None:
        try:
            return self._client.get(self._path, timeout=self._timeout)
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise

    def write(self, spec: Obj, over: Obj | None) -> bool:
        """Creates or updates it by PUT, which RBAC can bind to one name, unlike a POST."""
        metadata = mapping(over, "metadata") or {"name": NAME}
        lease = {"apiVersion": LEASE.api_version, "kind": LEASE.name, "metadata": metadata}
        response = self._client.request(
            "PUT", self._path, body=lease | {"spec": spec}, timeout=self._timeout
        )
        try:
            if response.status in (HTTPStatus.OK, HTTPStatus.CREATED, *_LOST_RACE):
                response.drain_conn()
                return response.status not in _LOST_RACE
            raise ApiError.of(response)
        except (HTTPError, OSError) as error:
            raise self._client.unreachable(error) from error


class Leadership:
    """Runs the election for the service, and logs and counts what happens."""

    def __init__(self, client: ApiClient, settings: ElectionSettings, metrics: Metrics) -> None:
        lease = Lease(client, settings.namespace, min(CONNECT_TIMEOUT, settings.seconds / 2))
        self.election = Election(lease, settings.identity, settings.seconds)
        self._identity, self._metrics = settings.identity, metrics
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
        """Gives up the Lease, so that a standby need not wait for it to expire."""
        if self.election.leads:
            try:
                self.election.release()
            except GitopsError as error:
                self._failed(error)

    def _failed(self, error: GitopsError) -> None:
        self._metrics.error(Source.LEASE)
        _log.error("lease out of reach", cause=str(error))
