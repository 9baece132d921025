"""`argocd/` and `flux/`, which lie beside the stages and have a syncer apply them."""

from gitops.render.rendering import Rendering


def render(out: Rendering) -> None:
    if (delivery := out.spec.delivery) is None:
        return
    # Only a spec with this block waits for them to load.
    from gitops.render.delivery import argocd, flux

    if delivery.argocd:
        argocd.render(out, delivery, delivery.argocd)
    if delivery.flux:
        flux.render(out, delivery, delivery.flux)
