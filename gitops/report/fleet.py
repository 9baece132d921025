"""What `status` prints: the fleet's verdicts, one row a cluster."""

import json
from collections import Counter
from collections.abc import Sequence

import click

from gitops.contracts.verdict import State, Verdict, worst
from gitops.kube.quoting import counted, one_line, some
from gitops.kube.units import format_time
from gitops.report import markup, versions
from gitops.report.terminal import COLOURS, columns
from gitops.report.verdict.causes import causes, reason_and_cause
from gitops.report.verdict.words import object_name

_HEADER = ("Cluster", "State", "Nodes", "Drift", "Revision", "Observed")


def formatted(verdicts: Sequence[Verdict], output: str, by_version: bool = False) -> str:
    """The verdicts in the format that `-o` names. JSON holds the versions in any case."""
    views = {"text": text, "json": as_json, "markdown": markdown, "junit": junit}
    if by_version:
        views |= {"text": versions.text, "markdown": versions.markdown}
    return views[output](verdicts)


def first_problem(verdict: Verdict, dated: bool = False) -> str:
    """Why the cluster is not fine, on one line."""
    if verdict.is_fine:
        return ""
    first = next((cause for cause in causes(verdict) if not cause.excused), None)
    if verdict.state is not State.READY and first:
        everywhere = len(first.nodes) == len(verdict.nodes) > 1
        where = f" on {some(first.nodes, 2)}" if first.nodes and not everywhere else ""
        why = reason_and_cause(first.check.reason, first.check.cause)
        said = f"{why}{where}: {first.check.message}".removesuffix(": ")
        since = f" (since {format_time(min(first.onsets))})" if dated and first.onsets else ""
        return one_line(said + since)
    if verdict.drift:
        return one_line("drift in " + some([object_name(drift) for drift in verdict.drift], 2))
    return verdict.state


def text(verdicts: Sequence[Verdict]) -> str:
    rows = [[title.upper() for title in _HEADER]]
    for verdict in verdicts:
        name, state, *rest = _cells(verdict)
        rows.append([name, click.style(state, fg=COLOURS[verdict.state]), *rest])
    lines = columns(rows)
    problems = [
        f"{one_line(v.cluster)}: {first_problem(v, dated=True)}" for v in verdicts if not v.is_fine
    ]
    return "\n\n".join(filter(None, ["\n".join(lines), "\n".join(problems), _total(verdicts)]))


def markdown(verdicts: Sequence[Verdict]) -> str:
    rows = (map(markup.escape, [*_cells(v), first_problem(v, dated=True)]) for v in verdicts)
    return f"{markup.table([*_HEADER, 'Cause'], rows)}\n\n{_total(verdicts)}"


def as_json(verdicts: Sequence[Verdict]) -> str:
    clusters = [verdict.model_dump(mode="json") for verdict in verdicts]
    return json.dumps({"state": worst(v.state for v in verdicts), "clusters": clusters}, indent=2)


def junit(verdicts: Sequence[Verdict]) -> str:
    """JUnit XML with one case a cluster. It holds a failure when `status` exits with 1."""
    # Slow to import, and no other format needs it.
    from junitparser import Error, Failure, TestCase, TestSuite

    from gitops.report.junit import document

    suite = TestSuite("fleet")
    for verdict in verdicts:
        case = TestCase(one_line(verdict.cluster), suite.name)
        if not verdict.is_fine:
            kind = "Drift" if verdict.state is State.READY else verdict.state.value
            outcome = Error if verdict.state is State.UNKNOWN else Failure
            case.result = [outcome(first_problem(verdict), kind)]
        suite.add_testcase(case)
    if not verdicts:
        case = TestCase("Verdicts", suite.name)
        case.result = [Error("no verdict was found", State.UNKNOWN.value)]
        suite.add_testcase(case)
    return document("fleet", suite)


def _cells(verdict: Verdict) -> list[str]:
    ready = sum(node.state is State.READY for node in verdict.nodes)
    is_read = bool(verdict.revision or verdict.manifest_digest or verdict.nodes)
    return [
        one_line(verdict.cluster),
        verdict.state,
        f"{ready}/{len(verdict.nodes)}" if verdict.nodes else "-",
        str(len(verdict.drift)) if verdict.drift or verdict.state is not State.UNKNOWN else "-",
        one_line(verdict.revision or "-")[:8],
        format_time(verdict.observed_at) if is_read else "-",
    ]


def _total(verdicts: Sequence[Verdict]) -> str:
    states = Counter(verdict.state for verdict in verdicts)
    parts = [f"{states[state]} {state}" for state in State if states[state]]
    if drifted := sum(bool(verdict.drift) for verdict in verdicts):
        parts.append(f"{drifted} with drift")
    return f"{counted(len(verdicts), 'cluster')}: {', '.join(parts) or 'no verdict was found'}"
