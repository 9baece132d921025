"""What `status --versions` prints: what runs where, and what of it differs from Git."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gitops.contracts.verdict import Installed, Inventory, State, Verdict
from gitops.kube.quoting import counted, one_line, some
from gitops.kube.units import format_time
from gitops.report import markup
from gitops.report.terminal import columns, prose

_NODE_HEADER = ("Cluster", "Card", "Driver", "Kernel", "Nodes")
_OPERATOR_HEADER = ("Component", "Version", "Clusters")
_MARK = "*"
_NAMES = 3


def version_of(installed: Installed) -> str:
    return one_line(installed.version or "not seen")


def of_cluster(inventory: Inventory) -> list[Installed]:
    return [each for each in (inventory.openshift, *inventory.operators) if each]


def differences(inventory: Inventory) -> Iterator[str]:
    """Each version that is not the one that Git asks for."""
    places: dict[Installed, list[str]] = {each: [] for each in of_cluster(inventory)}
    for alike in inventory.node_sets:
        for driver in alike.drivers:
            places.setdefault(driver, []).extend(alike.nodes)
    for each, nodes in places.items():
        if each.in_git:
            where = f" on {some(sorted(nodes), _NAMES)}" if nodes else ""
            yield f"{each.name} is {version_of(each)}{where}, and Git says {each.in_git}"


def _marked(installed: Installed) -> str:
    return version_of(installed) + _MARK * bool(installed.in_git)


def _node_rows(verdicts: Sequence[Verdict]) -> Iterator[list[str]]:
    for verdict in verdicts:
        for alike in verdict.inventory.node_sets if verdict.inventory else ():
            drivers = ", ".join(f"{each.name} {_marked(each)}" for each in alike.drivers)
            cells = verdict.cluster, alike.card, drivers, alike.kernel, some(alike.nodes, _NAMES)
            yield [one_line(cell or "-") for cell in cells]


def _operator_rows(verdicts: Sequence[Verdict]) -> Iterator[list[str]]:
    places: dict[tuple[str, str], list[str]] = defaultdict(list)
    for verdict in verdicts:
        for each in of_cluster(verdict.inventory) if verdict.inventory else ():
            places[each.name, _marked(each)].append(verdict.cluster)
    for (name, version), clusters in sorted(places.items()):
        is_everywhere = len(clusters) == len(verdicts) > _NAMES
        where = f"all {len(clusters):,}" if is_everywhere else ", ".join(clusters)
        yield [one_line(name), version, one_line(where)]


def _notes(verdicts: Sequence[Verdict], stale: Sequence[Verdict]) -> Iterator[str]:
    for verdict in verdicts:
        for difference in differences(verdict.inventory) if verdict.inventory else ():
            yield f"{_MARK} {verdict.cluster}: {difference}"
    for verdict in stale:
        yield f"{verdict.cluster} is Unknown: as last seen, at {format_time(verdict.observed_at)}"
    if unlisted := [verdict.cluster for verdict in verdicts if not verdict.inventory]:
        why = "no verdict, an unread cluster, or an older reconciler"
        yield f"No versions of {counted(len(unlisted), 'cluster')} ({why}): {', '.join(unlisted)}"


def _parts(verdicts: Sequence[Verdict]) -> tuple[list[list[Sequence[str]]], list[str]]:
    tables: list[list[Sequence[str]]] = [
        [_NODE_HEADER, *_node_rows(verdicts)],
        [_OPERATOR_HEADER, *_operator_rows(verdicts)],
    ]
    stale = [v for v in verdicts if v.inventory and v.state is State.UNKNOWN]
    notes = list(_notes(verdicts, stale)) if verdicts else ["No verdict was found"]
    return [table for table in tables if table[1:]], notes


def text(verdicts: Sequence[Verdict]) -> str:
    tables, notes = _parts(verdicts)
    blocks = [columns([[title.upper() for title in header], *rows]) for header, *rows in tables]
    blocks.append([line for note in notes for line in prose(note, 0, 2)])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def markdown(verdicts: Sequence[Verdict]) -> str:
    tables, notes = _parts(verdicts)
    blocks = [markup.table(head, (map(markup.escape, r) for r in rows)) for head, *rows in tables]
    return "\n\n".join([*blocks, *map(markup.escape, notes)])
