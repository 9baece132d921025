"""Which of a repository's objects are part of the GPU stack."""

from collections.abc import Iterable, Iterator
from typing import Any

from gitops.catalog import marks, openshift, operators
from gitops.catalog.vendors import HOST_DEVICE_WORDS
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import key_of, labels_of, name_of, namespace_of
from gitops.stack import charts
from gitops.stack.desired import operator_of
from gitops.stack.device_plugins import read_own_plugin
from gitops.stack.known_components import STACK_KINDS, UNJUDGED_KINDS
from gitops.stack.machine_configs import host_config, is_modprobe_file
from gitops.stack.misspelt_kinds import meant_kind
from gitops.stack.pools import read_pools


def _concerns_devices(machine_config: Obj) -> bool:
    config = host_config(machine_config)
    module_files = [f for path, f in config.files.items() if is_modprobe_file(path)]
    words = [
        name_of(machine_config),
        *map(str, labels_of(machine_config).values()),
        *config.kernel_arguments,
        *config.files,
        *((file.content or b"").decode(errors="replace") for file in module_files),
    ]
    haystack = " ".join(words).lower()
    return any(word in haystack for word in HOST_DEVICE_WORDS)


def _is_core(obj: Obj) -> bool:
    key = key_of(obj)
    if key.is_a(kinds.SUBSCRIPTION):
        return operator_of(obj) is not None
    if key.is_a(kinds.MACHINE_CONFIG) and _concerns_devices(obj):
        return True
    if (key.group, key.kind) in UNJUDGED_KINDS or key.is_a(
        kinds.NETWORK_ATTACHMENT, kinds.DEVICE_CLASS, kinds.COMPUTE_DOMAIN
    ):
        return True
    if key.is_a(kinds.SRIOV_POOL_CONFIG, kinds.NETWORK_CONFIG, kinds.PERFORMANCE_PROFILE):
        return True
    if key.is_a(kinds.KUBELET_CONFIG) and "ManagerPolicy" in str(obj.get("spec")):
        return True
    if meant_kind(key.group, key.kind) in (*STACK_KINDS, kinds.MACHINE_CONFIG, kinds.SUBSCRIPTION):
        return True
    if key.is_a(kinds.DAEMON_SET) and (plugin := read_own_plugin(obj)) and plugin.vendor:
        return True
    if key.is_a(kinds.DEPLOYMENT) and charts.operator_in(obj):
        return True
    if charts.is_worker_config(obj) or (key.is_a(kinds.DAEMON_SET) and charts.nfd_workers([obj])):
        return True
    is_expectations = key.is_a(kinds.CONFIG_MAP) and key.name == marks.EXPECTATIONS_NAME
    return is_expectations or key.is_a(*STACK_KINDS) or marks.STAGE_LABEL in labels_of(obj)


def _words_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _words_in(child)


def gpu_only(objects: Iterable[Obj]) -> list[Obj]:
    """The stack's own objects, with the pools, namespaces, accounts and maps that they use."""
    objects = list(objects)
    core = {key_of(obj): obj for obj in objects if _is_core(obj)}
    installers = (kinds.SUBSCRIPTION, kinds.DEPLOYMENT)
    homes = {namespace_of(obj) for key, obj in core.items() if key.is_a(*installers)}
    homes |= {operator.namespace for operator in operators.OPERATORS} | {marks.NAMESPACE}
    homes -= {"", "kube-system", operators.SHARED_NAMESPACE}
    referenced = {
        (key.namespace, w) for key, obj in core.items() for w in _words_in(obj.get("spec"))
    }
    configs = [obj for key, obj in core.items() if key.is_a(kinds.MACHINE_CONFIG)]

    def supports(obj: Obj) -> bool:
        key = key_of(obj)
        if key.is_a(kinds.NAMESPACE):
            return key.name in homes
        if key.is_a(kinds.MACHINE_CONFIG_POOL):
            pool = read_pools([obj])[key.name]
            inherited = (
                read_pools([])[openshift.WORKER_POOL].takes(configs) if pool.is_custom else []
            )
            return any(config not in inherited for config in pool.takes(configs))
        if key.is_a(kinds.CONFIG_MAP, kinds.SERVICE_ACCOUNT):
            return key.namespace in homes or (key.namespace, key.name) in referenced
        return key.is_a(kinds.OPERATOR_GROUP) and key.namespace in homes

    return [obj for obj in objects if key_of(obj) in core or supports(obj)]
