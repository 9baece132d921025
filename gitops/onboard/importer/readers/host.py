"""MachineConfigs, pools and the internal registry."""

from gitops.catalog import openshift
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import name_of
from gitops.onboard.common_fields import block, blocks, word, words
from gitops.onboard.draft import Draft
from gitops.render.parts import given


def role_of(machine_config: Obj) -> str:
    return word(machine_config, "metadata", "labels", openshift.ROLE_LABEL)


def keep_verbatim(draft: Draft, group: str, machine_config: Obj) -> None:
    name = name_of(machine_config)
    kept = draft.groups[group].setdefault("host", {}).setdefault("machineConfigs", {})
    kept[name] = block(machine_config, "spec")
    draft.claim(kinds.MACHINE_CONFIG, name, machine_config)


def members_of(pool: Obj) -> Obj:
    """`nodes` or `selector`, or nothing where a group can say neither."""
    selector = block(pool, "spec", "nodeSelector")
    labels = dict(block(selector, "matchLabels"))
    for term in blocks(selector, "matchExpressions"):
        key, values = word(term, "key"), words(term, "values")
        if term.get("operator") == "In" and key == openshift.HOSTNAME_LABEL and not labels:
            return given(nodes=values)
        if term.get("operator") == "In" and len(values) == 1:
            labels[key] = values[0]
    return given(selector=labels)


def read_registry(draft: Draft) -> None:
    storage = block(draft.first(kinds.REGISTRY_CONFIG), "spec", "storage")
    for backend in storage.keys() & {"emptyDir", "pvc"}:
        claim = word(storage, backend, "claim")
        draft.openshift["imageRegistry"] = given(storage=backend, claim=claim)
