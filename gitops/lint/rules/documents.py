"""JSON that an operator reads from a string. Our own reader would take any YAML for it."""

from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj
from gitops.kube.objects import key_of
from gitops.lint.findings import MALFORMED
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.stack.embedded import require_json
from gitops.stack.networks import NETWORK_KINDS

_FIELDS: dict[str, list[tuple[str, ...]]] = {
    kinds.NIC_CLUSTER_POLICY.name: [
        ("spec", plugin, "config") for plugin in ("rdmaSharedDevicePlugin", "sriovDevicePlugin")
    ],
    kinds.NETWORK_ATTACHMENT.name: [("spec", "config")],
    **{kind.name: [("spec", "ipam")] for kind in NETWORK_KINDS},
}


@checks(MALFORMED, kinds.NIC_CLUSTER_POLICY, kinds.NETWORK_ATTACHMENT, *NETWORK_KINDS)
def not_json(obj: Obj, manifests: ManifestSet) -> Faults:
    for path in _FIELDS[obj["kind"]]:
        try:
            require_json(obj, *path)
        except MalformedError as fault:
            if key_of(obj) not in manifests.unreadable:
                yield Fault(str(fault), path)
