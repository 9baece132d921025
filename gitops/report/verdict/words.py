"""The phrases that all views of a verdict share."""

import json
from collections import Counter
from datetime import datetime

from gitops.contracts.verdict import Drift, FieldDrift, NodeVerdict, State, Verdict
from gitops.kube.quoting import counted, one_line
from gitops.kube.units import format_time, rough_duration
from gitops.report.verdict.causes import Cause

_VALUE_LENGTH = 200


def object_name(drift: Drift) -> str:
    return f"{drift.kind} {drift.namespace + '/' if drift.namespace else ''}{drift.name}"


def shown_value(value: object) -> str:
    """A value as JSON, so that `1` and `"1"` differ and a line break is visible."""
    if value is None:
        return "(absent)"
    compact = json.dumps(value, default=str, ensure_ascii=False, separators=(",", ":"))
    return one_line(compact, _VALUE_LENGTH)


def shown_values(change: FieldDrift) -> tuple[str, str]:
    """Git's value and the live one, as a report shows them.

    Long texts are shown from near their first difference, which a cut would else hide.
    """
    desired, live = change.desired, change.live
    if isinstance(desired, str) and isinstance(live, str):
        differing = (i for i, (a, b) in enumerate(zip(desired, live, strict=False)) if a != b)
        start = next(differing, min(len(desired), len(live))) - _VALUE_LENGTH // 4
        if start > 0 and max(len(desired), len(live)) > _VALUE_LENGTH // 2:
            desired, live = "…" + desired[start:], "…" + live[start:]
    return shown_value(desired), shown_value(live)


def author_of(change: FieldDrift) -> str:
    when = f" at {format_time(change.time)}" if change.time else ""
    return f"{change.manager}{when}" if change.manager else ""


def ignored_counts(verdict: Verdict) -> list[str]:
    reasons = Counter(drift.ignored_because or "" for drift in verdict.ignored_drift)
    return [f"{counted(number, 'object')}: {reason}" for reason, number in reasons.items()]


def summary(verdict: Verdict) -> str:
    ready = Counter(node.state for node in verdict.nodes)[State.READY]
    total = counted(len(verdict.nodes), "node")
    parts = [f"{ready:,} of {total} Ready" if verdict.nodes else "no nodes judged"]
    if excused := sum(bool(node.excused) for node in verdict.nodes):
        parts.append(f"{excused:,} excused")
    parts.append(counted(len(verdict.drift), "drifted object") if verdict.drift else "no drift")
    if verdict.warnings:
        parts.append(counted(len(verdict.warnings), "warning"))
    return ", ".join(parts)


def headline(verdict: Verdict) -> str:
    return f"{verdict.state}: {summary(verdict)}"


def excuse_of(node: NodeVerdict) -> str:
    if node.excused is None:
        return ""
    until = f" until {format_time(node.excused.until)}" if node.excused.until else ""
    return f"{node.excused.reason}{until}: {node.excused.message}".removesuffix(": ")


def since_of(cause: Cause, now: datetime | None = None) -> str:
    """Since when, and with `now` for how long. Empty where nothing tells."""
    if not cause.onsets:
        return ""
    first, last = min(cause.onsets), max(cause.onsets)
    said = f"Since {format_time(first)}" + (f" ({rough_duration(now - first)})" if now else "")
    if first == last:
        return said
    where = f" on {node}" if (node := cause.onsets[first]) else ""
    return f"{said}{where}, and the latest since {format_time(last)}"


def is_command(step: str) -> bool:
    """Whether a next step is a command to paste.

    Advice in words is a sentence, and opens with a capital.
    """
    return step[:1].islower()


def advice_and_command(step: str) -> tuple[str, str]:
    """A next step's words, and the command that it ends in, which must not be wrapped."""
    if is_command(step):
        return "", step
    advice, _, command = step.partition(": oc ")
    return (f"{advice}:", f"oc {command}") if step.count(": oc ") == 1 else (step, "")
