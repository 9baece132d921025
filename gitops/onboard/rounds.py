"""Tries many small edits of a spec without one whole rendering for each.

An edit of one group or object shows in that part's own objects. So one edit of every part is made
at once, and each is judged by those. What is kept still has to hold for the spec as a whole.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Generic, NamedTuple, Protocol, TypeVar

from gitops.kube.objects import Key, key_of
from gitops.render.rendering import Rendering

_E = TypeVar("_E")
_GROUPS = "nodeGroups"
#: Up to this many parts, each edit is tried on its own.
_FEW = 12


class Proposal(NamedTuple, Generic[_E]):
    #: The group, object or patch that it edits. None for a setting of the whole cluster.
    part: Hashable
    #: Equal for the same edit of different parts.
    sort: Hashable
    #: Called once the earlier edits of its part are decided. None if it no longer applies.
    edit: Callable[[], _E | None]


class Search(Protocol[_E]):
    def take(self, edits: Sequence[_E]) -> bool:
        """Makes all of them, if the whole result is good."""

    def promising(self, edits: Sequence[_E]) -> list[_E]:
        """Those whose own objects come out well when all are made. All, if that is refused."""


def group_of(path: Sequence[str | int]) -> str | None:
    return str(path[1]) if path[0] == _GROUPS and path[1:] else None


def of_fields(fields: dict[tuple[str, ...], object], edit: Callable[[], _E | None]) -> Proposal[_E]:
    """The proposal to set these fields, which are all of one group or of none."""
    if (group := group_of(next(iter(fields)))) is None:
        return Proposal(None, repr(fields), edit)
    return Proposal(group, tuple(path[2:] for path in fields), edit)


def objects_by_group(rendering: Rendering) -> dict[str | None, list[Key]]:
    found: dict[str | None, list[Key]] = defaultdict(list)
    for key in map(key_of, rendering.objects):
        found[group_of(rendering.origin(key) or ("",))].append(key)
    return found


def try_each(search: Search[_E], proposals: Iterable[Proposal[_E]]) -> None:
    proposals = list(proposals)
    for alike in _rounds(proposals) if len({p.part for p in proposals}) > _FEW else zip(proposals):
        _try_together(search, [edit for each in alike if (edit := each.edit()) is not None])


def _rounds(proposals: list[Proposal[_E]]) -> Iterator[Sequence[Proposal[_E]]]:
    """The edits of each part stay in their order, and between the same settings of the cluster."""
    # Each group's object may ask for the same setting of its operator.
    once = {(p.sort,) if p.part is None else index: p for index, p in enumerate(proposals)}
    for is_shared, run in groupby(once.values(), lambda proposal: proposal.part is None):
        if is_shared:
            yield from zip(run)
            continue
        parts: dict[Hashable, deque[Proposal[_E]]] = defaultdict(deque)
        for proposal in run:
            parts[proposal.part].append(proposal)
        # The first part that has edits left leads, and takes along all whose next edit is alike.
        for leader in parts.values():
            while leader:
                sort = leader[0].sort
                yield [part.popleft() for part in parts.values() if part and part[0].sort == sort]


def _try_together(search: Search[_E], edits: list[_E]) -> None:
    # The first goes alone, since an object that the groups share may follow the first of them.
    works_alone = bool(edits) and search.take(edits[:1])
    rest = search.promising(edits[1:]) if edits[2:] else edits[1:]
    refused = 0
    # Groups that must agree could make an edit all at once which none can make alone.
    while rest and not works_alone and refused <= _FEW:
        works_alone, refused = search.take([rest.pop(0)]), refused + 1
    # Past so many refusals the reason lies in what they share. The spec only stays longer.
    if works_alone and rest and not search.take(rest) and rest[1:]:
        for edit in rest:
            search.take([edit])
