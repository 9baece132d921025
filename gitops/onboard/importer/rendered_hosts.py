"""A rendered pool's MachineConfig, taken apart into the host settings of its groups."""

from contextlib import suppress

from pydantic import ValidationError

from gitops.catalog import hosted, openshift
from gitops.kube import ignition, kinds
from gitops.kube.fields import MalformedError, Obj, items, strings
from gitops.kube.objects import name_of
from gitops.onboard.draft import Draft
from gitops.onboard.importer.readers import tuning
from gitops.onboard.importer.readers.host import keep_verbatim, role_of
from gitops.render.parts import given
from gitops.spec.hosts import HostNeeds, derived_content, host_needs
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.groups import NodeGroup

_DEVICE_FIELDS = ("nodes", "selector", "pool", "cpu", "host", "hostDevices")
_GPU_FIELDS = ("model", "vendor", "deviceIds", "vfDeviceId", "mode")


def _bare_spec(draft: Draft) -> Cluster:
    head = ("apiVersion", "kind", "name", "defaults", "openshift")
    return Cluster.model_validate({key: draft.data[key] for key in head})


def _needs(spec: Cluster, group: Obj) -> HostNeeds:
    """A group's host needs, from the deciding fields alone: others may yet be refused."""
    fields = {key: group[key] for key in _DEVICE_FIELDS if key in group}
    if gpu := group.get("gpu"):
        fields["gpu"] = {key: gpu[key] for key in _GPU_FIELDS if key in gpu} | {
            "driver": given(source=gpu.get("driver", {}).get("source")),
            "devicePlugin": given(enabled=gpu.get("devicePlugin", {}).get("enabled")),
        }
    fields["rdma"] = given(sriov=group.get("rdma", {}).get("sriov"))
    return host_needs(spec, NodeGroup.model_validate(fields))


def _named_modules(paths: list[str], folder: str, suffix: str) -> list[str]:
    inside = (path.removeprefix(folder) for path in paths if path.startswith(folder))
    return [name.removesuffix(suffix) for name in inside if name.endswith(suffix)]


def _take_apart(spec: Cluster, config: Obj, groups: list[Obj]) -> None:
    arguments = strings(config, "spec", "kernelArguments")
    entries = items(config, "spec", "config", "storage", "files")
    files = {file.path: file for file in map(ignition.decode_file, entries)}
    if spec.openshift.is_hosted:
        files.pop(hosted.MARK_FILE, None)
    for vendor, argument in openshift.IOMMU_ARGUMENTS.items():
        for group in groups if arguments[:2] == [argument, "iommu=pt"] else ():
            group["cpu"] = vendor
    implied = derived_content([_needs(spec, group) for group in groups]).files
    stated = [path for path in files if path not in implied]
    blacklisted = _named_modules(stated, "/etc/modprobe.d/", "-blacklist.conf")
    loaded = _named_modules(stated, "/etc/modules-load.d/", ".conf")
    host = given(
        blacklistModules=[m for m in blacklisted if f"modprobe.blacklist={m}" in arguments],
        loadModules=[
            m for m in loaded if files[f"/etc/modules-load.d/{m}.conf"].content == f"{m}\n".encode()
        ],
    )
    derived = derived_content([_needs(spec, group | {"host": host}) for group in groups])
    arguments = [argument for argument in arguments if argument not in derived.arguments]
    pages = tuning.huge_pages(arguments)
    host |= given(
        hugepages=pages,
        kernelArguments=arguments[3:] if pages else arguments,
        files={
            path: {"content": (file.content or b"").decode(), "mode": f"{file.mode:04o}"}
            for path, file in files.items()
            if path not in derived.files
        },
    )
    for group in groups:
        group["host"] = dict(host)


def read_hosts(draft: Draft) -> None:
    by_pool: dict[str, list[str]] = {}
    for name, expected in draft.given.expectations.node_groups.items():
        if expected.pool:
            by_pool.setdefault(expected.pool, []).append(name)
    for pool, names in by_pool.items():
        groups, identity = [draft.groups[name] for name in names], pool
        own = draft.given.get(kinds.MACHINE_CONFIG_POOL, pool)
        if own and len(names) == 1:
            identity = names[0]
            draft.claim(kinds.MACHINE_CONFIG_POOL, identity, own)
        else:
            for group in groups:
                group["pool"] = pool
        configs = [c for c in draft.given.of(kinds.MACHINE_CONFIG) if role_of(c) == pool]
        for config in configs:
            if name_of(config) == f"99-{identity}-gpu-gitops":
                with suppress(MalformedError, ValidationError, UnicodeDecodeError):
                    _take_apart(_bare_spec(draft), config, groups)
                    draft.claim(kinds.MACHINE_CONFIG, identity, config)
        for config in draft.unclaimed(kinds.MACHINE_CONFIG):
            for name in names if config in configs else ():
                keep_verbatim(draft, name, config)
        tuning.read_pool(draft, pool, identity, groups, own if len(names) == 1 else None)


def read_node_pools(draft: Draft) -> None:
    """A hosted cluster's host settings, from their copy in the expectations."""
    expectations = draft.given.expectations
    for pool, settings in expectations.node_pools.items():
        names = [n for n, group in expectations.node_groups.items() if group.node_pool == pool]
        groups = [draft.groups[name] for name in names]
        for group in groups if names != [pool] else ():
            group["pool"] = pool
        kept = dict(settings.machine_configs)
        with suppress(MalformedError, ValidationError, UnicodeDecodeError):
            _take_apart(_bare_spec(draft), {"spec": kept.pop(hosted.CONFIG_NAME, {})}, groups)
        for group in groups:
            more = given(machineConfigs=kept, kubelet=settings.kubelet)
            group["host"] = group.get("host", {}) | more
