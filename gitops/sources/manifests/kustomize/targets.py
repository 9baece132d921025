"""Which objects a Kustomize patch is for."""

import re
from typing import Any

from gitops.kube.fields import Obj, text
from gitops.kube.objects import Key, key_of

#: The lists in which a kustomization holds patches.
PATCH_LISTS = ("patches", "patchesStrategicMerge", "patchesJson6902")


def is_named_for(patch: Any, key: Key) -> bool:
    """Whether a merge patch with no target bears this object's name."""
    return isinstance(patch, dict) and "kind" in patch and key_of(patch) == key


def may_select(target: Obj, key: Key) -> bool:
    """Kustomize reads a target's fields as patterns. Its selectors are taken to match."""
    patterns = ((text(target, field), getattr(key, field)) for field in ("group", "kind", "name"))
    return all(not pattern or re.fullmatch(pattern, word) for pattern, word in patterns)
