"""How a group's hosts are tuned: huge pages, the kubelet, and the pace of their updates."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from gitops.catalog import openshift
from gitops.spec.models import values as v
from gitops.spec.models.values import ANY_CASE, Model
from gitops.stack.kubelet import cpu_list_fault


def _kernel_spelling(size: object) -> object:
    """Kubernetes writes 1Gi, and the kernel's documents 1GB."""
    return re.sub("(?<=[KMG])I?B?$", "", size.upper()) if isinstance(size, str) else size


def _cpu_list(text: str) -> str:
    if fault := cpu_list_fault(text):
        raise v.invalid(fault)
    return text.replace(" ", "")


def _share(value: object) -> str:
    if not re.fullmatch(r"[1-9]\d{0,4}|(?:[1-9]\d?|100)%", str(value), re.ASCII):
        raise v.invalid(f"{value!r} is not a number of nodes above zero, or a share such as 25%")
    return str(value)


Share = Annotated[str, BeforeValidator(_share), v.UNQUOTED]
_SIZES = dict.fromkeys(size for sizes in openshift.HUGE_PAGE_SIZES.values() for size in sizes)


class HugePages(Model):
    size: Annotated[str, v.OneOf(_SIZES), BeforeValidator(_kernel_spelling)] = Field(
        description="Of one page. x86 has 2M and 1G."
    )
    count: int = Field(ge=1, le=100_000_000, description="Pages that each node reserves at boot.")

    @property
    def arguments(self) -> list[str]:
        size = f"hugepagesz={self.size}"
        return [f"default_{size}", size, f"hugepages={self.count}"]


class Kubelet(Model):
    cpu_manager_policy: Annotated[Literal["none", "static"], ANY_CASE] | None = Field(
        None, description="`static` gives Guaranteed pods cores of their own."
    )
    reserved_system_cpus: Annotated[str, AfterValidator(_cpu_list), v.UNQUOTED] | None = Field(
        None, alias="reservedSystemCPUs", description="The cores kept for the host, as `0-3,64-67`."
    )
    topology_manager_policy: (
        Annotated[Literal["none", "best-effort", "restricted", "single-numa-node"], ANY_CASE] | None
    ) = Field(
        None,
        description="Aligns a pod's cores, GPUs and NICs. `single-numa-node` refuses a pod that "
        "takes GPUs of two sockets.",
    )
    topology_manager_scope: Annotated[Literal["container", "pod"], ANY_CASE] | None = Field(
        None, description="What is aligned as one."
    )
    max_pods: v.Count | None = Field(None, description="The most pods on a node.")
    pod_pids_limit: int | None = Field(
        None, ge=1, le=4_194_304, description="The most threads in a pod."
    )

    @model_validator(mode="after")
    def _sets_something(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise v.invalid("sets nothing, and would reboot the nodes all the same", "leave it out")
        return self
