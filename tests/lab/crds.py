"""The CRDs that the lab serves: the real ones where they are at hand, else schemaless ones."""

import hashlib
from pathlib import Path

import yaml

from tests.lab import upstream


def real_folder():
    root = upstream.directory()
    return root / "crds" if root else None


def fingerprint():
    """Changes whenever `definitions` would give something else."""
    folder = real_folder()
    files = [Path(__file__), upstream.TABLE, *(sorted(folder.iterdir()) if folder else [])]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def definitions():
    folder = real_folder()
    return [_real(folder, row) if folder else schemaless(row) for row in upstream.SOURCES]


def stored_version(definition):
    """An operator's own CRD, with only the version that it stores."""
    spec = definition["spec"]
    version = next(v for v in spec["versions"] if v["storage"])
    row = {"name": definition["metadata"]["name"], "scope": spec["scope"]}
    return _definition(row, spec["names"], _without_descriptions(version))


def _real(folder, row):
    documents = yaml.load_all((folder / f"{row['name']}.yaml").read_bytes(), yaml.CSafeLoader)
    spec = next(filter(None, documents))["spec"]
    # With no conversion webhook only one version can be served.
    version = next(v for v in spec["versions"] if v["name"] == row["version"])
    return _definition(row, spec["names"], _without_descriptions(version))


def schemaless(row):
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": row["version"], "schema": {"openAPIV3Schema": schema}}
    if row["status"] == "yes":
        version["subresources"] = {"status": {}}
    return _definition(row, {"kind": row["kind"], "plural": row["name"].split(".")[0]}, version)


def _definition(row, names, version):
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": row["name"]},
        "spec": {
            "group": row["name"].partition(".")[2],
            "names": names,
            "scope": row["scope"],
            "versions": [version | {"served": True, "storage": True}],
        },
    }


def _without_descriptions(value):
    """Descriptions are most of the bytes. A field that is named `description` holds a map."""
    if isinstance(value, list):
        return [_without_descriptions(item) for item in value]
    if isinstance(value, dict):
        return {
            key: _without_descriptions(item)
            for key, item in value.items()
            if not (key == "description" and isinstance(item, str))
        }
    return value
