"""The JSON Schema that `gpu-gitops schema verdict` prints."""

from gitops.spec.loading.schema import schema_text

PATH = "schemas/verdict.json"


def page() -> str:
    return schema_text("verdict")
