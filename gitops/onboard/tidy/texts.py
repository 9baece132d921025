"""Rewrites a YAML file so that no comment is lost, and so that short lists take one line."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any, NamedTuple

from gitops.errors import BadInputError
from gitops.kube.yaml.editing import rewrite
from gitops.kube.yaml.fragments import Manner
from gitops.kube.yaml.layout import Entry, Node, column, line_end, read_layout, starts_its_line
from gitops.kube.yaml.reader import FieldPath, read_value
from gitops.kube.yaml.scalars import Dialect, as_kustomize

_WIDTH = 100
_FOLDED_DEPTH = 2


class Comment(NamedTuple):
    #: Of the entry that it stands above or beside.
    path: FieldPath
    text: str


def _entries(node: Node, above: FieldPath = ()) -> Iterator[tuple[FieldPath, Entry, Node]]:
    for entry in node.entries:
        yield (*above, entry.step), entry, node
        yield from _entries(entry.value, (*above, entry.step))


def _placed_comments(text: str) -> Iterator[tuple[Comment, int, int]]:
    """Each comment with its span. Those above the first entry and below the last have no path."""
    entries = list(_entries(read_layout(text)[0]))
    # Within these a `#` is text. A literal block's first line may still end in a comment.
    spans = [(entry.start, entry.indicator) for _, entry, _ in entries] + [
        (line_end(text, node.start) if node.style in ("|", ">") else node.start, node.end)
        for node in (entry.value for _, entry, _ in entries)
        if not (node.is_mapping or node.is_list)
    ]
    spans = sorted(span for span in spans if span[0] < span[1])
    start = -1
    while (start := text.find("#", start + 1)) >= 0:
        if (begun := bisect(spans, start, key=itemgetter(0))) and start < spans[begun - 1][1]:
            continue
        end, earlier = line_end(text, start), bisect(entries, start, key=lambda e: e[1].start)
        index = earlier if starts_its_line(text, start) else earlier - 1
        path = entries[index][0] if earlier and index < len(entries) else ()
        yield Comment(path, text[start:end].rstrip()), start, end
        start = end


def comments_in(text: str) -> list[Comment]:
    return [comment for comment, _, _ in _placed_comments(text)]


def without_comments(text: str, unwanted: Sequence[Comment]) -> str:
    gone = set(unwanted)
    for comment, start, end in reversed(list(_placed_comments(text))):
        if comment in gone:
            head = text[:start].rstrip(" \t")
            text = head + text[end + (head[-1:] in ("", "\n")) :]
    return text


def with_comments(text: str, comments: Sequence[Comment]) -> str:
    """Puts each above its entry, or above the nearest that holds it, or else at the end."""
    starts = {
        path: entry.start
        for path, entry, parent in _entries(read_layout(text)[0])
        if parent.is_block and starts_its_line(text, entry.start)
    }
    above: dict[int, list[str]] = {}
    for path, comment in comments:
        nearest = (starts[path[:n]] for n in range(len(path), 0, -1) if path[:n] in starts)
        above.setdefault(next(nearest, -1), []).append(comment)
    last = "".join(f"{comment}\n" for comment in above.pop(-1, []))
    for start, lines in sorted(above.items(), reverse=True):
        indent = " " * column(text, start)
        text = text[:start] + "".join(f"{line}\n{indent}" for line in lines) + text[start:]
    return text.removesuffix("\n") + "\n" + last if last else text


def holds(value: Any, path: FieldPath) -> bool:
    """An item of a list counts as its list does, since items move."""
    for step in path:
        if isinstance(step, int):
            break
        if not (isinstance(value, dict) and step in value):
            return False
        value = value[step]
    return True


def rewritten(
    text: str, value: Any, dialect: Dialect = as_kustomize, moved: Sequence[Comment] = ()
) -> str:
    """The text that means `value`. It keeps all its comments but those `moved` to another file."""
    elsewhere = set(moved)
    before = [comment for comment in comments_in(text) if comment not in elsewhere]
    loose = {comment for comment in before if not holds(value, comment.path)}
    text = rewrite(without_comments(text, [*moved, *loose]), value, dialect=dialect)
    left = Counter(comment.text for comment in comments_in(text))
    lost = []
    for comment in before:
        if left[comment.text] and comment not in loose:
            left[comment.text] -= 1
        else:
            lost.append(comment)
    return with_comments(text, lost)


def _on_one_line(text: str, node: Node, depth: int) -> str | None:
    """None where it is too deep, or holds what only a block can."""
    source = text[node.start : node.end]
    if node.is_alias or node.event.anchor or node.event.tag:
        return None
    if not (node.is_mapping or node.is_list):
        if "\n" in source or not source:
            return None
        # Some readers end a bare word at a colon, if it stands between brackets.
        is_bare_text = not node.style and isinstance(as_kustomize(source), str)
        return (
            Manner().inline(source, in_flow=True) if is_bare_text and _has_marks(source) else source
        )
    if not depth:
        return None
    parts = []
    for entry in node.entries:
        if (inner := _on_one_line(text, entry.value, depth - 1)) is None:
            return None
        parts.append(f"{text[entry.start : entry.indicator]} {inner}" if node.is_mapping else inner)
    return ("{%s}" if node.is_mapping else "[%s]") % ", ".join(parts)


def _has_marks(word: str) -> bool:
    return any(mark in word for mark in ",[]{}:?")


def folded(
    text: str, is_foldable: Callable[[FieldPath], bool], dialect: Dialect = as_kustomize
) -> str:
    """Puts each short list or mapping that holds no comment on the line of its key."""
    commented = [start for _, start, _ in _placed_comments(text)]
    splices: list[tuple[int, int, str]] = []
    for path, entry, parent in _entries(read_layout(text)[0]):
        node = entry.value
        is_inside = bool(splices) and entry.start < splices[-1][1]
        if is_inside or not (node.is_block and parent.is_block and is_foldable(path)):
            continue
        line = _on_one_line(text, node, _FOLDED_DEPTH)
        has_comment = bisect(commented, entry.start) < bisect(commented, line_end(text, node.end))
        if line and not has_comment and column(text, entry.indicator) + len(line) < _WIDTH:
            splices.append((entry.indicator, node.end, f" {line}"))
    shorter = text
    for start, end, line in reversed(splices):
        shorter = shorter[:start] + line + shorter[end:]
    with suppress(BadInputError):
        if repr(read_value(shorter, "", dialect)) == repr(read_value(text, "", dialect)):
            return shorter
    return text
