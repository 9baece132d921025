"""The manifests of each vendor that gives them itself, and so needs no module here."""

from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec import installation
from gitops.spec.labels import labelling
from gitops.spec.vendors import VENDORS


def render(out: Rendering) -> None:
    for vendor in VENDORS:
        home = installation.namespace_of(out.spec, vendor.names.operator)
        for name, gpu in vendor.gpus(out.spec).items():
            selector = labelling(out.spec, name).driver_selector
            for kind, why, spec in vendor.driver_objects(name, gpu, selector, out.images.use):
                namespace = home if kind.namespaced else ""
                out.add(kind, name, Wave.DRIVERS, why, {"spec": spec}, namespace=namespace)
