"""What a rendered group's kernel arguments, KubeletConfig and pool configs say of its tuning."""

from gitops.catalog import openshift
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, mapping
from gitops.onboard.draft import Draft, is_rendered
from gitops.spec.models.tuning import Kubelet
from gitops.stack.kubelet import chooses
from gitops.stack.sriov_pools import rdma_mode

_KUBELET_FIELDS = {field.alias for field in Kubelet.model_fields.values()}


def huge_pages(arguments: list[str]) -> Obj:
    """`hugepages`, if the arguments open as it would render. In another place they stay as such."""
    names, _, values = zip(*(a.partition("=") for a in [*arguments, "", "", ""]), strict=True)
    is_whole = names[:3] == ("default_hugepagesz", "hugepagesz", "hugepages")
    is_alone = not any("hugepages" in name for name in names[3:])
    if is_whole and is_alone and values[0] == values[1] and values[2].isdecimal():
        return {"size": values[0], "count": int(values[2])}
    return {}


def read_pool(draft: Draft, pool: str, identity: str, groups: list[Obj], own: Obj | None) -> None:
    found: Obj = {}
    if (limit := dig(own, "spec", "maxUnavailable")) is not None:
        found["maxUnavailable"] = limit
    for config in filter(is_rendered, draft.unclaimed(kinds.KUBELET_CONFIG)):
        stated = mapping(config, "spec", "kubeletConfig")
        settings = {key: value for key, value in stated.items() if key in _KUBELET_FIELDS}
        if settings and chooses(config, {openshift.POOL_LABEL_PREFIX + pool: ""}):
            draft.claim(kinds.KUBELET_CONFIG, identity, config)
            found["kubelet"] = settings
            break
    for group in groups if found else ():
        group["host"] = group.get("host", {}) | found


def read_rdma_mode(draft: Draft, group: str, selector: Obj) -> None:
    for config in filter(is_rendered, draft.unclaimed(kinds.SRIOV_POOL_CONFIG)):
        if mapping(config, "spec", "nodeSelector", "matchLabels") == selector and rdma_mode(config):
            draft.claim(kinds.SRIOV_POOL_CONFIG, group, config)
            draft.groups[group].setdefault("rdma", {})["mode"] = rdma_mode(config)
            break
