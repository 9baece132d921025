"""A plan for a terminal of 80 columns."""

from collections.abc import Iterator

from click import style

from gitops.kube.quoting import one_line
from gitops.plan.model import Action, ClusterPlan, Disruption, Plan
from gitops.report.plan import words
from gitops.report.terminal import prose

_COLOURS = {Action.REBOOT: "red", Action.UNKNOWN: "magenta", Action.DRAIN: "red"}
_DIFF_COLOURS = {"+": "green", "-": "red", "~": "cyan"}


def _disruption(disruption: Disruption) -> Iterator[str]:
    colour = _COLOURS.get(disruption.action, "yellow")
    where = one_line(", ".join(filter(None, (words.place(disruption), words.pace(disruption)))))
    yield f"  {style(words.title(disruption), fg=colour, bold=True)}  {where}".rstrip()
    yield from prose(disruption.cause, 4)
    for label, value in words.details(disruption):
        yield from prose(f"{label}: {value}", 4, 2)


def cluster_lines(cluster: ClusterPlan) -> Iterator[str]:
    yield f"{style(one_line(cluster.name), bold=True)}: {words.outcome(cluster)}"
    for disruption in cluster.disruptions:
        yield from _disruption(disruption)
    for note in cluster.notes:
        yield from prose(f"Note ({note.reason}): {note.message}", 2, 2)
    if cluster.changes:
        yield ""
    for line in words.cluster_diff(cluster):
        colour = _DIFF_COLOURS.get(line[:1])
        yield "  " + (style(line, fg=colour) if colour else line)


def text(plan: Plan) -> str:
    sections = ["\n".join(cluster_lines(cluster)) for cluster in plan.clusters]
    return "\n\n".join([*sections, "\n".join(prose(words.headline(plan), 0, 2))])
