"""A tree in the layout that `oc adm must-gather` writes: a cluster's objects, and much else."""

from collections import defaultdict
from datetime import UTC, datetime
from itertools import count

import orjson

from benchmarks.real_size import digest
from gitops.kube.objects import kind_of, name_of, namespace_of
from gitops.kube.yaml.writer import write_yaml
from tests.lab.api import GROUP_VERSIONS, new

YAML_SHARE = 0.08
# The first cannot be listed, the second is never gathered whole, and the size of the last depends
# on whether the lab has the real ones.
_LEFT_OUT = ("SubjectAccessReview", "Secret", "CustomResourceDefinition")
_PLACEHOLDER, _PODS_IN_A_NAMESPACE = "platform-namespace", 20


def _yaml(value):
    return write_yaml(orjson.loads(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)))


def _files(objects):
    """A pod is there twice: in its namespace's list, and beside its logs."""
    files, lists = {}, defaultdict(list)
    for obj in objects:
        kind, name, namespace = kind_of(obj), name_of(obj), namespace_of(obj)
        resource = f"{kind.group or 'core'}/{kind.plural}"
        if kind.name == "Namespace":
            files[f"namespaces/{name}/{name}.yaml"] = obj
        elif not namespace:
            files[f"cluster-scoped-resources/{resource}/{name}.yaml"] = obj
        else:
            lists[f"namespaces/{namespace}/{resource}.yaml"].append(obj)
        if kind.name == "Pod":
            files[f"namespaces/{namespace}/pods/{name}/{name}.yaml"] = obj
    for path, items in lists.items():
        kind = f"{items[0]['kind']}List"
        files[path] = {"apiVersion": items[0]["apiVersion"], "kind": kind, "items": items}
    return {path: _yaml(value) for path, value in files.items()}


def _platform_namespace(objects):
    """Stands for the platform's own components, with pods, events and certificate bundles."""
    pods, events = ([o for o in objects if o["kind"] == kind] for kind in ("Pod", "Event"))
    bundle = {"ca-bundle.crt": "\n".join(map(digest, range(150)))}
    bundles = [new("ConfigMap", f"bundle-{number}", data=bundle) for number in range(8)]
    held = [*pods[:_PODS_IN_A_NAMESPACE], *events, *bundles]
    moved = [obj | {"metadata": obj["metadata"] | {"namespace": _PLACEHOLDER}} for obj in held]
    return _files([new("Namespace", _PLACEHOLDER), *moved])


def _write(root, files, namespace=_PLACEHOLDER):
    size = 0
    for path, text in files.items():
        file = root / path.replace(_PLACEHOLDER, namespace)
        file.parent.mkdir(parents=True, exist_ok=True)
        size += file.write_text(text.replace(_PLACEHOLDER, namespace))
    return size


def gathered(api):
    kinds = sorted(GROUP_VERSIONS.keys() - _LEFT_OUT)
    return list({o["metadata"]["uid"]: o for kind in kinds for o in api.list(kind)}.values())


def write_must_gather(tree, api, size):
    objects = gathered(api)
    root = tree / "registry-example-com-must-gather"
    stamp = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} +0000 UTC\n"
    written = _write(root, _files(objects) | {"timestamp": stamp})
    platform, numbers = _platform_namespace(objects), count()
    while written < size * YAML_SHARE:
        written += _write(root, platform, f"openshift-component-{next(numbers)}")

    pods = list(root.glob("namespaces/*/pods/*"))
    lines = "".join(f"{stamp[:19]} I controller.go:71] synced {digest(n)}\n" for n in range(1000))
    log = (lines * (size // len(pods) // len(lines) + 1))[: (size - written) // len(pods)]
    for pod in pods:
        _write(pod, {"main/main/logs/current.log": log})
