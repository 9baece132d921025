"""The `reconciler:` block, from the Deployment that it rendered."""

from pydantic.alias_generators import to_camel

from gitops.catalog import marks
from gitops.catalog.reconciler import NAME
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, items, mapping, strings, text, text_or_number
from gitops.onboard.draft import Draft
from gitops.render.parts import given
from gitops.spec.models.reconciler import Reconciler


def _field(option: str) -> str:
    return to_camel(option.removeprefix("--").replace("-", "_"))


def _credentials(pod: Obj) -> Obj:
    sources = (s for volume in items(pod, "volumes") for s in items(volume, "projected", "sources"))
    return {
        _field(text(item, "path")): {kind: text(source, kind, "name"), "key": text(item, "key")}
        for source in sources
        for kind in source
        for item in items(source, kind, "items")
    }


def _image(draft: Draft, pod: Obj, image: str) -> Obj:
    for config in draft.given.of(kinds.BUILD_CONFIG):
        spec = mapping(config, "spec")
        if image.endswith(f"/{marks.NAMESPACE}/{text(spec, 'output', 'to', 'name')}"):
            build = given(
                git=text(spec, "source", "git", "uri"),
                ref=text_or_number(spec, "source", "git", "ref"),
                secret=text(spec, "source", "sourceSecret", "name"),
            )
            secret = text(spec, "strategy", "dockerStrategy", "pullSecret", "name")
            return {"build": build, "pullSecret": secret}
    secrets = (text(entry, "name") for entry in items(pod, "imagePullSecrets"))
    return {"image": image, "pullSecret": next(secrets, "")}


def read_reconciler(draft: Draft) -> None:
    deployment = draft.given.get(kinds.DEPLOYMENT, NAME, marks.NAMESPACE)
    pod = mapping(deployment, "spec", "template", "spec")
    for container in items(pod, "containers")[:1]:
        arguments = strings(container, "args")
        options = {_field(k): value for k, _, value in (a.partition("=") for a in arguments)}
        known = {field.alias for field in Reconciler.model_fields.values()}
        stated = given(
            **_image(draft, pod, text(container, "image")),
            commitStatus="--no-commit-status" not in arguments,
            proposeDrift="--propose-drift" in arguments,
            replicas=dig(deployment, "spec", "replicas"),
            monitoring=draft.given.get(kinds.SERVICE_MONITOR, NAME) is not None,
        )
        passed = {key: value for key, value in options.items() if key in known}
        draft.data["reconciler"] = passed | stated | _credentials(pod)
