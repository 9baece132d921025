"""Fields that several kinds have in common, each read into the form that a spec gives it."""

from typing import Any

from gitops.catalog import kmm
from gitops.kube.fields import MalformedError, Obj, items, strings, text, text_or_number
from gitops.render.parts import given, tolerations
from gitops.stack.embedded import embedded

#: Fields of a spec that go together, by their paths. None takes a field out.
Word = dict[tuple[str, ...], Any]


def under(block: tuple[str, ...], **fields: Any) -> Word:
    """The word of those fields that have a value."""
    return {(*block, name): value for name, value in given(**fields).items()}


def exact_tolerations(holder: Obj) -> list[str | Obj]:
    """Each toleration as a taint, where that renders as the same."""
    pairs = ((each, taints({"": [each]}, "")) for each in items(holder, "tolerations"))
    return [short[0] if tolerations(short) == [each] else each for each, short in pairs]


def embedded_or_empty(value: Obj, *path: str) -> Obj:
    """The document in a text field. Empty where it does not parse, as a template may not."""
    try:
        return embedded(value, *path)
    except MalformedError:
        return {}


def taints(value: Any, *path: str) -> list[str]:
    """The taints that a list of tolerations names."""
    return [
        text(entry, "key")
        + (f"={text(entry, 'value')}" if text_or_number(entry, "value") else "")
        + (f":{text(entry, 'effect')}" if text(entry, "effect") else "")
        for entry in items(value, *path)
        if text(entry, "key")
    ]


def module_taints(value: Any, *path: str) -> list[str]:
    """The taints that a Module tolerates, less those that `render` adds to every one."""
    return [taint for taint in taints(value, *path) if taint not in kmm.PASSING_TAINTS]


def env(value: Obj) -> dict[str, str]:
    return {
        text(e, "name"): text_or_number(e, "value") for e in items(value, "env") if "value" in e
    }


def signing(value: Obj) -> Obj:
    return given(**{key: text(value, key, "name") for key in ("keySecret", "certSecret")})


def image_name(value: Obj) -> str:
    """The image without its tag, from a block that gives `repository` and `image`."""
    parts = text(value, "repository"), text(value, "image")
    return "/".join(parts) if all(parts) else ""


def tagged_image(value: Obj) -> str:
    """The whole image, from a block that gives its `version` too. Else empty."""
    name, version = image_name(value), text_or_number(value, "version")
    return name and version and name + ("@" if version.startswith("sha256:") else ":") + version


def rollout(automatic: object) -> str:
    return "automatic" if automatic is True else "manual"


def eviction(value: Obj) -> Obj:
    return given(**{key: value.get(key) for key in ("force", "deleteEmptyDir", "timeoutSeconds")})


def matched_device_ids(rule: Obj) -> list[str]:
    """The PCI device ids that one of NFD's rules looks for."""
    features = items(rule, "matchFeatures")
    return [
        id_ for each in features for id_ in strings(each, "matchExpressions", "device", "value")
    ]
