"""Applies a need's selectors to a dump, as an API server would to a list."""

import re
from collections.abc import Iterator

from gitops.kube.fields import Obj, dig
from gitops.kube.needs import Need
from gitops.kube.objects import labels_of

# Needs use only these forms. Any other is passed over, which keeps more than was asked for.
_TERM = re.compile(r"([\w./-]+)(?:==?([\w./-]*))?")


def _terms(selector: str) -> Iterator[tuple[str, str | None]]:
    for term in () if "(" in selector else selector.split(","):
        if found := _TERM.fullmatch(term):
            yield found[1], found[2]


def covers(need: Need, namespace: str) -> bool:
    return not namespace or need.namespace in ("", namespace)


def selects(need: Need, obj: Obj) -> bool:
    labels = labels_of(obj)
    return all(
        key in labels and value in (None, labels[key]) for key, value in _terms(need.label_selector)
    ) and all(
        (dig(obj, *path.split(".")) or "") == value for path, value in _terms(need.field_selector)
    )


def may_select(need: Need, content: str) -> bool:
    """Whether the text could hold a match. This spares parsing most of a must-gather."""
    keys = [key for key, _ in _terms(need.label_selector)]
    values = [value or "" for _, value in _terms(need.field_selector)]
    return all(word in content for word in keys + values)
