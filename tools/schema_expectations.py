"""The JSON Schema that `gpu-gitops schema expectations` prints."""

from gitops.spec.loading.schema import schema_text

PATH = "schemas/expectations.json"


def page() -> str:
    return schema_text("expectations")
