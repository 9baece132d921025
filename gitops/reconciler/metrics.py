"""What the reconciler tells Prometheus."""

from collections import Counter as Tally
from collections.abc import Iterator
from enum import StrEnum

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gitops.catalog import reconciler as names
from gitops.contracts.verdict import DriftType, State, Verdict


class Source(StrEnum):
    """Where an error came from."""

    CLUSTER = "cluster"
    REPOSITORY = "repository"
    BUILD = "build"
    PUBLISH = "publish"
    LEASE = "lease"


class Metrics(Collector):
    """The reconciler's Prometheus metrics.

    The verdict's series are made at each scrape, so that none outlives its node or reason.
    """

    def __init__(self) -> None:
        self.verdict: Verdict | None = None
        #: Seconds since 1970, or 0 for never.
        self.last_published = self.last_push = 0.0
        self.registry = registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        self.leader = Gauge(names.LEADER, "1 if this process may publish.", registry=registry)
        self.judgements = Counter(names.JUDGEMENTS, "Passes of the judge.", registry=registry)
        self._errors = Counter(names.ERRORS, "Errors, by source.", ["source"], registry=registry)
        for source in Source:
            self._errors.labels(source)

    def error(self, source: Source) -> None:
        self._errors.labels(source).inc()

    def collect(self) -> Iterator[Metric]:
        if (verdict := self.verdict) is None:
            return
        cluster = verdict.cluster

        for name, documentation, time in (
            (names.LAST_VERDICT, "When the verdict last held.", verdict.observed_at.timestamp()),
            (names.LAST_PUBLISHED, "When Git was last seen to hold it.", self.last_published),
            (names.LAST_PUSH, "When a commit was last pushed.", self.last_push),
        ):
            gauge = _gauge(name, documentation)
            gauge.add_metric([cluster], time)
            yield gauge

        top = _gauge(names.CLUSTER_STATE, "1 for the cluster's state.", "state")
        for state in State:
            top.add_metric([cluster, state], state is verdict.state)

        checks = _gauge(names.CLUSTER_CHECK, "The cluster's checks not Ready.", "state", "reason")
        failing = Tally((c.state, c.reason) for c in verdict.checks if c.state is not State.READY)
        for (state, reason), count in failing.items():
            checks.add_metric([cluster, state, reason], count)

        labels = ("node", "group", "state", "reason", "excused")
        nodes = _gauge(names.NODE_STATE, "1 for each judged node.", *labels)
        for node in verdict.nodes:
            reason = broken.reason if (broken := node.first_broken) else ""
            excused = "true" if node.excused else "false"
            nodes.add_metric([cluster, node.name, node.group, node.state, reason, excused], 1)

        drift = _gauge(names.DRIFT, "Objects that differ from Git.", "type")
        for type_ in DriftType:
            drift.add_metric([cluster, type_], sum(entry.type is type_ for entry in verdict.drift))
        yield from (top, checks, nodes, drift)


def _gauge(name: str, documentation: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(name, documentation, labels=["cluster", *labels])
