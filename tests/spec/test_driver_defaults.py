"""A driver under its operator is the default of every group."""

import pytest

from gitops.plan import plan
from gitops.workflows.render.compiling import compile_clusters
from tests.docs.pages import blocks
from tests.support.objects import write_tree
from tests.support.rendering import Rendered, groups, refusals, spec_text
from tools import CHECKOUT

L4, MI210 = "gpu: {model: L4}", "gpu: {model: MI210}"
VFS = "cpu: amd, gpu: {model: MI300X, mode: vf-passthrough, devicePlugin: {enabled: false}%s}"
WHOLE = "cpu: amd, gpu: {model: %s, mode: pf-passthrough, devicePlugin: {enabled: false}}"
SHARED = "rdma: {shared: {ib: {interfaces: [ib0]}}%s}"


def default(operator, driver):
    return f"operators: {{{operator}: {{driver: {{{driver}}}}}}}\n"


def objects(body):
    return Rendered(f"defaults: 2\n{body}").compiled.rendering.objects


@pytest.mark.parametrize(
    ("operator", "stated", "inheriting", "spelt_out"),
    [
        ("nvidiaGpu", "version: 580.1.2", L4, "gpu: {model: L4, driver: {version: 580.1.2}}"),
        (
            "nvidiaGpu",
            "version: 580.1.2, rollout: manual, env: {A: a, B: b}, upgrade: {maxParallel: 3}",
            "gpu: {model: L4, driver: {rollout: automatic, env: {B: c}, upgrade: {force: true}}}",
            "gpu: {model: L4, driver: {version: 580.1.2, env: {A: a, B: c}, "
            "upgrade: {maxParallel: 3, force: true}}}",
        ),
        ("amdGpu", "version: '7.1'", MI210, "gpu: {model: MI210, driver: {version: '7.1'}}"),
        ("amdGpu", "version: 8.2.0.K", MI210, MI210),
        ("amdGpu", "version: 8.2.0.K", VFS % "", VFS % ", driver: {version: 8.2.0.K}"),
        (
            "amdGpu",
            "version: '7.1', rollout: manual",
            VFS % "",
            VFS % ", driver: {rollout: manual}",
        ),
        ("amdGpu", "version: '7.1', rollout: manual", WHOLE % "MI210", WHOLE % "MI210"),
        ("amdGpu", "version: '7.1'", *["gpu: {model: MI210, driver: {source: inbox}}"] * 2),
        ("nvidiaNetwork", "version: d1", SHARED % "", SHARED % ", driver: {version: d1}"),
        *(
            (operator, "version: '7.1'", WHOLE % "T4", WHOLE % "T4")
            for operator in ("nvidiaGpu", "amdGpu", "nvidiaNetwork")
        ),
    ],
)
def test_a_group_takes_each_field_that_fits_it(operator, stated, inheriting, spelt_out):
    inherited = objects(default(operator, stated) + groups(a=inheriting))
    assert inherited == objects(groups(a=spelt_out))


def test_edition_1_still_installs_an_operator_that_is_listed_for_its_driver_and_says_so():
    rendered = Rendered(default("nvidiaGpu", "version: 580.1.2") + groups(a=MI210))
    assert rendered.spec("ClusterPolicy/gpu-cluster-policy")["driver"]["version"] == "580.1.2"
    assert "operators.nvidiaGpu.driver: is the default of no group" in rendered.warnings


def test_a_mistake_in_a_default_is_reported_once_where_it_stands():
    old_card = "gpu: {model: V100-SXM-16GB}"
    (said,) = refusals(default("nvidiaGpu", "version: 595.1.2") + groups(a=old_card, b=old_card))
    assert said.startswith("cluster.yaml:5: operators.nvidiaGpu.driver.version: ")
    assert "group a takes it from here" in said


def test_another_vendors_field_is_refused_in_a_default():
    (said,) = refusals(default("amdGpu", "kernelModuleType: open") + groups(a=MI210))
    assert "operators.amdGpu.driver.kernelModuleType" in said


def test_the_manuals_rollout_reloads_the_canaries_and_then_the_rest(tmp_path):
    page = CHECKOUT / "docs/spec.md"
    fleet, canary = (body for _, body in blocks(page, "yaml", section="A fleet's driver"))
    names = [f"c{number:02}" for number in range(1, 31)]
    specs = {
        f"overlays/{name}/cluster.yaml": spec_text(groups(**{name: L4}), name=name)
        + f"extends: ../../shared/{'canary' if name in names[:3] else 'fleet'}.yaml\n"
        for name in names
    }

    def rendered(fleet, canary):
        write_tree(tmp_path, specs | {"shared/fleet.yaml": fleet, "shared/canary.yaml": canary})
        return {each.name: each.rendering.objects for each in compile_clusters(tmp_path, names)}

    def reloaded(before, after):
        changed = (name for name in names if before[name] != after[name])
        return [name for name in changed if plan(before[name], after[name]).disruptions]

    start, tried = rendered(fleet, "extends: fleet.yaml\n"), rendered(fleet, canary)
    assert reloaded(start, tried) == names[:3]
    done = rendered(fleet.replace("580.95.05", "580.105.08"), canary)
    assert reloaded(tried, done) == names[3:]
    assert "ClusterPolicy" in str(done["c01"]) and "amd-gpu-operator" not in str(done["c01"])


def test_gpu_direct_under_the_operator_is_a_default_too():
    stated = "operators: {nvidiaGpu: {gpuDirect: [gdrcopy]}}\n"
    own = "gpu: {model: %s, gpuDirect: [%s]}"
    declining = own % ("T4", "")
    assert objects(stated + groups(a=L4, b=declining)) == objects(
        groups(a=own % ("L4", "gdrcopy"), b=declining)
    )
