"""The views of a lint report: text, JSON, Markdown, JUnit and GitHub's annotations."""

import os

import click
import orjson

from gitops.catalog import marks
from gitops.kube.paths import dotted_path
from gitops.kube.quoting import counted, one_line
from gitops.lint import Finding, Report, Severity
from gitops.report import markup

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow"}
# Keeps a comment well inside a forge's limit.
_MARKDOWN_ROWS = 50


def formatted(report: Report, output: str) -> str:
    """The report in the format that `-o` names. Under `github`, annotations say the rest."""
    views = {"text": text, "json": as_json, "markdown": markdown, "junit": junit, "github": summary}
    return views[output](report)


def place(finding: Finding) -> str:
    return one_line(f"{finding.file}:{finding.line}" if finding.line else finding.file)


def statement(finding: Finding) -> str:
    return one_line(f"{finding.object}: {finding.message}")


def summary(report: Report) -> str:
    counts = {s: sum(finding.severity is s for finding in report.findings) for s in Severity}
    found = " and ".join(counted(n, severity) for severity, n in counts.items() if n)
    line = f"{found or 'No findings'} in {counted(report.objects, 'object')}"
    if report.clusters > 1:
        line += f", checked as {report.clusters} separate sets since they repeat objects"
    if report.not_validated:
        line += f". No schema for {', '.join(report.not_validated)}: pass --crds or --kubeconfig"
    return one_line(line + ".")


def text(report: Report) -> str:
    lines = []
    for finding in report.findings:
        label = click.style(f"{finding.severity} [{finding.rule}]", fg=_COLOURS[finding.severity])
        lines += [f"{place(finding)}: {label} {statement(finding)}", f"  Fix: {finding.fix}"]
    return "\n".join([*lines, summary(report)])


def as_json(report: Report) -> str:
    findings = [
        {
            "rule": finding.rule,
            "severity": finding.severity,
            "file": one_line(finding.file),
            "line": finding.line,
            "kind": finding.object.kind,
            "namespace": finding.object.namespace,
            "name": finding.object.name,
            "path": dotted_path(finding.path),
            "message": finding.message,
            "fix": finding.fix,
        }
        for finding in report.findings
    ]
    head = {"apiVersion": marks.API_VERSION, "kind": "LintReport", "objects": report.objects}
    body = {"findings": findings, "notValidated": report.not_validated}
    return orjson.dumps(head | body, option=orjson.OPT_INDENT_2).decode()


def markdown(report: Report) -> str:
    worst_first = sorted(report.findings, key=lambda f: f.severity is not Severity.ERROR)
    rows = [
        (
            finding.severity,
            markup.code(finding.rule),
            markup.code(place(finding)),
            markup.escape(statement(finding)),
            markup.escape(finding.fix),
        )
        for finding in worst_first[:_MARKDOWN_ROWS]
    ]
    parts = ["## Lint", markup.escape(summary(report))]
    if rows:
        parts.append(markup.table(("Severity", "Rule", "Place", "Finding", "Fix"), rows))
    if (more := len(worst_first) - len(rows)) > 0:
        parts.append(f"And {more} more.")
    return "\n\n".join(parts)


def junit(report: Report) -> str:
    """JUnit XML that holds a failure exactly when `lint` exits with 1."""
    # Slow to import, and no other format needs it.
    from junitparser import Failure, TestCase, TestSuite

    from gitops.report.junit import document

    suite = TestSuite("lint")
    for finding in report.findings:
        failure = Failure(statement(finding), finding.severity.value)
        failure.text = f"{place(finding)}\nFix: {finding.fix}"
        case = TestCase(one_line(f"{finding.object} at {place(finding)}"), f"lint.{finding.rule}")
        case.result = [failure]
        suite.add_testcase(case)
    if not report.findings:
        suite.add_testcase(TestCase("No findings", "lint"))
    return document("lint", suite)


def annotation(finding: Finding, checkout: str) -> str:
    """A workflow command, which GitHub shows on a line if the file is named from the checkout."""
    file = _property(os.path.relpath(finding.file, checkout))
    body = _data(f"{statement(finding)}\nFix: {finding.fix}")
    return one_line(
        f"::{finding.severity} file={file},line={finding.line},title={finding.rule}::{body}"
    )


def _data(value: str) -> str:
    return value.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(value: str) -> str:
    return _data(value).replace(":", "%3A").replace(",", "%2C")
