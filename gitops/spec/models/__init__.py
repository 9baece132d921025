"""The fields of a `cluster.yaml`, as pydantic models."""
