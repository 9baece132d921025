"""Paths to other projects' files, which are never committed. Each skips the test if absent."""

import pytest

from tests.lab.upstream import directory


def _existing(*parts):
    root = directory()
    if root is None:
        pytest.skip("needs upstream files: run `make upstream` or set GPU_GITOPS_UPSTREAM")
    path = root.joinpath(*parts).resolve()
    if not path.exists():
        pytest.skip(f"needs {path}: set GPU_GITOPS_UPSTREAM to a folder that has it")
    return path


def crds():
    """The real CRDs, each as `<plural>.<group>.yaml`."""
    return _existing("crds")


def argocd_crd():
    """Apart from the others, as it is too large for the lab to serve."""
    return _existing("large-crds", "argocds.argoproj.io.yaml")


def sites():
    """Manifests from public repositories, a folder each."""
    return _existing("sites")


def subscriptions():
    """Argo CD's Subscription fixtures, with its answers."""
    return _existing("subscriptions")


def capture_indexes():
    """The lists of states that the real operators made. Empty where there are none."""
    root = directory()
    return list(root.resolve().parent.glob("cases/captures.yaml")) if root else []


def channels():
    """The vendors' channels in each OpenShift version's catalog, as a table."""
    return _existing("channels.tsv")
