"""Edits of a spec that might give a field its new value, the likeliest first.

Nothing here knows what any field renders to. The search renders each guess to find out.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from gitops.accept.carrying import as_text, carried, differs, is_scalar, substituted, with_field
from gitops.accept.goal import Steps
from gitops.accept.slots import Slot
from gitops.accept.spellings import Pair
from gitops.kube.fields import Obj
from gitops.kube.paths import ABSENT, path_of
from gitops.kube.quoting import some

GROUPS = "nodeGroups"
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")


@dataclass(frozen=True)
class Guess:
    #: Each path with its new value, or with ABSENT.
    settings: tuple[tuple[Steps, Any], ...]
    #: Whether the spec has the old value there, and how many words its name shares with the field.
    likelihood: tuple[bool, int] = (False, 0)

    def __str__(self) -> str:
        return some([path_of(path) for path, _ in self.settings], 2)

    def __add__(self, other: "Guess") -> "Guess":
        return Guess(self.settings + other.settings, other.likelihood)

    def applied(self, spec: Obj) -> Obj:
        for path, value in self.settings:
            spec = with_field(spec, path, value)
        return spec


def _words(names: Steps) -> set[str]:
    return {word.lower().removesuffix("s") for name in names for word in _WORD.findall(name)}


def _likeness(slot: Slot, pair: Pair) -> int:
    inner = slot.path[2:] if slot.path[0] in (GROUPS, "operators") else slot.path
    ends = _words(slot.path[-1:]) & _words(pair.names[-1:])
    return len(_words(inner) & _words(pair.names)) + len(ends)


def _holds(slot: Slot, pair: Pair) -> bool:
    stated = slot.stated
    if is_scalar(stated):
        return is_scalar(pair.old) and as_text(stated) == as_text(pair.old)
    return stated is not ABSENT and bool(stated) and stated == pair.old


def _scalars(slot: Slot, pair: Pair) -> Iterator[Any]:
    if is_scalar(pair.new):
        for value in (pair.new, substituted(slot.value, pair.old, pair.new)):
            if value is ABSENT or as_text(value) == as_text(slot.value):
                continue
            if slot.type == "integer":
                with suppress(ValueError):
                    yield int(as_text(value))
            elif isinstance(slot.type, list) or isinstance(value, str):
                yield as_text(value)


def _values(slot: Slot, pair: Pair) -> Iterator[Any]:
    """What a slot would hold if it were the source of this pair."""
    if slot.stated is not ABSENT and pair.new is ABSENT:
        yield ABSENT
    if slot.can_open and pair.old is ABSENT and isinstance(pair.new, dict):
        # As `rdma.driver: {}` adds a group's nodes to those of the DOCA driver.
        yield {}
    if slot.choices:
        if is_scalar(pair.old) or is_scalar(pair.new):
            # A switch may stand for any word, as `rollout: manual` does for `autoUpgrade: false`.
            any_may = bool in (type(pair.old), type(pair.new)) or _likeness(slot, pair)
            others = (c for c in slot.choices if as_text(c) != as_text(slot.value))
            said = f"{pair.names[-1:]} {as_text(pair.new)}"
            yield from (c for c in others if any_may or as_text(c) in said)
        return
    empty: Any = [] if slot.type == "array" else {} if slot.type == "object" else None
    if empty is None:
        yield from _scalars(slot, pair)
        return
    if empty == [] and is_scalar(pair.new) and _words(slot.path[-1:]) & _words(pair.names[-1:]):
        pair = Pair(pair.names, [pair.old] if is_scalar(pair.old) else [], [pair.new])
    if all(side is ABSENT or type(side) is type(empty) for side in (pair.old, pair.new)):
        own, old, new = (empty if v is ABSENT else v for v in (slot.stated, pair.old, pair.new))
        if differs(own, value := carried(own, old, new, overrides=True)):
            yield value or ABSENT


def guesses(
    slots: Iterable[Slot], pairs: list[Pair], sort_of: Callable[[str], Hashable]
) -> list[Guess]:
    """`sort_of` is equal for groups that may have to agree, as those with one vendor's cards."""
    found: dict[tuple[Steps, str], Guess] = {}
    for slot in slots:
        for pair in pairs:
            for value in _values(slot, pair):
                guess = Guess(((slot.path, value),), (_holds(slot, pair), _likeness(slot, pair)))
                known = found.setdefault((slot.path, repr(value)), guess)
                found[slot.path, repr(value)] = max(known, guess, key=lambda g: g.likelihood)

    alike: dict[Hashable, list[Guess]] = defaultdict(list)
    for (path, shown), guess in found.items():
        is_of_group = path[0] == GROUPS and len(path) > 2
        alike[(sort_of(path[1]), path[2:], shown) if is_of_group else (path, shown)].append(guess)
    every = [guess for same in alike.values() for guess in _alone_and_together(same)]
    return sorted(every, key=_order)


def _alone_and_together(same: list[Guess]) -> Iterator[Guess]:
    """Groups that share an object must often say the same, so one edit is also tried on all."""
    likely = [guess for guess in same if guess.likelihood[0]]
    yield from likely or same[:1]
    for together in (likely, same) if len(likely) < len(same) else (same,):
        if len(together) > 1:
            settings = tuple(setting for guess in together for setting in guess.settings)
            yield Guess(settings, max(guess.likelihood for guess in together))


def _order(guess: Guess) -> tuple[Any, ...]:
    holds, likeness = guess.likelihood
    return not holds, -likeness, len(guess.settings), guess.settings[0][0][0] != GROUPS
