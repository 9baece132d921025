"""Reading Kubernetes objects."""

import hashlib
import json
import math
from datetime import UTC, datetime
from functools import cache

import yaml

SELECTOR_OPERATORS = {
    "In": lambda value, values: value in values,
    "NotIn": lambda value, values: value not in values,
    "Exists": lambda value, _: value is not None,
    "DoesNotExist": lambda value, _: value is None,
}


def dig(value, path, default=None):
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return default if value is None else value


@cache
def parsed(text):
    """The YAML that an object holds as text. Every step asks again, so do not change the result."""
    return yaml.safe_load(text)


def name(obj):
    return obj["metadata"]["name"]


def namespace(obj):
    return obj["metadata"].get("namespace")


def labels(obj):
    return dig(obj, "metadata.labels", {})


def annotations(obj):
    return dig(obj, "metadata.annotations", {})


def is_deleted(obj):
    return "deletionTimestamp" in obj["metadata"]


def is_owned(obj, owner):
    return any(
        r["uid"] == owner["metadata"]["uid"] for r in dig(obj, "metadata.ownerReferences", [])
    )


def is_ready(obj):
    conditions = dig(obj, "status.conditions", [])
    return any(c["type"] == "Ready" and c["status"] == "True" for c in conditions)


def oldest_first(objects):
    return sorted(objects, key=lambda obj: (obj["metadata"]["creationTimestamp"], name(obj)))


def has_labels(obj, wanted):
    return (wanted or {}).items() <= labels(obj).items()


def is_selected(obj, selector):
    return has_labels(obj, selector.get("matchLabels")) and all(
        SELECTOR_OPERATORS[term["operator"]](labels(obj).get(term["key"]), term.get("values"))
        for term in selector.get("matchExpressions", [])
    )


def has_taint(node, key):
    return any(taint["key"] == key for taint in dig(node, "spec.taints", []))


def tolerates(tolerations, node, effects=("NoSchedule", "NoExecute")):
    def covers(toleration, taint):
        return (
            toleration.get("effect", "") in ("", taint["effect"])
            and toleration.get("key", "") in ("", taint["key"])
            and (
                toleration.get("operator") == "Exists"
                or toleration.get("value", "") == taint.get("value", "")
            )
        )

    return all(
        any(covers(toleration, taint) for toleration in tolerations)
        for taint in dig(node, "spec.taints", [])
        if taint["effect"] in effects
    )


def share(amount, total, rounded=math.floor):
    """A count, or a percentage of `total`, of at least one."""
    is_percentage = str(amount).endswith("%")
    return max(1, rounded(total * int(amount[:-1]) / 100) if is_percentage else int(amount))


def digest(value, length):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def conditions(obj, **wanted):
    """Conditions from `Type=(is_true, reason[, message])`. Those that hold keep their time."""
    before = {c["type"]: c for c in dig(obj, "status.conditions", [])}
    result = []
    for kind, (is_true, reason, *message) in wanted.items():
        status, old = str(bool(is_true)), before.get(kind, {})
        since = old["lastTransitionTime"] if old.get("status") == status else now()
        condition = {"type": kind, "status": status, "reason": reason, "message": "".join(message)}
        result.append(condition | {"lastTransitionTime": since})
    return result
