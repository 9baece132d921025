"""Chooses which clusters should share which of the fields that they hold."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import count
from typing import Any

from gitops.kube.fields import Obj
from gitops.kube.paths import ABSENT
from gitops.kube.yaml.editing import with_value
from gitops.kube.yaml.writer import write_yaml
from gitops.onboard.tidy.fields import exactly
from gitops.onboard.tidy.workspace import Workspace
from gitops.stack.field_effects import Steps

STEM = "base"
#: Opens the place of a whole file, which clusters share only if all of it is alike.
FILE = "file"
#: A reader can follow only so many files for one cluster.
MOST_SHARED = 3
#: The sets of clusters that are weighed in each round.
_CANDIDATES = 20
_NAME_LENGTH = 30
#: Any two specs may have these in common, which is no reason to tie them together.
_HEAD = ("apiVersion", "kind", "defaults", "openshift")
NAMED = 3

#: Values, by their place.
Fields = dict[Steps, Any]


@dataclass(frozen=True)
class Share:
    members: list[str]
    fields: Fields


def as_mapping(fields: Fields) -> Obj:
    nested: Obj = reduce(lambda whole, path: with_value(whole, path, fields[path]), fields, {})
    return nested


def line_count(value: Any) -> int:
    return write_yaml(value).count("\n")


def _common(members: list[str], held: Mapping[str, Fields]) -> Fields:
    """What all of them say, with the value that most give it. The others go on saying their own."""
    common = {}
    for path in held[members[0]]:
        values = [held[member].get(path, ABSENT) for member in members]
        if all(value is not ABSENT for value in values):
            ((form, times),) = Counter(map(exactly, values)).most_common(1)
            can_override = not any(isinstance(value, dict) for value in values) and path[0] != FILE
            if times == len(members) or (can_override and times * 2 > len(members)):
                common[path] = next(value for value in values if exactly(value) == form)
    return common


def _gain(share: Share, held: Mapping[str, Fields]) -> int:
    """About the lines that it saves: each member needs one to name it, and the file a few."""
    saved = 0
    for member in share.members:
        kept = {p: v for p, v in held[member].items() if not is_in(share, p, v)}
        saved += (
            line_count(as_mapping(held[member])) - line_count(as_mapping(kept)) * bool(kept) - 1
        )
    return saved - line_count(as_mapping(share.fields)) - 1


def is_in(share: Share, path: Steps, value: Any) -> bool:
    return path in share.fields and exactly(share.fields[path]) == exactly(value)


def best_share(held: Mapping[str, Fields], least_lines: int) -> Share | None:
    """The set that is worth a file of at least so many lines, if any is."""
    holders: dict[tuple[Steps, bytes], list[str]] = defaultdict(list)
    for name, fields in held.items():
        for path, value in fields.items():
            holders[path, exactly(value)].append(name)
    weights: Counter[tuple[str, ...]] = Counter()
    for (_, form), names in holders.items():
        weights[tuple(names)] += (len(names) - 1) * (1 + form.count(b"\\n") + form.count(b","))
    sets = (list(names) for names, weight in weights.most_common(_CANDIDATES) if weight)
    candidates = (Share(names, _common(names, held)) for names in sets)
    shares = [share for share in candidates if any(path[0] not in _HEAD for path in share.fields)]
    large = (share for share in shares if line_count(as_mapping(share.fields)) >= least_lines)
    gains = [(share, _gain(share, held)) for share in large]
    # The widest comes first, so that the base of the whole fleet holds all that it can.
    worthwhile = ((share, gain) for share, gain in gains if gain > 1)
    return max(worthwhile, key=lambda pair: (len(pair[0].members), pair[1]), default=(None, 0))[0]


def free_path(work: Workspace, pattern: str, members: Sequence[str]) -> str:
    joined = "-".join((STEM, *members))
    named = [joined] if len(members) <= NAMED and len(joined) <= _NAME_LENGTH else []
    names = (name for part in ([STEM], named, (f"{STEM}-{n}" for n in count(2))) for name in part)
    return next(path for name in names if not work.exists(path := pattern.format(name)))
