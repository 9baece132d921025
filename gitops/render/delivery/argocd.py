"""An Application or the fleet's ApplicationSet, its controller's rights, and its health checks."""

from itertools import groupby
from operator import attrgetter

import orjson

from gitops.catalog import marks
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.kinds import Kind
from gitops.render.delivery import health, ignored_fields
from gitops.render.delivery.folder import Folder
from gitops.render.parts import given, manifest
from gitops.render.rendering import Rendering
from gitops.spec.models.delivery import ArgoCd, Delivery
from gitops.stack.known_components import STACK_KINDS
from gitops.stack.node_pools import MACHINE_CONFIG_KINDS

_APPLICATION = Kind("argoproj.io", "v1alpha1", "Application", "applications", True)
_APPLICATION_SET = Kind("argoproj.io", "v1alpha1", "ApplicationSet", "applicationsets", True)
_INSTANCE = Kind("argoproj.io", "v1beta1", "ArgoCD", "argocds", True)
_IN_CLUSTER = "in-cluster"
_MEMBER_FILE = "member.yaml"

_SYNC_OPTIONS = [
    # Only what a commit changes is waited for, so an unwell object holds up no other's fix.
    "ApplyOutOfSyncOnly=true",
    # The migration adopts others' fields on a shared object, and a partial one deletes them.
    "ClientSideApplyMigration=false",
]
# Else a sync of any other field of the object would put the ignored ones back too.
_RESPECT_IGNORED = "RespectIgnoreDifferences=true"
_SYNC_POLICY = {
    "syncOptions": _SYNC_OPTIONS,
    # Nearly two hours, for reboots and late CRDs. Not endless: a release that does not know
    # `refresh` takes no new commit until the retries are spent.
    "retry": {
        "limit": 40,
        "refresh": True,
        "backoff": {"duration": "15s", "factor": 2, "maxDuration": "3m"},
    },
}
# A template's fields are text, so booleans and lists have to come by a patch.
_MEMBER_PATCH = """\
spec:
  ignoreDifferences: {{ .ignoreDifferences }}
  syncPolicy:
    syncOptions: {{ .syncOptions }}
    automated:
      prune: {{ .prune }}
      selfHeal: {{ .selfHeal }}
"""
# All that any spec renders: rights that followed this one would be gone when it is time to prune.
_WRITTEN_KINDS = (
    *(k for k in STACK_KINDS if k not in (kinds.UPSTREAM_NODE_FEATURE_RULE, kinds.KUBEVIRT)),
    kinds.BUILD_CONFIG,
    kinds.CLUSTER_ROLE,
    kinds.CLUSTER_ROLE_BINDING,
    kinds.CONFIG_MAP,
    kinds.DEPLOYMENT,
    kinds.IMAGE_STREAM,
    kinds.KUBELET_CONFIG,
    kinds.MACHINE_CONFIG,
    kinds.MACHINE_CONFIG_POOL,
    kinds.NAMESPACE,
    kinds.OPERATOR_GROUP,
    kinds.PROMETHEUS_RULE,
    kinds.SRIOV_POOL_CONFIG,
    kinds.REGISTRY_CONFIG,
    kinds.ROLE,
    kinds.ROLE_BINDING,
    kinds.SCC,
    kinds.SERVICE,
    kinds.SERVICE_ACCOUNT,
    kinds.SERVICE_MONITOR,
    kinds.SUBSCRIPTION,
)
_VERBS = ["get", "list", "watch", "create", "update", "patch", "delete"]


def render(out: Rendering, delivery: Delivery, argo: ArgoCd) -> None:
    folder, cluster = Folder(out, "argocd"), out.spec.name
    instance = argo.instance or argo.namespace
    # Argo CD takes a commit that touches none of these for no change, such as a verdict's.
    inputs = [".", f"../../generated/{cluster}", *out.overlay_inputs]
    member = {
        "cluster": cluster,
        "application": delivery.application_name(cluster),
        "project": argo.project,
        "destination": argo.destination or (cluster if argo.fleet else _IN_CLUSTER),
        "inputs": ";".join(inputs),
    }
    automated = {"prune": argo.prune, "selfHeal": argo.self_heal}
    ignored = ignored_fields.for_argo_cd(out)
    options = [*_SYNC_OPTIONS, _RESPECT_IGNORED] if ignored else _SYNC_OPTIONS
    # On another cluster Argo CD acts as the account with which that cluster was registered.
    if member["destination"] == _IN_CLUSTER:
        _render_rights(folder, argo.namespace, instance)
    if argo.fleet:
        why = "Makes this cluster a member of the ApplicationSet, which reads this file."
        lists = {"ignoreDifferences": _json(ignored), "syncOptions": _json(options)}
        folder.add_loose(_MEMBER_FILE, why, member | automated | lists)
        body = {"spec": _application_set(delivery, list(member))}
        why = "An Application for each member. Apply any one member's copy to the hub."
        obj = manifest(_APPLICATION_SET, "gpu-gitops", argo.namespace, body)
        folder.add("applicationset.yaml", why, obj)
    else:
        metadata, spec = _application(delivery, member, automated)
        spec["syncPolicy"]["syncOptions"] = options
        spec |= given(ignoreDifferences=ignored)
        why = "Syncs the overlay. It has no finalizer, so deleting it deletes nothing else."
        obj = manifest(_APPLICATION, namespace=argo.namespace, body={"spec": spec}, **metadata)
        folder.add("application.yaml", why, obj)
    _health_patches(folder, argo.namespace, instance)
    folder.close("Apply this after one of the two patches beside it.")


def _json(value: object) -> str:
    return orjson.dumps(value).decode()


def _application(delivery: Delivery, member: dict[str, str], automated: Obj) -> tuple[Obj, Obj]:
    """An Application's metadata and spec."""
    annotations = {marks.ARGO_PREFIX + "manifest-generate-paths": member["inputs"]}
    return {"name": member["application"], "annotations": annotations}, {
        "project": member["project"],
        "source": {
            "repoURL": delivery.repo,
            "targetRevision": delivery.branch,
            "path": delivery.path(f"overlays/{member['cluster']}"),
        },
        "destination": {"name": member["destination"]},
        "syncPolicy": {"automated": automated} | _SYNC_POLICY,
    }


def _application_set(delivery: Delivery, parameters: list[str]) -> Obj:
    placeholders = {name: f"{{{{ .{name} }}}}" for name in parameters}
    metadata, spec = _application(delivery, placeholders, {})
    members = {
        "repoURL": delivery.repo,
        "revision": delivery.branch,
        "files": [{"path": delivery.path(f"generated/*/argocd/{_MEMBER_FILE}")}],
    }
    return {
        "goTemplate": True,
        "goTemplateOptions": ["missingkey=error"],
        "generators": [{"git": members}],
        # Or a cluster that leaves the fleet would lose its drivers and reboot.
        "syncPolicy": {"preserveResourcesOnDeletion": True},
        "template": {"metadata": metadata, "spec": spec},
        "templatePatch": _MEMBER_PATCH,
    }


def _health_patches(folder: Folder, namespace: str, instance: str) -> None:
    scripts = health.lua_checks(folder.out.overlay or folder.out.objects)
    data = {f"resource.customizations.health.{k.group}_{k.name}": s for k, s in scripts.items()}
    why = "Health checks, as a patch for an Argo CD that no operator runs."
    config = manifest(kinds.CONFIG_MAP, "argocd-cm", namespace, {"data": data})
    folder.add_loose("patch-argocd-cm.yaml", why, config)

    checks = [{"group": k.group, "kind": k.name, "check": s} for k, s in scripts.items()]
    why = "Health checks, as a patch for OpenShift GitOps. It replaces the list that is there."
    resource = manifest(_INSTANCE, instance, namespace, {"spec": {"resourceHealthChecks": checks}})
    folder.add_loose("patch-argocd.yaml", why, resource)


def _render_rights(folder: Folder, namespace: str, instance: str) -> None:
    # An absent group counts too, since its objects have yet to be pruned.
    has_dra = any(group.gpu and group.gpu.uses_dra for group in folder.out.spec.groups.values())
    objects = folder.out.overlay or folder.out.objects
    written = (kind for kind in _WRITTEN_KINDS if has_dra or health.is_due(kind, objects))
    unserved = MACHINE_CONFIG_KINDS if folder.out.spec.openshift.is_hosted else ()
    ordered = sorted(set(written) - set(unserved), key=attrgetter("group", "plural"))
    rules = [
        {"apiGroups": [group], "resources": [kind.plural for kind in members], "verbs": _VERBS}
        for group, members in groupby(ordered, attrgetter("group"))
    ]
    # The drivers' and the reconciler's roles grant what the controller does not hold itself.
    roles = [kinds.CLUSTER_ROLE.plural, kinds.ROLE.plural]
    rules += [{"apiGroups": [kinds.ROLE.group], "resources": roles, "verbs": ["bind", "escalate"]}]
    name = f"gpu-gitops-{namespace}-{instance}"
    why = "Writes each kind that a spec can render. This amounts to cluster-admin."
    folder.add("clusterrole.yaml", why, manifest(kinds.CLUSTER_ROLE, name, "", {"rules": rules}))

    account = f"{instance}-argocd-application-controller"
    body = {
        "roleRef": {"apiGroup": kinds.ROLE.group, "kind": kinds.CLUSTER_ROLE.name, "name": name},
        "subjects": [{"kind": kinds.SERVICE_ACCOUNT.name, "name": account, "namespace": namespace}],
    }
    binding = manifest(kinds.CLUSTER_ROLE_BINDING, name, "", body)
    folder.add("clusterrolebinding.yaml", "Gives Argo CD's controller that role.", binding)
