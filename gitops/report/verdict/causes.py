"""Groups a verdict's failed checks by cause, so that one that breaks many nodes is told once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from gitops.contracts.verdict import (
    SEVERITY,
    Check,
    NodeVerdict,
    State,
    Verdict,
)


@dataclass
class Cause:
    """One failed check with one reason, and the nodes that it holds back."""

    #: The cluster's own check, or else that of the first node.
    check: Check
    excused: bool = False
    #: Whether it is the cluster's, or the first broken link of some node.
    leads: bool = False
    nodes: list[str] = field(default_factory=list)
    #: Each different message, with the first node that has it.
    messages: dict[str, str] = field(default_factory=dict)
    #: The later links that fail only because this one does.
    folded: list[str] = field(default_factory=list)
    #: Each different time since which it has held, with the first node that has it.
    onsets: dict[datetime, str] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return link_and_reason(self.check)


def reason_and_cause(reason: str, cause: str | None) -> str:
    return f"{reason} ({cause})" if cause else reason


def link_and_reason(check: Check) -> str:
    return f"{check.check}: {reason_and_cause(check.reason, check.cause)}"


def root_checks(checks: Sequence[Check]) -> list[tuple[Check, list[str]]]:
    """Each broken link that no other explains, with the links folded under it, each once."""
    broken = [check for check in checks if check.state is not State.READY]
    found: list[tuple[Check, list[str]]] = []
    folded_under: dict[str | None, list[str]] = {}
    for check in broken:
        if (folded := folded_under.get(check.caused_by)) is None:
            found.append((check, folded := []))
        elif check.check not in folded:
            folded.append(check.check)
        folded_under.setdefault(check.check, folded)
    return found


def causes(verdict: Verdict) -> list[Cause]:
    """What keeps the cluster and its nodes from Ready, in the order in which to mend it."""
    found: dict[tuple[str, str, str | None, State, bool], Cause] = {}
    owners: list[NodeVerdict | None] = [None, *verdict.nodes]
    for node in owners:
        excused, first = bool(node and node.excused), node and node.first_broken
        for check, folded in root_checks(node.checks if node else verdict.checks):
            key = check.check, check.reason, check.cause, check.state, excused
            cause = found.setdefault(key, Cause(check, excused))
            cause.leads |= node is None or check is first
            cause.messages.setdefault(check.message, node.name if node else "")
            if check.since:
                cause.onsets.setdefault(check.since, node.name if node else "")
            cause.folded += [link for link in folded if link not in cause.folded]
            if node and cause.nodes[-1:] != [node.name]:
                cause.nodes.append(node.name)
    for key, echo in list(found.items()):
        roots = (c for c in found.values() if c.nodes and not c.excused)
        root = next((c for c in roots if c.check.check == echo.check.caused_by), None)
        if root and not echo.nodes:
            root.folded += [
                link for link in (echo.check.check, *echo.folded) if link not in root.folded
            ]
            del found[key]
    # A cluster's check that breaks no node is often a mere echo of a node's own failure.
    return sorted(
        found.values(),
        key=lambda c: (c.excused, -SEVERITY[c.check.state], not c.leads, not c.nodes),
    )
