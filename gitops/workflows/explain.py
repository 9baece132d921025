"""Looks up a reason code or a field of the spec."""

import re
import textwrap

from gitops.contracts.expectations import DEFAULT_DEADLINES
from gitops.contracts.reasons import REASONS, Reason
from gitops.errors import BadInputError, Problem, did_you_mean
from gitops.kube.quoting import one_line
from gitops.kube.units import format_duration
from gitops.spec.loading.fields import SpecField, find_field

_WIDTH = 80


def advice(reason: Reason) -> str:
    """The next step, with a word in capitals where a verdict has a name."""
    return reason.next(**{name: name.upper() for name in re.findall(r"{(\w+)}", reason.advice)})


def deadline(reason: Reason) -> str:
    if reason.step is None:
        return ""
    allowed = format_duration(DEFAULT_DEADLINES[reason.step])
    return f"NotReady after {allowed} (deadlines.{reason.step}), counted from {reason.clock}."


def _paragraph(words: str, indent: str = "  ") -> list[str]:
    return textwrap.wrap(words, _WIDTH, initial_indent=indent, subsequent_indent=indent)


def _reason_text(reason: Reason) -> list[str]:
    lines = [f"{reason.code} ({reason.effect})", *_paragraph(reason.meaning)]
    lines += _paragraph(deadline(reason))
    if step := advice(reason):
        lines += [
            "  Next:",
            *([f"    {step}"] if step.startswith("oc ") else _paragraph(step, "    ")),
        ]
    if reason.in_spec:
        lines += ["  With a spec:", *_paragraph(advice(reason.for_reader(True)), "    ")]
    return lines


def _cause_texts() -> dict[str, list[str]]:
    # Only a cause's code need pay for these imports.
    from gitops.judge.causes import CAUSES
    from gitops.judge.diagnoses import IN_GIT, IN_GIT_MEANING

    texts = {code: [*_paragraph(r.meaning), f"  Source: {r.source}"] for code, r in CAUSES.items()}
    texts[IN_GIT] = _paragraph(IN_GIT_MEANING)
    return {code: [f"{code} (Cause)", *lines] for code, lines in texts.items()}


def _field_text(field: SpecField) -> list[str]:
    presence = "required" if field.required else field.default and f"default {field.default}"
    lines = [f"{field.path} ({', '.join(filter(None, (field.type, presence)))})"]
    lines += _paragraph(field.description)
    for child in field.children:
        lines += ["", f"  {child.name} ({child.type})", *_paragraph(child.description, "    ")]
    return lines


def explain(topic: str) -> str:
    """What a reason code or a field of the spec means.

    A reason in its own spelling wins over a field, and a field over a reason in another case.
    """
    if topic in REASONS:
        return "\n".join(_reason_text(REASONS[topic]))
    try:
        return "\n".join(_field_text(find_field(topic)))
    except BadInputError as error:
        field_hint = error.problems[0].hint
    for code, reason in REASONS.items():
        if code.casefold() == topic.casefold():
            return "\n".join(_reason_text(reason))
    causes = _cause_texts()
    for code, lines in causes.items():
        if code.casefold() == topic.casefold():
            return "\n".join(lines)
    reason_hint = did_you_mean(topic, [*REASONS, *causes])
    hint = (reason_hint or field_hint) if topic[:1].isupper() else (field_hint or reason_hint)
    message = f"{one_line(topic, 200)} is no reason code, and names no one field of a spec"
    raise BadInputError(Problem(message, hint=hint))


def reason_codes() -> str:
    width = max(map(len, REASONS))
    return "\n".join(f"{code:{width}}  {REASONS[code].effect}" for code in sorted(REASONS))
