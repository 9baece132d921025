"""What an edit of one field of a spec renders, the search finds its way back to."""

import random
from functools import reduce

import pytest
from pydantic import ValidationError

from gitops.accept import spec_search
from gitops.accept.carrying import with_field
from gitops.accept.goal import Goal
from gitops.accept.slots import SlotFinder
from gitops.accept.spec_search import SpecSearch, objects_of
from gitops.kube.paths import ABSENT, path_of, value_at
from gitops.onboard.repository import spec_head
from gitops.render import render
from gitops.spec.findings import SpecError
from gitops.spec.loading.layers import read_layers
from gitops.spec.models.cluster import Cluster
from gitops.workflows.render.compiling import lint_rendering
from tests.lab.tools import CHECKOUT

EXAMPLES = sorted(path.name for path in (CHECKOUT / "overlays").iterdir())
SAMPLES = {
    "integer": [3, 1400],
    "array": [["a=1"], ["other"], ["other=x:NoSchedule"], ["192.168.2.0/28"], ["rdma"]],
    "object": [{"A": "b"}, {"cpu": "1"}, {"/etc/a": {"content": "b\n"}}],
}
#: These change what a Dockerfile or a rule is made of, and no one value in it. A patch says that.
TOO_INDIRECT = {"nodeLabels", "modules", "makeArguments", "directory", "baseImage"}
TEXTS = [
    "580.1.2",
    "v9.9",
    "other",
    "example.com/a/b:1",
    "example.com/a/b",
    "45s",
    "192.168.2.9",
    "7",
]


def rendered(spec):
    try:
        rendering = render(Cluster.model_validate(spec))
        lint_rendering(rendering)
    except (ValidationError, SpecError):
        return None
    return rendering


def overrules_its_channel(spec, path):
    """A release beside a stated channel leaves the Subscription alone, so no object names it."""
    return path[-1] == "release" and value_at(spec, (*path[:-1], "channel")) is not ABSENT


def misses(example, most):
    """Tries that many fields whose edit changes objects, and adds or removes none."""
    (layer,) = read_layers(CHECKOUT / "overlays" / example / "cluster.yaml", CHECKOUT)
    spec = layer.document.value
    before = objects_of(first := rendered(spec))

    def can_open(path):
        opened = rendered(with_field(spec, path, {}))
        return opened is not None and opened.keys == first.keys

    slots = list(SlotFinder(lambda _, keys: keys, can_open).slots(spec))
    random.Random(example).shuffle(slots)
    tried, missed = 0, []
    for slot in (each for each in slots if not overrules_its_channel(spec, each.path)):
        for value in slot.choices or SAMPLES.get(str(slot.type), TEXTS):
            after = rendered(with_field(spec, slot.path, value))
            if after and (wanted := objects_of(after)).keys() == before.keys():
                goal = Goal(wanted, {})
                if goal.gaps(before):
                    break
        else:
            continue
        edits = SpecSearch(spec, first, goal, lint_rendering).edits(lambda _: None)
        found = reduce(lambda data, edit: edit[1].applied(data), edits, spec)
        if goal.gaps(objects_of(rendered(found))):
            missed.append(f"{path_of(slot.path)}: {value}")
        if (tried := tried + 1) == most:
            break
    assert tried >= min(most, 5)
    return missed


def test_a_sample_of_fields_is_found_again():
    assert misses("amd-containers", 8) == []


@pytest.mark.extended
@pytest.mark.parametrize("example", EXAMPLES)
def test_fields_of_every_example_are_found_again(example):
    missed = {each.partition(":")[0].rpartition(".")[2] for each in misses(example, 40)}
    assert missed <= TOO_INDIRECT


def test_what_is_learnt_of_some_groups_changes_no_edit_of_the_others(monkeypatch):
    """Each pool has drifted in a field that the spec can say, and in one that it cannot."""
    host = {"kernelArguments": ["a=1"]}
    groups = {f"g{n}": {"nodes": [f"n{n}"], "host": host} for n in range(4)}
    spec = spec_head("site", "4.20") | {"nodeGroups": groups}
    rendering, chance = rendered(spec), random.Random(0)
    objects = objects_of(rendering)
    live = {
        key: obj | {"spec": obj["spec"] | {"maxUnavailable": chance.randint(2, 4), "other": "x"}}
        for key, obj in objects.items()
        if key.kind == "MachineConfigPool"
    }
    found = []
    for few in (0, len(groups)):
        monkeypatch.setattr(spec_search, "_FEW_GROUPS", few)
        search = SpecSearch(spec, rendering, Goal(objects | live, live), lint_rendering)
        found.append((list(search.edits(lambda _: None)), search.near_misses))
    assert found[0] == found[1]
    assert {field.key for fields, _ in found[0][0] for field in fields} == live.keys()
