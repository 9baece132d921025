"""The rules for the NVIDIA GPU operator."""

from gitops.lint.rules.nvidia import cards, mig, policies, related

__all__ = ["cards", "mig", "policies", "related"]
