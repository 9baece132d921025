"""Our own names, and the marks by which Argo CD and Flux track and protect objects."""

from enum import StrEnum

from gitops.kube import kinds

API_VERSION = "gpu-gitops/v1"
NAMESPACE = "gpu-gitops"
EXPECTATIONS_NAME = "gpu-gitops-expectations"
EXPECTATIONS_KEY = "expectations.yaml"
# NodeFeatureRules: one labels each vendor's devices, and one each group's nodes.
HARDWARE_RULE = "gpu-gitops-hardware"
GROUPS_RULE = "gpu-gitops-groups"

OVERLAYS = "overlays"
GENERATED = "generated"
SPEC_FILE = "cluster.yaml"
STATUS_FOLDER = "status"
VERDICT_FILE = "verdict.json"

STAGE_LABEL = "gpu-gitops/stage"
# On nodes: the group or card by which drivers select them, and whether they do RDMA.
GROUP_LABEL = "gpu-gitops/group"
RDMA_LABEL = "gpu-gitops/rdma"
#: No node has it, so a pool that selects by it empties.
EMPTIED_LABEL = "gpu-gitops/emptied"
PARTIAL_ANNOTATION = "gpu-gitops/partial"
#: Singletons that others own too, of which Git holds only some fields.
PARTIAL_KINDS = (kinds.HYPER_CONVERGED, kinds.REGISTRY_CONFIG)


class Stage(StrEnum):
    """The stages of a sync, in the order of a first install."""

    OPERATORS = "operators"
    HOST = "host"
    DISCOVERY = "discovery"
    DRIVERS = "drivers"
    CONSUMERS = "consumers"


ARGO_PREFIX = "argocd.argoproj.io/"
ARGO_WAVE = ARGO_PREFIX + "sync-wave"
ARGO_OPTIONS = ARGO_PREFIX + "sync-options"
ARGO_COMPARE_OPTIONS = ARGO_PREFIX + "compare-options"
#: Under that key: the object may outlive its manifest.
ARGO_IGNORE_EXTRANEOUS = "IgnoreExtraneous"
ARGO_TRACKING = ARGO_PREFIX + "tracking-id"
ARGO_INSTANCE_LABEL = "app.kubernetes.io/instance"

FLUX_PREFIX = "kustomize.toolkit.fluxcd.io/"
FLUX_NAME_LABEL = FLUX_PREFIX + "name"
FLUX_NAMESPACE_LABEL = FLUX_PREFIX + "namespace"
FLUX_PRUNE = FLUX_PREFIX + "prune"
FLUX_APPLY = FLUX_PREFIX + "ssa"
FLUX_SUBSTITUTE = FLUX_PREFIX + "substitute"
