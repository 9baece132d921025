"""Where a cluster's verdict lives in Git. Existing branches depend on these names."""

import hashlib
import re

from gitops.catalog.marks import STATUS_FOLDER, VERDICT_FILE

LIVE_PREFIX = "status/"
PROPOSAL_PREFIX = "status-pr/"
DRIFT_PREFIX = "drift/"
_SAFE = re.compile(r"(?!.*\.\.)[A-Za-z0-9][A-Za-z0-9._-]{0,99}(?<!\.)(?<!\.lock)")


def slug(cluster: str) -> str:
    """Returns the name as one part of a path or a ref. A hash keeps altered names apart."""
    if _SAFE.fullmatch(cluster):
        return cluster
    readable = re.sub(r"[^A-Za-z0-9]+", "-", cluster)[:60].strip("-") or "cluster"
    return f"{readable}-{hashlib.sha256(cluster.encode(errors='replace')).hexdigest()[:10]}"


def live_branch(cluster: str) -> str:
    return LIVE_PREFIX + slug(cluster)


def proposal_branch(cluster: str) -> str:
    return PROPOSAL_PREFIX + slug(cluster)


def drift_branch(cluster: str) -> str:
    return DRIFT_PREFIX + slug(cluster)


def folder(cluster: str) -> str:
    return f"{STATUS_FOLDER}/{slug(cluster)}"


def verdict_path(cluster: str) -> str:
    return f"{folder(cluster)}/{VERDICT_FILE}"


def readme_path(cluster: str) -> str:
    return f"{folder(cluster)}/README.md"
