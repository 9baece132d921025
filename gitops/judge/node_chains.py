"""Puts a node's chain together from the components that Git aims at it, and runs it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from gitops.catalog import operators
from gitops.catalog.vendors import GPU_VENDORS
from gitops.contracts.reasons import Effect, common
from gitops.contracts.verdict import SEVERITY, Check
from gitops.judge import labels, nfd
from gitops.judge.chain import Link, Role, Track, fold, run_link, to_check
from gitops.judge.components import CHECKS, networks
from gitops.judge.components.host import node_pools, pools, tuning
from gitops.judge.components.host.health import failed_monitor
from gitops.judge.components.host.state import check_host
from gitops.judge.context import Context
from gitops.judge.diagnoses import Diagnoses
from gitops.judge.leftovers import check_leftovers, check_removal
from gitops.judge.nodes import JudgedNode
from gitops.judge.olm import check_operators
from gitops.judge.resources import add_counts
from gitops.judge.results import inconclusive
from gitops.judge.selection import awaited_labels
from gitops.judge.stale_resources import check_stale_resources
from gitops.kube.fields import MalformedError
from gitops.kube.snapshot import UnreadError

_DEVICE_OPERATORS = {operators.KMM, operators.VIRTUALIZATION, *(v.operator for v in GPU_VENDORS)}


def _component_tracks(context: Context, node: JudgedNode) -> list[Track]:
    tracks: list[Track] = []
    for checks in CHECKS:
        tracks += checks.tracks(context, node, tracks)
    return sorted(tracks, key=lambda track: track.role)


def _leftovers(context: Context, node: JudgedNode) -> list[Link]:
    """Manifests that say nothing of devices imply nothing about those on a node."""
    if not (
        context.expectations.node_groups or _DEVICE_OPERATORS.intersection(context.stack.operators)
    ):
        return []
    stale: list[Link] = [("Resource", partial(check_stale_resources, context, node))]
    # A group's own counts find a stale name.
    return [
        ("Leftovers", partial(check_leftovers, context, node)),
        *([] if node.group_name else stale),
    ]


def _has_host_settings(context: Context, node: JudgedNode) -> bool:
    in_use = context.once(pools.pools_in_use)
    return any(pool.name in in_use for pool in pools.membership(context, node.labels))


def _tracks(context: Context, node: JudgedNode) -> list[Track]:
    host = Track(Role.HOST, [("Host", partial(check_host, context, node))])
    if node.group.state == "absent":
        return [host, Track(Role.LEFTOVERS, [("Leftovers", partial(check_removal, context, node))])]
    if context.expectations.lists_every_node and not node.group_name:
        return [Track(Role.LEFTOVERS, _leftovers(context, node))]
    tracks = _component_tracks(context, node)
    if not tracks and (awaited := awaited_labels(context, node)):
        node = replace(node, group=node.group.model_copy(update={"labels": awaited}))
        tracks = _component_tracks(context, node)
    if not (node.group_name or tracks or _has_host_settings(context, node)):
        return [Track(Role.LEFTOVERS, _leftovers(context, node))]
    for track in tracks:
        track.closing += networks.links(context, node, track)
    unowned = add_counts(context, node, tracks)
    host.links += [
        ("Health", partial(failed_monitor, context, node)),
        ("Hardware", partial(nfd.missing_worker, context, node)),
        ("NodePool", partial(node_pools.check_node_pool, context, node)),
        ("Hardware", partial(labels.check_group_hardware, context, node)),
    ]
    host.closing += tuning.links(context, node)
    needed = tuple(dict.fromkeys(operator for track in tracks for operator in track.operators))
    host.placements = placements = [each for track in tracks for each in track.placements]
    leftovers = _leftovers(context, node)
    return [
        Track(Role.OPERATORS, [("Operators", partial(context.once, check_operators, needed))]),
        host,
        *tracks,
        Track(Role.LEFTOVERS, leftovers, after=tuple(Role), placements=placements, counts=unowned),
    ]


def _run_chain(context: Context, node: JudgedNode, tracks: Iterable[Track]) -> list[Check]:
    diagnoses = Diagnoses(context, node)
    checks: list[Check] = []
    causes: list[tuple[Track, Check]] = []
    for track in tracks:
        # One count does not explain another, or what follows them.
        for links, are_causes in ((track.links, True), (track.counts + track.closing, False)):
            for link, judge_link in links:
                if (finding := run_link(context, link, judge_link)) is None:
                    continue
                upstream = [cause for other, cause in causes if track.can_follow_from(other)]
                if finding.reason.effect is Effect.WARNING:
                    # A warning that follows from a broken link adds nothing to it.
                    if not (finding.reason.is_symptom and upstream):
                        diagnoses.warn(link, finding, track.placements)
                    continue
                check = to_check(context, link, finding, node.name)
                # Unknown explains nothing: proof that was read and falls short keeps its state.
                if finding.falls_short:
                    if upstream and finding.reason.is_symptom:
                        check = fold(check, max(upstream, key=lambda c: SEVERITY[c.state]))
                    else:
                        check = diagnoses.explained(check, finding, track.placements)
                        causes += [(track, check)] if are_causes else []
                checks.append(check)
    return checks


def check_node(context: Context, node: JudgedNode) -> list[Check]:
    """A node's checks. Empty for a node that the manifests have nothing to say about."""
    try:
        tracks, missed = context.snapshot.apart(partial(_tracks, context, node))
        # What was not read may have chosen other tracks.
        if failed := next((gap for gap in missed if gap.has_failed), None):
            tracks[-1].closing.append(("Evidence", partial(inconclusive, failed)))
    except (UnreadError, MalformedError) as error:
        finding = inconclusive(error)
        tracks = [
            Track(
                Role.HOST, [("Host", partial(check_host, context, node)), ("Host", lambda: finding)]
            )
        ]
    return _each_gap_once(_run_chain(context, node, tracks))


def _each_gap_once(checks: list[Check]) -> list[Check]:
    """Many links can miss one list, and the first says all there is to say."""
    firsts = {c.message: c for c in reversed(checks) if c.reason == common.UNREAD.code}
    return [c for c in checks if c.reason != common.UNREAD.code or firsts[c.message] is c]
