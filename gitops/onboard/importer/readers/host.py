"""MachineConfigs, pools and the internal registry."""

from gitops.catalog import openshift
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, strings, text
from gitops.kube.objects import name_of
from gitops.onboard.draft import Draft
from gitops.render.parts import given


def role_of(machine_config: Obj) -> str:
    return text(machine_config, "metadata", "labels", openshift.ROLE_LABEL)


def keep_verbatim(draft: Draft, group: str, machine_config: Obj) -> None:
    name = name_of(machine_config)
    spec = mapping(machine_config, "spec")
    draft.groups[group].setdefault("host", {}).setdefault("machineConfigs", {})[name] = spec
    draft.claim(kinds.MACHINE_CONFIG, name, machine_config)


def members_of(pool: Obj) -> Obj:
    """A pool's members as a group's `nodes` or `selector`. Empty where neither can say them."""
    selector = mapping(pool, "spec", "nodeSelector")
    labels = dict(mapping(selector, "matchLabels"))
    for term in items(selector, "matchExpressions"):
        key, values = text(term, "key"), strings(term, "values")
        if term.get("operator") == "In" and key == openshift.HOSTNAME_LABEL and not labels:
            return given(nodes=values)
        if term.get("operator") == "In" and len(values) == 1:
            labels[key] = values[0]
    return given(selector=labels)


def read_registry(draft: Draft) -> None:
    storage = mapping(draft.first(kinds.REGISTRY_CONFIG), "spec", "storage")
    for backend in storage.keys() & {"emptyDir", "pvc"}:
        claim = text(storage, backend, "claim")
        draft.openshift["imageRegistry"] = given(storage=backend, claim=claim)
