"""JSON that an operator reads from a string. Our own reader would take any YAML for it."""

from gitops.contracts.reasons import symptoms
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, text
from gitops.kube.objects import key_of
from gitops.lint.findings import MALFORMED
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.stack.embedded import require_json
from gitops.stack.networks import NETWORK_KINDS, SRIOV_KINDS

_FIELDS: dict[str, list[tuple[str, ...]]] = {
    kinds.NIC_CLUSTER_POLICY.name: [
        ("spec", plugin, "config") for plugin in ("rdmaSharedDevicePlugin", "sriovDevicePlugin")
    ],
    kinds.NETWORK_ATTACHMENT.name: [("spec", "config")],
    **{kind.name: [("spec", "ipam")] for kind in NETWORK_KINDS},
    **{kind.name: [("spec", "ipam"), ("spec", "capabilities")] for kind in SRIOV_KINDS},
}


@checks(
    MALFORMED,
    kinds.NIC_CLUSTER_POLICY,
    kinds.NETWORK_ATTACHMENT,
    *NETWORK_KINDS,
    shows_as=symptoms.NIC_PLUGIN_FAILS,
)
def not_json(obj: Obj, manifests: ManifestSet) -> Faults:
    for path in _FIELDS[obj["kind"]]:
        try:
            require_json(obj, *path)
        except MalformedError as fault:
            if key_of(obj) not in manifests.unreadable:
                yield Fault(str(fault), path)


@checks(MALFORMED, *SRIOV_KINDS)
def meta_plugins(obj: Obj, _: ManifestSet) -> Faults:
    """The operator pastes them into a list, so they are objects with commas between them."""
    try:
        if (plugins := text(obj, "spec", "metaPlugins")).lstrip().startswith("["):
            raise MalformedError("metaPlugins is a list, and should have no brackets around it")
        require_json({"metaPlugins": f"[{plugins}]"}, "metaPlugins")
    except MalformedError as fault:
        yield Fault(str(fault), ("spec", "metaPlugins"))
