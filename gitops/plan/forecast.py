"""Gathers what the rules expect on each node into one disruption a cause and pool or group."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from gitops.kube.quoting import some
from gitops.plan.model import Action, Disruption, Note, NoteReason
from gitops.plan.nodes.node import PlannedNode

#: Numbers and percentages of nodes, of which the lowest holds. With none, all go at once.
Limits = tuple[int | str, ...]


@dataclass(frozen=True)
class Impact:
    action: Action
    cause: str
    limits: Limits = ()
    may: bool = False
    waits_for: str = ""
    pool: str = ""
    resource: str = ""
    #: The key in `Forecast.populations` of the nodes of which a limit is a percentage.
    among: str = ""

    def after(self, step: str) -> "Impact":
        return replace(self, waits_for=", then ".join(filter(None, (step, self.waits_for))))


def percent(limit: object) -> int | None:
    digits = str(limit).removesuffix("%")
    return int(digits) if digits != str(limit) and digits.isdecimal() else None


def at_once(limits: Limits, nodes: list[PlannedNode], population: int) -> int | str:
    numbers = [limit for limit in limits if isinstance(limit, int) and limit > 0]
    shares = [share for limit in limits if (share := percent(limit))]
    if all(node.name for node in nodes):
        rounded = [math.ceil(population * share / 100) for share in shares]
        return min([len(nodes), *numbers, *rounded])
    return min(numbers) if numbers else f"{min(shares)}%" if shares else "all"


class Forecast:
    def __init__(self) -> None:
        self._nodes: dict[tuple[Impact, str], dict[PlannedNode, None]] = defaultdict(dict)
        self._notes: dict[tuple[NoteReason, str], dict[str, None]] = defaultdict(dict)
        self._rebooted: set[PlannedNode] = set()
        self.populations: dict[str, int] = {}

    def add(self, impact: Impact, node: PlannedNode | None = None) -> None:
        nodes = self._nodes[impact, node.group if node and not impact.pool else ""]
        if node:
            nodes[node] = None
            if impact.action is Action.REBOOT and not impact.waits_for:
                self._rebooted.add(node)

    def reboots(self, node: PlannedNode) -> bool:
        """Whether a rule so far expects the sync alone to reboot it."""
        return node in self._rebooted

    def note(self, reason: NoteReason, message: str, node: PlannedNode | None = None) -> None:
        """Nodes with the same message share a note, which starts with their names."""
        nodes = self._notes[reason, message]
        if node:
            nodes[node.name or node.description] = None

    @property
    def notes(self) -> list[Note]:
        found = (
            Note(
                reason=reason, message=f"{some(sorted(nodes), 6)}: {message}" if nodes else message
            )
            for (reason, message), nodes in self._notes.items()
        )
        return sorted(found, key=lambda note: (list(NoteReason).index(note.reason), note.message))

    def disruptions(self) -> list[Disruption]:
        populations: Counter[Impact] = Counter()
        for (impact, _), nodes in self._nodes.items():
            populations[impact] += len(nodes)
        found = (
            _summed(impact, list(nodes), self.populations.get(impact.among, populations[impact]))
            for (impact, _), nodes in self._nodes.items()
        )
        return sorted(
            found,
            key=lambda d: (d.action.rank, bool(d.waits_for), d.pool or d.group or "", d.cause),
        )


def _summed(impact: Impact, nodes: list[PlannedNode], population: int) -> Disruption:
    groups = {node.group for node in nodes}
    return Disruption(
        action=impact.action,
        cause=impact.cause,
        pool=impact.pool or None,
        group=groups.pop() or None if len(groups) == 1 else None,
        nodes=sorted(node.name for node in nodes if node.name),
        other_nodes=sorted({node.description for node in nodes if not node.name}),
        at_once=at_once(impact.limits, nodes, population) if nodes else None,
        worst_case=impact.may,
        waits_for=impact.waits_for or None,
        resource=impact.resource or None,
    )
