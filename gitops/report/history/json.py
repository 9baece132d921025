"""A history as JSON."""

import json
from datetime import datetime

from gitops.contracts.history import History, Span, Timeline, VersionChange
from gitops.kube.units import format_time


def _span(span: Span, start: str, end: str | None) -> dict[str, object]:
    return {
        "state": span.condition.state,
        "reason": span.condition.reason or None,
        "cause": span.condition.cause or None,
        "from": start,
        "to": end,
        "revision": span.revision,
        "commit": span.commit,
        "message": span.message,
        "excused": span.condition.excuse or None,
    }


def _change(change: VersionChange) -> dict[str, object]:
    return {
        "at": format_time(change.at),
        "name": change.name,
        "from": change.old,
        "to": change.new,
        "revision": change.revision,
        "commit": change.commit,
    }


def _timeline(timeline: Timeline, end: datetime) -> dict[str, object]:
    starts = [format_time(span.start) for span in timeline.spans]
    return {
        "readyShare": timeline.ready_share(end),
        "spans": list(map(_span, timeline.spans, starts, [*starts[1:], None])),
        "changes": list(map(_change, timeline.changes)),
    }


def as_json(history: History) -> str:
    nodes = [{"name": node.name} | _timeline(node, history.end) for node in history.nodes]
    document = {"cluster": history.cluster.name, "nodes": nodes}
    return json.dumps(document | _timeline(history.cluster, history.end), indent=2)
