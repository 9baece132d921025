"""The JSON Schema that `gpu-gitops schema cluster` prints."""

from gitops.spec.loading.schema import schema_text

PATH = "schemas/cluster.json"


def page() -> str:
    return schema_text("cluster")
