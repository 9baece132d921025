"""A verdict as the files on a status branch, and those files as a verdict again."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from gitops.catalog.marks import API_VERSION
from gitops.contracts.verdict import SEVERITY, Check, NodeVerdict, State, Verdict
from gitops.drift import redact
from gitops.errors import BadInputError
from gitops.kube.limits import MIB
from gitops.kube.quoting import one_line
from gitops.kube.text_files import decode
from gitops.publish import layout
from gitops.report.verdict.markdown import markdown

# 5,000 nodes that all fail take about 5 MiB.
VERDICT_BYTES = 32 * MIB
# In an outage of the whole fleet, the checks that only follow from an earlier one would say the
# same thing thousands of times, and make a file that no forge shows.
_NODES_IN_FULL = 100


@dataclass(frozen=True)
class Stored:
    """What a branch holds for a cluster: a verdict, a file that is none, or nothing."""

    verdict: Verdict | None = None
    damage: str = ""


_NO_JSON = Stored(damage=f"is no verdict in JSON of at most {VERDICT_BYTES // MIB} MiB")


def for_publishing(verdict: Verdict) -> Verdict:
    """Returns the verdict without Ready checks, and without live values that may be secret."""
    nodes, broken = [], 0
    for node in sorted(verdict.nodes, key=lambda node: node.name):
        broken += node.state is not State.READY
        nodes.append(_trimmed(node, in_full=broken <= _NODES_IN_FULL))
    return verdict.model_copy(
        update={
            "checks": _not_ready(verdict.checks),
            "nodes": nodes,
            "drift": [redact(drift) for drift in verdict.drift],
            "ignored_drift": [redact(drift) for drift in verdict.ignored_drift],
        }
    )


def files(verdict: Verdict) -> dict[str, str]:
    """Returns the text of the verdict's file and of its page, by path.

    The page is made from the file as it reads back, so that `is_page_of` always agrees.
    """
    document = _as_json(verdict)
    return {
        layout.verdict_path(verdict.cluster): document,
        layout.readme_path(verdict.cluster): _page(Verdict.model_validate(json.loads(document))),
    }


def is_page_of(verdict: Verdict, content: bytes | None) -> bool:
    return content == _page(verdict).encode(errors="replace")


def _page(verdict: Verdict) -> str:
    return markdown(verdict).rstrip("\n") + "\n"


def parse(content: bytes | None, cluster: str) -> Stored:
    """Returns the verdict in a file's bytes, or what is wrong with them.

    `cluster` is the name, or the folder's name, that the file should carry.
    """
    if content is None:
        return Stored()
    try:
        document = json.loads(decode(content, ""))
    except (BadInputError, ValueError, RecursionError):
        return _NO_JSON
    return validated(document, cluster)


def validated(document: Any, cluster: str) -> Stored:
    """As `parse`, for JSON that has been loaded."""
    try:
        version = document["apiVersion"]
        if version != API_VERSION:
            found = one_line(str(version), 40)
            return Stored(damage=f"has the format {found}, and this release reads {API_VERSION}")
        verdict = Verdict.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        return Stored(damage=f"is no verdict: {'.'.join(map(str, first['loc']))}: {first['msg']}")
    except (ValueError, TypeError, KeyError, RecursionError):
        return _NO_JSON
    if verdict.cluster != cluster and layout.slug(verdict.cluster) != layout.slug(cluster):
        return Stored(damage=f"is about another cluster, {one_line(verdict.cluster, 80)}")
    if contradiction := next(_contradictions(verdict), None):
        return Stored(damage=f"contradicts itself: {contradiction}")
    return Stored(verdict)


def _contradictions(verdict: Verdict) -> Iterator[str]:
    """Yields each state that is better than one of its parts, as only an edit by hand gives."""
    for node in verdict.nodes:
        name = one_line(node.name, 80)
        if not node.excused and SEVERITY[node.state] > SEVERITY[verdict.state]:
            yield f"the cluster is {verdict.state}, and its node {name} is {node.state}"
        yield from _worse_checks(name, node.state, node.checks)
    yield from _worse_checks("the cluster", verdict.state, verdict.checks)


def _worse_checks(owner: str, state: State, checks: list[Check]) -> Iterator[str]:
    for check in checks:
        if SEVERITY[check.state] > SEVERITY[state]:
            yield f"{owner} is {state}, and its check {one_line(check.check, 80)} is {check.state}"


def _not_ready(checks: list[Check]) -> list[Check]:
    return [check for check in checks if check.state is not State.READY]


def _trimmed(node: NodeVerdict, in_full: bool) -> NodeVerdict:
    checks = _not_ready(node.checks)
    if not in_full:
        bare = {"message": "", "next": ""}
        checks = [check.model_copy(update=bare) if check.caused_by else check for check in checks]
    return node.model_copy(update={"checks": checks})


def _as_json(verdict: Verdict) -> str:
    """Returns JSON with one line for each node, so that a node's change is one line."""
    members = []
    for key, value in verdict.model_dump(mode="json").items():
        if key == "nodes" and value:
            text = "[\n  " + ",\n  ".join(map(_dumps, value)) + "\n]"
        elif key == "inventory":
            text = _inventory_json(value)
        else:
            text = _dumps(value, indent=2)
        members.append(f"{_dumps(key)}: {text}".replace("\n", "\n  "))
    return "{\n  " + ",\n  ".join(members) + "\n}\n"


def _inventory_json(inventory: dict[str, Any]) -> str:
    """Returns JSON with one line for each version and for each node's name."""

    def listed(lines: Iterable[str], indent: str) -> str:
        return "[" + ",".join(f"\n{indent}  {line}" for line in lines) + f"\n{indent}]"

    def node_set(fields: dict[str, Any]) -> str:
        opening = _dumps({key: value for key, value in fields.items() if key != "nodes"})[:-1]
        return f'{opening}, "nodes": {listed(map(_dumps, fields["nodes"]), "    ")}}}'

    members = {key: _dumps(value) for key, value in inventory.items()}
    members["operators"] = listed(map(_dumps, inventory["operators"]), "  ")
    members["nodeSets"] = listed(map(node_set, inventory["nodeSets"]), "  ")
    return "{" + ",".join(f"\n  {_dumps(key)}: {text}" for key, text in members.items()) + "\n}"


def _dumps(value: Any, indent: int | None = None) -> str:
    # Escaped to ASCII, a cluster's text cannot steer the terminal that shows a diff.
    return json.dumps(value, indent=indent)
