"""Words of the spec for the fields that sites keep setting, guessed from their objects.

A guess is kept only where it leaves less for a patch or an `unset` to do.
"""

from collections.abc import Iterator, Mapping

from gitops.catalog import operators
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping, text
from gitops.kube.objects import Key, key_of
from gitops.onboard.common_fields import Word, env, exact_tolerations, under
from gitops.onboard.vendors import vendor_readers
from gitops.render.parts import given
from gitops.render.rendering import Rendering

_PROBES = ("startup", "liveness", "readiness")


def _nics(spec: Obj) -> Iterator[Word]:
    settings, driver = ("operators", operators.NVIDIA_NETWORK.key), mapping(spec, "ofedDriver")
    yield under(settings, tolerations=exact_tolerations(spec))
    if driver:
        probes = given(**{name: mapping(driver, f"{name}Probe") for name in _PROBES})
        yield under((*settings, "driver"), probes=probes)
        yield under((*settings, "driver"), defaultEnv=False) | {
            (*settings, "driver", "env", name): value for name, value in env(driver).items()
        }


def words_for(rendering: Rendering, objects: Mapping[Key, Obj]) -> Iterator[Word]:
    """`objects` are what the rendered ones should come to. Raises MalformedError."""
    for manifest in rendering.manifests.values():
        key = key_of(manifest.obj)
        spec = mapping(objects.get(key), "spec")
        if key.is_a(kinds.NIC_CLUSTER_POLICY):
            yield from filter(None, _nics(spec))
        elif key.is_a(kinds.NODE_FEATURE_DISCOVERY):
            policy = text(spec, "operand", "imagePullPolicy")
            yield from filter(
                None, [under(("operators", operators.NFD.key), imagePullPolicy=policy)]
            )
        for vendor in vendor_readers().values():
            yield from filter(None, vendor.words(key, manifest.key.partition("/")[2], spec))
