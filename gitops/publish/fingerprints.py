"""What counts as a change. Times, wording, order and the revision do not."""

import hashlib
import json
from collections.abc import Iterable

from gitops.contracts.reasons.publishing import FLAPPING
from gitops.contracts.verdict import Check, Drift, Inventory, NodeVerdict, State, Verdict


def fingerprint(verdict: Verdict) -> str:
    """Returns a hash that is equal for two verdicts exactly when the second needs no commit."""
    facts = (
        verdict.cluster,
        verdict.state,
        verdict.manifest_digest,
        sorted(verdict.paths),
        verdict.gpu_only,
        failures(verdict.checks),
        sorted((node.name, node_facts(node)) for node in verdict.nodes),
        sorted((identity(drift), drift_facts(drift)) for drift in verdict.drift),
        # Drift is often ignored because its value keeps moving.
        sorted({identity(drift) for drift in verdict.ignored_drift}),
        sorted(warnings(verdict).items()),
        sorted({limit.reason for limit in verdict.not_checked}),
        # Pull requests of earlier releases carry the fingerprint of a verdict that has none.
        *([_versions(verdict.inventory, verdict.nodes)] if verdict.inventory else []),
    )
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


def _versions(inventory: Inventory, nodes: list[NodeVerdict]) -> object:
    """A flapping node's driver comes and goes, and would make a commit each time."""
    flapping = {n.name for n in nodes if any(c.reason == FLAPPING.code for c in n.checks)}
    document = inventory.model_dump(mode="json")
    for alike in document["nodeSets"]:
        alike["nodes"] = sorted(set(alike["nodes"]) - flapping)
    document["nodeSets"] = [alike for alike in document["nodeSets"] if alike["nodes"]]
    return document


def failure(check: Check) -> tuple[str, str, str]:
    return check.check, check.state, f"{check.reason} {check.cause or ''}".strip()


def failures(checks: Iterable[Check]) -> list[tuple[str, str, str]]:
    return sorted({failure(check) for check in checks if check.state is not State.READY})


def node_facts(node: NodeVerdict) -> tuple[object, ...]:
    return (
        node.group,
        node.state,
        failures(node.checks),
        node.excused.reason if node.excused else "",
    )


def identity(drift: Drift) -> tuple[str, str, str, str]:
    return drift.kind, drift.namespace, drift.name, drift.api_version.rpartition("/")[0]


def drift_facts(drift: Drift) -> tuple[object, ...]:
    values = (f.model_dump(mode="json", include={"path", "desired", "live"}) for f in drift.fields)
    return drift.type, sorted(json.dumps(value, sort_keys=True) for value in values)


def warnings(verdict: Verdict) -> dict[str, list[str]]:
    """Returns the nodes of each warning's reason."""
    nodes: dict[str, set[str]] = {}
    for warning in verdict.warnings:
        nodes.setdefault(warning.reason, set()).update(warning.nodes)
    return {reason: sorted(names) for reason, names in nodes.items()}
