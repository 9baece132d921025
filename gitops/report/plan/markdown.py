"""A plan as a pull request's comment. What does not fit is left out, from the mildest up."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum

from gitops.kube.quoting import counted, some
from gitops.plan.model import ClusterPlan, Disruption, Plan
from gitops.report.markup import code, escape, fenced, table
from gitops.report.plan import words

#: GitHub's, the lowest of the forges'.
COMMENT_LIMIT = 65_000
_CLUSTER_NAMES = 5
_TABLE_ROWS = 10


class _Detail(IntEnum):
    LINE = 0
    DISRUPTIONS = 1
    DIFF = 2


def _likeness(cluster: ClusterPlan) -> str:
    """A key that clusters share when they change alike.

    Clusters that differ only in the names of their nodes change alike.
    """
    unnamed = {"disruptions": {"__all__": {"nodes"}}, "name": True}
    return cluster.model_dump_json(exclude=unnamed)  # type: ignore[arg-type]


def _row(alike: list[Disruption]) -> list[str]:
    first = alike[0]
    details = words.details(first)
    if any(other.nodes != first.nodes for other in alike):
        total = counted(sum(len(each.nodes) for each in alike), "named node")
        details[0] = ("Nodes", "; ".join([f"{total} in all", *first.other_nodes]))
    lines = [escape(first.cause), *(f"_{label}:_ {escape(value)}" for label, value in details)]
    where = escape(words.place(first))
    return [f"**{words.title(first)}**", where, words.pace(first), "<br>".join(lines)]


def _section(alike: list[ClusterPlan], detail: _Detail) -> Iterator[str]:
    first, names = alike[0], [code(cluster.name) for cluster in alike]
    if detail is _Detail.LINE:
        yield f"- {some(names, _CLUSTER_NAMES)}: {words.outcome(first)}"
        return
    yield f"### {some(names, _CLUSTER_NAMES)}: {words.outcome(first)}"
    if names[_CLUSTER_NAMES:]:
        yield _folded(f"All {len(names)} clusters", ", ".join(names))
    rows = [_row(list(same)) for same in zip(*(c.disruptions for c in alike), strict=True)]
    shown = rows if detail is _Detail.DIFF else rows[:_TABLE_ROWS]
    if shown:
        yield table(("Action", "Where", "Pace", "Cause"), shown)
    if len(shown) < len(rows):
        yield f"And {counted(len(rows) - len(shown), 'more disruption')}, none worse."
    if first.notes:
        yield "\n".join(f"- **{note.reason}**: {_prose(note.message)}" for note in first.notes)
    if first.changes and detail is _Detail.DIFF:
        diff = fenced("\n".join(words.cluster_diff(first)), "diff")
        yield _folded(counted(len(first.changes), "changed object"), diff)


def _prose(message: str) -> str:
    """A note's message as Markdown.

    Our own messages put commands between backticks.
    """
    parts = enumerate(message.split("`"))
    return " ".join(code(part) if index % 2 else escape(part) for index, part in parts).strip()


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _size(content: str) -> int:
    return len(content.encode(errors="replace")) + 2


def markdown(plan: Plan, limit: int = COMMENT_LIMIT) -> str:
    """The plan as Markdown.

    At most `limit` bytes. Each set of clusters gets a line, and then detail, worst first.
    """
    by_likeness: dict[str, list[ClusterPlan]] = defaultdict(list)
    for cluster in plan.clusters:
        by_likeness[_likeness(cluster)].append(cluster)
    sets = list(by_likeness.values())
    head = f"## GPU plan\n\n**{words.headline(plan)}.** Compared with {code(plan.base[:12])}."
    cut = "Some is left out to fit. Run `gpu-gitops plan` for all of it."
    room = limit - _size(head) - _size(cut)
    sections = [""] * len(sets)
    is_whole = True
    for detail in _Detail:
        for index, alike in enumerate(sets):
            section = "\n\n".join(_section(alike, detail))
            if (growth := _size(section) - _size(sections[index]) + 2 * (not detail)) <= room:
                sections[index], room = section, room - growth
            else:
                is_whole = False
                if detail is not _Detail.DIFF:
                    return "\n\n".join([head, *filter(None, sections), cut])
    return "\n\n".join([head, *sections, *([] if is_whole else [cut])])
