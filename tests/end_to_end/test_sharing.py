"""What `init`, `import` and drift make of a lab in which MPS or vGPUs work."""

import pytest
import yaml

from gitops.spec.models.gpu import Gpu
from tests.end_to_end.overlay import check
from tests.end_to_end.sharing import SHARING
from tests.end_to_end.story import tell
from tests.lab import syncer
from tests.onboard.importing import Imported
from tests.support.cli import run

pytestmark = [pytest.mark.lab, pytest.mark.extended]


def installed(lab, tmp_path, name):
    (folder := tmp_path / "ours").mkdir()
    step, problems = next(tell(lab, SHARING[name], folder))
    assert problems == []
    return folder / "overlays" / SHARING[name].example, step.edit["nodeGroups"]["cards"]["gpu"]


@pytest.mark.parametrize("name", ["mps", "vgpu"])
def test_init_and_import_find_the_group_again(lab, tmp_path, name):
    overlay, stated = installed(lab, tmp_path, name)
    (root := tmp_path / "first").mkdir()
    outcome = run("init --name found --kubeconfig", lab.kubeconfig, cwd=root)
    assert outcome.code == 0, outcome.stderr
    spec = yaml.safe_load((root / "overlays/found/cluster.yaml").read_text())
    (group,) = spec["nodeGroups"].values()
    assert Gpu.model_validate(group["gpu"]) == Gpu.model_validate(stated)
    options = f"--name {overlay.name} --openshift 4.20"
    imported = Imported(tmp_path / "imported", overlay, syncer.build(overlay), options)
    assert imported.files("patches") == imported.files("resources") == {}


def test_only_our_mediated_device_counts_as_drift(lab, tmp_path):
    overlay, _ = installed(lab, tmp_path, "vgpu")

    def permit(entries):
        with lab.acting("kubectl-edit") as cluster:
            live = cluster.get("HyperConverged", "kubevirt-hyperconverged", "openshift-cnv")
            listed = live["spec"]["permittedHostDevices"]["mediatedDevices"]
            devices = {"permittedHostDevices": {"mediatedDevices": entries(listed)}}
            cluster.patch(live, {"spec": devices})
        return check(lab, overlay)

    theirs = {"mdevNameSelector": "i915-GVTg_V5_4", "resourceName": "intel.com/U630"}
    permit(lambda ours: [theirs, *ours]).assert_fine()
    verdict = permit(lambda _: [theirs])
    assert set(verdict.broken.values()) == {"NotReady NotPermitted"}
    assert "mediatedDevices" in str(verdict.drift)
