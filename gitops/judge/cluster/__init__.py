"""The cluster's own checks: what no single node answers for."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain

from gitops.contracts.reasons import common
from gitops.contracts.verdict import SEVERITY, Check, NodeVerdict, State
from gitops.judge import charts, olm, platform, timestamps
from gitops.judge.applied import unapplied
from gitops.judge.chain import Link, fold, run_link, to_check
from gitops.judge.cluster import other_nodes
from gitops.judge.cluster.unused_objects import unused_placements, unused_settings
from gitops.judge.components import CHECKS, networks
from gitops.judge.components.host import pools
from gitops.judge.context import Context
from gitops.judge.diagnoses import explained_for_cluster
from gitops.judge.results import LinkResult, conclude, found, naming, proved
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, items, text
from gitops.kube.objects import condition, holds, key_of, name_of
from gitops.kube.quoting import some
from gitops.kube.selectors import describe
from gitops.stack.known_components import STACK_KINDS, UNJUDGED_KINDS
from gitops.stack.misspelt_kinds import meant_kind

_Suspect = Callable[[NodeVerdict], bool]
_POLICY_LINKS = {kind: link for checks in CHECKS for kind, link in checks.policy_links.items()}
_LATER_STAGES = ("Pool", "Discovery", "Policy", "Network")
_UNSYNCED = (common.NOT_APPLIED.code, common.API_NOT_SERVED.code)


def _group(context: Context, name: str, nodes: list[NodeVerdict]) -> LinkResult | None:
    group = context.expectations.node_groups[name]
    members = [node for node in nodes if node.group == name]
    if group.selector is not None:
        context.snapshot.require(kinds.NODE)
    if group.state == "absent":
        if all(node.state is State.READY for node in members):
            context.warn(common.GROUP_REMOVABLE, f"group {name} can be deleted", group=name)
        return proved(f"group {name} is absent")
    if group.selector is None and members:
        return None
    message = f"group {name}: {len(members)} nodes, at least {group.min_nodes} expected"
    if len(members) < group.min_nodes:
        return found(common.TOO_FEW_NODES, message, selector=describe(group.selector or {}))
    return proved(message)


def _discovery(context: Context, manifest: Obj) -> LinkResult:
    if problem := unapplied(context, manifest):
        return problem
    live = context.live(manifest) or {}
    if holds(live, "Available") and not holds(live, "Degraded"):
        return proved(f"{key_of(live)} is available")
    detail = text(condition(live, "Degraded"), "message") or "it is not Available"
    since = timestamps.transition(live, "Available") or timestamps.changed(live)
    return found(common.NOT_RECONCILED, f"{key_of(live)}: {detail}", since, **naming(live))


def _policy(context: Context, manifest: Obj) -> LinkResult:
    if problem := unapplied(context, manifest):
        return problem
    live = context.live(manifest) or {}
    state = text(live, "status", "state")
    parts = items(live, "status", "appliedStates")
    detail = ", ".join(
        f"{text(p, 'name')} is notReady" for p in parts if p.get("state") == "notReady"
    )
    if state == "ready" and not detail:
        return proved(f"{key_of(live)} says ready")
    detail = text(condition(live, "Error"), "message") if holds(live, "Error") else detail
    message = f"{key_of(live)} says {state or 'nothing'}: {detail}".removesuffix(": ")
    since = timestamps.transition(live, "Ready") or timestamps.changed(live, status_too=True)
    return found(common.POLICY_NOT_READY, message, since, **naming(live))


def _pool(context: Context, name: str) -> LinkResult | None:
    manifest = context.desired.get(kinds.MACHINE_CONFIG_POOL, name)
    if manifest and (problem := unapplied(context, manifest)):
        return problem
    if pools.live_pool(context, name) is None:
        return None
    problem = pools.degradation(context, name, "RenderDegraded", "NodeDegraded", "Degraded")
    return problem or proved(f"pool {name} is not degraded")


def _unjudged(manifest: Obj) -> LinkResult:
    return found(common.UNSUPPORTED, f"there are no checks for {key_of(manifest)}")


def _presence(context: Context, manifest: Obj) -> LinkResult:
    return unapplied(context, manifest) or proved(f"{key_of(manifest)} is in the cluster")


def _plain_links(context: Context, nodes: list[NodeVerdict]) -> Iterator[Link]:
    desired = context.desired
    builds = context.stack.uses_internal_registry and not context.is_plain
    if builds or desired.of(kinds.REGISTRY_CONFIG):
        yield "Registry", partial(platform.check_registry, context)
    for manifest in desired.of(kinds.SUBSCRIPTION):
        yield "Operators", partial(olm.check_subscription, context, manifest)
    for manifest in chain.from_iterable(context.stack.deployments.values()):
        yield "Operators", partial(charts.check_deployment, context, manifest)
    for name in sorted(context.expectations.node_groups):
        yield "Group", partial(_group, context, name, nodes)
    for index in range(len(context.stack.networks)):
        yield "Network", partial(context.once, networks.check_network, index)
    yield from unused_settings(context, nodes)
    for key, manifest in desired.by_key.items():
        if (key.group, key.kind) in UNJUDGED_KINDS:
            yield "Manifests", partial(_unjudged, manifest)
        elif meant := meant_kind(key.group, key.kind):
            message = f"{key} may be meant as {meant.name} of {meant.api_version}"
            yield "Manifests", partial(found, common.MISSPELT_KIND, message)


def _has_link(link: str, node: NodeVerdict) -> bool:
    return any(check.check == link for check in node.checks)


def _is_down(node: NodeVerdict) -> bool:
    return any(check.check == "Host" and check.state is not State.READY for check in node.checks)


def _holds_up_pool(context: Context, pool: str, node: NodeVerdict) -> bool:
    if not _is_down(node) or holds(pools.live_pool(context, pool), "RenderDegraded"):
        return False
    return any(name_of(member) == node.name for member in context.once(pools.members).get(pool, ()))


@dataclass(frozen=True)
class _Summary:
    """A status that one node can spoil."""

    link: Link
    #: Whether a judged node could be the one.
    is_suspect: _Suspect | None = None
    #: The nodes, judged or not, that are seen to hold it up.
    culprits: Callable[[], set[str]] = set


def _summaries(context: Context) -> Iterator[_Summary]:
    for name in platform.prerequisites(context):
        link = ("Prerequisites", partial(platform.check_cluster_operator, context, name))
        by_nodes = _Summary(
            link, _is_down, partial(other_nodes.holding_up_machine_configs, context)
        )
        yield by_nodes if name == "machine-config" else _Summary(link)
    with suppress(MalformedError):
        for name in context.once(pools.pools_in_use):
            yield _Summary(
                ("Pool", partial(_pool, context, name)),
                partial(_holds_up_pool, context, name),
                partial(other_nodes.holding_up_pool, context, name),
            )
    for manifest in context.desired.of(kinds.NODE_FEATURE_DISCOVERY):
        link = ("Discovery", partial(_discovery, context, manifest))
        yield _Summary(link, _is_down, partial(other_nodes.holding_up_discovery, context, manifest))
    for manifest in context.desired.of(*_POLICY_LINKS):
        its_link = next(v for kind, v in _POLICY_LINKS.items() if key_of(manifest).is_a(kind))
        yield _Summary(
            ("Policy", partial(_policy, context, manifest)),
            partial(_has_link, its_link),
            partial(other_nodes.holding_up_policy, context, manifest),
        )
    in_a_group = (lambda node: bool(node.group)) if context.expectations.lists_every_node else None
    yield from (_Summary(idle, in_a_group) for idle in unused_placements(context))


def _attributed_to_nodes(
    context: Context, check: Check, summary: _Summary, nodes: list[NodeVerdict]
) -> Check | None:
    """A status that nodes account for is no worse than they are, and is excused if they are."""
    suspects = list(filter(summary.is_suspect, nodes)) if summary.is_suspect else []
    broken = [node for node in suspects if node.state in (State.NOT_READY, State.PROGRESSING)]
    causes = [node.first_broken for node in broken if not node.excused]
    if cause := max(filter(None, causes), key=lambda c: SEVERITY[c.state], default=None):
        return fold(check, cause)
    if broken or any(context.is_held_back(node.name) for node in suspects):
        context.warn(common.EXPLAINED_BY_EXCUSED_NODE, check.message)
        return None
    with suppress(MalformedError):
        culprits = sorted(summary.culprits())
        if culprits and not any(node.name in culprits for node in suspects):
            message = f"{check.message} (held up by {some(culprits, 3)})"
            context.warn(common.TROUBLE_ELSEWHERE, message, name=culprits[0])
            return None
    return check


def _in_sync_order(checks: list[Check], nodes: list[NodeVerdict]) -> list[Check]:
    """A syncer holds later stages back while an operator installs or a pool reboots."""
    firsts = filter(None, (node.first_broken for node in nodes if not node.excused))
    waits = (check for check in (*checks, *firsts) if check.state is State.PROGRESSING)
    cause = next((check for check in waits if check.check in ("Operators", "Host")), None)
    return [
        fold(check, cause)
        if cause and check.check in _LATER_STAGES and check.reason in _UNSYNCED
        else check
        for check in checks
    ]


def cluster_checks(context: Context, nodes: list[NodeVerdict]) -> list[Check]:
    checks: list[Check | None] = []
    for summary in (*_summaries(context), *map(_Summary, _plain_links(context, nodes))):
        name, judge_link = summary.link
        if finding := run_link(context, name, judge_link):
            check = to_check(context, name, finding)
            is_blameable = finding.falls_short and finding.reason is not common.NOT_APPLIED
            kept = _attributed_to_nodes(context, check, summary, nodes) if is_blameable else check
            is_its_own = kept and finding.falls_short and not kept.caused_by
            checks.append(
                explained_for_cluster(context, check, finding, nodes) if is_its_own else kept
            )
    if not (checks or nodes):
        # Rules and allowlists alone imply no more than that they are there.
        present = [
            conclude(partial(_presence, context, o)) for o in context.desired.of(*STACK_KINDS)
        ]
        nothing = found(common.NOTHING_TO_JUDGE, "the manifests imply no check")
        checks += [to_check(context, "Manifests", f) for f in present or [nothing] if f]
    return _in_sync_order(list(filter(None, checks)), nodes)
