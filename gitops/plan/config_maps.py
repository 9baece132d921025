"""The ConfigMaps that the operators' objects name, whose data counts as part of those objects."""

from collections.abc import Iterator

from gitops.kube.fields import Obj, mapping, text
from gitops.plan.revision import Revision
from gitops.stack.kmm import Module
from gitops.stack.nvidia import GpuDriver

_OF_DRIVERS = ("kernelModuleConfig", "repoConfig", "certConfig", "licensingConfig")


def of_operand(manifest: Obj, operand: str) -> str:
    return text(manifest, "spec", operand, "config", "name")


def of_driver(driver: GpuDriver) -> list[str]:
    blocks = (mapping(driver.manifest, *driver.path, field) for field in _OF_DRIVERS)
    return [text(block, "name") or text(block, "configMapName") for block in blocks]


def of_module(module: Module) -> list[str]:
    entries = (module.container, *module.mappings)
    return [text(entry, "build", "dockerfileConfigMap", "name") for entry in entries]


def in_use(revision: Revision) -> Iterator[str]:
    for config in revision.device_configs:
        yield from (of_operand(config.manifest, o) for o in ("configManager", "metricsExporter"))
    for policy in revision.cluster_policies:
        for operand in ("devicePlugin", "migManager", "dcgmExporter"):
            yield of_operand(policy.manifest, operand)
    for driver in (
        *revision.nvidia_drivers,
        *(policy.driver for policy in revision.cluster_policies),
    ):
        yield from of_driver(driver)
    for module in revision.modules:
        yield from of_module(module)
