"""Edits YAML text in place, so that the diff is the changed lines alone.

Comments, order, quoting, indentation, line endings and a BOM stay. Each result is read back, and
is returned only if every document means exactly what was asked. An alias stays for as long as it
gives the right value, and is written out otherwise.

`document` counts as `read_documents` does, and `dialect` is how the file's reader takes bare words.
"""

import copy
import difflib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import Any, Literal

from gitops.errors import BadInputError, Problem
from gitops.kube.paths import dotted_path
from gitops.kube.text_files import plain_newlines, with_newlines_of
from gitops.kube.yaml import splices
from gitops.kube.yaml.fragments import Indent, Manner, indents_in
from gitops.kube.yaml.layout import Entry, Node, column, line_end, read_layout, starts_its_line
from gitops.kube.yaml.reader import FieldPath, read_documents
from gitops.kube.yaml.scalars import Dialect, as_kubectl

_MERGE = "<<"
#: Up to this many, to read the whole text after each costs no more than to take it apart.
_FEW_STEPS = 2


class UneditableError(BadInputError):
    """The text has no such place, or is written in a way that the edit would not survive."""

    def __init__(self, path: FieldPath) -> None:
        super().__init__(
            Problem(f"{dotted_path(path) or 'the document'} cannot be edited in place")
        )


def set_value(
    text: str, path: FieldPath, value: Any, document: int = 0, dialect: Dialect = as_kubectl
) -> str:
    """Sets a value, and makes the mappings on the way to it. A list's length appends to it."""
    root = _document(text, document, dialect)
    return rewrite(text, with_value(root, path, value), document, dialect)


def remove_value(
    text: str, path: FieldPath, document: int = 0, dialect: Dialect = as_kubectl
) -> str:
    """Removes a key or an item. A collection that loses its last one stays, as `{}` or `[]`."""
    root = _document(text, document, dialect)
    value_in(root, path)
    del value_in(root, path[:-1])[path[-1]]
    return rewrite(text, root, document, dialect)


def rewrite(text: str, value: Any, document: int = 0, dialect: Dialect = as_kubectl) -> str:
    """Makes a document mean `value`. A new key goes after the one that precedes it in `value`."""
    source = _Source(plain_newlines(text), dialect)
    wanted = list(source.values)
    if not 0 <= document < len(wanted):
        raise UneditableError(())
    wanted[document] = value
    return with_newlines_of(text, _by_sections(source, wanted) or source.meaning(wanted).text)


def with_value(root: Any, path: FieldPath, value: Any) -> Any:
    """Returns a copy of plain data with a value set, as `set_value` sets it."""
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, str) and isinstance(root, dict | None):
        return (root or {}) | {step: with_value((root or {}).get(step), rest, value)}
    items = [] if root is None else root
    if not (isinstance(step, int) and isinstance(items, list) and 0 <= step <= len(items)):
        raise UneditableError(path)
    old = items[step] if step < len(items) else None
    return [*items[:step], with_value(old, rest, value), *items[step + 1 :]]


def _document(text: str, document: int, dialect: Dialect) -> Any:
    return copy.deepcopy(
        value_in([d.value for d in read_documents(plain_newlines(text), "", dialect)], (document,))
    )


def value_in(value: Any, path: FieldPath) -> Any:
    """Returns what plain data holds at a path. Raises where it has no such place."""
    for step in path:
        keys = (
            value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
        )
        if step not in keys:
            raise UneditableError(path)
        value = value[step]
    return value


def _size(value: Any) -> int:
    children = value.values() if isinstance(value, dict) else value if type(value) is list else ()
    return 1 + sum(map(_size, children))


@dataclass(frozen=True)
class _Step:
    verb: Literal["replace", "add", "remove", "unmerge"]
    #: It starts with the document's index.
    path: FieldPath
    value: Any = None
    #: The key that a new one follows.
    follows: str | None = None


def _steps(path: FieldPath, old: Any, new: Any, dialect: Dialect) -> Iterator[_Step]:
    """Yields nothing if the values are the same. Only the first step is sure to be right."""
    if isinstance(old, dict) and isinstance(new, dict):
        if len(path) > 1 and bool(old) != bool(new):
            yield _Step("replace", path, new)
        follows = None
        for key, value in new.items():
            if key in old:
                yield from _steps((*path, key), old[key], value, dialect)
            else:
                yield _Step("add", (*path, key), value, follows)
            follows = key
        yield from (_Step("remove", (*path, key)) for key in old if key not in new)
    elif isinstance(old, list) and isinstance(new, list):
        yield from _list_steps(path, old, new, dialect)
    elif not _is_same_scalar(old, new, dialect):
        yield _Step("replace", path, new)


def _is_same_scalar(old: Any, new: Any, dialect: Dialect) -> bool:
    if isinstance(old, dict | list) or isinstance(new, dict | list):
        return False
    if old == new:
        return isinstance(old, bool) == isinstance(new, bool)
    # A dialect may leave numbers as text.
    return not isinstance(new, str) and repr(dialect(Manner().inline(new))) == repr(old)


def _list_steps(
    path: FieldPath, old: list[Any], new: list[Any], dialect: Dialect
) -> Iterator[_Step]:
    """Finds the first item to mend, so that the others keep their lines and their comments."""
    pairs = enumerate(zip(old, new, strict=False))
    differing = (i for i, (a, b) in pairs if any(_steps((*path, i), a, b, dialect)))
    index = next(differing, min(len(old), len(new)))
    place, before, after = (*path, index), old[index:], new[index:]
    if not (before or after):
        return
    if not path:
        yield from _steps(place, before[0], after[0], dialect)
        return
    if len(path) > 1 and not (old and new):
        yield _Step("replace", path, new)
    matcher = difflib.SequenceMatcher(None, [*map(repr, before)], [*map(repr, after)], False)
    _, _, gone, _, come = matcher.get_opcodes()[0]
    if gone > come and (not come or _nearest(after[0], before[:gone])):
        yield _Step("remove", place)
    elif come > gone and (not gone or _nearest(before[0], after[:come])):
        yield _Step("add", place, after[0])
    else:
        yield from _steps(place, before[0], after[0], dialect)


def _nearest(item: Any, candidates: list[Any]) -> int:
    ratios = [difflib.SequenceMatcher(None, repr(item), repr(c)).quick_ratio() for c in candidates]
    return ratios.index(max(ratios))


class _Source:
    def __init__(self, text: str, dialect: Dialect, elsewhere: Sequence[Indent] = ()) -> None:
        self.text, self.dialect, self.elsewhere = text, dialect, elsewhere
        self.values = [document.value for document in read_documents(text, "", dialect)]

    @cached_property
    def roots(self) -> list[Node]:
        return [root for root in read_layout(self.text) if not self._is_empty(root)]

    def steps_to(self, wanted: list[Any]) -> Iterator[_Step]:
        return _steps((), self.values, wanted, self.dialect)

    def meaning(self, wanted: list[Any]) -> "_Source":
        """The text whose documents are the wanted ones."""
        source = self
        # Each step mends one value or writes out one alias, so this many are enough.
        for _ in range(3 * (_size(self.values) + _size(wanted))):
            if (step := next(source.steps_to(wanted), None)) is None:
                return source
            source = source.after(step)
        raise UneditableError(())

    def after(self, step: _Step) -> "_Source":
        """The text with the step taken, or with an alias in its way written out."""
        roots = self.roots
        step = self._through_aliases(roots, step)
        if step.verb == "unmerge":
            return self._unmerged(_node_at(roots, step.path), step.path)
        manner = Manner.of(self.text, roots[int(step.path[0])], self.elsewhere)
        # A comment below a literal block can pass for one of its lines. Quotes always work.
        for attempt in (manner, replace(manner, has_literals=False)):
            with suppress(BadInputError):
                spliced = self._spliced(roots, step, attempt)
                edited = _Source(spliced, self.dialect, self.elsewhere)
                if edited._shows(step) and len(edited.values) == len(self.values):
                    return edited
        raise UneditableError(step.path[1:])

    def _is_empty(self, root: Node) -> bool:
        is_bare = not (root.is_block or root.is_flow or root.is_alias or root.style)
        return is_bare and self.dialect(root.event.value) is None

    def _shows(self, step: _Step) -> bool:
        if step.verb == "remove" or _MERGE in step.path:
            return True
        return not any(
            _steps(step.path, value_in(self.values, step.path), step.value, self.dialect)
        )

    def _through_aliases(self, roots: list[Node], step: _Step) -> _Step:
        """The step itself, or one that must come first because text is shared."""
        node = roots[int(step.path[0])]
        for depth, name in enumerate(step.path[1:], 1):
            here, is_last = step.path[:depth], depth == len(step.path) - 1
            if node.is_alias:
                return _Step("replace", here, value_in(self.values, here))
            if is_last and step.verb == "add":
                return step
            entry = node.entry(name)
            if entry is None and is_last and step.verb == "remove":
                return _Step("unmerge", here)
            if entry is None:
                # A key of its own overrides the merged one.
                inherited = value_in(self.values, (*here, name))
                last = str(node.entries[-1].step)
                return _Step("add", (*here, name), step.value if is_last else inherited, last)
            node = entry.value
        return self._detaching(roots, node, step) or step

    def _unmerged(self, node: Node, path: FieldPath) -> "_Source":
        """The text in which a mapping has all its keys itself, and merges none."""
        source = self
        for key, value in reversed(value_in(self.values, path).items()):
            if node.entry(key) is None:
                source = source.after(_Step("add", (*path, key), value, _MERGE))
        return source.after(_Step("remove", (*path, _MERGE)))

    def _detaching(self, roots: list[Node], node: Node, step: _Step) -> _Step | None:
        """A step that writes out an alias whose anchor is about to go, if there is one."""
        is_scalar = not (node.is_mapping or node.is_list or isinstance(step.value, dict | list))
        keeps_own = is_scalar and step.verb == "replace"
        lost = {
            n.event.anchor for n in node.walk() if not (n.is_alias or (n is node and keeps_own))
        }
        for index, root in enumerate(roots):
            for path, entry in _entries(root, (index,)):
                alias = entry.value
                if alias.is_alias and alias.event.anchor in lost and alias.start >= node.end:
                    if _MERGE not in path:
                        return _Step("replace", path, value_in(self.values, path))
                    return _Step("unmerge", path[: path.index(_MERGE)])
        return None

    def _spliced(self, roots: list[Node], step: _Step, manner: Manner) -> str:
        text, name = self.text, step.path[-1]
        if step.verb == "replace":
            return self._replaced(roots, step.path, step.value, manner)
        above = step.path[:-1]
        parent = _node_at(roots, above)
        if step.verb == "remove":
            if len(parent.entries) == 1:
                return self._replaced(roots, above, {} if parent.is_mapping else [], manner)
            return splices.remove(text, *_locate(roots, step.path))
        if not parent.entries:
            whole = {name: step.value} if parent.is_mapping else [step.value]
            return self._replaced(roots, above, whole, manner)
        names = [entry.step for entry in parent.entries]
        if isinstance(name, int):
            index = name
        elif step.follows in names:
            index = names.index(step.follows) + 1
        else:
            # Kustomize lets a later merge override a key, so new ones go after it.
            index = len(names) if step.follows or _MERGE in names else 0
        return splices.add(text, parent, index, name, step.value, manner)

    def _replaced(self, roots: list[Node], path: FieldPath, value: Any, manner: Manner) -> str:
        if path[1:]:
            return splices.replace(self.text, *_locate(roots, path), value, manner)
        root = roots[int(path[0])]
        starts_a_line = self.text[: root.start][-1:] in ("", "\n")
        is_block = isinstance(value, dict | list) and value and starts_a_line and not manner.is_json
        written = manner.block(value, 0) if is_block else manner.inline(value)
        return self.text[: root.start] + written + self.text[root.end :]


def _by_sections(source: _Source, wanted: list[Any]) -> str | None:
    """What `source.meaning` gives, without reading the whole text again after each step.

    None where a step's outcome may depend on another section. An edited one with an alias cannot
    be read alone, and one with an anchor spoils the whole. Of several ways to indent, a step
    follows the first in the text.
    """
    if len(wanted) > 1 or not any(islice(source.steps_to(wanted), _FEW_STEPS, None)):
        return None
    text, root = source.text, source.roots[0]
    indents = Counter(indents_in(text, root))
    if len(dict(indents.keys())) < len(indents):
        return None
    sections = _Sections(text, source.dialect, indents)
    if text.endswith("\n") and sections.can_split(root, source.values[0], wanted[0]):
        with suppress(BadInputError):
            edited = sections.mapping(root, (0, len(text)), source.values[0], wanted[0])
            if not any(_Source(edited, source.dialect).steps_to(wanted)):
                return edited
    return None


class _Sections:
    """A section is the lines from a key of a block mapping to the next. It is a document too."""

    def __init__(self, text: str, dialect: Dialect, indents: Counter[Indent]) -> None:
        self._text, self._dialect, self._indents = text, dialect, indents

    def can_split(self, node: Node, old: Any, new: Any) -> bool:
        return (
            node.is_mapping
            and node.is_block
            and isinstance(new, dict)
            and bool(new)
            and [entry.step for entry in node.entries] == list(old)
            and all(starts_its_line(self._text, entry.start) for entry in node.entries)
        )

    def mapping(self, node: Node, span: tuple[int, int], old: Any, new: Any) -> str:
        """The span with the mapping in it made to mean `new`, in the order of `_steps`."""
        text, entries = self._text, dict(zip(old, node.entries, strict=True))
        starts = [entry.start - column(text, entry.start) for entry in node.entries]
        spans = dict(zip(old, pairwise([*starts, span[1]]), strict=True))
        # Each old section, and then those that are added after it.
        runs = {key: [text[start:end]] for key, (start, end) in spans.items()}
        first = next(iter(old))
        follows: dict[str, Any] = {}
        run = head = [text[span[0] : starts[0]]]
        for key, value in new.items():
            if key not in old and follows:
                run[-1:] = self._split(run[-1], follows | {key: value})
            elif key not in old:
                run.append(self._split(runs[first][0], {key: value, first: old[first]})[0])
            else:
                run = runs[key]
                if any(_steps((0, key), old[key], value, self._dialect)):
                    run[0] = (
                        self.mapping(entries[key].value, spans[key], old[key], value)
                        if self.can_split(entries[key].value, old[key], value)
                        else self._edited(run[0], {key: value}).text
                    )
            follows = {key: value}
        for key in old.keys() - new.keys():
            self._indents -= Counter(indents_in(text, replace(node, entries=[entries[key]])))
            runs[key] = [text[line_end(text, entries[key].value.end) + 1 : spans[key][1]]]
        return "".join(chain(head, *runs.values()))

    def _edited(self, section: str, value: dict[str, Any]) -> _Source:
        source = _Source(section, self._dialect)
        self._indents -= Counter(indents_in(section, source.roots[0]))
        source.elsewhere = list(self._indents)
        edited = source.meaning([value])
        self._indents += Counter(indents_in(edited.text, edited.roots[0]))
        return edited

    def _split(self, section: str, pair: dict[str, Any]) -> list[str]:
        """The two sections that one becomes as a key is added to it."""
        edited = self._edited(section, pair)
        second = edited.roots[0].entries[1].start
        cut = second - column(edited.text, second)
        return [edited.text[:cut], edited.text[cut:]]


def _entries(node: Node, path: FieldPath) -> Iterator[tuple[FieldPath, Entry]]:
    for entry in node.entries:
        yield (*path, entry.step), entry
        yield from _entries(entry.value, (*path, entry.step))


def _node_at(roots: list[Node], path: FieldPath) -> Node:
    return _locate(roots, path)[1].value if path[1:] else roots[int(path[0])]


def _locate(roots: list[Node], path: FieldPath) -> tuple[Node, Entry]:
    """The entry at a path, with the collection that holds it."""
    parent = _node_at(roots, path[:-1])
    if (entry := parent.entry(path[-1])) is None:
        raise UneditableError(path[1:])
    return parent, entry
