"""A hand-written site is imported and tidied under running operators, and then edited."""

import pytest

from tests.end_to_end.overlay import check
from tests.lab import effects
from tests.lab.hardware import Machine
from tests.lab.sites import A100_SXM_40GB, MASTER, T4, Site
from tests.onboard.tidying import Repository

pytestmark = [pytest.mark.lab, pytest.mark.extended]
TRAINING = ("worker", "training")


def a100(name):
    return Machine(name, [A100_SXM_40GB] * 2, roles=TRAINING)


def advertised(lab, node):
    return int(lab.api.get("Node", node)["status"]["allocatable"].get("nvidia.com/gpu", 0))


def sync(lab, repository, name):
    with effects.recording(lab) as seen:
        lab.sync(repository.build(name))
    verdict = check(lab, repository.root / "overlays" / name)
    assert (verdict.drift, verdict.broken, verdict.state) == ([], {}, "Ready"), str(verdict.drift)
    return seen


def tidy_and_edit(lab, repository, name, slices=1):
    """The cluster runs what was imported, on the nodes gpu-0 and gpu-1."""
    sync(lab, repository, name)
    for source in ((), (name, "--kubeconfig", lab.kubeconfig)):
        assert "not kept" not in repository.tidy(*source)
        seen = sync(lab, repository, name)
        assert not (seen.disturbed or seen.restarted or seen.resources_gone)
    assert "adopted" not in repository.spec(name)
    ((group, fields),) = (g for g in repository.spec(name)["nodeGroups"].items() if "nodes" in g[1])
    assert (fields["gpu"]["model"], fields["gpu"]["count"]) == ("A100-SXM-40GB", 2)

    lab.add(a100("gpu-2"))
    repository.edit(name, ("nodeGroups", group, "nodes", 2), "gpu-2")
    assert not sync(lab, repository, name).disturbed & {"gpu-0", "gpu-1"}
    assert advertised(lab, "gpu-2") == 2 * slices

    lab.add(Machine("small", [T4]))
    repository.edit(name, ("nodeGroups", "t4"), {"nodes": ["small"], "gpu": {"model": "T4"}})
    assert not sync(lab, repository, name).disturbed - {"small"}
    assert advertised(lab, "small") == slices

    repository.edit(name, ("operators", "nvidiaGpu", "driver", "version"), "580.95.05")
    assert sync(lab, repository, name).reloaded >= {"gpu-0", "gpu-1", "gpu-2", "small"}

    repository.edit(name, ("nodeGroups", group, "gpu", "mig"), "2g.10gb")
    assert "small" not in sync(lab, repository, name).disturbed
    assert advertised(lab, "gpu-0") == 6 * slices


@pytest.mark.parametrize(("name", "slices"), [("east", 1), ("west", 4), ("split", 1)])
def test_nothing_restarts_and_each_edit_works(lab, tmp_path, name, slices):
    lab.start(Site("4.19.12", [MASTER, a100("gpu-0"), a100("gpu-1")]))
    repository = Repository(tmp_path / "fleet")
    for each in ("east", "west", "split"):
        repository.add(each)
    tidy_and_edit(lab, repository, name, slices)
