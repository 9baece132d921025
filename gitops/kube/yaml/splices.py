"""The three changes to a YAML text: replace a value, add an entry, and remove one.

None of them is checked here. `editing` reads each result back.
"""

import re
from typing import Any

from gitops.kube.yaml.fragments import Manner, literal
from gitops.kube.yaml.layout import Entry, Node, column, line_end, next_token, starts_its_line

_COMMENT = re.compile(r"[ \t]+#.*")
_OCTAL = re.compile(r"0[0-7]{3,4}")


def _joined(head: str, middle: str, tail: str) -> str:
    # Without its last line break, a literal block at the end of the file would mean other text.
    needs_break = not tail and re.search(r" \|(?: +#.*)?\n", middle)
    return head + middle + ("\n" if needs_break else tail)


def replace(text: str, parent: Node, entry: Entry, value: Any, manner: Manner) -> str:
    old = entry.value
    anchor = f"&{old.event.anchor} " if old.event.anchor and not old.is_alias else ""
    is_collection = isinstance(value, dict | list) and bool(value)
    fits_a_line = (old.is_flow and bool(old.entries)) if is_collection else True
    was_inline = not old.is_block and old.style not in ("|", ">")
    if parent.is_flow or (was_inline and fits_a_line and not manner.is_literal(value)):
        written = manner.inline(value, old.style, in_flow=parent.is_flow)
        if type(value) is int and value > 0 and _OCTAL.fullmatch(text[old.start : old.end]):
            written = f"0{value:o}"
        if old.start == old.end:
            written = (" " if text[old.start - 1] in ":-" else ": ") + written
        return text[: old.start] + anchor + written + text[old.end :]

    at, end = column(text, entry.start), line_end(text, old.end)
    written = manner.after_indicator(value, at, parent.is_list)
    body = re.search(r"\n( +)\S", text[old.start : old.end]) if old.style in ("|", ">") else None
    if body and manner.is_literal(value):
        written = " " + literal(value, len(body[1]))
    if anchor and not is_collection:
        written = " " + anchor + written[1:]
    # The comment beside the old value stays on the first line.
    if was_inline:
        comment = _COMMENT.match(text, old.end)
    else:
        first_entry = old.entries[0].start if old.entries else end
        header_end = min(first_entry, line_end(text, entry.indicator))
        comment = _COMMENT.search(text, entry.indicator, header_end)
    first, newline, rest = written.partition("\n")
    written = first + (comment[0] if comment else "") + newline + rest
    return _joined(text[: entry.indicator], written, text[end:])


def add(text: str, parent: Node, index: int, step: str | int, value: Any, manner: Manner) -> str:
    """Adds an entry before the one at `index`, or last, to a collection that has entries."""
    neighbour = parent.entries[max(index - 1, 0)]
    quote = neighbour.value.style if parent.is_list else ""
    at = column(text, neighbour.start)
    new_line = "\n" + " " * at
    if parent.is_flow:
        written = manner.flow_entry(step, value, quote)
        gap = new_line if starts_its_line(text, neighbour.start) else " "
        if index == 0:
            return f"{text[: neighbour.start]}{written},{gap}{text[neighbour.start :]}"
        end = neighbour.value.end
        rest = text[end : line_end(text, end)]
        if gap == new_line and (beside := re.fullmatch(r"( *,)?([ \t]+#.*)", rest)):
            return (
                f"{text[:end]},{beside[2]}{gap}{written}{beside[1] or ''}{text[end + len(rest) :]}"
            )
        return f"{text[:end]},{gap}{written}{text[end:]}"
    if parent.is_list and neighbour.value.is_flow and neighbour.value.entries:
        written = "- " + manner.inline(value)
    else:
        written = manner.block_entry(step, value, at, quote)
    if index == 0:
        return text[: neighbour.start] + written + new_line + text[neighbour.start :]
    end = line_end(text, neighbour.value.end)
    return _joined(text[:end], new_line + written, text[end:])


def remove(text: str, parent: Node, entry: Entry) -> str:
    """Removes one of several entries, with the comments inside it and beside it."""
    index = parent.entries.index(entry)
    start, end = entry.start, entry.value.end
    is_last = index == len(parent.entries) - 1
    if parent.is_flow:
        has_comma = text.startswith(",", after := next_token(text, end))
        end = after + 1 if has_comma else end
        rest = text[end : line_end(text, end)]
        if starts_its_line(text, start) and (not rest.strip() or _COMMENT.match(rest)):
            start, end = start - column(text, start) - 1, end + len(rest)
        elif not is_last:
            end += len(rest) - len(rest.lstrip()) if not _COMMENT.match(rest) else 0
        elif not starts_its_line(text, start):
            start = len(text[:start].rstrip(" "))
        if has_comma:
            return text[:start] + text[end:]
        comma = next_token(text, parent.entries[index - 1].value.end)
        return text[:comma] + text[comma + 1 : start] + text[end:]
    end = line_end(text, end)
    if not starts_its_line(text, start):
        # It shares its line with a dash, which what follows takes over.
        return text[:start] + text[end:].lstrip()
    start -= column(text, start)
    return text[:start] + text[end + 1 :] if end < len(text) else text[: start - 1]
