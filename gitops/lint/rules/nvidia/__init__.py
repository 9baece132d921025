"""The rules for the NVIDIA GPU operator."""

from gitops.lint.rules.nvidia import cards, dra, mig, mps, policies, related

__all__ = ["cards", "dra", "mig", "mps", "policies", "related"]
