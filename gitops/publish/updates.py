"""Reads the verdicts of a branch one after another, and gives what is new in each.

From one commit to the next few nodes change, and only those are validated again.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import compress
from operator import itemgetter, ne
from typing import Any, NamedTuple

import orjson

from gitops.contracts.verdict import SEVERITY, State
from gitops.publish import documents
from gitops.publish.documents import Stored

_Document = dict[str, Any]
_NAME = itemgetter("name")


class Update(NamedTuple):
    #: Its verdict lacks the nodes, and the inventory, that are as in the last readable one.
    stored: Stored
    #: The name of each node that it judges, or None if those are the same too.
    names: list[str] | None = None


def updates(contents: Iterable[bytes | None], cluster: str) -> Iterator[Update]:
    previous: _Document = {}
    names: list[str] = []
    for content in contents:
        update = None
        # Whatever is amiss, the whole file is read below, as `status` would.
        with suppress(ValueError, TypeError, KeyError):
            document = orjson.loads(content or b"")
            update = _since(previous, names, document, cluster)
        if update and update.stored.verdict:
            previous, names = document, names if update.names is None else update.names
        else:
            update = Update(documents.parse(content, cluster))
            if verdict := update.stored.verdict:
                update = update._replace(names=[node.name for node in verdict.nodes])
                previous, names = {}, []
        yield update


def _since(previous: _Document, old_names: list[str], document: _Document, cluster: str) -> Update:
    nodes, earlier = document["nodes"], previous.get("nodes", ())
    names = list(map(_NAME, nodes))
    has_same_names = bool(previous) and names == old_names
    if has_same_names:
        changed = list(map(ne, nodes, earlier))
    else:
        by_name = dict(zip(old_names, earlier, strict=True))
        changed = list(map(ne, nodes, map(by_name.get, names)))
    # A node that has not changed may contradict a better state of the cluster.
    if previous and SEVERITY[document["state"]] < SEVERITY[previous["state"]]:
        ready = State.READY.value
        changed = [new or node["state"] != ready for new, node in zip(changed, nodes, strict=True)]
    news = document | {"nodes": list(compress(nodes, changed))}
    if news.get("inventory") == previous.get("inventory"):
        news.pop("inventory", None)
    return Update(documents.validated(news, cluster), None if has_same_names else names)
