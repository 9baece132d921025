"""Kustomize's `--load-restrictor`: from where a kustomization may take files."""

from enum import StrEnum


class LoadRestrictor(StrEnum):
    #: From its own folder and below, as Kustomize and Argo CD have it by default.
    ROOT_ONLY = "root-only"
    #: From anywhere in the repository, as under Flux.
    NONE = "none"
