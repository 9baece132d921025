"""Why an image cannot be pulled or built."""

from dataclasses import replace

from gitops.catalog import kmm, openshift
from gitops.catalog.nfd import OSTREE_LABEL
from gitops.contracts.reasons import symptoms
from gitops.contracts.reasons.symptoms import IGNORED, NO_IMAGE, PULL_FAILS
from gitops.judge.causes import sources
from gitops.judge.causes.case import Case, command
from gitops.judge.causes.rules import Diagnosis, Table
from gitops.judge.operands import containers
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, text
from gitops.kube.objects import key_of, labels_of, name_of, namespace_of
from gitops.kube.quoting import some
from gitops.stack.kmm import Module, tag_kernel

rule = Table()
NOT_FOUND = r"manifest unknown|name unknown|code = NotFound|: not found"
_TOOLKIT_TAG_MISSING = "openshift.driver-toolkit.rhcos-image-missing"


def pulled_image(case: Case) -> str:
    """The image that the pod waits for. Empty if it waits for none."""
    statuses = containers.statuses_of(case.pod)
    names = {s.get("name") for s in statuses if containers.waits_for(s) in containers.PULL_FAILURES}
    every = items(case.pod, "spec", "initContainers") + items(case.pod, "spec", "containers")
    return next((text(each, "image") for each in every if each.get("name") in names), "")


def _cannot_pull(case: Case) -> bool:
    """A probe or a container that runs has the same words for another server than a registry."""
    return containers.cannot_pull(case.pod)


@rule(
    "PullSecretMissing",
    PULL_FAILS,
    "A pull secret that the pod names is not in its namespace.",
    "kubernetes/website:content/en/docs/tasks/configure-pod-container/"
    "pull-image-private-registry.md",
)
def pull_secret_missing(case: Case) -> Diagnosis | None:
    named = case.search(r"Unable to retrieve some image pull secrets \(([^)]{1,200})\)")
    if not (named and case.search("unauthorized|denied|forbidden|authenticat")):
        return None
    home = namespace_of(case.pod)
    return Diagnosis(f"the pull secret {named[1]} is not in {home}", f"Create {named[1]} in {home}")


@rule(
    "ImageNameInvalid",
    PULL_FAILS,
    "An image's name is malformed, so no registry is asked.",
    "NVIDIA/gpu-operator#513",
)
def name_invalid(case: Case) -> Diagnosis | None:
    if "InvalidImageName" not in map(containers.waits_for, containers.statuses_of(case.pod)):
        return None
    where = f" in {key_of(case.owner)}" if case.owner else ""
    return Diagnosis(
        f"{pulled_image(case) or 'its image'} is no valid name of an image",
        f"Give the image{where} a repository, a name, and a version or a whole digest, or leave "
        "all three to the operator",
    )


rule.by_words(
    "RegistryUntrusted",
    PULL_FAILS,
    "The node does not trust the registry's certificate.",
    "NVIDIA/cloud-native-docs:openshift/mirror-gpu-ocp-disconnected.rst",
    r"x509: ",
    "Add the registry's CA to spec.additionalTrustedCA of images.config.openshift.io cluster",
    when=_cannot_pull,
)
rule.by_words(
    "PullRateLimited",
    PULL_FAILS,
    "The registry limits the rate of pulls.",
    "openshift/lvm-operator#88",
    r"toomanyrequests|pull rate limit",
    "Add credentials for that registry to the cluster's pull secret, or mirror the image",
    when=_cannot_pull,
)


@rule("ImageNotInRegistry", PULL_FAILS, "The registry has no such tag.", "NVIDIA/gpu-operator#244")
def not_in_registry(case: Case) -> Diagnosis | None:
    if not ((image := pulled_image(case)) and (words := case.quote(NOT_FOUND))):
        return None
    where = f" in {key_of(case.owner)}" if case.owner else ""
    return Diagnosis(
        f'the registry does not have {image}: "{words}"',
        f"Name an image that exists{where}, or push this one. An operator adds the node's OS to a "
        "driver's tag",
    )


@rule(
    "PullNotAuthorized",
    PULL_FAILS,
    "The registry refuses the pod's credentials, or it has none.",
    "kubernetes-sigs/dra-driver-nvidia-gpu#91",
)
def not_authorized(case: Case) -> Diagnosis | None:
    words = case.quote(r"unauthorized|authentication required|access.{0,30}denied|40[13] \(?[A-Z]")
    if not (words and (image := pulled_image(case))):
        return None
    secrets = [text(secret, "name") for secret in items(case.pod, "spec", "imagePullSecrets")]
    held = f"the pull secrets {some(secrets, 3)}" if secrets else "the cluster's pull secret"
    return Diagnosis(
        f'the registry refuses {image} to {held}: "{words}"',
        "Check the image's name, and add a pull secret for its registry"
        + (f" to {key_of(case.owner)}" if case.owner else ""),
    )


rule.by_words(
    "RegistryUnreachable",
    PULL_FAILS,
    "The node cannot reach the registry.",
    "NVIDIA/gpu-operator#199",
    r"pinging (container|docker) registry|dial tcp|no such host|i/o timeout|proxyconnect",
    "Mend the route or the cluster's proxy, or mirror the image. Only an ImageTagMirrorSet "
    "redirects an image that is named by tag",
    when=_cannot_pull,
)


def _toolkit_tags(case: Case) -> list[str]:
    stream = case.snapshot.peek(
        kinds.IMAGE_STREAM, openshift.DRIVER_TOOLKIT, openshift.SHARED_IMAGES
    )
    tags = [text(tag, "name") for tag in items(stream, "spec", "tags")]
    return sorted({*tags, *(text(tag, "tag") for tag in items(stream, "status", "tags"))})


def _compiles_in_the_toolkit(case: Case) -> bool:
    if case.link == "Image":
        module, kernel = case.of(Module), case.node.info("kernelVersion")
        # A Dockerfile of the site's own may start from another image.
        name = (
            text(module.setting_for(kernel, "build"), "dockerfileConfigMap", "name")
            if module
            else ""
        )
        dockerfile = text(case.context.desired.get(kinds.CONFIG_MAP, name), "data", "dockerfile")
        return not module or "DTK_AUTO" in dockerfile
    names = (text(each, "name") for each in items(case.pod, "spec", "containers"))
    return not case.pod or any(openshift.DRIVER_TOOLKIT in name for name in names)


@rule(
    "ToolkitTagMissing",
    (symptoms.POD_FAILS | IGNORED | symptoms.NO_POD).at("Driver", "RdmaDriver") | NO_IMAGE,
    "The driver-toolkit ImageStream has no tag for the node's CoreOS, so no driver compiles.",
    "NVIDIA/gpu-operator#428",
    late=True,
)
def toolkit_tag_missing(case: Case) -> Diagnosis | None:
    version, tags = text(case.node.labels, OSTREE_LABEL), _toolkit_tags(case)
    is_marked = case.pod and labels_of(case.pod).get(_TOOLKIT_TAG_MISSING) == "true"
    is_absent = version and tags and version not in tags and _compiles_in_the_toolkit(case)
    if not (is_marked or is_absent):
        return None
    stream = f"{openshift.SHARED_IMAGES}/{openshift.DRIVER_TOOLKIT}"
    has = f", and has {some(tags, 3)}" if tags and version not in tags else ""
    return Diagnosis(
        f"the ImageStream {stream} lacks the tag {version or 'of the node'}{has}",
        "Let the node's OS update finish, or have the cluster import the tag. To see why it has "
        f"not: oc -n {openshift.SHARED_IMAGES} describe imagestream {openshift.DRIVER_TOOLKIT}",
    )


def _build(case: Case) -> Obj:
    """KMM's build of the link's module for the node's kernel, if it has not succeeded."""
    kernel = tag_kernel(case.node.info("kernelVersion"))
    builds = case.snapshot.known(kinds.BUILD, case.finding.names.get("namespace", ""))
    ours = (
        build
        for build in builds
        if labels_of(build).get(kmm.MODULE_LABEL) == name_of(case.owner)
        and labels_of(build).get(kmm.KERNEL_LABEL) == kernel
        and text(build, "status", "phase") != "Complete"
    )
    return next(ours, {}) if case.owner else {}


def _build_log(build: Obj) -> str:
    names = {"namespace": namespace_of(build), "build": f"build/{name_of(build)}"}
    return command("oc -n {namespace} logs {build}", **names)


def _build_says(build: Obj) -> str:
    said = (text(build, "status", key) for key in ("reason", "message"))
    snippet = [line for line in text(build, "status", "logSnippet").splitlines() if line.strip()]
    errors = [line for line in snippet if "error" in line.lower()]
    return containers.quotable(": ".join(filter(None, (*said, *(errors or snippet)[:1]))))


@rule(
    "BuildCannotPush",
    NO_IMAGE,
    "KMM's build has nowhere to push the image, or may not push it.",
    sources.KMM_DOCS + "kmod_image.md",
)
def cannot_push(case: Case) -> Diagnosis | None:
    build = _build(case)
    if text(build, "status", "reason") not in (
        "PushImageToRegistryFailed",
        "InvalidOutputReference",
    ):
        return None
    return Diagnosis(
        f'the image cannot be pushed: "{_build_says(build)}"',
        f"Give {key_of(case.owner)} an image in a registry that it can push to, with that one's "
        f"Secret",
    )


@rule(
    "BuildStepFails",
    NO_IMAGE,
    "OpenShift says why KMM's build failed, or does not start.",
    sources.KMM_DOCS + "troubleshooting.md",
    late=True,
)
def step_fails(case: Case) -> Diagnosis | None:
    if not (build := _build(case)):
        return None
    pod = case.snapshot.peek(kinds.POD, f"{name_of(build)}-build", namespace_of(build))
    of_pod = replace(case, finding=case.finding.about(replace(case.subject, pod=pod)))
    waits = containers.quotable(next(filter(None, of_pod.said), "")) if pod else ""
    if not (words := _build_says(build) or waits):
        return None
    phase = text(build, "status", "phase") or "New"
    return Diagnosis(f'build {name_of(build)} is {phase}: "{words}"', _build_log(build))
