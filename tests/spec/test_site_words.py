"""The fields by which a spec says what sites used to patch, where they meet a group."""

import pytest
import yaml

from tests.support.rendering import Rendered, groups, refusals

POLICY = "ClusterPolicy/gpu-cluster-policy"
LAYOUTS = """
operators:
  nvidiaGpu:
    migStrategy: mixed
    migConfig: own
    configMaps:
      own:
        config.yaml: |
          version: v1
          mig-configs:
            # Ours.
            halves: [{devices: all, mig-enabled: true, mig-devices: {3g.20gb: 2}}]
            all-1g.5gb: [{devices: all, mig-enabled: true, mig-devices: {1g.5gb: 2}}]
"""


def nvidia(settings):
    return f"operators: {{nvidiaGpu: {{{settings}}}}}\n"


def labels(rendered, key):
    return {n: g["labels"].get(key) for n, g in rendered.expectations["nodeGroups"].items()}


def test_a_sites_layouts_keep_their_names_and_gain_what_groups_need():
    rendered = Rendered(
        LAYOUTS
        + groups(
            a="gpu: {model: A100-SXM-40GB, count: 1, mig: 3g.20gb}",
            b="gpu: {model: A100-SXM-40GB, count: 1, mig: 1g.5gb}",
        )
    )
    assert labels(rendered, "nvidia.com/mig.config") == {
        "a": "halves",
        "b": "all-1g.5gb-gpu-gitops",
    }
    text = rendered["ConfigMap/own"]["data"]["config.yaml"]
    layouts = yaml.safe_load(text)["mig-configs"]
    assert "# Ours." in text
    assert layouts["all-1g.5gb-gpu-gitops"][0]["mig-devices"] == {"1g.5gb": 7}
    assert layouts["all-1g.5gb"][0]["mig-devices"] == {"1g.5gb": 2}
    assert rendered.expectations["nodeGroups"]["a"]["resources"] == {"nvidia.com/mig-3g.20gb": 2}


def test_a_group_takes_the_sites_default_slicing_unless_it_states_its_own():
    config = (
        "{sharing: {timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: 4}]}}, version: v1}"
    )
    rendered = Rendered(
        nvidia(f"pluginConfig: own, pluginDefault: any, configMaps: {{own: {{any: '{config}'}}}}")
        + groups(a="gpu: {model: T4, count: 2}", b="gpu: {model: L4, count: 1, timeSlicing: 3}")
    )
    counts = [
        g["resources"]["nvidia.com/gpu"] for g in rendered.expectations["nodeGroups"].values()
    ]
    assert counts == [8, 3]
    assert labels(rendered, "nvidia.com/device-plugin.config") == {"a": None, "b": "time-slicing-3"}
    assert list(rendered["ConfigMap/own"]["data"]) == ["any", "time-slicing-3"]


def test_time_slicing_goes_into_an_unused_config_map_of_the_same_name():
    settings = nvidia("configMaps: {device-plugin-config: {}}")
    rendered = Rendered(settings + groups(a="gpu: {model: T4, timeSlicing: 2}"))
    assert list(rendered["ConfigMap/device-plugin-config"]["data"]) == ["time-slicing-2"]


def test_listed_tolerations_keep_their_order_and_gain_only_what_they_lack():
    rendered = Rendered(
        nvidia("tolerations: [{key: z, operator: Exists}, {key: on, value: true}]")
        + groups(a="tolerateTaints: ['z=1:NoSchedule', 'on=false:NoSchedule'], gpu: {model: T4}")
    )
    assert rendered.spec(POLICY)["daemonsets"]["tolerations"] == [
        {"key": "z", "operator": "Exists"},
        {"key": "on", "value": "true"},
        {"key": "on", "operator": "Equal", "value": "false", "effect": "NoSchedule"},
    ]


def test_a_bundled_driver_is_pinned_only_where_an_object_must_name_it():
    body = nvidia("driver: {version: bundled}%s") + groups(a="gpu: {model: T4}")
    assert (
        not {"version", "image", "repository"} & Rendered(body % "").spec(POLICY)["driver"].keys()
    )
    assert Rendered(body % ", driverPerGroup: true").spec("NVIDIADriver/a")["version"][0].isdigit()


def file(contents):
    config = f"{{storage: {{files: [{{path: /etc/a, contents: {contents}}}]}}}}"
    return groups(a=f"host: {{machineConfigs: {{m: {{config: {config}}}}}}}")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (nvidia("driver: {version: bundled, source: prebuilt}"), "give a version"),
        (
            nvidia("channel: v26.7, driver: {version: bundled}")
            + groups(a="gpu: {model: V100-PCIe-32GB}"),
            "is the last driver branch",
        ),
        (nvidia("pluginDefault: any"), "needs pluginConfig"),
        (nvidia("tolerations: [{name: a}]"), "should be a taint, or a mapping"),
        (
            nvidia("migConfig: theirs") + groups(a="gpu: {model: A30, mig: 1g.6gb}"),
            "cannot be added",
        ),
        (
            nvidia("pluginConfig: theirs") + groups(a="gpu: {model: T4, timeSlicing: 2}"),
            "cannot be added",
        ),
        (groups(a="gpu: {model: MI210, driver: {peermem: true}}"), "has no effect"),
        (file("{text: a, source: 'data:,b'}"), "only the start of a data URL"),
        (file("{text: a, compression: gzip}"), "takes no compression"),
    ],
)
def test_what_cannot_work_is_refused(body, cause):
    assert cause in "\n".join(refusals(body))
