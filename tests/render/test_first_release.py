"""An upgrade of the tool disrupts nothing, and a move to edition 2 only what the docs say.

Each file of `first_release/` holds a spec, and then what the first release made of it. They are
never rewritten.
"""

import json
from pathlib import Path

import pytest

from gitops.kube.objects import key_of
from gitops.plan import plan
from gitops.spec.loading.loader import parse_spec
from gitops.workflows.render.compiling import compile_spec

STORED = {path.stem: path for path in sorted(Path(__file__).with_name("first_release").iterdir())}
HARMLESS = {"PodRestart"}


def stored(name):
    spec, *objects = map(json.loads, STORED[name].read_text().splitlines())
    return spec, objects


def rendered(spec):
    return compile_spec(parse_spec(spec)).rendering.objects


def actions(before, after):
    return {disruption.action for disruption in plan(before, after).disruptions}


@pytest.mark.parametrize("name", STORED)
def test_an_upgrade_of_the_tool_disrupts_nothing(name):
    spec, before = stored(name)
    after = rendered(spec)
    assert sorted(map(key_of, after)) == sorted(map(key_of, before))
    for obj in before:
        assert obj in after or not obj["kind"].startswith("MachineConfig")
    assert actions(before, after) == set()


@pytest.mark.parametrize("name", STORED)
def test_what_a_move_to_edition_2_disrupts(name):
    spec, _ = stored(name)
    expected = {"amd-vf": {"Reboot"}, "day-two": {"Reboot", "DriverReload"}}.get(name, set())
    assert actions(rendered(spec), rendered(spec + "defaults: 2\n")) - HARMLESS == expected
