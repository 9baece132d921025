"""What no cluster at rest can hold. A test on such a state would prove nothing about real ones."""

from collections import Counter

from gitops.kube.objects import key_of


class ImpossibleClusterError(AssertionError):
    pass


def _of(live, kind):
    return [obj for obj in live if obj["kind"] == kind]


def duplicate_object(live):
    for key, count in Counter(map(key_of, live)).items():
        if count > 1:
            yield f"{key} exists {count} times"


def pod_without_node(live):
    nodes = {node["metadata"]["name"] for node in _of(live, "Node")}
    for pod in _of(live, "Pod"):
        node = pod.get("spec", {}).get("nodeName")
        if node and node not in nodes:
            yield f"{key_of(pod)} is on the node {node}, which does not exist"


def missing_owner(live):
    uids = {obj["metadata"].get("uid") for obj in live}
    for obj in live:
        for owner in obj["metadata"].get("ownerReferences", []):
            if owner["uid"] not in uids:
                yield f"{key_of(obj)} is owned by {owner['uid']}, which does not exist"


def allocatable_above_capacity(live):
    for node in _of(live, "Node"):
        status = node.get("status", {})
        for resource, count in status.get("allocatable", {}).items():
            capacity = status.get("capacity", {}).get(resource, "0")
            if count.isdigit() and capacity.isdigit() and int(count) > int(capacity):
                yield f"{key_of(node)} has {count} {resource} allocatable, of {capacity}"


RULES = (duplicate_object, pod_without_node, missing_owner, allocatable_above_capacity)


def require_possible(live, allowed):
    """Raises one error that lists every broken rule, apart from those in `allowed`."""
    problems = [
        f"{rule.__name__}: {problem}"
        for rule in RULES
        if rule not in allowed
        for problem in rule(live)
    ]
    if problems:
        advice = "This cluster cannot exist. If the test means it, call `world.allow(rule)`."
        raise ImpossibleClusterError("\n".join([advice, *problems]))
