"""The host settings that a hosted cluster's nodes get from their NodePools."""

from dataclasses import dataclass

from gitops.catalog import hosted, openshift
from gitops.contracts.expectations import NodePoolSettings
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.kinds import Kind
from gitops.stack.machine_configs import HostConfig, merge

#: What only a machine config operator acts on.
MACHINE_CONFIG_KINDS = (kinds.MACHINE_CONFIG, kinds.MACHINE_CONFIG_POOL, kinds.KUBELET_CONFIG)


def _manifest(kind: Kind, name: str, spec: Obj, **metadata: Obj) -> Obj:
    head = {"apiVersion": kind.api_version, "kind": kind.name}
    return head | {"metadata": {"name": name, **metadata}, "spec": spec}


def _machine_configs(settings: NodePoolSettings) -> list[Obj]:
    """HyperShift gives each the worker's role, whatever it states."""
    return [
        _manifest(
            kinds.MACHINE_CONFIG, name, spec, labels={openshift.ROLE_LABEL: openshift.WORKER_POOL}
        )
        for name, spec in sorted(settings.machine_configs.items())
    ]


def documents(settings: NodePoolSettings) -> list[Obj]:
    """What the NodePool's ConfigMap holds. Frozen: any change of it replaces or reboots nodes."""
    spec = {"kubeletConfig": settings.kubelet}
    kubelet = [_manifest(kinds.KUBELET_CONFIG, hosted.CONFIG_NAME, spec)]
    return _machine_configs(settings) + (kubelet if settings.kubelet else [])


@dataclass(frozen=True)
class NodePool:
    name: str
    settings: NodePoolSettings
    machine_configs: list[Obj]
    host: HostConfig

    @property
    def mark(self) -> str:
        """The value of the label by which a node shows these settings. Empty if they bring none."""
        file = self.host.files.get(hosted.MARK_FILE)
        line = (file.content or b"").decode(errors="replace").strip() if file else ""
        key, _, value = line.partition("=")
        return value if key == hosted.MARK_LABEL else ""


def read_node_pools(stated: dict[str, NodePoolSettings]) -> dict[str, NodePool]:
    configs = {name: _machine_configs(settings) for name, settings in stated.items()}
    return {name: NodePool(name, stated[name], c, merge(c)) for name, c in configs.items()}
