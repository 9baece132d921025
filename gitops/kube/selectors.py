"""Label selectors, node affinity and tolerations, evaluated as the control plane does."""

from collections.abc import Iterable, Iterator, Mapping

from gitops.kube.fields import MalformedError, Obj, items, mapping, strings, text, text_map

Labels = Mapping[str, str]


def lacking(wanted: Labels, labels: Labels) -> dict[str, str]:
    """The entries of a plain selector that the labels do not satisfy."""
    return {key: value for key, value in wanted.items() if labels.get(key) != value}


def has_labels(wanted: Labels, labels: Labels) -> bool:
    return all(labels.get(key) == value for key, value in wanted.items())


def describe(labels: Labels) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(labels.items()))


def _satisfies(requirement: Obj, labels: Labels) -> bool:
    key, values = text(requirement, "key"), strings(requirement, "values")
    match text(requirement, "operator"):
        case "In":
            return labels.get(key) in values
        case "NotIn":
            return labels.get(key) not in values
        case "Exists":
            return key in labels
        case "DoesNotExist":
            return key not in labels
        case "Gt" | "Lt" as operator:
            found, bound = str(labels.get(key)), "".join(values)
            if not (found.isdecimal() and bound.isdecimal()):
                return False
            return int(found) > int(bound) if operator == "Gt" else int(found) < int(bound)
        case other:
            raise MalformedError(f"selector operator {other!r} is not one that Kubernetes has")


def selects(selector: Obj, labels: Labels) -> bool:
    """Evaluates `matchLabels` and `matchExpressions`. An empty selector takes everything."""
    return has_labels(mapping(selector, "matchLabels"), labels) and all(
        _satisfies(requirement, labels) for requirement in items(selector, "matchExpressions")
    )


def required_values(selector: Obj) -> dict[str, list[str]]:
    """The labels that whatever it selects must have, each with the values that may do."""
    listed = (r for r in items(selector, "matchExpressions") if text(r, "operator") == "In")
    return {text(r, "key"): strings(r, "values") for r in listed} | {
        key: [str(value)] for key, value in mapping(selector, "matchLabels").items()
    }


def affinity_admits(node_affinity: Obj, node_name: str, labels: Labels) -> bool:
    required = mapping(node_affinity, "requiredDuringSchedulingIgnoredDuringExecution")
    terms = items(required, "nodeSelectorTerms")
    return not terms or any(
        (term.get("matchExpressions") or term.get("matchFields"))
        and selects(term, labels)
        and all(_satisfies(r, {"metadata.name": node_name}) for r in items(term, "matchFields"))
        for term in terms
    )


def tolerates(toleration: Obj, taint: Obj) -> bool:
    if text(toleration, "effect") not in ("", text(taint, "effect")):
        return False
    if text(toleration, "key") not in ("", text(taint, "key")):
        return False
    return toleration.get("operator") == "Exists" or (
        text(toleration, "value") == text(taint, "value")
    )


def untolerated(taints: Iterable[Obj], tolerations: list[Obj]) -> list[Obj]:
    """The taints that keep a pod with these tolerations off a node."""
    return [
        taint
        for taint in taints
        if taint.get("effect") != "PreferNoSchedule"
        and not any(tolerates(toleration, taint) for toleration in tolerations)
    ]


def describe_taint(taint: Obj) -> str:
    value = text(taint, "value")
    return f"{text(taint, 'key')}{'=' + value if value else ''}:{text(taint, 'effect')}"


def example_labels(selector: Obj) -> Iterator[dict[str, str]]:
    """Labels on each side of every requirement that names values."""
    requirements = [
        (text(entry, "key"), text(entry, "operator"), strings(entry, "values") or [""])
        for entry in items(selector, "matchExpressions")
    ]
    base = text_map(selector, "matchLabels") | {
        key: values[0] for key, operator, values in requirements if operator in ("In", "Exists")
    }
    yield base
    yield from (base | {key: value} for key, _, values in requirements for value in values)
