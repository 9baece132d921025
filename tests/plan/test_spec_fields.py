"""The rules know every field that a spec can set.

A new object is Unknown if any field of it is. So it is enough to plan, from nothing, specs that
set every field between them.
"""

from itertools import permutations
from pathlib import Path

import pytest
import yaml

from gitops.plan import plan
from gitops.plan.model import Action
from gitops.spec.loading.fields import fields_of, walk
from gitops.spec.models.cluster import Cluster
from tests.plan.cases import MIXED, rendered

SPECS = {
    path.stem: yaml.safe_load(path.read_text())
    for path in sorted(Path(__file__).with_name("specs").glob("*.yaml"))
}
DELIVERY = {"repo": "https://git.example.com/fleet.git", "argocd": {}, "flux": {}}


def identity(field):
    """A block such as `driver` stands in several places, and renders through the same code."""
    return field.name, field.description


def stated(fields, values):
    for field in (field for field in fields if field.name in values):
        yield identity(field)
        value = values[field.name]
        blocks = [value] if field.joint == "." else value.values() if type(value) is dict else value
        for block in blocks if field.model else ():
            yield from stated(field.children, block) if isinstance(block, dict) else ()


def test_the_specs_set_every_field():
    covered = {each for spec in SPECS.values() for each in stated(fields_of(Cluster), spec)}
    missing = [f.path for f in walk() if identity(f) not in covered]
    assert not [path for path in missing if not path.startswith("delivery")], missing


def test_delivery_changes_no_built_object():
    assert MIXED.set("delivery", DELIVERY).objects == MIXED.objects


@pytest.mark.parametrize(("old", "new"), list(permutations(["nothing", *SPECS], 2)))
def test_nothing_that_they_render_is_unknown(old, new):
    found = plan(*(rendered(SPECS[name]) if name in SPECS else [] for name in (old, new)))
    assert found.disruptions
    assert [d.cause for d in found.disruptions if d.action is Action.UNKNOWN] == []
