"""One cluster on the fleet page: a row, which opens to its findings, nodes, versions and past.

Each list has a limit, so that the page of a large fleet in a bad hour still opens.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime

from gitops.contracts.history import History, VersionChange
from gitops.contracts.verdict import SEVERITY, Installed, Inventory, NodeVerdict, State, Verdict
from gitops.drift import redact
from gitops.kube.quoting import counted, some
from gitops.kube.units import rough_duration
from gitops.report import versions
from gitops.report.fleet import first_problem
from gitops.report.history import summaries
from gitops.report.history.summaries import Spell
from gitops.report.html.elements import Content, Element, table, tag
from gitops.report.html.parts import Period, badge, bar, moment, next_step, rest, section, sign
from gitops.report.verdict import words
from gitops.report.verdict.causes import Cause, causes, reason_and_cause

_NODES = 120
_ROWS = 20
_BARS = 12
_EVENTS = 10
_NAMES = 6
_MESSAGES = 3
# In cells.
_SHORT_BAR, _LONG_BAR = 90, 180
_JSON = "status -o json"


def _finding(cause: Cause, now: datetime) -> Element:
    check = cause.check
    where = f" on {some(cause.nodes, _NAMES) or 'the cluster'}{' (excused)' * cause.excused}"
    facts = [words.since_of(cause, now), f"{check.state} at {check.check}"]
    facts += [f"NotReady after {moment(check.deadline)}"] if check.deadline else []
    facts += [f"holds up {', '.join(cause.folded)}"] if cause.folded else []
    return tag(
        f"div.finding.{check.state}",
        tag(
            "p",
            sign(check.state),
            tag("strong", reason_and_cause(check.reason, check.cause)),
            where,
        ),
        (
            tag("p", f"{node}: " * bool(node and len(cause.messages) > 1), message)
            for message, node in list(cause.messages.items())[:_MESSAGES]
        ),
        tag("p.quiet", " · ".join(filter(None, facts))),
        next_step(check.next),
    )


def _findings(verdict: Verdict, now: datetime) -> Iterator[Content]:
    found = causes(verdict)
    yield from (_finding(cause, now) for cause in found[:_ROWS])
    yield rest(found, _ROWS, "cause", _JSON)
    for notice in verdict.warnings[:_ROWS]:
        where = f" on {some(notice.nodes, _NAMES)}" if notice.nodes else ""
        title = tag("p", "Warning: ", tag("strong", notice.reason), where)
        yield tag("div.finding", title, tag("p", notice.message), next_step(notice.next))
    yield rest(verdict.warnings, _ROWS, "warning", _JSON)


def _node(node: NodeVerdict) -> Element:
    why = reason_and_cause(first.reason, first.cause) if (first := node.first_broken) else ""
    said = [node.state, why, words.excuse_of(node)]
    excused = tag("small", " excused") if node.excused else None
    title = ", ".join(filter(None, said))
    return tag(f"li.{node.state}", sign(node.state), tag("span", node.name, excused), title=title)


def _grids(nodes: list[NodeVerdict]) -> Iterator[Content]:
    worst = sorted(nodes, key=lambda node: -SEVERITY[node.state])
    shown = {node.name for node in worst[:_NODES]}
    groups: dict[str, list[NodeVerdict]] = defaultdict(list)
    for node in nodes:
        groups[node.group].append(node)
    for group, members in sorted(groups.items()):
        others = Counter(node.state for node in members if node.name not in shown)
        yield tag("h4", f"Group {group}") if group else None
        yield tag(
            "ul.nodes",
            (_node(node) for node in members if node.name in shown),
            (tag(f"li.{s}", sign(s), f"{others[s]:,} more {s}") for s in State if others[s]),
        )


def _drift(verdict: Verdict) -> Iterator[Content]:
    rows: list[list[Content]] = []
    for drift in verdict.drift:
        name = f"{words.object_name(drift)} ({drift.type})"
        rows += [[name, "", "", "", ""]] * (not drift.fields)
        for change in redact(drift).fields:
            values = (change.path, *words.shown_values(change))
            rows.append([name, *(tag("code", v) for v in values), words.author_of(change)])
            name = ""
    yield table(("Object", "Field", "Git", "Live", "By"), rows[:_ROWS])
    yield rest(rows, _ROWS, "difference", _JSON)
    yield from (tag("p.quiet", f"Ignored in {count}") for count in words.ignored_counts(verdict))


def _installed(each: Installed) -> Element:
    differs = tag("mark", f"≠ Git: {each.in_git}") if each.in_git else None
    return tag("span.version", f"{each.name} ", tag("b", versions.version_of(each)), " ", differs)


def _versions(inventory: Inventory) -> Iterator[Content]:
    rows = (
        [
            some(each.nodes, _NAMES),
            each.card,
            [tag("div", _installed(driver)) for driver in each.drivers],
            each.kernel,
        ]
        for each in inventory.node_sets[:_ROWS]
    )
    yield table(("Nodes", "Card", "Driver", "Kernel"), rows)
    yield rest(inventory.node_sets, _ROWS, "set", "status --versions")
    if own := versions.of_cluster(inventory):
        yield tag("p.versions", map(_installed, own))


def _event(names: str, event: Spell | VersionChange) -> list[Content]:
    when = summaries.minute(summaries.time_of(event))
    if isinstance(event, VersionChange):
        return [when, names, summaries.describe(event), "", (event.revision or "")[:8]]
    span = event.span
    what = badge(span.condition.state), " ", summaries.cause_of(span)
    return [when, names, what, rough_duration(event.end - span.start), (span.revision or "")[:8]]


def _latest_events(history: History) -> list[list[Content]]:
    """What is not Ready, and each change. What befell several nodes at once is one row."""
    owners: dict[Spell | VersionChange, list[str]] = defaultdict(list)
    for timeline in history.nodes or [history.cluster]:
        for event in summaries.events(timeline, history.end):
            if isinstance(event, VersionChange):
                owners[event].append(timeline.name)
            elif event.span.condition.state is not State.READY:
                owners[event._replace(span=event.span._replace(message=""))].append(timeline.name)
    owners |= {change: ["the cluster"] for change in history.cluster.changes}
    latest = sorted(owners, key=summaries.time_of, reverse=True)[:_EVENTS]
    return [_event(some(owners[event], 2), event) for event in latest]


def _timeline(history: History, period: Period) -> Iterator[Content]:
    sets = summaries.alike(history)
    rows = [
        [
            tag("span", some([node.name for node in nodes], 1 + (len(nodes) == 2))),
            bar(nodes[0], period, _LONG_BAR),
            tag("span.share", summaries.percent_ready(nodes[0], period.end)),
        ]
        for nodes in sets[:_BARS]
    ]
    ends = tag("span.ends", (tag("span", time.date().isoformat()) for time in period))
    if rows:
        yield tag("div.timelines", rows, tag("span"), ends, tag("span.share.quiet", "Ready"))
    yield rest(sets, _BARS, "timeline", "history")
    yield table(("From (UTC)", "Where", "What", "For", "Revision"), _latest_events(history))


def _source(verdict: Verdict) -> Element | None:
    if not (verdict.revision or verdict.manifest_digest or verdict.nodes):
        return None
    facts = [f"Observed {moment(verdict.observed_at)}", ", ".join(verdict.paths)]
    facts += [f"revision {verdict.revision[:12]}"] if verdict.revision else []
    return tag("p.quiet", " · ".join(filter(None, facts)))


def _limits(verdict: Verdict) -> Element | None:
    if not verdict.not_checked:
        return None
    limits = (tag("li", f"{each.reason}: {each.message}") for each in verdict.not_checked[:_ROWS])
    title = tag("summary", f"{counted(len(verdict.not_checked), 'thing')} not checked")
    more = rest(verdict.not_checked, _ROWS, "thing", _JSON)
    return tag("details.quiet", title, tag("ul", limits), more)


def _gist(verdict: Verdict) -> str:
    difference = next(versions.differences(verdict.inventory), "") if verdict.inventory else ""
    warning = f"Warning: {verdict.warnings[0].reason}" if verdict.warnings else ""
    excused = [node.name for node in verdict.nodes if node.excused]
    excuses = f"Excused: {some(excused, 2)}" if excused else ""
    return first_problem(verdict) or difference or excuses or warning


def cluster(
    verdict: Verdict, history: History | None, period: Period, anchor: str, is_open: bool
) -> Element:
    ready = sum(node.state is State.READY for node in verdict.nodes)
    differs = verdict.drift or (verdict.inventory and any(versions.differences(verdict.inventory)))
    row = tag(
        "summary",
        tag("h2", verdict.cluster),
        badge(verdict.state),
        tag("span.count", f"{ready:,}/{len(verdict.nodes):,} nodes" if verdict.nodes else ""),
        tag("span.gist", tag("mark", "≠ Git") if differs else None, _gist(verdict)),
        bar(history.cluster, period, _SHORT_BAR) if history else None,
    )
    # A link to what is inside a closed element opens it.
    body = tag(
        "div.body",
        section("Causes", *_findings(verdict, period.end)),
        section("Nodes", *_grids(verdict.nodes)),
        section("Drift", *_drift(verdict)),
        section("Versions", *_versions(verdict.inventory)) if verdict.inventory else None,
        section("Timeline", *_timeline(history, period)) if history else None,
        tag("footer", _source(verdict), _limits(verdict)),
        id=anchor,
    )
    return tag("details.cluster", row, body, open="" if is_open else None)
