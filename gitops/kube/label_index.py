"""Narrows many things that select by label to the few that may take one set of labels."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Generic, TypeVar

from gitops.kube.selectors import Labels

T = TypeVar("T")
#: For each label that must be there, the values that it may have.
Required = Mapping[str, Collection[str]]


def required_by(selector: Labels) -> dict[str, set[str]]:
    """Of a plain selector, such as a pod's `nodeSelector`."""
    return {key: {str(value)} for key, value in selector.items()}


class LabelIndex(Generic[T]):
    """It only rules out, so the caller still tests each answer. Answers keep the given order."""

    def __init__(self, things: Iterable[T], required: Callable[[T], Required]) -> None:
        self._things = list(things)
        wants = list(map(required, self._things))
        users: dict[tuple[str, str], int] = defaultdict(int)
        for pair in ((key, v) for want in wants for key, values in want.items() for v in values):
            users[pair] += 1
        self._unconditional = [index for index, want in enumerate(wants) if not want]
        self._by_label: dict[tuple[str, str], list[int]] = defaultdict(list)
        for index, want in enumerate(wants):
            if want:
                _, key = min((max((users[k, v] for v in want[k]), default=0), k) for k in want)
                for value in want[key]:
                    self._by_label[key, value].append(index)

    def candidates(self, labels: Labels) -> list[T]:
        found = set(self._unconditional)
        for key, value in labels.items():
            found.update(self._by_label.get((key, str(value)), ()))
        return [self._things[index] for index in sorted(found)]
