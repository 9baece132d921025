"""The `delivery:` block: what has Argo CD or Flux apply this cluster's overlay."""

import re
from typing import Self

from pydantic import Field, model_validator

from gitops.spec.models import values as v
from gitops.spec.models.reconciler import Branch, Folder, GitUrl
from gitops.spec.models.values import Model


class ArgoCd(Model):
    namespace: v.Name = Field("openshift-gitops", description="Where Argo CD runs.")
    instance: v.Name | None = Field(
        None, description="The ArgoCD resource's name. Absent means the namespace's."
    )
    project: v.DottedName = Field("default", description="The AppProject.")
    name: v.Name | None = Field(
        None, description="The Application's name. Absent means gpu-gitops-<name>."
    )
    fleet: bool = Field(
        False, description="Join one ApplicationSet on a hub, in place of an own Application."
    )
    destination: v.DottedName | None = Field(
        None,
        description="The cluster's name in Argo CD. Absent means `in-cluster`, or in a fleet "
        "the spec's name.",
    )
    prune: bool = Field(True, description="Delete what leaves Git, unless it is protected.")
    self_heal: bool = Field(True, description="Undo changes that were made in the cluster.")


class Flux(Model):
    namespace: v.Name = Field("flux-system", description="Where Flux's objects go.")
    source: v.DottedName | None = Field(
        None, description="A GitRepository in that namespace. Absent renders one."
    )
    secret: v.DottedName | None = Field(
        None, description="A Secret there with the repository's credentials, which you create."
    )
    prune: bool = Field(True, description="Delete what leaves Git, unless it is protected.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.source and self.secret:
            raise v.invalid("takes source or secret, not both", "a source has its own Secret")
        return self


class Delivery(Model):
    repo: GitUrl = Field(description="The repository that holds this spec.")
    branch: Branch = Field("main", description="The tracked branch.")
    folder: Folder | None = Field(
        None, description="The folder that holds overlays/, if not the repository's top."
    )
    argocd: ArgoCd | None = Field(None, description="Render argocd/. `{}` takes the defaults.")
    flux: Flux | None = Field(None, description="Render flux/. `{}` takes the defaults.")

    @model_validator(mode="after")
    def _can_sync(self) -> Self:
        if not (self.argocd or self.flux):
            raise v.invalid("names no syncer", "add `argocd: {}` or `flux: {}`, with the braces")
        uses_ssh = not re.match("https?://", self.repo)
        if uses_ssh and self.flux and not (self.flux.source or self.flux.secret):
            raise v.invalid("needs flux.secret or flux.source for an SSH address")
        return self

    def path(self, inside: str) -> str:
        """A path inside the specs' folder, as seen from the repository's top."""
        return f"{self.folder}/{inside}" if self.folder else inside

    def application_name(self, cluster: str) -> str:
        return (self.argocd.name if self.argocd else None) or f"gpu-gitops-{cluster}"
