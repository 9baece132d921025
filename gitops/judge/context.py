"""One run of the judge: its inputs, what is worked out once for all nodes, and its warnings."""

from collections.abc import Callable, Hashable, Mapping
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from gitops.catalog import hosted, marks
from gitops.catalog.charts import BY_HELM
from gitops.contracts.expectations import Step
from gitops.contracts.reasons import Reason
from gitops.contracts.verdict import DriftType, Limit, Notice
from gitops.drift import DriftReport
from gitops.judge.answers import Answers
from gitops.judge.evidence import Evidence, Gaps, Observed
from gitops.judge.hot_fixes import drifted_key, modified_paths, stack_in_force
from gitops.judge.memory import Memory
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig
from gitops.kube.objects import kind_of, name_of, namespace_of
from gitops.kube.snapshot import Snapshot
from gitops.stack.charts import is_labelled, operator_in
from gitops.stack.desired import Desired, is_rendered
from gitops.stack.mistakes import Linter
from gitops.stack.needs import needs

_T = TypeVar("_T")


class Context:
    """Links learn of the cluster and the time through this alone, so a `Memory` misses nothing."""

    def __init__(
        self,
        desired: Desired,
        snapshot: Snapshot,
        now: datetime,
        drift: DriftReport,
        mistakes: Linter = lambda _: (),
        memory: Memory | None = None,
    ) -> None:
        self._cluster, self._now = snapshot, now
        #: Live objects that were ours and have left Git.
        self.orphans = {drifted_key(e) for e in drift.drift if e.type is DriftType.ORPHANED}
        #: The fields in which each live object differs from Git, with no excuse.
        self.modified = modified_paths(drift.drift)
        is_openshift = bool(snapshot.known(kinds.CLUSTER_VERSION))
        self.stack, self._answers = stack_in_force(desired, snapshot, drift), Answers()
        if memory:
            # All that the public attributes are made from: a link reads those with no step noted.
            git = desired, self.stack.desired.objects, mistakes
            cluster = snapshot.coverage, is_openshift, self.orphans, self.modified
            self.stack, self._answers = memory.resume((git, cluster), self.stack)
            snapshot = Observed(snapshot, partial(self._answers.look, self, Context._look_up))
        self.desired = self.stack.desired
        self.expectations = desired.expectations
        self.snapshot = Evidence(snapshot, needs(desired, is_openshift=is_openshift))
        #: Whether its operators may have come from Helm charts.
        self.may_be_plain = not (is_openshift or self.stack.names_openshift)
        #: Whether a next step may speak of a spec.
        self.has_spec = any(map(is_rendered, desired.of(kinds.CONFIG_MAP)))
        #: What the linter finds in the manifests. It runs only once a link has failed.
        self.mistakes = mistakes
        self._held_back: set[str] = set()
        self._warnings: dict[tuple[str, str], tuple[Notice, set[str]]] = {}
        self._limits: dict[tuple[str, str], Limit] = {}

    def once(self, question: Callable[..., _T], *arguments: Hashable) -> _T:
        """`question(self, *arguments)`, worked out for the first node that asks.

        Nobody may change the answer.
        """
        answer: _T
        answer, gaps = self._answers.ask(self, (Context._answer, question, *arguments))
        # Whoever uses the answer knows as little as the first to ask.
        self.snapshot.missed += gaps
        return answer

    def entry(
        self, key: Hashable, index: Callable[..., Mapping[Any, _T]], *arguments: Hashable
    ) -> _T | None:
        """`once(index, *arguments).get(key)`, which a change of another entry leaves alone."""
        return self.once(_entry, key, index, *arguments)

    def _answer(self, question: Callable[..., _T], *arguments: Hashable) -> tuple[_T, Gaps]:
        return self.snapshot.apart(question, self, *arguments)

    def _look_up(self, lookup: Callable[..., _T], *arguments: Hashable) -> _T:
        return lookup(self._cluster, *arguments)

    def live(self, manifest: Obj) -> Obj | None:
        """The cluster's copy of an object in Git, as proof."""
        return self.snapshot.get(kind_of(manifest), name_of(manifest), namespace_of(manifest))

    def peek(self, manifest: Obj) -> Obj | None:
        """The cluster's copy of an object in Git, if it happens to have been read."""
        return self.snapshot.peek(kind_of(manifest), name_of(manifest), namespace_of(manifest))

    @property
    def live_expectations(self) -> Obj | None:
        return self.snapshot.unnoted.peek(kinds.CONFIG_MAP, marks.EXPECTATIONS_NAME)

    @property
    def is_hosted(self) -> bool:
        """Whether the control plane is. Hand-written manifests do not say so, but the nodes do."""
        return self.expectations.is_hosted or self.once(_has_node_pools)

    @property
    def is_plain(self) -> bool:
        """Whether it is no OpenShift. A dump may not tell, and then the operators' charts do."""
        if not (self.may_be_plain and self.snapshot.serves(kinds.CLUSTER_VERSION)):
            return self.may_be_plain
        return self.stack.is_for_plain_kubernetes or self.once(_has_charts)

    def is_within(self, step: Step, since: datetime | None) -> bool:
        """A clock from the future would hold a deadline off for as long as it is ahead."""
        return since is not None and self._answers.look(self, Context._is_within, step, since)

    def _is_within(self, step: Step, since: datetime) -> bool:
        return abs(self._now - since) < self.expectations.deadline(step)

    def has_come(self, moment: datetime) -> bool:
        return self._answers.look(self, Context._has_come, moment)

    def _has_come(self, moment: datetime) -> bool:
        return moment <= self._now

    def hold_back(self, node: str) -> None:
        """Notes a node that a manual rollout leaves on the previous driver."""
        self._answers.act(self, lambda context: context._held_back.add(node))

    def is_held_back(self, node: str) -> bool:
        """For the cluster's own checks, which follow the nodes' and are never kept."""
        return node in self._held_back

    def warn(self, reason: Reason, message: str, node: str = "", **names: str) -> None:
        """Nodes that get the same warning share one entry."""
        self._answers.act(self, Context._warn, reason, message, node, names)

    def _warn(self, reason: Reason, message: str, node: str, names: dict[str, str]) -> None:
        key = (reason.code, message)
        if key not in self._warnings:
            notice = reason.for_reader(self.has_spec).notice(message, **{"node": node} | names)
            self._warnings[key] = (notice, set())
        self._warnings[key][1].update([node] if node else [])

    def warn_of(self, notice: Notice, node: str) -> None:
        self._answers.act(self, Context._warn_of, notice, node)

    def _warn_of(self, notice: Notice, node: str) -> None:
        self._warnings.setdefault((notice.reason, notice.message), (notice, set()))[1].add(node)

    def cannot_see(self, reason: Reason, message: str = "") -> None:
        # As a question, so that all nodes share one step.
        self.once(Context._cannot_see, reason, message)

    def _cannot_see(self, reason: Reason, message: str) -> None:
        self._answers.act(self, Context._note_limit, reason.limit(message), message)

    def _note_limit(self, limit: Limit, message: str) -> None:
        self._limits.setdefault((limit.reason, message), limit)

    @property
    def warnings(self) -> list[Notice]:
        entries = (self._warnings[key] for key in sorted(self._warnings))
        return [notice.model_copy(update={"nodes": sorted(nodes)}) for notice, nodes in entries]

    @property
    def limits(self) -> list[Limit]:
        return [self._limits[key] for key in sorted(self._limits)]


def _entry(
    context: Context, key: Hashable, index: Callable[..., Mapping[Any, _T]], *arguments: Hashable
) -> _T | None:
    return context.once(index, *arguments).get(key)


def _has_node_pools(context: Context) -> bool:
    marks = (dig(n, "metadata", "labels") for n in context.snapshot.unnoted.known(kinds.NODE))
    return any(isinstance(labels, dict) and hosted.NODE_POOL_LABEL in labels for labels in marks)


def _has_charts(context: Context) -> bool:
    live = filter(operator_in, context.snapshot.unnoted.known(kinds.DEPLOYMENT))
    return any(is_labelled(deployment, BY_HELM) for deployment in live)
