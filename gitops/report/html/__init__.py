"""The fleet as one page. It has no script and loads nothing, so any static host can serve it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from importlib.resources import files
from urllib.parse import quote

from gitops.contracts.history import History
from gitops.contracts.verdict import SEVERITY, Installed, State, Verdict
from gitops.kube.quoting import counted
from gitops.kube.units import rough_duration
from gitops.report import versions
from gitops.report.html.clusters import cluster
from gitops.report.html.elements import Content, Element, table, tag
from gitops.report.html.parts import Period, moment, sign

_HEAD = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
"""
# In a fleet of more, each cluster starts closed.
_FEW = 3
_MAP_FROM = 12
_LINKS = 4
_DRIFT = tag("b.sign", "≠", aria_hidden="true")

_Anchored = Sequence[tuple[str, Verdict]]


def _headline(verdicts: Sequence[Verdict]) -> str:
    troubled = sum(not verdict.is_fine for verdict in verdicts)
    if not verdicts:
        return "No verdict was found"
    if len(verdicts) == 1:
        [only] = verdicts
        return f"{only.cluster} is {only.state}{', with drift' * bool(only.drift)}"
    if not troubled:
        return f"All {len(verdicts):,} clusters are Ready"
    return f"{troubled:,} of {len(verdicts):,} clusters need{'s' * (troubled == 1)} a look"


def _figures(verdicts: Sequence[Verdict]) -> Iterator[Element]:
    clusters = Counter(verdict.state for verdict in verdicts)
    nodes = Counter(node.state for verdict in verdicts for node in verdict.nodes)
    for state in State:
        figure = tag("span.figure", counted(clusters[state], "cluster"))
        name = f"li.{state}{'' if clusters[state] or nodes[state] else '.none'}"
        of_nodes = tag("span.quiet", counted(nodes[state], "node"))
        yield tag(name, tag("span.badge", sign(state), state), figure, of_nodes)
    drifted = [len(verdict.drift) for verdict in verdicts if verdict.drift]
    yield tag(
        f"li{'' if drifted else '.none'}",
        tag("span.badge", _DRIFT, "Drift"),
        tag("span.figure", counted(len(drifted), "cluster")),
        tag("span.quiet", counted(sum(drifted), "object")),
    )


def _map(clusters: _Anchored) -> Element:
    def link(anchor: str, verdict: Verdict) -> Element:
        said = f"{verdict.cluster}: {verdict.state}{', with drift' * bool(verdict.drift)}"
        mark = _DRIFT if verdict.drift and verdict.state is State.READY else sign(verdict.state)
        return tag("a", mark, href=f"#{anchor}", title=said, aria_label=said)

    return tag("nav", (link(*each) for each in clusters), aria_label="Clusters")


def _fleet_versions(clusters: _Anchored) -> Element | None:
    places: dict[tuple[int, str, str], dict[str, str]] = defaultdict(dict)
    nodes: Counter[tuple[int, str, str]] = Counter()
    differing = set()
    for anchor, verdict in clusters:
        if not (inventory := verdict.inventory):
            continue
        found = [(2, each, 0) for each in versions.of_cluster(inventory)]
        for alike in inventory.node_sets:
            found += [(0, driver, len(alike.nodes)) for driver in alike.drivers]
            found.append((1, Installed(name="kernel", version=alike.kernel), len(alike.nodes)))
        for rank, each, count in found:
            key = rank, each.name, versions.version_of(each)
            places[key][anchor] = verdict.cluster
            nodes[key] += count
            differing |= {(key, anchor)} if each.in_git else set()

    def where(key: tuple[int, str, str]) -> Iterator[Content]:
        for anchor in sorted(places[key], key=lambda a: ((key, a) not in differing, a))[:_LINKS]:
            differs = tag("mark", "≠ Git") if (key, anchor) in differing else None
            yield tag(
                "span.version", tag("a", places[key][anchor], href=f"#{anchor}"), " ", differs
            )
        if len(places[key]) > _LINKS:
            yield f"and {len(places[key]) - _LINKS:,} more"

    rows = (
        [*key[1:], f"{nodes[key]:,}" if nodes[key] else "", tag("div.versions", where(key))]
        for key in sorted(places)
    )
    listing = table(("Component", "Version", "Nodes", "Clusters"), rows)
    return listing and tag("details.fleet", tag("summary", "What runs where"), listing)


def _freshness(verdicts: Sequence[Verdict], now: datetime) -> str:
    """A page outlives the verdicts in it, and has no script to say when."""
    ends = [v.valid_until for v in verdicts if v.valid_until and v.valid_until >= now]
    return f"As of {moment(now)}." + (f" Out of date after {moment(min(ends))}." if ends else "")


def page(verdicts: Sequence[Verdict], histories: Mapping[str, History], now: datetime) -> str:
    """`histories` are by the cluster's name."""
    worst_first = sorted(verdicts, key=lambda v: (-SEVERITY[v.state], not v.drift, v.cluster))
    clusters = [(f"cluster-{quote(v.cluster, errors='replace')}", v) for v in worst_first]
    period = Period(
        min((history.start for history in histories.values()), default=now),
        max((history.end for history in histories.values()), default=now),
    )
    past = f"The last {rough_duration(period.end - period.start)}"
    key = (tag("span", tag("span.bar", tag(f"i.{s}")), s) for s in reversed(State))
    body = tag(
        "main",
        tag(
            "header",
            tag("p.brand", "GPU fleet"),
            tag("h1", _headline(verdicts)),
            tag("p.quiet", _freshness(verdicts, now)),
        ),
        tag("ul.figures", _figures(verdicts)),
        _map(clusters) if len(clusters) >= _MAP_FROM else None,
        _fleet_versions(clusters) if len(clusters) > 1 else None,
        tag("p.key.quiet", tag("span", f"{past}:"), key) if histories else None,
        (
            cluster(verdict, histories.get(verdict.cluster), period, anchor, len(clusters) <= _FEW)
            for anchor, verdict in clusters
        ),
    )
    title = tag("title", f"{_headline(verdicts)} · GPU fleet")
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    return f"{_HEAD}{title.html}\n<style>\n{style}</style>\n{body.html}\n</html>"
