"""A hosted cluster's host settings: a ConfigMap for each NodePool, beside the build."""

from gitops.catalog import hosted
from gitops.kube import kinds
from gitops.kube.yaml.writer import write_yaml
from gitops.render import files
from gitops.render.parts import manifest
from gitops.render.rendering import Rendering
from gitops.spec.node_pools import node_pools
from gitops.stack.node_pools import documents


def render(out: Rendering) -> None:
    cluster = out.spec.name
    for pool, settings in node_pools(out.spec).items():
        # One namespace of the management cluster holds the NodePools of many clusters.
        name = f"gpu-gitops.{cluster}.{pool}"
        body = {"data": {hosted.CONFIG_KEY: write_yaml(*documents(settings))}}
        header = files.header(
            cluster,
            "Apply this on the management cluster, in the namespace of the NodePool, and list",
            f"{name} in its spec.config. A change replaces or reboots every node of it.",
        )
        config_map = manifest(kinds.CONFIG_MAP, name, "", body)
        out.side_files[hosted.file_of(pool)] = header + write_yaml(config_map)
