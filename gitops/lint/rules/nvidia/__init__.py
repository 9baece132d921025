"""The rules for the NVIDIA GPU operator."""

from gitops.lint.rules.nvidia import cards, mig, neighbours, policies

__all__ = ["cards", "mig", "neighbours", "policies"]
