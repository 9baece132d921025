"""The spec's checks, lint, plan and the judge give one answer."""

import itertools

import pytest
from hypothesis import given, settings

from gitops.catalog.nvidia import OPERANDS_LABEL
from gitops.kube.objects import key_of
from gitops.lint import Severity, cross_check
from gitops.plan import plan
from gitops.render import _RENDERERS, render
from gitops.render.rendering import Rendering
from gitops.spec.checks import check
from gitops.spec.labels import labelling
from gitops.spec.loading.loader import parse_spec
from gitops.spec.models.cluster import Cluster
from gitops.stack.desired import Desired
from gitops.stack.known_components import read_stack
from tests.constructed import changes
from tests.constructed.parts import add_node, host_spec, openshift
from tests.constructed.world import node_of
from tests.spec.test_refusals import CASES
from tests.support.rendering import groups, spec_text
from tests.support.specs import spec_values

# Refusals that leave no trace in manifests. A new one is found by lint, or is added here.
NOT_IN_MANIFESTS = {
    "the spec's own form": (
        *("drift ignored for no reason", "hyphen in a resource", "later edition", "unknown step"),
        *("maintenance for ever", "mirror with a scheme", "nodes and a selector"),
        *("operator's own blacklist", "range with host bits", "selector with no value"),
        *("too many groups", "minNodes of a list", "key of no object", "two objects of one name"),
        *(
            "GPUDirect outside its group",
            "VF count as a parameter",
            "selector that a rule overwrites",
        ),
    ),
    "a field that is not rendered": (
        *("MIG on AMD", "MIG on a card without", "RDMA on vfio", "version of an inbox driver"),
        "another group's own pool",
    ),
    "one of two settings is rendered": (
        *("two CPU vendors", "two DOCA drivers", "two policies before 26.7", "two texts of a file"),
        "two numbers of huge pages",
    ),
    "manifests that work": (
        *("macvlan on nothing", "prebuilt with no image", "operator too old"),
        *("default of an unknown release", "plugin off on an old operator"),
    ),
    "no object says that the cluster is offline": (
        *("Dockerfile offline", "GIM build offline", "RPM build offline", "catalog not mirrored"),
        "operator's image offline",
    ),
}
SHOWN = sorted(CASES.keys() - set(itertools.chain(*NOT_IN_MANIFESTS.values())))


def rendered_anyway(spec):
    out = Rendering(spec, [])
    for renderer in _RENDERERS:
        renderer.render(out)
    return out.objects


@pytest.mark.parametrize("name", SHOWN)
def test_lint_finds_what_render_refuses(name):
    assert cross_check(rendered_anyway(parse_spec(spec_text(CASES[name][0])).spec))


def labels_of_a_node(group):
    """As NFD and an admin leave them."""
    vendors = {ids.partition(":")[0] for ids in group.devices} | {"15b3"}
    hardware = {f"feature.node.kubernetes.io/pci-{vendor}.present": "true" for vendor in vendors}
    return hardware | (group.selector or {}) | group.labels


def judged_with_its_resources(objects, expected):
    world = openshift()
    world.expect = None
    synced = set(map(key_of, objects))
    world.live = [obj for obj in world.live if key_of(obj) not in synced]
    for obj in objects:
        world.sync(obj)
    for name, group in expected.items():
        node = group.nodes[0] if group.nodes else f"{name}-0"
        add_node(world, node)
        world.set("Node", node, "metadata.labels", labels_of_a_node(group))
        for resource, count in group.resources.items():
            world.advertise(resource, count or 1, node=node)
    return world.verdict()


@settings(max_examples=15)
@given(spec_values(max_groups=2))
def test_all_agree_on_what_a_group_advertises(values):
    for group in values["nodeGroups"].values():
        group.pop("state", None)
    objects = render(Cluster.model_validate(values)).objects
    assert [f for f in cross_check(objects) if f.severity is Severity.ERROR] == []

    stack = read_stack(Desired(objects))
    expected = stack.desired.expectations.node_groups
    by_kubevirt = {device.resource for device in stack.host_devices if not device.external}
    for name, group in expected.items():
        offers = stack.offers_on(f"{name}-0", labels_of_a_node(group))
        for resource in group.resources.keys() - by_kubevirt:
            assert any(offer.allows(resource) for offer in offers)

    verdict = judged_with_its_resources(objects, expected)
    reasons = {check.reason for node in verdict.nodes for check in node.checks}
    assert not reasons & {"NothingProvides", "UndeclaredResource", "StaleResource", "CountMismatch"}

    first = next(iter(expected))
    values["nodeGroups"][first]["state"] = "absent"
    absent = Cluster.model_validate(values)
    forecast = plan(objects, render(absent).objects)
    removed = {d.resource for d in forecast.disruptions if d.resource and d.group == first}
    # Where only an admin's label takes the operands away, the sync alone leaves their resources.
    stay = expected[first].resources if OPERANDS_LABEL in labelling(absent, first).by_admin else {}
    assert removed - set(stay) == expected[first].resources.keys() - set(stay)


ARGUMENTS = (
    *("iommu=pt", "iommu=nopt", "iommu=off", "intel_iommu=on", "intel_iommu=off"),
    *("a=1", "a=2", "a", "console=tty0", "console=ttyS0", "pci=realloc", "pci=realloc=off"),
    *("module_blacklist=a", "module_blacklist=b", "vfio-pci.ids=1:2", "vfio_pci.ids=3:4"),
)


@pytest.mark.parametrize("first", ARGUMENTS)
def test_all_agree_on_which_kernel_argument_wins(first):
    for second in ARGUMENTS:
        if first[:3] != second[:3] and "iommu=off" not in (first, second):
            continue
        body = groups(a=f"host: {{kernelArguments: ['{first}', '{second}']}}")
        spec = parse_spec(spec_text(body)).spec
        by_spec = any(f"overrides {first}" == f.message.partition(" ")[2] for f in check(spec))
        messages = [finding.message for finding in cross_check(rendered_anyway(spec))]
        world = openshift(host_spec([first]))
        changes.booted(host_spec([first, second]))(world)
        by_judge = node_of(world.verdict()).state != "Ready"
        assert by_spec == (f"{second} wins over {first}" in messages) == by_judge, second
