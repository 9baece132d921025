"""The `reconciler:` block, from the Deployment that it rendered."""

from pydantic.alias_generators import to_camel

from gitops.catalog import marks
from gitops.catalog.reconciler import NAME
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.onboard.common_fields import block, blocks, peek, word, words
from gitops.onboard.draft import Draft
from gitops.render.parts import given
from gitops.spec.models.reconciler import Reconciler


def _field(option: str) -> str:
    return to_camel(option.removeprefix("--").replace("-", "_"))


def _credentials(pod: Obj) -> Obj:
    sources = (
        s for volume in blocks(pod, "volumes") for s in blocks(volume, "projected", "sources")
    )
    return {
        _field(word(item, "path")): {kind: word(source, kind, "name"), "key": word(item, "key")}
        for source in sources
        for kind in source
        for item in blocks(source, kind, "items")
    }


def _image(draft: Draft, pod: Obj, image: str) -> Obj:
    for config in draft.given.of(kinds.BUILD_CONFIG):
        spec = block(config, "spec")
        if image.endswith(f"/{marks.NAMESPACE}/{word(spec, 'output', 'to', 'name')}"):
            build = given(
                git=word(spec, "source", "git", "uri"),
                ref=word(spec, "source", "git", "ref"),
                secret=word(spec, "source", "sourceSecret", "name"),
            )
            secret = word(spec, "strategy", "dockerStrategy", "pullSecret", "name")
            return {"build": build, "pullSecret": secret}
    secrets = (word(entry, "name") for entry in blocks(pod, "imagePullSecrets"))
    return {"image": image, "pullSecret": next(secrets, "")}


def read_reconciler(draft: Draft) -> None:
    deployment = draft.given.get(kinds.DEPLOYMENT, NAME, marks.NAMESPACE)
    pod = block(deployment, "spec", "template", "spec")
    for container in blocks(pod, "containers")[:1]:
        arguments = words(container, "args")
        options = {_field(k): value for k, _, value in (a.partition("=") for a in arguments)}
        known = {field.alias for field in Reconciler.model_fields.values()}
        stated = given(
            **_image(draft, pod, word(container, "image")),
            commitStatus="--no-commit-status" not in arguments,
            replicas=peek(deployment, "spec", "replicas"),
            monitoring=draft.given.get(kinds.SERVICE_MONITOR, NAME) is not None,
        )
        passed = {key: value for key, value in options.items() if key in known}
        draft.data["reconciler"] = passed | stated | _credentials(pod)
