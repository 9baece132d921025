"""Pieces that several kinds of object share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gitops.catalog import kmm
from gitops.kube.fields import Obj
from gitops.kube.kinds import Kind
from gitops.kube.selectors import tolerates
from gitops.spec.models.drivers import Signing
from gitops.spec.models.operators import Operand


def given(**fields: Any) -> Obj:
    """The fields that have a value. False and 0 are values; None and empty ones are not."""
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})}


def named(name: str | None) -> Obj | None:
    return {"name": name} if name else None


def env_list(env: Mapping[str, str]) -> list[Obj]:
    return [{"name": name, "value": value} for name, value in sorted(env.items())]


def container_settings(stated: Operand) -> Obj:
    resources = given(
        requests=dict(sorted(stated.requests.items())), limits=dict(sorted(stated.limits.items()))
    )
    return given(env=env_list(stated.env), resources=resources)


def signing(sign: Signing | None) -> Obj:
    return (
        {"keySecret": named(sign.key_secret), "certSecret": named(sign.cert_secret)} if sign else {}
    )


def count_or_percent(share: str) -> int | str:
    return int(share) if share.isdecimal() else share


def tolerations(taints: Iterable[str]) -> list[Obj]:
    """A taint with no value tolerates any value, and one with no effect any effect."""
    found = []
    for taint in sorted(set(taints)):
        pair, _, effect = taint.partition(":")
        key, _, value = pair.partition("=")
        operator = "Equal" if value else "Exists"
        found.append(given(key=key, operator=operator, value=value, effect=effect))
    return found


def in_order(listed: Sequence[str | Obj], taints: Iterable[str]) -> list[Obj]:
    """A list that the spec gives entry by entry, and then the tolerations that it lacks."""
    stated = [tolerations([each])[0] if isinstance(each, str) else each for each in listed]
    return stated + [t for t in tolerations(taints) if not any(tolerates(s, t) for s in stated)]


def module_tolerations(taints: Iterable[str]) -> list[Obj]:
    """The tolerations of these taints, and those that keep a Module loaded through a cordon."""
    return tolerations([*taints, *kmm.PASSING_TAINTS])


def one_of(key: str, values: Iterable[str]) -> Obj:
    return {"key": key, "operator": "In", "values": sorted(values)}


def manifest(kind: Kind, name: str, namespace: str, body: Obj, **metadata: Obj) -> Obj:
    head = {"apiVersion": kind.api_version, "kind": kind.name}
    return head | {"metadata": given(name=name, namespace=namespace or None, **metadata)} | body
