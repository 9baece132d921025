"""Drivers: a GPU's, the NIC's, and plain kernel modules."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from gitops.spec.models import values as v
from gitops.spec.models.values import ANY_CASE, DISTINCT, UNQUOTED, Model

Rollout = Annotated[Literal["automatic", "manual"], ANY_CASE]
_GitUrl = Annotated[
    str,
    v.shaped(
        r"(?:https?|git)://[\w.-]+(?::\d+)?/[\w./~%+-]+", "an HTTPS or git URL with no credentials"
    ),
]
_GitRef = Annotated[str, v.shaped(r"\w[\w./+-]*", "a Git tag, branch or commit"), UNQUOTED]
_Share = Annotated[str, v.shaped(r"[1-9]\d{0,3}|(?:100|[1-9]\d?)%", "a count or a percentage")]


class Signing(Model):
    key_secret: v.DottedName = Field(description="Secret that holds the private key, as `key`.")
    cert_secret: v.DottedName = Field(description="Secret that holds the certificate, as `cert`.")


class Upgrade(Model):
    max_parallel: v.Count = Field(1, description="Nodes that change driver at one time.")
    max_unavailable: Annotated[_Share, UNQUOTED] = Field(
        "25%", description="No upgrade starts while this many nodes are down. GPU drivers only."
    )
    drain: bool | None = Field(
        None,
        description="DOCA: drain the node, which is on except on a single node. NVIDIA GPUs: "
        "drain it if its GPU pods cannot be deleted. AMD: evict the operator's own pods too.",
    )
    force: bool | None = Field(
        None, description="Also evict pods that no controller owns. On for DOCA; otherwise off."
    )
    delete_empty_dir: bool | None = Field(
        None,
        description="Also evict pods with emptyDir volumes, such as /dev/shm. On, except for "
        "NVIDIA GPUs under edition 1.",
    )
    timeout_seconds: NonNegativeInt = Field(300, le=86_400, description="Time allowed to evict.")
    reboot: bool = Field(True, description="AMD: reboot the node as part of the upgrade.")


class Driver(Model):
    version: v.Tag | None = Field(
        None,
        description="amdgpu's, GIM's or NVIDIA's version. Absent takes the edition's. `bundled` "
        "(NVIDIA) pins none, so that it follows the operator.",
    )
    source: Annotated[Literal["build", "prebuilt", "inbox"], ANY_CASE] = Field(
        "build",
        description="`build` compiles in the cluster, `prebuilt` pulls from `image`, and `inbox` "
        "(AMD) leaves the driver and the vfio binding to the host.",
    )
    image: v.Repository | None = Field(
        None, description="Where driver images are kept, with no tag. The operator adds that."
    )
    pull_secret: v.DottedName | None = Field(None, description="Secret for that registry.")
    parameters: list[v.Parameter] = Field([], description="Kernel module parameters.")
    rollout: Rollout = Field(
        "automatic",
        description="Under `manual`, a new version reaches a node only on command. From edition "
        "2, AMD's is `manual` on a single node.",
    )
    upgrade: Upgrade = Field(
        default_factory=Upgrade.blank, description="How a new version rolls out."
    )
    sign: Signing | None = Field(None, description="AMD: sign the modules, for Secure Boot.")
    use_source_image: bool = Field(
        True, description="AMD: build amdgpu from AMD's source image instead of its RPMs."
    )
    kernel_module_type: Annotated[Literal["auto", "open", "proprietary"], ANY_CASE] = Field(
        "auto", description="NVIDIA: `auto` becomes `open` where `gpuDirect` needs that."
    )
    env: v.Env = Field({}, description="NVIDIA: variables for the driver's container.")
    peermem: bool = Field(
        False, description="NVIDIA: load nvidia-peermem, as `gpuDirect: [rdma]` does, with no DOCA."
    )
    tolerations: v.Tolerations | None = Field(
        None,
        description="NVIDIA: an NVIDIADriver's own list, in order. Taints that it lacks are added.",
    )


class DocaDriver(Model):
    version: v.Tag | None = Field(None, description="Absent takes the operator release's.")
    image: v.Repository | None = Field(None, description="The driver's image, with no tag.")
    env: v.Env = Field({}, description="Variables for its container, laid over the edition's.")
    default_env: bool = Field(True, description="False leaves the edition's variables out.")
    probes: dict[Literal["startup", "liveness", "readiness"], v.Verbatim] = Field(
        {}, description="Its container's probes, verbatim."
    )
    rollout: Rollout = Field(
        "automatic", description="Under `manual`, a new version reaches a node only on command."
    )
    upgrade: Upgrade = Field(
        default_factory=Upgrade.blank, description="How a new version rolls out."
    )


class Build(Model):
    git: _GitUrl | None = Field(None, description="Repository whose Makefile builds the modules.")
    ref: _GitRef | None = Field(None, description="Tag or commit. A moved branch builds nothing.")
    directory: v.RelativePath | None = Field(None, description="Folder of the Makefile.")
    make_arguments: list[v.Parameter] = Field([], description="Targets and variables for make.")
    firmware: v.RelativePath | None = Field(
        None, description="Folder of the repository that is copied to `firmwarePath`."
    )
    base_image: v.Image | None = Field(
        None, description="Base of the result, which must hold kmod. Absent installs it on UBI."
    )
    dockerfile: str | None = Field(None, description="A whole Dockerfile, instead of the above.")

    @model_validator(mode="after")
    def _has_one_recipe(self) -> Self:
        if self.dockerfile and self.model_fields_set != {"dockerfile"}:
            raise v.invalid("a dockerfile takes no other field beside it")
        if not self.dockerfile and not (self.git and self.ref):
            raise v.invalid("needs git and ref, or a dockerfile")
        return self


class KernelModule(Model):
    modules: Annotated[list[v.ModuleName], DISTINCT] = Field(
        min_length=1, description="The main module, then what it needs. The last loads first."
    )
    build: Build | None = Field(None, description="Build in the cluster with the Driver Toolkit.")
    image: v.Image | None = Field(
        None,
        description="The prebuilt image, or where a build is pushed. May hold "
        "`${KERNEL_FULL_VERSION}`. Absent uses the internal registry.",
    )
    pull_secret: v.DottedName | None = Field(None, description="Secret for that registry.")
    parameters: list[v.Parameter] = Field([], description="Parameters of the main module.")
    firmware_path: v.AbsolutePath | None = Field(
        None, description="Folder of the image whose files are copied to the host as firmware."
    )
    remove_in_tree: list[v.ModuleName] = Field([], description="Modules to unload first.")
    sign: Signing | None = Field(None, description="Sign what is built, for Secure Boot.")
    namespace: v.Name | None = Field(None, description="Absent uses KMM's own namespace.")

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not (self.build or self.image):
            raise v.invalid("needs a build or an image")
        return self
