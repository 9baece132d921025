"""A KMM Module, as an entry of a group's `kernelModules`."""

from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import namespace_of
from gitops.onboard.common_fields import block, blocks, module_taints, signing, word, words
from gitops.onboard.draft import Draft
from gitops.render.parts import given


def read_module(draft: Draft, group: str, entry: str, obj: Obj) -> None:
    identity, namespace = f"{group}-{entry}", namespace_of(obj)
    spec = block(obj, "spec")
    container = block(spec, "moduleLoader", "container")
    # A mapping overrides what the container says for all kernels. Further mappings are a patch.
    source = container | next(iter(blocks(container, "kernelMappings")), {})
    modprobe, image = block(container, "modprobe"), word(source, "containerImage")
    recipe = word(source, "build", "dockerfileConfigMap", "name")
    dockerfile = None
    # A spec builds only into a tag that changes with the kernel.
    if "$" in image or not image:
        dockerfile = draft.take_config_map(
            f"{identity}-dockerfile", recipe, namespace, "dockerfile"
        )
    draft.claim(kinds.MODULE, identity, obj)
    account = word(spec, "moduleLoader", "serviceAccountName")
    for each in draft.unclaimed(kinds.SERVICE_ACCOUNT):
        if each is draft.given.get(kinds.SERVICE_ACCOUNT, account, namespace):
            draft.claim(kinds.SERVICE_ACCOUNT, identity, each)
    fields = draft.groups[group]
    fields.setdefault("kernelModules", {})[entry] = given(
        modules=words(modprobe, "modulesLoadingOrder") or [word(modprobe, "moduleName")],
        build=given(dockerfile=dockerfile),
        image=image,
        pullSecret=word(spec, "imageRepoSecret", "name"),
        parameters=words(modprobe, "parameters"),
        firmwarePath=word(modprobe, "firmwarePath"),
        removeInTree=words(container, "inTreeModulesToRemove"),
        sign=signing(block(source, "sign")),
        namespace=namespace,
    )
    if tolerated := module_taints(spec, "tolerations"):
        fields["tolerateTaints"] = tolerated
