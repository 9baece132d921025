"""What `accept` did, for a terminal, and as the body of a pull request."""

import difflib
from collections import defaultdict
from collections.abc import Iterator

from click import style

from gitops.accept.model import Acceptance, FileChange, Left, Why
from gitops.kube.quoting import counted, one_line, some
from gitops.kube.text_files import decode
from gitops.kube.units import format_time
from gitops.plan.model import Plan
from gitops.report.markup import code, escape, table
from gitops.report.plan.markdown import markdown as plan_markdown
from gitops.report.plan.text import cluster_lines
from gitops.report.terminal import prose
from gitops.report.verdict import words
from gitops.report.verdict.text import drift_lines

_PATHS = 5
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
# The rows that each part of a pull request may have. One that is too large tries the next.
_ROWS = (100, 20, 3)
_AFTER_THE_FACT = (
    "The cluster has these values already, so this is what they set off when they were made, "
    "or will on a node that has yet to take them."
)


def _left(found: Acceptance) -> dict[Why, list[Left]]:
    by_reason: dict[Why, list[Left]] = defaultdict(list)
    for left in sorted(found.left, key=lambda left: list(Why).index(left.why)):
        by_reason[left.why].append(left)
    return by_reason


def amount(found: Acceptance) -> str:
    fields = counted(sum(len(taken.drift.fields) for taken in found.taken), "field")
    return f"{fields} of {counted(len(found.taken), 'object')}"


def _headline(found: Acceptance, is_written: bool) -> str:
    if found.has_failed:
        return "nothing was written, since some of the drift would stay. --only chooses the rest"
    if not found.taken:
        return "nothing to accept"
    return f"accepted {amount(found)}" if is_written else f"would accept {amount(found)}"


def _diff(change: FileChange) -> Iterator[str]:
    old, new = (decode(d or b"", change.path).splitlines() for d in (change.old, change.new))
    sides = ((change.old, "a"), (change.new, "b"))
    names = ("/dev/null" if data is None else f"{side}/{change.path}" for data, side in sides)
    for line in difflib.unified_diff(old, new, next(names), next(names), lineterm=""):
        # The bars keep the indentation.
        printable = one_line(f"|{line}|")[1:-1]
        yield style(printable, fg=_COLOURS[line[0]]) if line[0] in _COLOURS else printable


def _text_blocks(found: Acceptance, is_written: bool) -> Iterator[list[str]]:
    lines = [style("Drift", bold=True)] if found.taken else []
    for taken in found.taken:
        lines += [*drift_lines(taken.drift), *(f"    into {one_line(p)}" for p in taken.places)]
    yield lines
    yield [line for change in found.files if not change.is_generated for line in _diff(change)]
    if rendered := [change.path for change in found.files if change.is_generated]:
        yield prose(f"Rendered: {some(rendered, _PATHS)}", 0, 2)
    if found.plan:
        yield [style("Plan", bold=True), *prose(_AFTER_THE_FACT), *cluster_lines(found.plan)]
    for why, objects in _left(found).items():
        lines = prose(f"Not accepted. {why.value}:", 0, 2)
        for left in objects:
            lines += prose(f"{left.drift.type} {words.object_name(left.drift)}", 2, 4)
            lines += [f"    {one_line(field.path)}" for field in left.drift.fields]
            lines += prose(left.cause and f"Cause: {left.cause}", 4, 2)
        yield lines
    yield [line for text in found.warnings for line in prose(f"Warning: {text}", 0, 2)]
    limits = (f"Not checked ({limit.reason}): {limit.message}" for limit in found.not_checked)
    yield [line for text in limits for line in prose(text, 0, 2)]
    yield prose(f"{found.cluster}: {_headline(found, is_written)}", 0, 2)


def text(found: Acceptance, *, is_written: bool) -> str:
    return "\n\n".join("\n".join(block) for block in _text_blocks(found, is_written) if block)


def _listed(items: list[str], most: int) -> str:
    rest = [f"and {len(items) - most:,} more"] if items[most:] else []
    return "\n".join(f"- {item}" for item in (*items[:most], *rest))


def _markdown_blocks(found: Acceptance, most: int) -> Iterator[str]:
    rows = [
        [
            code(words.object_name(taken.drift)),
            *map(code, (one_line(field.path, 200), *words.shown_values(field))),
            code(one_line(field.manager or "", 200)) or "not on record",
            format_time(field.time) if field.time else "",
        ]
        for taken in found.taken
        for field in taken.drift.fields
    ]
    yield table(("Object", "Field", "Git", "Live", "By", "When"), rows[:most])
    if rows[most:]:
        yield f"And {counted(len(rows) - most, 'more field')}."
    places = dict.fromkeys(one_line(p, 300) for taken in found.taken for p in taken.places)
    yield "Written to:\n\n" + _listed([code(place) for place in places], most)
    for why, objects in _left(found).items():
        items = [
            " ".join((code(words.object_name(d)), some([code(f.path) for f in d.fields], _PATHS)))
            for d in (left.drift for left in objects)
        ]
        yield f"**Not included.** {escape(why.value)}:\n\n{_listed(items, most)}"
    if found.warnings:
        yield "**Warnings**\n\n" + _listed([escape(one_line(w, 600)) for w in found.warnings], most)


def markdown(found: Acceptance, revision: str, limit: int) -> str:
    """At most `limit` bytes, of which the plan may have half. The drift must have been redacted."""
    plan = Plan(base=revision, clusters=[found.plan] if found.plan else [])
    tail = f"{plan_markdown(plan, limit // 2)}\n\n{_AFTER_THE_FACT}"
    bodies = ("\n\n".join([*_markdown_blocks(found, most), tail]) for most in _ROWS)
    return next((body for body in bodies if len(body.encode(errors="replace")) <= limit), tail)
