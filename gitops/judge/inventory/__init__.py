"""What runs where, beside what Git asks for. It decides no state, and what is unread is absent."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from gitops.catalog import channels
from gitops.catalog.charts import VERSION_LABEL
from gitops.contracts.verdict import Installed, Inventory, NodeSet, NodeVerdict
from gitops.judge.components import CHECKS
from gitops.judge.context import Context
from gitops.judge.inventory.cards import card_of
from gitops.judge.nodes import NO_GROUP, JudgedNode
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, text
from gitops.kube.objects import name_of, namespace_of
from gitops.stack.charts import operator_in
from gitops.stack.cluster_version import running_version
from gitops.stack.components import Stack
from gitops.stack.desired import Desired, operator_of
from gitops.stack.known_components import read_stack
from gitops.stack.olm import installed_version

#: A node's card, drivers and kernel.
_Facts = tuple[str, tuple[Installed, ...], str]


def _is_other_release(wanted: str, running: str) -> bool:
    """Whether both name a major and a minor version, and these differ."""
    releases = channels.release_named(wanted), channels.release_named(running)
    return None not in releases and releases[0] != releases[1]


def _openshift(context: Context) -> Installed | None:
    with suppress(MalformedError):
        if version := running_version(context.snapshot.unnoted):
            wanted = context.expectations.openshift or ""
            in_git = wanted if _is_other_release(wanted, version) else None
            return Installed(name="OpenShift", version=version, in_git=in_git)
    return None


def _operator(live: Obj, wanted: dict[str, str]) -> Installed:
    package = text(live, "spec", "name")
    version = installed_version(live)
    channel = wanted.get(package, "")
    differs = channel != text(live, "spec", "channel") or _is_other_release(channel, version)
    in_git = f"channel {channel}" if channel and differs else None
    return Installed(name=package, version=version or None, in_git=in_git)


def _chart_version(deployment: Obj) -> str | None:
    return text(deployment, "metadata", "labels", VERSION_LABEL).removeprefix("v") or None


def _operators(context: Context, git: Desired) -> Iterator[Installed]:
    subscribed = git.of(kinds.SUBSCRIPTION)
    wanted: dict[str, str] = {}
    with suppress(MalformedError):
        wanted = {text(each, "spec", "name"): text(each, "spec", "channel") for each in subscribed}
    seen = set()
    for live in context.snapshot.unnoted.known(kinds.SUBSCRIPTION):
        with suppress(MalformedError):
            seen.add(package := text(live, "spec", "name"))
            if package in wanted or operator_of(live):
                yield _operator(live, wanted)
    for live in context.snapshot.unnoted.known(kinds.DEPLOYMENT):
        if (operator := operator_in(live)) and operator.package not in seen:
            with suppress(MalformedError):
                held = git.get(kinds.DEPLOYMENT, name_of(live), namespace_of(live))
                version, in_git = _chart_version(live), _chart_version(held or live)
                yield Installed(
                    name=operator.package,
                    version=version,
                    in_git=None if in_git == version else in_git,
                )
    for package in wanted.keys() - seen:
        yield Installed(name=package, in_git=f"channel {wanted[package] or 'default'}")


def _drivers(context: Context, node: JudgedNode, git: Stack) -> Iterator[Installed]:
    for checks in CHECKS:
        with suppress(MalformedError):
            yield from checks.drivers(context, node, git)


def _committed_stack(context: Context, git: Desired) -> Stack:
    return context.stack if context.desired is git else read_stack(git)


def _facts(context: Context, git: Desired, name: str, group_name: str) -> _Facts | None:
    if live := context.snapshot.unnoted.peek(kinds.NODE, name):
        group = context.expectations.node_groups.get(group_name, NO_GROUP)
        node = JudgedNode(name, live, group_name, group)
        with suppress(MalformedError):
            drivers = tuple(_drivers(context, node, context.once(_committed_stack, git)))
            return card_of(context, node), drivers, node.info("kernelVersion")
    return None


def _node_sets(context: Context, git: Desired, nodes: list[NodeVerdict]) -> list[NodeSet]:
    alike: dict[_Facts, list[str]] = defaultdict(list)
    for verdict in nodes:
        if facts := context.once(_facts, git, verdict.name, verdict.group):
            alike[facts].append(verdict.name)
    # In an order that no node's move changes, so that the move is all that a diff shows.
    return [
        NodeSet(card=card or None, drivers=list(drivers), kernel=kernel or None, nodes=names)
        for (card, drivers, kernel), names in sorted(alike.items(), key=lambda set_: repr(set_[0]))
    ]


def inventory(context: Context, git: Desired, nodes: list[NodeVerdict]) -> Inventory:
    """`git` is as committed. The context's own manifests have excused hot-fixes in them."""
    return Inventory(
        openshift=_openshift(context),
        operators=sorted(set(_operators(context, git)), key=repr),
        node_sets=_node_sets(context, git, nodes),
    )
