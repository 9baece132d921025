"""The rules for the AMD GPU operator."""

from gitops.lint.rules.amd import cards, device_configs, neighbours

__all__ = ["cards", "device_configs", "neighbours"]
