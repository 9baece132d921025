"""A KMM Module, as an entry of a group's `kernelModules`."""

from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, strings, text
from gitops.kube.objects import namespace_of
from gitops.onboard.common_fields import module_taints, signing
from gitops.onboard.draft import Draft
from gitops.render.parts import given


def read_module(draft: Draft, group: str, entry: str, obj: Obj) -> None:
    identity, namespace = f"{group}-{entry}", namespace_of(obj)
    spec = mapping(obj, "spec")
    container = mapping(spec, "moduleLoader", "container")
    # A mapping overrides what the container says for all kernels. Further mappings are a patch.
    source = container | next(iter(items(container, "kernelMappings")), {})
    modprobe, image = mapping(container, "modprobe"), text(source, "containerImage")
    recipe = text(source, "build", "dockerfileConfigMap", "name")
    dockerfile = None
    # A spec builds only into a tag that changes with the kernel.
    if "$" in image or not image:
        dockerfile = draft.take_config_map(
            f"{identity}-dockerfile", recipe, namespace, "dockerfile"
        )
    draft.claim(kinds.MODULE, identity, obj)
    account = text(spec, "moduleLoader", "serviceAccountName")
    for each in draft.unclaimed(kinds.SERVICE_ACCOUNT):
        if each is draft.given.get(kinds.SERVICE_ACCOUNT, account, namespace):
            draft.claim(kinds.SERVICE_ACCOUNT, identity, each)
    tolerated = module_taints(spec, "tolerations")
    fields = draft.groups[group]
    fields.setdefault("kernelModules", {})[entry] = given(
        modules=strings(modprobe, "modulesLoadingOrder") or [text(modprobe, "moduleName")],
        build=given(dockerfile=dockerfile),
        image=image,
        pullSecret=text(spec, "imageRepoSecret", "name"),
        parameters=strings(modprobe, "parameters"),
        firmwarePath=text(modprobe, "firmwarePath"),
        removeInTree=strings(container, "inTreeModulesToRemove"),
        sign=signing(mapping(source, "sign")),
        namespace=namespace,
    )
    if tolerated:
        fields["tolerateTaints"] = tolerated
