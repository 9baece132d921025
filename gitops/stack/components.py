"""Every part of the GPU stack that a cluster's manifests hold, each read once."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from gitops.catalog import openshift, operators
from gitops.catalog.operators import Operator
from gitops.errors import BadInputError, Problem
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj
from gitops.kube.kinds import Kind
from gitops.kube.objects import key_of, namespace_of
from gitops.stack.amd import read_device_config
from gitops.stack.desired import Desired
from gitops.stack.device_plugins import read_own_plugin
from gitops.stack.kmm import read_module
from gitops.stack.kubevirt import host_devices
from gitops.stack.machine_configs import host_config
from gitops.stack.networks import NETWORK_KINDS, read_network
from gitops.stack.nvidia import read_cluster_policy, read_driver
from gitops.stack.pools import read_pools
from gitops.stack.rdma import read_nic_policy
from gitops.stack.scope import OPERATOR_KINDS
from gitops.stack.sriov import read_sriov_policy

_T = TypeVar("_T")


class Stack:
    """Raises `BadInputError`, naming each object, if the manifests have fields of a wrong type."""

    def __init__(self, desired: Desired) -> None:
        self.desired = desired
        self._problems: list[Problem] = []
        self.device_configs = self._read(read_device_config, kinds.DEVICE_CONFIG)
        self.modules = self._read(read_module, kinds.MODULE)
        self.cluster_policies = self._read(read_cluster_policy, kinds.CLUSTER_POLICY)
        self.nvidia_drivers = self._read(read_driver, kinds.NVIDIA_DRIVER)
        self.nic_policies = self._read(read_nic_policy, kinds.NIC_CLUSTER_POLICY)
        self.sriov_policies = self._read(read_sriov_policy, kinds.SRIOV_NODE_POLICY)
        self.networks = self._read(read_network, *NETWORK_KINDS)
        self.own_plugins = list(filter(None, self._read(read_own_plugin, kinds.DAEMON_SET)))
        permitted = self._read(host_devices, kinds.HYPER_CONVERGED, kinds.KUBEVIRT)
        self.host_devices = [device for devices in permitted for device in devices]
        self.machine_configs = desired.of(kinds.MACHINE_CONFIG)
        self._read(host_config, kinds.MACHINE_CONFIG)
        self._read(lambda pool: read_pools([pool]), kinds.MACHINE_CONFIG_POOL)
        if self._problems:
            raise BadInputError(*self._problems)

    def _read(self, reader: Callable[[Obj], _T], *wanted: Kind) -> list[_T]:
        found = []
        for manifest in self.desired.of(*wanted):
            try:
                found.append(reader(manifest))
            except MalformedError as error:
                self._problems.append(Problem(str(error), str(key_of(manifest))))
        return found

    @cached_property
    def operators(self) -> list[Operator]:
        """Those that the manifests install, or that must act on them."""
        loads_amd_driver = any(config.kernel_module for config in self.device_configs)
        return [
            operator
            for operator in operators.OPERATORS
            if self.desired.subscription(operator)
            or self.desired.of(*OPERATOR_KINDS[operator])
            or (operator is operators.KMM and loads_amd_driver)
        ]

    def namespace_of(self, operator: Operator) -> str:
        """Where the manifests say that an operator runs. Empty if they do not say."""
        subscription = self.desired.subscription(operator)
        stated = self.desired.expectations.operator_namespaces.get(operator.key, "")
        return namespace_of(subscription) if subscription else stated

    @cached_property
    def uses_internal_registry(self) -> bool:
        images = [config.driver_image for config in self.device_configs if config.kernel_module]
        images += [image for module in self.modules for image in module.images]
        return any(image.startswith(openshift.INTERNAL_REGISTRY) for image in images)
