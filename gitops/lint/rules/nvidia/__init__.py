"""The rules for the NVIDIA GPU operator."""

from gitops.lint.rules.nvidia import cards, dra, mig, mps, policies, related, vgpu

__all__ = ["cards", "dra", "mig", "mps", "policies", "related", "vgpu"]
