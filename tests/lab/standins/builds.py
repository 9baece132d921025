"""Image builds and registries: which images exist, and what each was made from."""

import json

from tests.lab.objects import dig, is_deleted
from tests.lab.standins import openshift

# A version or Git ref with this in it does not compile, and no registry has an image of it.
BROKEN = ".999"


def recipe_of(cluster, image):
    """What the image was built from, as text. None if no build here has pushed it."""
    return cluster.memory.get("images", {}).get(image)


def exists(cluster, image):
    is_outside = not image.startswith(openshift.INTERNAL_REGISTRY)
    is_published = is_outside and BROKEN not in image and "image-missing" not in cluster.faults
    return is_published or recipe_of(cluster, image) is not None


def build(cluster, image, recipe, secrets, space):
    """Builds and pushes. Returns whether that worked, or None while it runs."""
    if "slow-build" in cluster.faults:
        return None
    text = json.dumps(recipe)
    works = (
        "build-fails" not in cluster.faults
        and BROKEN not in text + image
        and openshift.registry_accepts(cluster, image)
        and all(cluster.get("Secret", secret, space) for secret in secrets)
    )
    if works:
        cluster.memory.setdefault("images", {})[image] = (recipe_of(cluster, image) or "") + text
    return works


def step(cluster):
    """OpenShift's build controller, for the Builds that the real KMM makes."""
    for obj in cluster.all("Build"):
        if is_deleted(obj) or dig(obj, "status.phase") in ("Complete", "Failed"):
            continue
        spec = obj["spec"]
        volumes = dig(spec, "strategy.dockerStrategy.volumes", [])
        secrets = filter(None, (dig(volume, "source.secret.secretName") for volume in volumes))
        image, space = dig(spec, "output.to.name"), obj["metadata"]["namespace"]
        phase = {None: "Running", True: "Complete", False: "Failed"}
        cluster.patch(
            obj, {"status": {"phase": phase[build(cluster, image, spec, secrets, space)]}}
        )
