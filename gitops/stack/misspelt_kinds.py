"""A kind that no server has, and that is a slip of the pen away from one that we know."""

from functools import lru_cache

from gitops.kube import kinds
from gitops.kube.kinds import Kind

# AMD's community operator really serves this one.
_OTHER_PROJECTS = frozenset({"amd.io"})
# Their kinds are easily put in each other's group.
_VENDORS = frozenset({"amd.com", "kmm.sigs.x-k8s.io", "mellanox.com", "nvidia.com"})
# Below this length, one letter is enough to make another real kind.
_LONG_NAME = 12


def _is_within(one: str, other: str, edits: int) -> bool:
    """Whether so many added, dropped, changed or swapped letters make the two alike."""
    if one == other or abs(len(one) - len(other)) > edits or not edits:
        return one == other
    while one and one[:1] == other[:1]:
        one, other = one[1:], other[1:]
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    if one[:2] == other[1::-1]:
        rests.append((one[2:], other[2:]))
    return any(_is_within(*rest, edits - 1) for rest in rests)


def _names(name: str, kind: Kind) -> bool:
    edits = 2 if len(kind.name) >= _LONG_NAME else 1
    return name == kind.plural or _is_within(name, kind.name.lower(), edits)


def _is_near(group: str, kind: Kind) -> bool:
    """Other projects have a ClusterPolicy or a Subscription too, in groups of their own."""
    if not (group and kind.group):
        return not group
    other_ending = "." in kind.group and group.rpartition(".")[0] == kind.group.rpartition(".")[0]
    return other_ending or _is_within(group, kind.group, 1 if kind.is_built_in else 2)


@lru_cache(maxsize=1024)
def meant_kind(group: str, name: str) -> Kind | None:
    """The known kind that this nearly is. None for a known one, and for another project's."""
    if (group, name) in kinds.KNOWN or group in _OTHER_PROJECTS:
        return None
    folded, known = name.lower(), kinds.KNOWN.values()
    near = [kind for kind in known if _names(folded, kind) and _is_near(group.lower(), kind)]
    if group in _VENDORS:
        near += [kind for kind in known if kind.name == name and kind.group in _VENDORS]
    return min(near, key=lambda k: (k.name.lower() != folded, k.group != group), default=None)
