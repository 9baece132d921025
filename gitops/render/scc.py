"""An SCC that admits one operand's pods and little else, granted to its account through RBAC."""

from gitops.kube import kinds
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave

_ANY = {"type": "RunAsAny"}
_VOLUMES = ["configMap", "downwardAPI", "emptyDir", "hostPath", "projected", "secret"]


def grant(
    out: Rendering, identity: str, who: str, namespace: str, account: str, *, privileged: bool
) -> None:
    """Adds an SCC, its Role and its binding. Unless `privileged`, pods may only load modules."""
    wave, identity = Wave.DRIVER_INPUTS, f"gpu-gitops-{identity}"
    constraints = {
        "allowPrivilegedContainer": privileged,
        # A privileged container always may, and a KMM worker does not ask to be kept from it.
        "allowPrivilegeEscalation": True,
        "allowedCapabilities": ["SYS_MODULE"],
        "defaultAddCapabilities": [],
        "requiredDropCapabilities": [],
        "allowHostDirVolumePlugin": True,
        "allowHostIPC": False,
        "allowHostNetwork": False,
        "allowHostPID": False,
        "allowHostPorts": False,
        "readOnlyRootFilesystem": False,
        "priority": 0,
        "runAsUser": dict(_ANY),
        "seLinuxContext": dict(_ANY),
        "fsGroup": dict(_ANY),
        "supplementalGroups": dict(_ANY),
        "volumes": list(_VOLUMES),
    }
    why = f"Admits {who} with host paths, and without the host's network, ports, PIDs or IPC."
    scc = out.add(kinds.SCC, identity, wave, why, constraints)
    rule = {
        "apiGroups": [kinds.SCC.group],
        "resources": [kinds.SCC.plural],
        "resourceNames": [scc],
        "verbs": ["use"],
    }
    why = f"The right to use the SCC for {who}."
    role = out.add(kinds.ROLE, identity, wave, why, {"rules": [rule]}, namespace=namespace)
    binding = {
        "roleRef": {"apiGroup": kinds.ROLE.group, "kind": kinds.ROLE.name, "name": role},
        "subjects": [{"kind": kinds.SERVICE_ACCOUNT.name, "name": account, "namespace": namespace}],
    }
    why = f"Grants the SCC for {who} to that account alone."
    out.add(kinds.ROLE_BINDING, identity, wave, why, binding, namespace=namespace)
