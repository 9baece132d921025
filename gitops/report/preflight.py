"""The views of a preflight: text, JSON and Markdown."""

from collections.abc import Iterator

from click import style

from gitops.contracts.disruptions import Disruption
from gitops.kube.quoting import counted, one_line
from gitops.preflight.model import Outcome, Preflight, PreflightFinding
from gitops.report import markup
from gitops.report.plan import words
from gitops.report.terminal import prose

_COLOURS = {
    Outcome.BLOCKED: "red",
    Outcome.UNKNOWN: "yellow",
    Outcome.CHANGES: "cyan",
    Outcome.FINE: "green",
}


def formatted(report: Preflight, output: str) -> str:
    """The report in the format that `-o` names."""
    return {"text": _text, "json": _json, "markdown": _markdown}[output](report)


def _headline(report: Preflight) -> str:
    unknown = sum(f.outcome is Outcome.UNKNOWN and not f.in_the_way for f in report.findings)
    count = len(report.obstacles)
    result = f"{counted(count, 'thing')} in the way" if count else "nothing known is in the way"
    start = f" from {report.from_}" if report.from_ else ""
    return f"{report.cluster}{start} to OpenShift {report.to}: {result}" + (
        f", {unknown:,}{' more' if count else ''} unknown" if unknown else ""
    )


def _label(finding: PreflightFinding) -> str:
    is_vital = finding.in_the_way and finding.outcome is Outcome.UNKNOWN
    return f"{finding.outcome}{', in the way' if is_vital else ''}"


def _disruption(disruption: Disruption) -> str:
    where = ", ".join(filter(None, (words.place(disruption), words.pace(disruption))))
    details = "".join(f". {label}: {value}" for label, value in words.details(disruption))
    return f"{words.title(disruption)}{f' ({where})' if where else ''}: {disruption.cause}{details}"


def _lines(report: Preflight) -> Iterator[str]:
    yield from prose(_headline(report), 0, 2)
    yield ""
    for finding in report.findings:
        label = style(_label(finding), fg=_COLOURS[finding.outcome], bold=True)
        yield f"{label}  {finding.topic}: {one_line(finding.subject)}"
        yield from prose(finding.message, 2)
        if finding.next:
            yield from prose(f"Next: {finding.next}", 2, 2)
    yield ""
    yield "Steps"
    for number, step in enumerate(report.steps, 1):
        yield from prose(f"{number}. {step.action}", 2, 3)
        for line in list(map(_disruption, step.disruptions)) or ["No disruption"]:
            yield from prose(line, 7, 2)


def _text(report: Preflight) -> str:
    return "\n".join(_lines(report))


def _json(report: Preflight) -> str:
    return report.model_dump_json(indent=2)


def _markdown(report: Preflight) -> str:
    findings = (
        map(markup.escape, (_label(f), f.topic, f.subject, f.message, f.next))
        for f in report.findings
    )
    steps = (
        (
            str(number),
            markup.escape(step.action),
            "<br>".join(markup.escape(_disruption(d)) for d in step.disruptions) or "None",
        )
        for number, step in enumerate(report.steps, 1)
    )
    return "\n\n".join(
        (
            f"## {markup.escape(_headline(report))}",
            markup.table(("Outcome", "Topic", "Of", "Finding", "Next"), findings),
            markup.table(("Step", "Do", "Disruption"), steps),
        )
    )
