"""Hooks, which Argo CD makes anew in a sync and may then delete. They are no lasting objects."""

from gitops.kube.fields import Obj, mapping, text


def is_hook(obj: Obj) -> bool:
    annotations = mapping(obj, "metadata", "annotations")
    # Helm marks CRDs with the same annotation.
    is_helms = annotations.get("helm.sh/hook", "crd-install") != "crd-install"
    return is_helms or "argocd.argoproj.io/hook" in annotations


def is_nameless_hook(obj: Obj) -> bool:
    """The API server names it anew each time, so nothing live is ever its counterpart."""
    is_generated = text(obj, "metadata", "generateName") and not text(obj, "metadata", "name")
    return bool(is_generated) and is_hook(obj)
