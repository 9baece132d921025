"""One run lists every mistake of shape, and once those are mended, every mistake of meaning."""

import pytest

from gitops.errors import BadInputError
from gitops.kube.yaml.reader import read_value
from gitops.kube.yaml.writer import write_yaml
from gitops.spec.loading.loader import parse_spec
from tests.lab.tools import CHECKOUT
from tests.support.rendering import groups, refusals

BAD_PROFILE = groups(z="gpu: {model: L4, mig: 1x}")
MENDS = {
    "inetl": "intel",
    "modle": "model",
    "many": "1",
    "B_2": "b-2",
    "m_0": "m-0",
    "MI300Z": "MI300X",
    "mtu: big, ": "",
}


def without_file(problems):
    return [problem.removeprefix("cluster.yaml:") for problem in problems]


def test_each_mistake_has_its_line_cause_and_suggestion():
    body = """
        nodeGroups:
          a:
            nodes: [n]
            cpu: inetl
            gpu:
              modle: MI250X
              count: many
              mode: vf-passthrough
              devicePlugin: {enabled: false}
          B_2:
            nodes: [m_0, n]
            gpu: {model: MI300Z}
        networks:
          lan: {type: ipoib, interface: i, mtu: big, range: 10.0.0.0/24, gateway: 10.0.1.1}
    """
    name = "is not a Kubernetes name: lower-case letters, digits and hyphens"
    assert without_file(refusals(body)) == [
        "8: nodeGroups.a.cpu: should be one of intel, amd, arm (did you mean intel?)",
        "10: nodeGroups.a.gpu.modle: unknown key (did you mean model?)",
        "11: nodeGroups.a.gpu.count: should be a whole number"
        " (see `gpu-gitops explain nodeGroups.gpu.count`)",
        f"14: nodeGroups.B_2: 'B_2' {name} (did you mean b-2?)",
        f"15: nodeGroups.B_2.nodes[0]: 'm_0' {name} (did you mean m-0?)",
        "16: nodeGroups.B_2.gpu.model: 'MI300Z' is no card in the catalogue (did you mean MI300X?)",
        "18: networks.lan.mtu: should be a whole number (see `gpu-gitops explain networks.mtu`)",
    ]
    for wrong, right in MENDS.items():
        body = body.replace(wrong, right)
    assert without_file(refusals(body)) == [
        "12: nodeGroups.a.gpu.mode: MI250X has no virtual functions"
        " (use pf-passthrough or container)",
        "15: nodeGroups.b-2.nodes[1]: n is in group a too (a node is in one group)",
        "18: networks.lan.gateway: 10.0.1.1 is no host address in 10.0.0.0/24"
        " (see `gpu-gitops explain networks.gateway`)",
    ]


@pytest.mark.parametrize(
    ("openshift", "body"),
    [
        ("{version: four}", BAD_PROFILE),
        ("{}", BAD_PROFILE),
        ("{version: 4.20, topology: sno}", BAD_PROFILE),
        ("{version: 4.20}", "operators: {nfd: {approval: never}}\n" + BAD_PROFILE),
        ("{version: 4.20}", "disconnected: {}\n" + BAD_PROFILE),
        ("{version: 4.20}", BAD_PROFILE + "  y: {}"),
        ("{version: 4.20}", BAD_PROFILE + "  y: [n]"),
    ],
)
def test_a_malformed_part_hides_no_other_mistake_of_shape(openshift, body):
    problems = refusals(body, openshift)
    assert len(problems) == 2
    assert any("is not a MIG profile" in problem for problem in problems)


def test_a_mistake_under_an_anchor_is_reported_for_each_alias():
    body = "nodeGroups: {a: {nodes: [a], gpu: &gpu {modle: L4}}, b: {nodes: [b], gpu: *gpu}}"
    assert [problem.count("did you mean model?") for problem in refusals(body)] == [1, 1]


def damaged(value):
    """The value with each of its parts in turn put in a form that no field takes."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from (value | {key: broken} for broken in damaged(child))
    yield [[]]


@pytest.mark.parametrize(
    "path", sorted(CHECKOUT.glob("overlays/*/cluster.yaml")), ids=lambda path: path.parent.name
)
def test_one_malformed_field_is_one_mistake(path):
    for values in damaged(read_value(path.read_text())):
        with pytest.raises(BadInputError) as caught:
            parse_spec(write_yaml(values))
        assert len(caught.value.problems) == 1, str(caught.value)
