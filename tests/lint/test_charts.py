"""The output of the vendors' Helm charts, in which NFD's worker has a ConfigMap."""

import pytest

from gitops.lint import cross_check
from gitops.stack.scope import gpu_only
from tests.lab.api import new
from tests.lint import objects as o
from tests.support import charts

NVIDIA, AMD = charts.operator("nvidia"), charts.operator("amd", None)
NETWORK = new("NicClusterPolicy", "nic-cluster-policy", spec={})
BY_DEVICE = "sources: {pci: {deviceLabelFields: [vendor, device]}}"
BY_VENDOR = "sources: {pci: {deviceLabelFields: [vendor], deviceClassWhitelist: ['02', '03']}}"
CUSTOM = f"sources: {{custom: [{{name: a, labels: {{{charts.AMD_LABEL}: 'true'}}}}]}}"
BLACKLISTING = charts.device_config(None, enable=True, blacklist=True)
SUBSCRIPTION = new("Subscription", "a", "a", spec={"name": "a"})
CASES = {
    "upstream's labels suit the GPU operator": ([], [*charts.nfd(), NVIDIA]),
    "and not the network operator": (["nfd-blinds-operator"], [*charts.nfd(), NETWORK]),
    "labels by vendor suit both": ([], [*charts.nfd(BY_VENDOR), NVIDIA, NETWORK]),
    "labels by device suit neither": (["nfd-blinds-operator"], [*charts.nfd(BY_DEVICE), NVIDIA]),
    "a second NFD gives them": ([], [*charts.nfd(BY_DEVICE), *charts.nfd(namespace="b"), NVIDIA]),
    "a config that is no YAML": (["malformed"], [charts.nfd_config("[")]),
    "no rule for AMD's label": (["label-without-rule"], [*charts.nfd(), charts.device_config()]),
    "AMD's rule": ([], [*charts.nfd(), charts.device_config(), charts.amd_rule()]),
    "a rule in the worker's config": ([], [*charts.nfd(CUSTOM), charts.device_config()]),
    "away from its operator": (
        ["misplaced-object"],
        [charts.operator("amd"), charts.device_config("b")],
    ),
    "the operator's blacklist": ([], [AMD, BLACKLISTING]),
    "in the chart's namespace": ([], [charts.device_config("kube-amd-gpu", blacklist=True)]),
    "on OpenShift": (["operator-owned-blacklist"], [AMD, BLACKLISTING, SUBSCRIPTION]),
}


@pytest.mark.parametrize(("rules", "objects"), CASES.values(), ids=CASES)
def test_findings(rules, objects):
    assert [finding.rule for finding in cross_check(objects)] == rules


def test_the_charts_are_part_of_the_gpu_stack():
    ours = [*charts.nfd(), NVIDIA, o.policy()]
    assert gpu_only([*ours, new("Deployment", "web", "shop", spec={})]) == ours
