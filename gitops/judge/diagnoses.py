"""Gives a broken link its cause and the step that mends it, and folds what shares that cause.

The link keeps its state and its reason, whatever is found here or could not be read.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from gitops.catalog.rdma import VENDOR_ID as NIC_VENDOR
from gitops.catalog.vendors import BY_PCI_ID
from gitops.contracts.reasons import Reason
from gitops.contracts.verdict import Check, NodeVerdict, State
from gitops.errors import BadInputError
from gitops.judge import nfd
from gitops.judge.causes import CAUSES
from gitops.judge.causes.case import Case
from gitops.judge.causes.observations import OBSERVERS, named_in_git
from gitops.judge.causes.rules import Diagnosis, Rule
from gitops.judge.citations import cited
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.results import LinkResult
from gitops.kube import kinds
from gitops.kube.fields import MalformedError
from gitops.kube.objects import name_of
from gitops.kube.quoting import one_line, publishable
from gitops.kube.selectors import Labels, lacking
from gitops.kube.snapshot import UnreadError
from gitops.stack.components import Placement
from gitops.stack.desired import is_rendered

#: The cause of a link that only a finding of the linter explains.
IN_GIT = "MistakeInGit"
IN_GIT_MEANING = (
    "`lint` finds a mistake in an object that acts on the node, which shows in this way."
)
_LONGEST = 500
_NO_NODE = JudgedNode("", {"metadata": {}})
_UNREADABLE = (UnreadError, MalformedError, BadInputError)


@cache
def _rules_for(link: str, reason: Reason) -> list[Rule]:
    return [rule for rule in CAUSES.values() if rule.symptom.fits(link, reason)]


def _by_rule(case: Case, has_failed: bool) -> tuple[str, Diagnosis] | None:
    for rule in _rules_for(case.link, case.finding.reason):
        with suppress(*_UNREADABLE):
            if (has_failed or not rule.only_when_failed) and (diagnosis := rule.test(case)):
                return rule.code, diagnosis
    return None


def _field_at_fault(case: Case) -> str:
    with suppress(*_UNREADABLE):
        return named_in_git(case)
    return ""


def _observed(case: Case) -> str:
    seen = []
    for observer in OBSERVERS:
        with suppress(*_UNREADABLE):
            seen += list(observer(case))
    sentences = f"Seen: {'; '.join(seen)}" if seen else "", _field_at_fault(case)
    return ". ".join(publishable(each, _LONGEST) for each in sentences if each)


def _diagnose(case: Case, has_failed: bool) -> tuple[str, Diagnosis, str] | None:
    """The cause's code, what was found, and the linter's finding in words if it has one."""
    found, mistake = _by_rule(case, has_failed), None
    with suppress(*_UNREADABLE):
        mistake = cited(case) if has_failed or found else None
    if mistake is None:
        field = _field_at_fault(case) if found else ""
        return (*found, field and f". {field}") if found else None
    place = f"{mistake.field} of {mistake.object}".removeprefix(" of ")
    if found:
        return *found, f". lint finds [{mistake.rule}] at {place}"
    manifest = case.context.desired.by_key.get(mistake.object)
    source = ", through the spec or a patch" if manifest and is_rendered(manifest) else ""
    evidence = f"lint finds [{mistake.rule}] in {mistake.object}: {mistake.message}"
    return IN_GIT, Diagnosis(evidence, f"Change {place}{source}. {mistake.fix}"), ""


def _worded(message: str, diagnosis: Diagnosis, citation: str) -> dict[str, str]:
    evidence = publishable(diagnosis.evidence, _LONGEST) + publishable(citation, _LONGEST)
    return {
        "message": f"{message.rstrip('.')}. Cause: {evidence}",
        "next": one_line(diagnosis.step),
    }


class Diagnoses:
    """The causes found so far along one node's chain."""

    def __init__(self, context: Context, node: JudgedNode) -> None:
        self._context, self._node = context, node
        self._found: list[tuple[Check, Diagnosis]] = []

    def _of(
        self, link: str, finding: LinkResult, placements: Sequence[Placement], has_failed: bool
    ) -> tuple[str, Diagnosis, str] | None:
        case = Case(self._context, self._node, link, finding, placements)
        return self._context.snapshot.apart(partial(_diagnose, case, has_failed))[0]

    def _with_observations(
        self, check: Check, finding: LinkResult, placements: Sequence[Placement]
    ) -> Check:
        if check.state is not State.NOT_READY:
            return check
        case = Case(self._context, self._node, check.check, finding, placements)
        seen, _ = self._context.snapshot.apart(partial(_observed, case))
        message = f"{check.message.rstrip('.')}. {seen}"
        return check.model_copy(update={"message": message}) if seen else check

    def explained(
        self, check: Check, finding: LinkResult, placements: Sequence[Placement]
    ) -> Check:
        found = self._of(check.check, finding, placements, check.state is State.NOT_READY)
        for earlier, known in self._found:
            is_same = found and (found[0], found[1].evidence) == (earlier.cause, known.evidence)
            if earlier.state is check.state and (is_same or finding.reason in known.covers):
                return check.model_copy(update={"caused_by": earlier.check})
        if found is None:
            return self._with_observations(check, finding, placements)
        code, diagnosis, citation = found
        check = check.model_copy(
            update={"cause": code} | _worded(check.message, diagnosis, citation)
        )
        self._found.append((check, diagnosis))
        return check

    def warn(self, link: str, finding: LinkResult, placements: Sequence[Placement]) -> None:
        context, node = self._context, self._node.name
        reason = finding.told_to(context.has_spec)
        if found := _rules_for(link, finding.reason) and self._of(link, finding, placements, False):
            notice = reason.notice(finding.message, **{"node": node} | finding.names)
            context.warn_of(notice.model_copy(update=_worded(notice.message, *found[1:])), node)
        else:
            context.warn(reason, finding.message, node, **finding.names)


def _nearest_node(context: Context, wanted: Labels) -> JudgedNode:
    """The node that a selector was most likely meant for: one with a card, then the closest."""

    def distance(node: JudgedNode) -> tuple[bool, bool, int]:
        vendors = node.gpu_vendors | {
            p.partition(":")[0] for p in nfd.features(context, node).devices
        }
        has_gpu = not vendors.isdisjoint(BY_PCI_ID)
        return not has_gpu, NIC_VENDOR not in vendors, len(lacking(wanted, node.labels))

    nodes = (JudgedNode(name_of(obj), obj) for obj in context.snapshot.unnoted.known(kinds.NODE))
    with suppress(*_UNREADABLE):
        return min(nodes, key=distance, default=_NO_NODE)
    return _NO_NODE


def explained_for_cluster(
    context: Context, check: Check, finding: LinkResult, nodes: list[NodeVerdict]
) -> Check:
    """A cause that a node's link has too is told there."""
    node, subject = _NO_NODE, finding.subject
    placements = [each for each in context.stack.placements if each.manifest is subject.manifest]
    if subject.labels:
        node, _ = context.snapshot.apart(partial(_nearest_node, context, subject.labels))
        finding = finding.about(replace(subject, labels=lacking(subject.labels, node.labels)))
    near = check.model_copy(update={"message": f"{check.message}; the nearest is {node.name}"})
    explained = Diagnoses(context, node).explained(
        near if node.name else check, finding, placements
    )
    if not explained.cause:
        return check if explained.message == near.message else explained
    shared = (
        other
        for each in nodes
        for other in each.checks
        if (other.cause, other.next, other.state) == (explained.cause, explained.next, check.state)
        and not each.excused
    )
    if same := next(shared, None):
        return check.model_copy(update={"caused_by": same.check})
    return explained
