"""Has OpenShift build the reconciler's image, for a cluster with no registry of the team's.

An image trigger would rewrite the Deployment, which the syncer would put back and the judge would
call drift. So the image's tag follows from the source instead. A new source changes the Deployment
in Git, and its new pod starts as soon as that tag can be pulled.
"""

import hashlib

from gitops.catalog import openshift
from gitops.catalog.marks import NAMESPACE
from gitops.catalog.reconciler import NAME
from gitops.kube import kinds
from gitops.render.parts import given, named
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec.models.reconciler import ImageBuild

#: After the registry is set up and the reboots are over. No later wave waits for this one.
WAVE = Wave.CONSUMERS


def render_build(out: Rendering, build: ImageBuild, pull_secret: str | None) -> str:
    """Gives the name by which the cluster pulls the image."""
    source = given(git=given(uri=build.git, ref=build.ref), sourceSecret=named(build.secret))
    strategy = given(dockerfilePath="Containerfile", pullSecret=named(pull_secret))
    inputs = " ".join(value or "" for value in (build.git, build.ref, build.secret, pull_secret))
    tag = f"source-{hashlib.sha256(inputs.encode()).hexdigest()[:10]}"

    why = "Holds the reconciler's image in the cluster's own registry."
    body = {"spec": {"lookupPolicy": {"local": False}}}
    stream = out.add(kinds.IMAGE_STREAM, NAME, WAVE, why, body, namespace=NAMESPACE)
    spec = {
        "source": {"type": "Git"} | source,
        "strategy": {"type": "Docker", "dockerStrategy": strategy},
        "output": {"to": {"kind": "ImageStreamTag", "name": f"{stream}:{tag}"}},
        "triggers": [{"type": "ConfigChange"}],
    }
    why = "Builds that image. It starts only when it is created, so its name follows the source."
    name = f"{NAME}-{tag}"
    out.add(kinds.BUILD_CONFIG, NAME, WAVE, why, {"spec": spec}, name=name, namespace=NAMESPACE)
    return f"{openshift.INTERNAL_REGISTRY}/{NAMESPACE}/{stream}:{tag}"
