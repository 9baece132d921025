"""A KMM Module for each entry of `kernelModules:`, with its account, SCC and Dockerfile."""

import shlex

from gitops.catalog import kmm, openshift, operators
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.render import scc
from gitops.render.parts import given, module_tolerations, named, signing
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec import installation
from gitops.spec.fingerprints import fingerprint
from gitops.spec.labels import labelling
from gitops.spec.models.drivers import Build, KernelModule
from gitops.stack import dockerfiles

_KERNEL = "${KERNEL_FULL_VERSION}"
_MODULES = f"/opt/lib/modules/{_KERNEL}"


def _dockerfile(out: Rendering, module: KernelModule, build: Build) -> str:
    if build.dockerfile:
        for image in dockerfiles.pulled_images(build.dockerfile):
            out.images.note(image)
        return build.dockerfile
    make = ["make", f"KVER={_KERNEL}", *map(shlex.quote, build.make_arguments)]
    lines = [
        "ARG DTK_AUTO",
        "FROM ${DTK_AUTO} AS builder",
        "ARG KERNEL_FULL_VERSION",
        "WORKDIR /src",
        f"RUN git clone {shlex.quote(build.git or '')} . && git checkout {build.ref}",
        *([f"WORKDIR /src/{build.directory}"] if build.directory else []),
        "RUN " + " ".join(make),
        # Files take the underscores of their modules' names, so that signing can name them.
        "RUN mkdir /out && for file in $(find . -name '*.ko'); do"
        ' cp "$file" "/out/$(basename "$file" | tr - _)"; done',
        "",
        f"FROM {out.images.use(build.base_image or kmm.BASE_IMAGE)}",
        "ARG KERNEL_FULL_VERSION",
        *([] if build.base_image else ["RUN microdnf install -y kmod && microdnf clean all"]),
        f"COPY --from=builder /out/ {_MODULES}/",
    ]
    if build.firmware:
        lines.append(f"COPY --from=builder /src/{build.firmware}/ {module.firmware_path}/")
    return "\n".join([*lines, f"RUN depmod -b /opt {_KERNEL}", ""])


def _kernel_mapping(out: Rendering, identity: str, module: KernelModule, namespace: str) -> Obj:
    if module.build is None:
        return {"regexp": "^.+$", "containerImage": out.images.use(module.image or "")}
    config_map = out.add(
        kinds.CONFIG_MAP,
        f"{identity}-dockerfile",
        Wave.DRIVER_INPUTS,
        f"How KMM builds {identity} for each kernel, with the Driver Toolkit.",
        {"data": {"dockerfile": _dockerfile(out, module, module.build)}},
        namespace=namespace,
    )
    # KMM builds only an image that is missing, so other sources need another tag.
    sources = module.model_dump(include={"build", "sign", "firmware_path"}, exclude_defaults=True)
    tag = f"{_KERNEL}-{fingerprint(sources)}"
    image = module.image or f"{openshift.INTERNAL_REGISTRY}/{namespace}/{identity}:{tag}"
    files = [f"{_MODULES}/{name.replace('-', '_')}.ko" for name in module.modules]
    return given(
        regexp="^.+$",
        containerImage=out.images.redirected(image),
        build={"dockerfileConfigMap": named(config_map)},
        sign=signing(module.sign) | {"filesToSign": files} if module.sign else None,
    )


def _module(out: Rendering, group_name: str, entry: str, module: KernelModule) -> None:
    group, identity = out.spec.node_groups[group_name], f"{group_name}-{entry}"
    namespace = module.namespace or installation.namespace_of(out.spec, operators.KMM)
    if namespace != installation.namespace_of(out.spec, operators.KMM):
        out.add_namespace(namespace, f"modules-{namespace}", "Holds kernel modules' objects.")
    # KMM unloads with this account, so an absent group keeps it.
    why = f"KMM's workers load and unload {identity} as this account."
    wave = Wave.DRIVER_INPUTS
    account = out.add(kinds.SERVICE_ACCOUNT, identity, wave, why, {}, namespace=namespace)
    who = f"the workers of {identity}"
    scc.grant(out, identity, who, namespace, account, privileged=bool(module.firmware_path))
    if not group.present:
        return
    modprobe = given(
        moduleName=module.modules[0],
        modulesLoadingOrder=list(module.modules) if len(module.modules) > 1 else None,
        parameters=list(module.parameters),
        firmwarePath=module.firmware_path,
    )
    container = given(
        modprobe=modprobe,
        inTreeModulesToRemove=list(module.remove_in_tree),
        kernelMappings=[_kernel_mapping(out, identity, module, namespace)],
    )
    spec = given(
        selector=labelling(out.spec, group_name).member_selector,
        tolerations=module_tolerations(group.tolerate_taints),
        imageRepoSecret=named(module.pull_secret),
        moduleLoader={"serviceAccountName": account, "container": container},
    )
    why = f"Has KMM load {module.modules[0]} on the nodes of group {group_name}."
    out.add(kinds.MODULE, identity, Wave.DRIVERS, why, {"spec": spec}, namespace=namespace)


def render(out: Rendering) -> None:
    for name, group in out.spec.groups.items():
        for entry, module in sorted(group.kernel_modules.items()):
            _module(out, name, entry, module)
