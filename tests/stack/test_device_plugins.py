"""Whose GPUs a device plugin serves, where Git holds its DaemonSet."""

import pytest

from gitops.stack.device_plugins import read_own_plugin


@pytest.mark.parametrize(
    ("container", "vendor"),
    [
        ({"name": "amdgpu-dp"}, "1002"),
        ({"name": "main", "command": ["nvidia-device-plugin", "--mig-strategy=none"]}, "10de"),
        ({"name": "main", "command": ["fuse-plugin", "--skip=nvidia"]}, ""),
    ],
)
def test_a_mirrored_plugin_is_known_by_its_container(container, vendor):
    pod = {"containers": [container | {"image": "registry.example.com/device-plugin:1"}]}
    daemon_set = {"metadata": {"name": "plugin"}, "spec": {"template": {"spec": pod}}}
    assert read_own_plugin(daemon_set).vendor == vendor
