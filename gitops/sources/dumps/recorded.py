"""The dump that `collect` writes: objects, with a record of what was read and when.

`items` holds the objects. `coverage` has an entry for each list, with its `group`, `kind`,
`namespace`, `selector`, `outcome` (`listed`, `notServed` or `unread`) and `cause`, less the empty
ones. `trimmed` names the kinds that were cut to the judge's fields, `except` for the names given.

Later releases may add keys, and readers ignore those that they do not know.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from gitops.catalog import marks
from gitops.kube.fields import MalformedError, Obj, items, strings, text
from gitops.kube.needs import Need
from gitops.kube.objects import key_of
from gitops.kube.snapshot import Coverage, Outcome, Snapshot
from gitops.kube.units import format_time, parse_time

KIND = "Dump"


@dataclass(frozen=True)
class Record:
    objects: list[Obj]
    coverage: list[Coverage]
    time: datetime
    #: For each kind that was cut to the fields that the judge reads, the names kept whole.
    whole: dict[tuple[str, str], list[str]]


def _without_empty(entry: Obj) -> Obj:
    return {key: value for key, value in entry.items() if value}


def write(snapshot: Snapshot, objects: Iterable[Obj], needs: Sequence[Need], cluster: str) -> Obj:
    """Returns the dump's document. The time comes last, so that a file cut short is refused."""
    trimmed = {(n.kind.group, n.kind.name): sorted(n.whole) for n in needs if n.fields}
    return {
        "apiVersion": marks.API_VERSION,
        "kind": KIND,
        "cluster": cluster,
        "items": sorted(objects, key=key_of),
        "coverage": [
            # No failure in a dump is transient, since reading it again gives the same.
            _without_empty(vars(entry) | {"outcome": entry.outcome.value, "is_transient": None})
            for entry in snapshot.coverage
        ],
        "trimmed": [
            _without_empty({"group": group, "kind": kind, "except": names})
            for (group, kind), names in trimmed.items()
        ],
        "collectedAt": format_time(snapshot.time),
    }


def is_record(value: Any) -> bool:
    ours = isinstance(value, dict) and value.get("kind") == KIND
    return ours and str(value.get("apiVersion")).startswith(marks.API_VERSION.partition("/")[0])


def _coverage(entry: Obj) -> Coverage:
    said = text(entry, "outcome")
    outcome = next((known for known in Outcome if known == said), Outcome.UNREAD)
    scope = (text(entry, key) for key in ("group", "kind", "namespace", "selector"))
    group, kind, namespace, selector = scope
    cause = text(entry, "cause") or ("not collected" if outcome is Outcome.UNREAD else "")
    return Coverage(group, kind, namespace, selector, outcome, cause)


def read(document: Obj) -> Record:
    if document["apiVersion"] != marks.API_VERSION:
        raise MalformedError(f"a dump in the format {document['apiVersion']}: upgrade gpu-gitops")
    if (time := parse_time(document.get("collectedAt"))) is None:
        raise MalformedError("the dump has no collectedAt, so it was cut short: collect it again")
    whole = {
        (text(entry, "group"), text(entry, "kind")): strings(entry, "except")
        for entry in items(document, "trimmed")
    }
    coverage = [_coverage(entry) for entry in items(document, "coverage")]
    return Record(items(document, "items"), coverage, time, whole)
