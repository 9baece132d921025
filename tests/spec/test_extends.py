import pytest

from gitops.errors import BadInputError
from gitops.spec.loading.loader import load_spec

HEAD = "apiVersion: gpu-gitops/v1\nkind: Cluster\nname: a\n"
BASE = """\
openshift: {version: "4.19", topology: compact}
nodeGroups:
  gpu:
    nodes: [x, y]
    gpu: {model: MI210, count: 2, metrics: true}
  spare: {nodes: [z]}
"""


@pytest.fixture
def load(tmp_path):
    def load(spec, **shared):
        root = tmp_path / "repository"
        files = {f"shared/{name}.yaml": text for name, text in shared.items()}
        for name, text in (files | {"overlays/a/cluster.yaml": HEAD + spec}).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        return load_spec(root / "overlays/a/cluster.yaml", root).spec

    return load


def refusal(load, spec, **shared):
    with pytest.raises(BadInputError) as caught:
        load(spec, **shared)
    return str(caught.value)


def test_maps_merge_lists_replace_and_null_removes(load):
    own = "nodeGroups: {gpu: {nodes: [w], gpu: {count: 4, metrics: null}}, spare: null}"
    spec = load(f"extends: ../../shared/base.yaml\n{own}", base=BASE)
    (group,) = spec.node_groups.values()
    assert group.nodes == ["w"]
    assert (group.gpu.model, group.gpu.count, group.gpu.metrics) == ("MI210", 4, None)


def test_a_partial_spec_may_be_empty(load):
    spec = load(f"extends: ../../shared/later.yaml\n{BASE}", later="# nothing yet\n")
    assert spec == load(BASE)


def test_later_files_win_and_may_extend_in_turn(load):
    spec = load(
        "extends: [../../shared/site.yaml, ../../shared/new.yaml]",
        base=BASE,
        site="extends: base.yaml\nopenshift: {topology: standard}",
        new="openshift: {version: 4.20}",
    )
    assert (spec.openshift.version, spec.openshift.topology) == ("4.20", "standard")


def test_a_mistake_is_placed_in_the_file_that_holds_it(load):
    message = refusal(load, "extends: ../../shared/base.yaml", base=BASE.replace("2,", "two,"))
    assert message.startswith("shared/base.yaml:5: nodeGroups.gpu.gpu.count")


def test_a_cycle_is_named(load):
    message = refusal(
        load, "extends: ../../shared/x.yaml", x="extends: y.yaml", y="extends: x.yaml"
    )
    assert message == (
        "shared/y.yaml:1: extends: a cycle: shared/x.yaml -> shared/y.yaml -> shared/x.yaml"
    )


@pytest.mark.parametrize("form", ["../../../outside.yaml", "{top}/outside.yaml", "../../link.yaml"])
def test_nothing_outside_the_repository_is_read(load, tmp_path, form):
    (tmp_path / "outside.yaml").write_text(BASE)
    (tmp_path / "repository").mkdir()
    (tmp_path / "repository/link.yaml").symlink_to(tmp_path / "outside.yaml")
    message = refusal(load, f"extends: {form.format(top=tmp_path)}")
    assert message.startswith("overlays/a/cluster.yaml:4: extends:")
    assert "leaves the repository" in message


def test_files_that_multiply_are_refused(load):
    shared = {f"f{n}": f"extends: [f{n + 1}.yaml, f{n + 1}.yaml]" for n in range(30)}
    message = refusal(load, "extends: ../../shared/f0.yaml", **shared, f30="{}")
    assert "more than the limit of 50 files" in message
