"""Commit messages that say what changed and why.

They hold names and reason codes, and no prose from a cluster: a forge would act on words such
as `fixes #12` or `@team` in it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from gitops.contracts.verdict import (
    SEVERITY,
    Check,
    Inventory,
    NodeVerdict,
    State,
    Verdict,
    versions_by_node,
)
from gitops.kube.quoting import one_line
from gitops.publish import fingerprints
from gitops.publish.documents import Stored
from gitops.report.verdict.causes import reason_and_cause

_SUBJECT_LENGTH = 100
_BODY_LINES = 30
_NAMES_IN_A_LINE = 2


def word(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9._/-]+", "_", name)[:63]


def _why(check: Check) -> str:
    return reason_and_cause(word(check.reason), word(check.cause or ""))


def change_message(before: Stored, verdict: Verdict) -> str:
    old = before.verdict
    # Nothing has recovered where the last verdict was about another cluster.
    if is_successor := bool(
        old and verdict.cluster_id and old.cluster_id not in (None, verdict.cluster_id)
    ):
        old = None
    turned = f"{old.state} -> " if old and old.state is not verdict.state else ""
    blank = Verdict(cluster=verdict.cluster, state=verdict.state, observed_at=verdict.observed_at)
    changes = list(_changes(old or blank, verdict, first=old is None))
    if is_successor:
        changes.append("replaces the verdict of another cluster id")
    if old and verdict.cluster_id and not old.cluster_id:
        changes.append("names the cluster id")
    if before.damage:
        changes.append("replaces an unreadable verdict")
    changes = changes or ["details changed" if old else "first verdict"]
    lead = f"{word(verdict.cluster)}: {turned}{verdict.state}: {changes[0]}"
    more = f" (+{len(changes) - 1} more)" if len(changes) > 1 else ""
    subject = one_line(lead, _SUBJECT_LENGTH - len(more)) + more
    lines = [f"- {change}" for change in changes[:_BODY_LINES]]
    if len(changes) > _BODY_LINES:
        lines.append(f"- and {len(changes) - _BODY_LINES} more")
    return _message(subject, "\n".join(lines), verdict)


def heartbeat_message(verdict: Verdict) -> str:
    subject = f"{word(verdict.cluster)}: still {verdict.state} (heartbeat)"
    return _message(subject, "Nothing changed. This renews validUntil.", verdict)


def restored_page_message(verdict: Verdict) -> str:
    subject = f"{word(verdict.cluster)}: still {verdict.state} (page restored)"
    return _message(subject, "README.md did not say what verdict.json says.", verdict)


def _message(subject: str, body: str, verdict: Verdict) -> str:
    judged = f"\n\nJudged at revision {word(verdict.revision)}." if verdict.revision else ""
    return f"{subject}\n\n{body}{judged}"


def _changes(old: Verdict, new: Verdict, first: bool) -> Iterator[str]:
    """Yields a phrase for each change, with the cause of the new state first."""
    known = set(fingerprints.failures(old.checks))
    arisen = [c for c in new.checks if fingerprints.failure(c) not in known]
    ranked = [(c.state, bool(c.caused_by), _why(c)) for c in arisen]
    gone = sorted({c.reason for c in old.checks} - {c.reason for c in new.checks})
    ranked += [(State.READY, False, f"{word(reason)} {_cleared(new)}") for reason in gone]
    ranked += [(state, False, text) for state, text in _node_changes(old, new, first)]
    ranked.sort(key=lambda change: (-SEVERITY[change[0]], change[1]))
    yield from dict.fromkeys(text for _, _, text in ranked)
    # With the cluster or the manifests unread, what is no longer listed has not gone away.
    if new.nodes or new.state is not State.UNKNOWN:
        yield from _other_changes(old, new)
    if not first:
        yield from _version_changes(old.inventory, new.inventory)
    if not first and old.manifest_digest != new.manifest_digest and new.manifest_digest:
        yield f"manifests changed in {word(new.revision or 'Git')[:12]}"


def _version_changes(old: Inventory | None, new: Inventory | None) -> Iterator[str]:
    if new and not old:
        yield "lists the versions"
    alike: dict[str, list[str]] = defaultdict(list)
    before = versions_by_node(old)
    for node, versions in versions_by_node(new).items():
        for name, version in versions.items():
            if (was := before.get(node, {}).get(name, version)) != version:
                alike[f"{word(name)} {word(was)} -> {word(version)}"].append(node)
    for change, names in alike.items():
        yield f"{_nodes(names)} {change}" if any(names) else change


def _cleared(new: Verdict) -> str:
    """Returns the word for a cluster's failure that is gone, or may be hidden by another."""
    is_unproved = new.checks or any(node.state is State.UNKNOWN for node in new.nodes)
    return "no longer seen" if is_unproved else "cleared"


def _node_changes(old: Verdict, new: Verdict, first: bool) -> Iterator[tuple[State, str]]:
    before = {node.name: node for node in old.nodes}
    alike: dict[tuple[State, str], list[str]] = defaultdict(list)
    for node in new.nodes:
        was = before.get(node.name)
        if was is None or fingerprints.node_facts(was) != fingerprints.node_facts(node):
            state = State.READY if node.excused else node.state
            alike[state, _what_of(node, was, newcomer=not first and bool(before))].append(node.name)
    for (state, what), names in alike.items():
        yield state, f"{_nodes(names)} {what}"


def _what_of(node: NodeVerdict, was: NodeVerdict | None, newcomer: bool) -> str:
    excuse = f", excused ({word(node.excused.reason)})" if node.excused else ""
    if broken := node.first_broken:
        return _why(broken) + excuse
    if was and was.first_broken:
        return f"recovered from {_why(was.first_broken)}{excuse}"
    if was and was.group != node.group:
        return f"moved to group {word(node.group)}{excuse}"
    return f"{'added, ' if was is None and newcomer else ''}{node.state}{excuse}"


def _other_changes(old: Verdict, new: Verdict) -> Iterator[str]:
    if gone := sorted({node.name for node in old.nodes} - {node.name for node in new.nodes}):
        yield f"{_nodes(gone)} no longer judged"
    drifted = {fingerprints.identity(drift): drift for drift in old.drift}
    for drift in new.drift:
        was = drifted.pop(fingerprints.identity(drift), None)
        if was is None or fingerprints.drift_facts(was) != fingerprints.drift_facts(drift):
            yield f"drift: {word(drift.kind)}/{word(drift.name)} {drift.type}"
    for drift in drifted.values():
        yield f"drift cleared: {word(drift.kind)}/{word(drift.name)}"
    warned = fingerprints.warnings(old)
    for reason, nodes in fingerprints.warnings(new).items():
        if warned.pop(reason, None) != nodes:
            yield f"warning {word(reason)}" + (f" on {_nodes(nodes)}" if nodes else "")
    for reason in warned:
        # A warning rests on no proof, so an unread list can hide it and leave no trace.
        yield f"warning {word(reason)} no longer seen"


def _nodes(names: list[str]) -> str:
    return ", ".join(map(word, names)) if len(names) <= _NAMES_IN_A_LINE else f"{len(names)} nodes"
