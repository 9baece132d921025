"""One run of the judge: its inputs, what is worked out once for all nodes, and its warnings."""

from collections.abc import Callable, Hashable
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from gitops.catalog import hosted, marks
from gitops.catalog.charts import BY_HELM
from gitops.contracts.expectations import Step
from gitops.contracts.reasons import Reason
from gitops.contracts.verdict import DriftType, Limit, Notice
from gitops.drift import DriftReport
from gitops.judge.evidence import Evidence
from gitops.judge.hot_fixes import drifted_key, modified_paths, stack_in_force
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig
from gitops.kube.objects import kind_of, name_of, namespace_of
from gitops.kube.snapshot import Snapshot, UnreadError
from gitops.stack.charts import is_labelled, operator_in
from gitops.stack.desired import Desired, is_rendered
from gitops.stack.mistakes import Linter
from gitops.stack.needs import needs

_T = TypeVar("_T")


class Context:
    def __init__(
        self,
        desired: Desired,
        snapshot: Snapshot,
        now: datetime,
        drift: DriftReport,
        mistakes: Linter = lambda _: (),
    ) -> None:
        self.stack = stack_in_force(desired, snapshot, drift)
        self.desired = self.stack.desired
        self.expectations = desired.expectations
        is_openshift = bool(snapshot.known(kinds.CLUSTER_VERSION))
        self.snapshot = Evidence(snapshot, needs(desired, is_openshift=is_openshift))
        #: Whether its operators may have come from Helm charts.
        self.may_be_plain = not (is_openshift or self.stack.names_openshift)
        self.now = now
        #: Whether a next step may speak of a spec.
        self.has_spec = any(map(is_rendered, desired.of(kinds.CONFIG_MAP)))
        #: What the linter finds in the manifests. It runs only once a link has failed.
        self.mistakes = mistakes
        #: Live objects that were ours and have left Git.
        self.orphans = {drifted_key(e) for e in drift.drift if e.type is DriftType.ORPHANED}
        #: The fields in which each live object differs from Git, with no excuse.
        self.modified = modified_paths(drift.drift)
        #: Nodes that a manual rollout leaves on the previous driver.
        self.held_back: set[str] = set()
        self._answers: dict[Hashable, tuple[Any, list[UnreadError]]] = {}
        self._warnings: dict[tuple[str, str], tuple[Notice, set[str]]] = {}
        self._limits: dict[tuple[str, str], Limit] = {}

    def once(self, question: Callable[..., _T], *arguments: Hashable) -> _T:
        """`question(self, *arguments)`, worked out for the first node that asks."""
        key = (question, *arguments)
        if key not in self._answers:
            self._answers[key] = self.snapshot.apart(lambda: question(self, *arguments))
        answer: _T
        answer, gaps = self._answers[key]
        # Whoever uses the answer knows as little as the first to ask.
        self.snapshot.missed += gaps
        return answer

    def live(self, manifest: Obj) -> Obj | None:
        """The cluster's copy of an object in Git, as proof."""
        return self.snapshot.get(kind_of(manifest), name_of(manifest), namespace_of(manifest))

    def peek(self, manifest: Obj) -> Obj | None:
        """The cluster's copy of an object in Git, if it happens to have been read."""
        return self.snapshot.peek(kind_of(manifest), name_of(manifest), namespace_of(manifest))

    @property
    def live_expectations(self) -> Obj | None:
        return self.snapshot.unnoted.peek(kinds.CONFIG_MAP, marks.EXPECTATIONS_NAME)

    @cached_property
    def is_hosted(self) -> bool:
        """Whether the control plane is. Hand-written manifests do not say so, but the nodes do."""
        marks = (dig(n, "metadata", "labels") for n in self.snapshot.unnoted.known(kinds.NODE))
        return self.expectations.is_hosted or any(
            isinstance(labels, dict) and hosted.NODE_POOL_LABEL in labels for labels in marks
        )

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is no OpenShift. A dump may not tell, and then the operators' charts do."""
        if not (self.may_be_plain and self.snapshot.serves(kinds.CLUSTER_VERSION)):
            return self.may_be_plain
        live = filter(operator_in, self.snapshot.unnoted.known(kinds.DEPLOYMENT))
        return self.stack.is_for_plain_kubernetes or any(is_labelled(d, BY_HELM) for d in live)

    def is_within(self, step: Step, since: datetime | None) -> bool:
        """A clock from the future would hold a deadline off for as long as it is ahead."""
        return since is not None and abs(self.now - since) < self.expectations.deadline(step)

    def warn(self, reason: Reason, message: str, node: str = "", **names: str) -> None:
        """Nodes that get the same warning share one entry."""
        key = (reason.code, message)
        if key not in self._warnings:
            notice = reason.for_reader(self.has_spec).notice(message, **{"node": node} | names)
            self._warnings[key] = (notice, set())
        self._warnings[key][1].update([node] if node else [])

    def warn_of(self, notice: Notice, node: str) -> None:
        self._warnings.setdefault((notice.reason, notice.message), (notice, set()))[1].add(node)

    def cannot_see(self, reason: Reason, message: str = "") -> None:
        if (reason.code, message) not in self._limits:
            self._limits[reason.code, message] = reason.limit(message)

    @property
    def warnings(self) -> list[Notice]:
        entries = (self._warnings[key] for key in sorted(self._warnings))
        return [notice.model_copy(update={"nodes": sorted(nodes)}) for notice, nodes in entries]

    @property
    def limits(self) -> list[Limit]:
        return [self._limits[key] for key in sorted(self._limits)]
