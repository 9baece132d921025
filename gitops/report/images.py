"""The views of the images that specs need."""

from gitops.render import mirror
from gitops.render.rendering import Rendering


def formatted(renderings: list[Rendering], output: str) -> str:
    """The images in the format that `-o` names."""
    return {"text": mirror.as_list, "oc-mirror": mirror.as_image_set}[output](renderings)
