"""The page of reason codes, from their registry."""

from gitops.contracts import reasons
from gitops.contracts.reasons import Reason
from gitops.judge.causes import CAUSES
from gitops.judge.diagnoses import IN_GIT, IN_GIT_MEANING
from gitops.report.markup import code, escape, table
from gitops.workflows.explain import advice, deadline

PATH = "docs/reasons.md"
_AREAS = {
    "Any link, and groups": reasons.common,
    "Operators and prerequisites": reasons.platform,
    "Hosts and hardware": reasons.host,
    "Drivers": reasons.drivers,
    "Pods": reasons.pods,
    "Devices and counts": reasons.devices,
    "DRA": reasons.dra,
    "Networks": reasons.networking,
    "Drift": reasons.drift,
    "Published verdicts": reasons.publishing,
}
_INTRODUCTION = """\
# Reason codes

<!-- `make docs` generates this page. -->

Every code that a [verdict](check.md) can carry. `gpu-gitops explain CODE` prints the same entry.
Codes are stable and their number may grow, so a program should pass over one that it does not know.
"""
_CAUSES = """\
## Causes

A broken link has one of these as its [`cause`](check.md#causes) where the API shows it.
"""


def _row(reason: Reason) -> tuple[str, ...]:
    step = advice(reason)
    meaning = escape(f"{reason.meaning} {deadline(reason)}")
    return (
        code(reason.code),
        reason.effect,
        meaning,
        (code if step.startswith("oc ") else escape)(step),
    )


def page() -> str:
    sections = []
    for title, module in _AREAS.items():
        rows = [_row(value) for value in vars(module).values() if isinstance(value, Reason)]
        sections.append(
            f"## {title}\n\n{table(('Code', 'Effect', 'Meaning', 'Next step'), rows)}\n"
        )
    rows = [(code(c.code), escape(c.meaning), code(c.source)) for c in CAUSES.values()]
    rows.append((code(IN_GIT), escape(IN_GIT_MEANING), ""))
    causes = table(("Cause", "Meaning", "Source, on GitHub"), rows)
    return "\n".join([_INTRODUCTION, *sections, f"{_CAUSES}\n{causes}\n"])
