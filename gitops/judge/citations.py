"""Which of the linter's findings can be the cause of a broken link."""

from collections.abc import Sequence

from gitops.judge.causes.case import Case
from gitops.judge.components.host import pools
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.kube import kinds
from gitops.kube.objects import key_of
from gitops.stack.known_components import COMPONENTS
from gitops.stack.mistakes import Mistake

_PLACED = tuple(kind for component in COMPONENTS for kind in component.readers)


def _mistakes(context: Context) -> Sequence[Mistake]:
    return context.mistakes(context.desired)


def _advertised_somewhere(context: Context) -> set[str]:
    """A mistake in what all nodes share is ruled out by one node that works in spite of it."""
    nodes = (JudgedNode("", obj) for obj in context.snapshot.unnoted.known(kinds.NODE))
    return {name for node in nodes for name in node.offered}


def _is_for_the_node(case: Case, mistake: Mistake) -> bool:
    key, context = mistake.object, case.context
    if key.is_a(*_PLACED):
        return any(key == key_of(each.manifest) for each in case.placements)
    if key.is_a(kinds.CONFIG_MAP):
        is_named = any(key.name in each.config_maps() for each in case.placements)
        return is_named or bool(mistake.about)
    if key.is_a(kinds.MACHINE_CONFIG):
        taken = (
            context.once(pools.configs_for, p.name)
            for p in pools.membership(context, case.node.labels)
        )
        return any(key == key_of(config) for configs in taken for config in configs)
    if key.is_a(kinds.SUBSCRIPTION, kinds.OPERATOR_GROUP):
        return key.namespace == case.finding.names.get("namespace")
    return True


def _is_about(case: Case, about: str) -> bool:
    subject = case.subject
    if about in (subject.labels or ()):
        return not case.is_on_other_nodes(about)
    if about and about == subject.resource:
        return about not in case.context.once(_advertised_somewhere)
    return about in ("", subject.said, *case.node.meant_labels.values())


def cited(case: Case) -> Mistake | None:
    """The first that shows in this way, in an object that acts on this node."""
    mistakes = case.context.once(_mistakes)
    showing = (m for m in mistakes if m.symptom.fits(case.link, case.finding.reason))
    return next(
        (m for m in showing if _is_for_the_node(case, m) and _is_about(case, m.about)), None
    )
