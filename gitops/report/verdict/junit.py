"""The verdict as JUnit XML: it holds a failure exactly when `check` exits with 1."""

from collections.abc import Iterable, Iterator, Sequence

from junitparser import Error, Failure, Skipped, TestCase, TestSuite

from gitops.contracts.verdict import Check, NodeVerdict, State, Verdict
from gitops.drift import redact
from gitops.kube.quoting import one_line
from gitops.kube.units import format_time
from gitops.report.junit import document
from gitops.report.verdict.causes import link_and_reason, root_checks
from gitops.report.verdict.text import drift_lines
from gitops.report.verdict.words import excuse_of, headline, object_name

_Result = Failure | Error | Skipped


def _case(name: str, result: _Result | None = None, details: Iterable[str] = ()) -> TestCase:
    case = TestCase(one_line(name))
    if result is not None:
        if said := "\n".join(map(one_line, details)):
            result.text = said
        case.result = [result]
    return case


def _result(state: State, message: str) -> _Result | None:
    if state is State.READY:
        return None
    return (Error if state is State.UNKNOWN else Failure)(one_line(message), state.value)


def _details(checks: Sequence[Check]) -> Iterator[str]:
    for check, folded in root_checks(checks):
        yield f"{link_and_reason(check)}: {check.message}"
        if folded:
            yield f"Held up by it: {', '.join(folded)}"
        if check.next:
            yield f"Next: {check.next}"


def _cluster_cases(verdict: Verdict) -> Iterator[TestCase]:
    yield _case("State", _result(verdict.state, headline(verdict)))
    for check in verdict.checks:
        result = _result(check.state, f"{check.reason}: {check.message}")
        yield _case(check.check, result, _details([check]))
    for limit in verdict.not_checked:
        yield _case(limit.reason, Skipped(one_line(limit.message)))


def _node_case(node: NodeVerdict) -> TestCase:
    first = node.first_broken
    result = _result(node.state, f"{first.reason}: {first.message}" if first else node.state)
    if result is not None and node.excused:
        result = Skipped(one_line(excuse_of(node)))
    return _case(node.name, result, _details(node.checks))


def _drift_cases(verdict: Verdict) -> Iterator[TestCase]:
    for drift in verdict.drift:
        failure = Failure(one_line(f"{drift.type} {object_name(drift)}"), drift.type.value)
        yield _case(object_name(drift), failure, drift_lines(redact(drift)))
    for drift in verdict.ignored_drift:
        yield _case(object_name(drift), Skipped(one_line(f"Ignored: {drift.ignored_because}")))
    if not verdict.drift:
        yield _case("No drift")


def junit(verdict: Verdict) -> str:
    suites = []
    parts = {
        "cluster": list(_cluster_cases(verdict)),
        "nodes": [_node_case(node) for node in verdict.nodes],
        "drift": list(_drift_cases(verdict)),
    }
    for part, cases in parts.items():
        suite = TestSuite(one_line(f"{verdict.cluster}.{part}"))
        suite.timestamp = format_time(verdict.observed_at).removesuffix("Z")
        for case in cases:
            case.classname = suite.name
        if part == "cluster":
            for notice in verdict.warnings:
                suite.add_property(f"warning.{one_line(notice.reason)}", one_line(notice.message))
        suite.add_testcases(cases)
        suites.append(suite)
    return document(one_line(verdict.cluster), *suites)
