"""Whether a node's cards can take a MIG layout."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gitops.catalog import mig
from gitops.catalog.cards import Card


class Part(NamedTuple):
    #: Indexes from 0. None is all of the node's cards.
    cards: Sequence[int] | None
    #: Instances on each of these cards, by profile.
    profiles: Mapping[str, int]


class Misfit(NamedTuple):
    message: str
    hint: str = ""
    #: The part's index and its field, as far as one is to blame.
    place: tuple[int | str, ...] = ()


def filled_with(card: Card, profile: str) -> list[Part]:
    """What the operator's own layout `all-<profile>` makes."""
    if profile == mig.BALANCED and card.mig:
        return [Part(None, mig.balanced(card.mig))]
    return [Part(None, {profile: card.mig.get(profile, 1)})]


def misfits(card: Card, parts: Sequence[Part], count: int | None) -> Iterator[Misfit]:
    """`count` is the node's number of cards, where that is known."""
    if not card.mig:
        yield Misfit(f"{card.name} has no MIG profiles in the catalogue")
        return
    if unknown := sorted({name for part in parts for name in part.profiles} - card.mig.keys()):
        hint = "it has " + ", ".join(card.mig)
        yield Misfit(f"{card.name} has no profile {', '.join(unknown)}", hint)
        return
    taken: set[int] = set()
    for index, part in enumerate(parts):
        cards = set(part.cards or range(count or 1))
        if not mig.fits(card.mig, part.profiles):
            yield Misfit(f"these do not fit on one {card.name}", place=(index, "profiles"))
        if count and max(cards) >= count:
            yield Misfit(f"there is no card {max(cards)}", "they count from 0", (index, "cards"))
        elif cards & taken:
            yield Misfit(f"card {min(cards & taken)} is laid out twice", place=(index,))
        taken |= cards


def mixture(parts: Sequence[Part], count: int | None) -> str:
    """Why the strategy `single` cannot advertise the layout. Empty if it can."""
    profiles = {name for part in parts for name in part.profiles}
    split = {index for part in parts for index in part.cards or range(count or 1)}
    is_mixed = len(profiles) > 1 or bool(profiles and count and len(split) < count)
    return "single needs one profile on every card of a node" if is_mixed else ""
