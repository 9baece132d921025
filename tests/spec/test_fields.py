import json

import jsonschema_rs
import pytest

from gitops.errors import BadInputError
from gitops.kube.yaml.reader import read_value
from gitops.spec.loading.fields import find_field, walk
from tests.lab.tools import CHECKOUT
from tests.support.cli import run


def test_every_field_is_described():
    assert [field.path for field in walk() if not field.description] == []


@pytest.mark.parametrize(
    "dotted",
    [
        "nodeGroups.a100.gpu.mode",
        "nodeGroups.gpu.mode",
        "nodeGroups.<name>.gpu.mode",
        "GPU.Mode",
        "nodeGroups.gpu.gpu.mode",
    ],
)
def test_a_field_is_found_with_or_without_its_groups_name(dotted):
    field = find_field(dotted)
    assert (field.path, field.default) == ("nodeGroups.<name>.gpu.mode", "container")
    assert field.type == "container | vf-passthrough | pf-passthrough | vgpu"


@pytest.mark.parametrize(
    ("dotted", "hint"),
    [("openshift.topolgy", "did you mean topology?"), ("vfs", "nodeGroups.rdma.sriov.vfs")],
)
def test_an_unclear_path_gets_a_hint(dotted, hint):
    with pytest.raises(BadInputError, match=hint):
        find_field(dotted)


def test_the_schema_takes_the_examples_and_refuses_a_misspelt_key():
    validator = jsonschema_rs.validator_for(run("schema").json)
    for path in CHECKOUT.glob("overlays/*/cluster.yaml"):
        spec = read_value(path.read_text())
        validator.validate(spec)
        assert not validator.is_valid(
            json.loads(json.dumps(spec).replace('"version"', '"versoin"'))
        )


@pytest.mark.parametrize("name", ["cluster", "expectations", "verdict"])
def test_the_committed_schema_is_current(name):
    assert run("schema", name).stdout == (CHECKOUT / f"schemas/{name}.json").read_text()
